"""Starts the program as an HTTP service on a free port, sends it a trial's requests, and shuts it down."""

import errno
import os
import random
import re
import shlex
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from owed import process
from owed.contract.values import Request, parse_request
from owed.errors import OwedError
from owed.model.contract import Case, Dimension
from owed.ports.kinds.service.exchange import NO_ANSWER, Answer, exchange
from owed.ports.kinds.service.memory import Memory
from owed.ports.model import Capture, Response, Trial
from owed.ports.workspace import Workspace
from owed.process.watched import Background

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


_BODY_LIMIT = 16 * 2**20
_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.01
_LAST_OUTPUT_SECONDS = 0.2
_LAST_LINES, _LAST_BYTES = 6, 600
_PORT_TAKEN = Answer(
    NO_ANSWER,
    "broken",
    "a process that the service did not start listens on its port, so nothing more was sent",
)

_PLACEHOLDER = b"<port>"
_AFTER_A_HOST = rb"((?:127\.0\.0\.1|0\.0\.0\.0|localhost|\[::1?\])(?::|%3[Aa]))"

_Rewrite = Callable[[bytes], bytes]


def capture_service(workspace: Workspace, trial: Trial) -> Capture:
    with free_port() as port:
        first, was_taken = _attempt(workspace, trial, port)
        mentions = _count_port(first, port)
        if not mentions and not was_taken:
            return first
        # A bare number may be the port, or data that happens to equal it. Data stays when the port changes.
        with free_port() as other_port, workspace.twin() as twin:
            second, _ = _attempt(twin, trial, other_port)
    if 0 < mentions <= _count_port(second, port):
        return second
    return _hide_all_ports(second, other_port)


def _attempt(workspace: Workspace, trial: Trial, port: int) -> tuple[Capture, bool]:
    """Also says whether another process had taken the port."""
    memory = Memory(trial)
    argv = workspace.command(f"exec {shlex.quote(workspace.program.name)} {workspace.program.serve or ''}")
    with Background(argv, cwd=workspace.cwd, env={**workspace.env, "PORT": str(port)}) as service:
        responses, last = _Session(service, port, trial.timeout).ask_all(trial.cases, memory)
        if last.fault == "broken":
            # It hangs up first, and says why afterwards.
            time.sleep(_LAST_OUTPUT_SECONDS)
        status = service.status
        stop = signal.Signals[f"SIG{trial.signal.name}"] if trial.signal else signal.SIGTERM
        service.stop(stop, _LAST_OUTPUT_SECONDS if last.fault else _GRACE_SECONDS)
        processes = workspace.names(service.survivors())
    files, files_cut = workspace.changes()
    past_limit: dict[Dimension, bool] = {"files": files_cut, "response": last.fault == "long"}
    trouble = ""
    if service.excess:
        trouble = f"the service {service.excess}, and was ended"
    elif last.fault in ("late", "broken"):
        trouble = last.reason + _exit_note(status)
    if trouble:
        trouble += _last_output(workspace.scrub(memory.masked(service.output)))
    elif last.fault == "lacking":
        trouble = last.reason
    capture = Capture(
        files=_rewrite(Capture(files=files), memory.masked).files,
        processes=processes,
        responses=tuple(
            _rewrite_response(memory.masked_response(each), workspace.scrub) for each in responses
        ),
        timed_out=last.fault == "late",
        cut=tuple(name for name, cut in past_limit.items() if cut),
        started=bool(workspace.starts()),
        trouble=trouble,
    )
    return _hide_certain_ports(capture, port), last is _PORT_TAKEN


def _exit_note(status: int | None) -> str:
    if status is None:
        return ""
    return f"; it exited with status {status}" if status >= 0 else f"; signal {-status} ended it"


def _last_output(output: bytes) -> str:
    """On one line, as a reason is."""
    whole = output.strip()
    lines = whole[-_LAST_BYTES:].decode(errors="replace").splitlines()
    text = " | ".join(" ".join(line.split()) for line in lines[-_LAST_LINES:] if line.strip())
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    more = "... " if len(whole) > _LAST_BYTES or len(lines) > _LAST_LINES else ""
    return f". Its last output: {more}{shown}" if shown else ". It printed nothing"


class _Session:
    """The requests of one trial, which share its time and its room for bodies."""

    def __init__(self, service: Background, port: int, timeout: float) -> None:
        self._service, self._timeout = service, timeout
        self._port = ServicePort(port, service.pids)
        self._host = f"{LOOPBACK}:{port}"
        self._deadline = time.monotonic() + timeout

    def ask_all(self, requests: Sequence[Case], memory: Memory) -> tuple[list[Response], Answer]:
        """Also gives the last answer. A fault leaves the service's state unknown, and ends the session."""
        responses: list[Response] = []
        room = _BODY_LIMIT
        for number, case in enumerate(requests, 1):
            written = parse_request(case.text)
            request = memory.filled(written)
            answer = self._ask(request, f"request {number} (`{written.method} {written.path}`)", number, room)
            if not answer.fault and (lack := memory.learn(request, answer, case.actions)):
                answer = replace(answer, fault="lacking", reason=lack)
            responses.append(answer.response)
            room -= len(answer.response.body)
            if answer.fault:
                break
        return responses + [NO_ANSWER] * (len(requests) - len(responses)), answer

    def _ask(self, request: Request, label: str, number: int, room: int) -> Answer:
        try:
            connection = self._connect()
        except PortTakenError:
            return _PORT_TAKEN
        if connection is not None:
            with connection:
                answer = exchange(connection, request, host=self._host, deadline=self._deadline, limit=room)
            return replace(answer, reason=f"{label} {answer.reason}")
        late = time.monotonic() >= self._deadline
        if number > 1:
            reason = f"the service no longer listened for {label}"
        elif late:
            reason = f"the service did not listen on {LOOPBACK}:$PORT within {self._timeout:g}s (see `serve`)"
        else:
            reason = "the service ended before it listened on $PORT (see `serve`)"
        return Answer(NO_ANSWER, "late" if late else "broken", reason)

    def _connect(self) -> socket.socket | None:
        """Waits for as long as any of the service's processes could still listen."""
        while (left := self._deadline - time.monotonic()) > 0:
            if connection := self._port.connect(left):
                return connection
            # Twice, because a daemon's fork may fall between the list of processes and their reading.
            if not (self._service.running or self._service.pids() or self._service.pids()):
                break
            time.sleep(_POLL_SECONDS)
        return None


def _hide_certain_ports(capture: Capture, port: int) -> Capture:
    """The port differs in every run. Hides it where it follows a host, and anywhere in `trouble`."""
    pattern = re.compile(_AFTER_A_HOST + rb"%d(?!\d)" % port)
    hidden = _rewrite(capture, partial(pattern.sub, rb"\1" + _PLACEHOLDER))
    return replace(hidden, trouble=_bare(port).sub(_PLACEHOLDER, capture.trouble.encode()).decode())


def _hide_all_ports(capture: Capture, port: int) -> Capture:
    return _rewrite(capture, partial(_bare(port).sub, _PLACEHOLDER))


def _count_port(capture: Capture, port: int) -> int:
    found = 0

    def tally(content: bytes) -> bytes:
        nonlocal found
        found += sum(1 for _ in _bare(port).finditer(content))
        return content

    _rewrite(capture, tally)
    return found


def _rewrite_response(response: Response, rewrite: _Rewrite) -> Response:
    headers = ((name, rewrite(value.encode()).decode()) for name, value in response.headers)
    return replace(response, headers=tuple(headers), body=rewrite(response.body))


def _bare(port: int) -> re.Pattern[bytes]:
    # The number comes first, so that the search can skip to it.
    return re.compile(rb"%d(?<!\d%d)(?!\d)" % (port, port))


def _rewrite(capture: Capture, rewrite: _Rewrite) -> Capture:
    def renamed(path: str) -> str:
        return os.fsdecode(rewrite(os.fsencode(path)))

    files = (
        replace(file, path=renamed(file.path), same_as=renamed(file.same_as), content=rewrite(file.content))
        for file in capture.files
    )
    return replace(
        capture,
        files=tuple(files),
        responses=tuple(_rewrite_response(response, rewrite) for response in capture.responses),
    )
