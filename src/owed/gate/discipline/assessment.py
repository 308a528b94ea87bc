"""Holds a run against the runs before it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.code.tree import Tree
from owed.contract.model import Contract
from owed.gate.discipline import failures, findings, statements
from owed.gate.discipline.failures import Failure, Key, Wording
from owed.gate.discipline.statements import Statements
from owed.gate.discipline.watch import Watches, heir
from owed.gate.judgement import Judgement
from owed.gate.layers.protocol import Job
from owed.gate.results import Remark, Result

ESCALATE_AFTER = 3


class Assessment(Struct, frozen=True):
    checks: tuple[Result, ...] = ()
    escalate: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()


class _Past(Struct, frozen=True, kw_only=True):
    """All that can be told without running anything."""

    failures: dict[Key, Failure]
    breached: frozenset[Key]
    former_paths: tuple[str, ...]
    said: Statements
    checks: tuple[Result, ...]


def assess(job: Job, judgement: Judgement, *, counted: bool) -> Assessment:
    """With `counted` False, this run is not one more try, and nothing is written."""
    contract, results, watches = judgement.contract, judgement.by_scenario, Watches(job.tree)
    alone = len(job.contracts) == 1 and contract.path in job.named
    past = _past(contract, job.contracts, watches, job.options.code, alone=alone)
    failing = {
        key: failure
        for key, failure in past.failures.items()
        if key in past.breached or not failures.is_mended(failure, job, results.get(failure.name))
    }
    for failure in failures.found_in(job, judgement, Wording(contract)):
        earlier = past.failures.get(failure.key)
        # A changed one is still held to the terms under which it first failed.
        if held := earlier if failure.key in past.breached else failure:
            tries = counted and job.options.is_attempt
            failing[failure.key] = replace(held, runs=(earlier.runs if earlier else 0) + tries)
    if counted:
        watches.keep(contract, list(failing.values()))
        for path in past.former_paths:
            watches.forget(path)
    stuck = {
        each.name for each in failing.values() if each.kind == "scenario" and each.runs >= ESCALATE_AFTER
    }
    escalate = tuple(
        name
        for name, result in results.items()
        if name in stuck and result.verdict not in ("pass", "pending_review")
    )
    return Assessment(past.checks, escalate, tuple(_remarks(past.said, contract)))


def brought_up_to_date(
    checks: Sequence[Result], contract: Contract, among: Sequence[Contract], tree: Tree, code: Path
) -> tuple[Result, ...]:
    """An earlier run's checks. A dispute or an amendment since then has changed nothing else."""
    past = _past(contract, among, Watches(tree), code, alone=False)
    return (*past.checks, *(check for check in checks if check.layer != findings.LAYER))


def _past(
    contract: Contract, among: Sequence[Contract], watches: Watches, code: Path, *, alone: bool
) -> _Past:
    own = watches.of(contract.path)
    earlier = {failure.key: failure for failure in (own.failures if own else ())}
    breaches = findings.breaches(earlier.values(), contract, code)
    deleted, former_paths = [], []
    for orphan in watches.orphans():
        successor = heir(orphan, among)
        if successor is None:
            # Only a run of all contracts misses one, and it says so once.
            if not alone and contract.path == among[0].path and watches.is_near(orphan, contract):
                deleted.append(findings.deleted(orphan, code))
        elif successor.path == contract.path:
            # While it differs it stays under its old name, so that putting that file back mends it.
            if broken := findings.breaches(orphan.failures, contract, code):
                breaches |= broken
            else:
                earlier = {failure.key: failure for failure in orphan.failures} | earlier
                former_paths.append(orphan.path)
    said = statements.read(contract.path)
    # Two branches may each have disputed the same scenario.
    disputes = {each.scenario: findings.disputed(each, contract) for each in said.open_disputes.values()}
    return _Past(
        failures=earlier,
        breached=frozenset(breaches),
        former_paths=tuple(former_paths),
        said=said,
        checks=(*disputes.values(), *deleted, *breaches.values()),
    )


def remarks_on(contract: Contract) -> tuple[Remark, ...]:
    return tuple(_remarks(statements.read(contract.path), contract))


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
