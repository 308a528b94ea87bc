"""Starts the program as an HTTP service, sends it a trial's requests, and shuts it down."""

import os
import re
import shlex
import signal
import socket
import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from owed.contract.values import Request, parse_request
from owed.model.contract import Dimension
from owed.ports.kinds.service.exchange import NO_ANSWER, Answer, exchange
from owed.ports.kinds.service.tcp_port import LOOPBACK, PortTakenError, ServicePort, free_port
from owed.ports.model import Capture, Response, Trial
from owed.ports.workspace import Workspace
from owed.process.watched import Background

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
    requests = [parse_request(case.text) for case in trial.cases]
    argv = workspace.command(f"exec {shlex.quote(workspace.program.name)} {workspace.program.serve or ''}")
    with Background(argv, cwd=workspace.cwd, env={**workspace.env, "PORT": str(port)}) as service:
        responses, last = _Session(service, port, trial.timeout).ask_all(requests)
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
    capture = Capture(
        files=files,
        processes=processes,
        responses=tuple(_rewrite_response(each, workspace.scrub) for each in responses),
        timed_out=last.fault == "late",
        cut=tuple(name for name, cut in past_limit.items() if cut),
        started=bool(workspace.starts()),
        trouble=trouble and trouble + _last_output(workspace.scrub(service.output)),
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

    def ask_all(self, requests: list[Request]) -> tuple[list[Response], Answer]:
        """Also gives the last answer. A fault leaves the service's state unknown, and ends the session."""
        responses: list[Response] = []
        room = _BODY_LIMIT
        for number, request in enumerate(requests, 1):
            answer = self._ask(request, number, room)
            responses.append(answer.response)
            room -= len(answer.response.body)
            if answer.fault:
                break
        return responses + [NO_ANSWER] * (len(requests) - len(responses)), answer

    def _ask(self, request: Request, number: int, room: int) -> Answer:
        label = f"request {number} (`{request.method} {request.path}`)"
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
