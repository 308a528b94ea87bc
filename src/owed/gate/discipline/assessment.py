"""Holds a run against the runs before it."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.contract.model import Contract
from owed.gate.discipline import failures, statements
from owed.gate.discipline.failures import Failure, Kind, Wording
from owed.gate.discipline.statements import Dispute, Statements
from owed.gate.discipline.watch import Watch, Watches, heir
from owed.gate.judgement import Judgement
from owed.gate.layers.protocol import Job
from owed.gate.results import Remark, Result, StepResult, check_result
from owed.gate.shortening import one_line

LAYER = "discipline"
ESCALATE_AFTER = 3
_LINES_SHOWN = 8


class Assessment(Struct, frozen=True):
    checks: tuple[Result, ...] = ()
    escalate: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()


def assess(job: Job, judgement: Judgement, *, counted: bool) -> Assessment:
    """With `counted` False, this run is not one more try, and nothing is written."""
    contract = judgement.contract
    watches, wording = Watches(job.tree), Wording(contract)
    own = watches.of(contract.path)
    earlier = {failure.key: failure for failure in (own.failures if own else ())}
    deleted, adopted = [], []
    breaches = _breaches(earlier.values(), wording, contract, job)
    for orphan in watches.orphans():
        successor = heir(orphan, job.contracts)
        if successor is None and _answers_for_the_missing(job, contract, orphan):
            deleted.append(_deleted(orphan, job))
        elif successor and successor.path == contract.path:
            # While it differs it stays under its old name, so that putting that file back mends it.
            if broken := _breaches(orphan.failures, wording, contract, job):
                breaches |= broken
            else:
                earlier = {failure.key: failure for failure in orphan.failures} | earlier
                adopted.append(orphan.path)

    results = judgement.by_scenario
    failing = {
        key: failure
        for key, failure in earlier.items()
        if key in breaches or not failures.is_mended(failure, job, results.get(failure.name))
    }
    for failure in failures.found_in(job, judgement, wording):
        if failure.key not in breaches:
            runs = earlier[failure.key].runs if failure.key in earlier else 0
            failing[failure.key] = replace(failure, runs=runs + counted)
        elif counted and (held := failing.get(failure.key)):
            failing[failure.key] = replace(held, runs=held.runs + 1)
    if counted:
        watches.keep(contract, list(failing.values()))
        for path in adopted:
            watches.forget(path)

    said = statements.read(contract.path)
    disputes = (_disputed(dispute, contract) for dispute in _by_scenario(said))
    escalate = tuple(
        name
        for name, result in results.items()
        if result.verdict not in ("pass", "pending_review")
        and (failure := failing.get(("scenario", name)))
        and failure.runs >= ESCALATE_AFTER
    )
    return Assessment((*disputes, *deleted, *breaches.values()), escalate, tuple(_remarks(said, contract)))


def _answers_for_the_missing(job: Job, contract: Contract, orphan: Watch) -> bool:
    """Only `guard` speaks for all contracts, and it says so once."""
    alone = len(job.contracts) == 1 and contract.path in job.named
    inside = (job.tree.root / orphan.path).resolve().is_relative_to(job.tree.root)
    beside = (job.tree.root / orphan.path).resolve().parent == contract.path.resolve().parent
    return not alone and (inside or beside) and contract.path == job.contracts[0].path


def _breaches(
    earlier: Iterable[Failure], wording: Wording, contract: Contract, job: Job
) -> dict[tuple[Kind, str], Result]:
    return {
        failure.key: _finding(
            f"{failure.title} was failing",
            f"it was {'removed' if wording.terms(*failure.key) is None else 'changed'} before it had passed",
            lines,
            contract.path,
            job,
        )
        for failure in earlier
        if (lines := wording.departure(failure))
    }


def _deleted(orphan: Watch, job: Job) -> Result:
    lines = [f"- {failure.title}" for failure in orphan.failures]
    reason = "the contract was deleted before it had passed"
    return _finding(f"{orphan.path} was failing", reason, lines, job.options.code / orphan.path, job)


def _finding(title: str, reason: str, lines: Sequence[str], spec: Path, job: Job) -> Result:
    shown = [one_line(line.replace("\n", r"\n")) for line in lines[:_LINES_SHOWN]]
    if len(lines) > _LINES_SHOWN:
        shown.append(f"and {len(lines) - _LINES_SHOWN} more, listed by --format json")
    code = "" if job.options.code == Path() else f" --code {shlex.quote(str(job.options.code))}"
    return check_result(
        LAYER,
        title,
        "fail",
        reason=reason,
        excerpt="\n".join(shown),
        next=f"put {spec} back as it was, and fix the code; if its author wants the change: "
        f'owed amend {shlex.quote(str(spec))}{code} --reason "..."',
        location=str(spec),
        steps=(StepResult(line, "fail", reason) for line in lines),
    )


def _by_scenario(said: Statements) -> list[Dispute]:
    """Two branches may each have disputed the same scenario."""
    return list({dispute.scenario: dispute for dispute in said.open_disputes.values()}.values())


def _disputed(dispute: Dispute, contract: Contract) -> Result:
    line = next((f":{each.line}" for each in contract.scenarios if each.name == dispute.scenario), "")
    spec = shlex.quote(str(contract.path))
    return check_result(
        LAYER,
        f"scenario `{dispute.scenario}` is disputed",
        "fail",
        reason=one_line(" ".join(dispute.reason.split())),
        next=f"ask a person to settle the dispute over `{dispute.scenario}` with `owed amend {spec}`, "
        f"or take it back: owed dispute {spec} --scenario {shlex.quote(dispute.scenario)} --withdraw",
        location=f"{contract.path}{line}",
        steps=(StepResult(dispute.reason, "fail", "the dispute is open"),),
    )


def _remarks(said: Statements, contract: Contract) -> Iterator[Remark]:
    for key, dispute in said.disputes.items():
        ending = " (settled by an amendment)" if key in said.settled else ""
        yield Remark(kind="dispute", scenario=dispute.scenario, reason=dispute.reason + ending)
    for amendment in said.amendments.values():
        yield Remark(kind="amendment", scenario=None, reason=amendment.reason)
    for parent in contract.parents:
        for amendment in statements.read(parent.path).amendments.values():
            yield Remark(
                kind="amendment", scenario=None, reason=f"{amendment.reason} (in {parent.path.name})"
            )
