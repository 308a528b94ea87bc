"""A child of our own making that answers messages, one at a time."""

import struct
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from owed.process.child import CannotStartError

_SIZE = struct.Struct("Q")


def write_message(stream: IO[bytes], message: bytes) -> None:
    stream.write(_SIZE.pack(len(message)) + message)
    stream.flush()


def read_message(stream: IO[bytes]) -> bytes:
    """Empty when the other side is gone."""
    header = stream.read(_SIZE.size)
    if len(header) < _SIZE.size:
        return b""
    (size,) = _SIZE.unpack(header)
    message = stream.read(size)
    return message if len(message) == size else b""


class Piped:
    def __init__(self, argv: Sequence[str]) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._child = subprocess.Popen(
                argv,
                cwd="/",
                env={"LC_ALL": "C.UTF-8"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
            )
        except OSError as error:
            raise CannotStartError(argv[0], error) from error

    def ask(self, message: bytes) -> bytes:
        """Empty if it has ended."""
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError):
            write_message(self._child.stdin, message)
        return read_message(self._child.stdout)

    def close(self) -> str:
        """Ends it, and gives the last line of its stderr."""
        with suppress(BrokenPipeError), self._child:
            self._child.kill()
        with self._errors:
            self._errors.seek(0)
            return self._errors.read(1 << 16).decode(errors="replace").strip().rpartition("\n")[2]
