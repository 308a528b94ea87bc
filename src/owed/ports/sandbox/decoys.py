"""What stands in for the hidden files, and tells when it is opened."""

import ctypes
import os
import struct
from contextlib import suppress
from pathlib import Path

from owed.ports.model import Secret
from owed.ports.snapshot import FIXED_TIME

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")
_PROGRAM = "#!/bin/sh\necho 'owed: the original is hidden from the rebuild' >&2\nexit 126\n"


class Decoys:
    def __init__(self, hidden: tuple[tuple[str, Secret], ...], folder: Path) -> None:
        self.mounts: list[str] = []
        self._secrets: dict[int, Secret] = {}
        libc = ctypes.CDLL(None)
        # If the system has no watch left to give, all is still hidden, but nothing is told.
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        folder.mkdir()
        for number, (path, secret) in enumerate(hidden):
            real, decoy = Path(path), folder / str(number)
            if real.is_dir():
                _imitate_folder(real, decoy)
            elif real.exists():
                decoy.write_text(_PROGRAM if secret == "original" else "")
                decoy.chmod(0o755 if secret == "original" else 0o644)
            else:
                continue
            # A build tool must not take it for an edit.
            os.utime(decoy, (FIXED_TIME, FIXED_TIME))
            self.mounts += ["--ro-bind", str(decoy), path]
            self._secrets[libc.inotify_add_watch(self._events, os.fsencode(decoy), _IN_OPEN)] = secret

    def opened(self) -> tuple[Secret, ...]:
        """Since it was last asked."""
        found = set()
        with suppress(OSError):
            while events := os.read(self._events, 1 << 16):
                offset = 0
                while offset < len(events):
                    watch, _, _, name_size = _EVENT.unpack_from(events, offset)
                    offset += _EVENT.size + name_size
                    if watch in self._secrets:
                        found.add(self._secrets[watch])
        return tuple(sorted(found))

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._events)


def _imitate_folder(real: Path, decoy: Path) -> None:
    """With empty entries, because looking for one that is missing would go unnoticed."""
    decoy.mkdir()
    for entry in real.iterdir():
        (decoy / entry.name).mkdir() if entry.is_dir() else (decoy / entry.name).touch()
