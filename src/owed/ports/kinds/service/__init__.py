"""`Request:` cases. All of a scenario's are sent, in order, to one fresh HTTP service."""

import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.contract.values import parse_request
from owed.model.contract import Case, Dimension, Settings
from owed.ports.kinds import CaseKind
from owed.ports.model import SHELL, Capture, Identity, Program, Response, Run, Trial

if TYPE_CHECKING:
    from owed.ports.variation.probe import Probe
    from owed.ports.workspace import Workspace


class Service(CaseKind):
    # Its log, and how it exits when it is shut down, are not compared.
    dimensions: tuple[Dimension, ...] = ("files", "processes", "response")
    output: Dimension = "response"
    ending: Dimension = "response"
    is_shell_line = False

    def group(self, cases: Sequence[Case]) -> list[tuple[Case, ...]]:
        requests = tuple(case for case in cases if case.via == "request")
        return [requests] if requests else []

    def identity(self, trial: Trial, settings: Settings) -> Identity:
        requests = tuple(case.written for case in trial.cases)
        return {"requests": requests, "serve": settings.serve, "cookies": trial.cookies}

    def capture(self, workspace: "Workspace", trial: Trial) -> Capture:
        from owed.ports.kinds.service.session import capture_service

        return capture_service(workspace, trial)

    def made(self, capture: Capture) -> bool:
        return bool(capture.responses)

    def unstated(self, trial: Trial, actual: Capture, *, must_succeed: bool) -> Capture:
        answers = [*actual.responses, *[Response(status=None)] * len(trial.cases)][: len(trial.cases)]
        return Capture(
            exit=0 if must_succeed else actual.exit,
            signal=None if must_succeed else actual.signal,
            responses=tuple(replace(answer, status=answer.status or 200) for answer in answers),
        )

    def overruled(self, capture: Capture, trial: Trial, actual: Capture) -> Capture:
        bodies = [*(answer.body for answer in actual.responses), *[b""] * len(trial.cases)]
        return replace(
            capture, responses=tuple(map(_overruled_response, capture.responses, trial.cases, bodies))
        )

    def not_refused(self, capture: Capture) -> str:
        # Earlier requests may only prepare for the one that is refused.
        accepted = all(each.status is not None and each.status < 400 for each in capture.responses)
        return "the scenario is `negative`, but the original refused no request" if accepted else ""

    def reproduce(self, program: Program, trial: Trial, env: str) -> str:
        serve = shlex.quote(f"exec {shlex.quote(program.name)} {program.serve or ''}")
        calls = "; ".join(_curl(case.text) for case in trial.cases)
        port = "p=$((20000 + $(od -An -N2 -tu2 /dev/urandom) % 12768))"
        return f"{{ {port}; {env} PORT=$p {SHELL} -c {serve} </dev/null & {calls}; kill $!; }}"

    def seeds(self, trials: Sequence[Trial], original: Program, run: Run) -> Iterable[Sequence["Probe"]]:
        from owed.ports.kinds.service.probes import RequestProbe

        for trial in trials:
            texts = tuple(case.text for case in trial.cases)
            giving = {case.text for case in trial.cases if case.actions}
            captures = tuple(
                replace(case, expect=None, exit=None) for case in trial.cases if case.text in giving
            )
            yield [RequestProbe(requests=texts, captures=captures, setup=replace(trial, cases=()))]


def _overruled_response(response: Response, case: Case, actual_body: bytes) -> Response:
    if case.expect is not None:
        body = case.expect.encode()
        response = replace(response, body=actual_body if actual_body + b"\n" == body else body)
    return response if case.exit is None else replace(response, status=case.exit)


def _curl(text: str) -> str:
    request = parse_request(text)
    words = ["curl", "-sig", "--path-as-is", "--noproxy", "*", "--retry", "5", "--retry-connrefused"]
    words += ["-I"] if request.method == "HEAD" else ["-X", request.method]
    words += [word for header in request.headers for word in ("-H", ": ".join(header))]
    words += ["--data-raw", request.body.decode(errors="surrogateescape")] if request.body else []
    return f'{shlex.join(words)} "http://127.0.0.1:$p"{shlex.quote(request.path)}'
