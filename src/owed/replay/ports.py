"""A free loopback port for one service, and proof that whoever listens on it is that service."""

import errno
import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from owed import process
from owed.errors import OwedError

LOOPBACK = "127.0.0.1"
_ADDRESSES = ((socket.AF_INET, LOOPBACK), (socket.AF_INET6, "::1"))
# Below the ports that the system hands out by itself, and all of one length.
_PORTS = range(20000, 32768)
_TRIES = 200
_PROC = Path("/proc")
_LISTENING = "0A"


class PortTakenError(Exception):
    """A process that the trial did not start listens on its port."""


@contextmanager
def free_port() -> Iterator[int]:
    """Holding the TCP port would keep the service out, so runs claim it by its UDP twin."""
    cause = ""
    for port in random.SystemRandom().sample(_PORTS, _TRIES):
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind((LOOPBACK, port))
                _check_unused(port)
            except OSError as error:
                cause = error.strerror or str(error)
                continue
            yield port
            return
    raise OwedError("no-port", f"no port for a service on {LOOPBACK}: {cause}. Allow loopback networking.")


def _check_unused(port: int) -> None:
    for family, address in _ADDRESSES:
        try:
            with socket.socket(family) as probe:
                probe.bind((address, port))
        except OSError as error:
            if family == socket.AF_INET or error.errno == errno.EADDRINUSE:
                raise


class Door:
    """The only way to a service: it connects when every listener on the port is the trial's own.

    A process is the trial's if it is in the session of `leader`, or, as a daemon is, has the trial's `HOME`.
    """

    def __init__(self, port: int, *, leader: int, home: str) -> None:
        self._port, self._leader, self._mark = port, leader, b"HOME=" + os.fsencode(home)
        self._own_sockets: set[str] = set()

    def connect(self, timeout: float) -> socket.socket | None:
        """`None` while nothing listens."""
        if not self._is_listening():
            return None
        for family, address in _ADDRESSES:
            with suppress(OSError), socket.socket(family) as attempt:
                attempt.settimeout(timeout)
                attempt.connect((address, self._port))
                # The port may have changed hands since the first look. Nothing is sent yet.
                return attempt.dup() if self._is_listening() else None
        return None

    def _is_listening(self) -> bool:
        if not (_PROC / "net/tcp").exists():
            return self._ask_lsof()
        sockets = self._listeners()
        if not sockets <= self._own_sockets:
            self._own_sockets |= sockets & set(self._open_files())
        if unexplained := sockets - self._own_sockets:
            # A service that has just died holds no files either.
            if unexplained & self._listeners():
                raise PortTakenError
            return False
        return bool(sockets)

    def _listeners(self) -> set[str]:
        found = set()
        for table in ("tcp", "tcp6"):
            with suppress(FileNotFoundError), (_PROC / "net" / table).open() as rows:
                next(rows)
                for fields in map(str.split, rows):
                    if fields[3] == _LISTENING and fields[1].endswith(f":{self._port:04X}"):
                        found.add(f"socket:[{fields[9]}]")
        return found

    def _open_files(self) -> Iterator[str]:
        for folder in _PROC.iterdir():
            with suppress(OSError):
                if folder.name.isdigit() and self._is_own(int(folder.name)):
                    for descriptor in (folder / "fd").iterdir():
                        with suppress(OSError):
                            yield str(descriptor.readlink())

    def _is_own(self, pid: int) -> bool:
        with suppress(OSError):
            return os.getsid(pid) == self._leader or self._mark in (
                (_PROC / str(pid) / "environ").read_bytes().split(b"\0")
            )
        return False

    def _ask_lsof(self) -> bool:
        def listeners() -> set[int]:
            argv = ["lsof", "-nPtw", f"-iTCP:{self._port}", "-sTCP:LISTEN"]
            return set(map(int, process.run(argv, cwd=Path("/"), timeout=10).stdout.split()))

        pids = listeners()
        if unexplained := {pid for pid in pids if not self._is_own(pid)}:
            if unexplained & listeners():
                raise PortTakenError
            return False
        return bool(pids)
