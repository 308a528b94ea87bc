"""The `[discipline]` results."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from owed.checks.attempts.failures import Failure, Key, Wording
from owed.checks.attempts.watch import Watch
from owed.contract.statements import Dispute
from owed.model.contract import Contract
from owed.model.results import Result, StepResult, check_result
from owed.phrases import first_lines, one_line

LAYER = "discipline"
_LINES_SHOWN = 8


def breaches(earlier: Iterable[Failure], contract: Contract, code: Path) -> dict[Key, Result]:
    wording = Wording(contract)
    return {
        failure.key: _finding(
            f"{failure.title} was failing",
            f"it was {'removed' if wording.terms(*failure.key) is None else 'changed'} before it had passed",
            lines,
            contract.path,
            code,
        )
        for failure in earlier
        if (lines := wording.departure(failure))
    }


def deleted(orphan: Watch, code: Path) -> Result:
    lines = [f"- {failure.title}" for failure in orphan.failures]
    reason = "the contract was deleted before it had passed"
    return _finding(f"{orphan.path} was failing", reason, lines, code / orphan.path, code)


def _finding(title: str, reason: str, lines: Sequence[str], spec: Path, code: Path) -> Result:
    shown = first_lines([one_line(line.replace("\n", r"\n")) for line in lines], _LINES_SHOWN)
    flag = "" if code == Path() else f" --code {shlex.quote(str(code))}"
    return check_result(
        LAYER,
        title,
        "fail",
        reason=reason,
        excerpt="\n".join(shown),
        next=f"put {spec} back as it was, and fix the code; if its author wants the change: "
        f'owed amend {shlex.quote(str(spec))}{flag} --reason "..."',
        location=str(spec),
        steps=(StepResult(line, "fail", reason) for line in lines),
    )


def disputed(dispute: Dispute, contract: Contract) -> Result:
    line = next((f":{each.line}" for each in contract.scenarios if each.name == dispute.scenario), "")
    spec = shlex.quote(str(contract.path))
    return check_result(
        LAYER,
        f"scenario `{dispute.scenario}` is disputed",
        "fail",
        reason=one_line(" ".join(dispute.reason.split())),
        next=f"ask a person to settle the dispute over `{dispute.scenario}` with "
        f'`owed amend {spec} --reason "..."`, '
        f"or take it back: owed dispute {spec} --scenario {shlex.quote(dispute.scenario)} --withdraw",
        location=f"{contract.path}{line}",
        steps=(StepResult(dispute.reason, "fail", "the dispute is open"),),
    )
