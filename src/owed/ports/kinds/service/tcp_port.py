"""A free loopback port for one service, and proof that whoever listens on it is that service."""

import errno
import random
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from owed import process
from owed.errors import OwedError

LOOPBACK = "127.0.0.1"
_ADDRESSES = ((socket.AF_INET, LOOPBACK), (socket.AF_INET6, "::1"))
# Below the ports that the system hands out by itself, and all of one length.
_PORTS = range(20000, 32768)
_TRIES = 200
_DYING_SECONDS = 0.1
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


class ServicePort:
    """The only way to a service: it connects when every listener on the port is the service's own."""

    def __init__(self, port: int, own_pids: Callable[[], set[int]]) -> None:
        self._port, self._own_pids = port, own_pids
        self._known: set[str] = set()

    def connect(self, timeout: float) -> socket.socket | None:
        """`None` while nothing listens."""
        if not self._is_listening():
            return None
        for family, address in _ADDRESSES:
            with suppress(OSError), socket.socket(family) as attempt:
                attempt.settimeout(timeout)
                attempt.connect((address, self._port))
                # The port may have changed hands since the first look. Nothing is sent yet.
                self._is_listening()
                return attempt.dup()
        return None

    def _is_listening(self) -> bool:
        has_proc = (_PROC / "net/tcp").exists()
        listeners, own = (_sockets_on, _open_files) if has_proc else (_pids_on, _as_text)
        found = listeners(self._port)
        # Twice, because a service that forks and exits hands its socket on while we look.
        for _ in range(2):
            if not found <= self._known:
                self._known |= found.intersection(own(self._own_pids()))
        if unexplained := found - self._known:
            # A service that is dying holds no files either.
            time.sleep(_DYING_SECONDS)
            if unexplained & listeners(self._port):
                raise PortTakenError
            return False
        return bool(found)


def _sockets_on(port: int) -> set[str]:
    found = set()
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), (_PROC / "net" / table).open() as rows:
            for fields in map(str.split, rows):
                if fields[3] == _LISTENING and fields[1].endswith(f":{port:04X}"):
                    found.add(f"socket:[{fields[9]}]")
    return found


def _open_files(pids: set[int]) -> Iterator[str]:
    for pid in pids:
        with suppress(OSError):
            for descriptor in (_PROC / str(pid) / "fd").iterdir():
                with suppress(OSError):
                    yield str(descriptor.readlink())


def _pids_on(port: int) -> set[str]:
    listing = process.run(["lsof", "-nPtw", f"-iTCP:{port}", "-sTCP:LISTEN"], cwd=Path("/"), timeout=10)
    return set(listing.stdout.decode().split())


def _as_text(pids: set[int]) -> Iterator[str]:
    return map(str, pids)
