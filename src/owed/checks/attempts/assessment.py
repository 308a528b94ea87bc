"""Holds a run against the runs before it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.attempts import failures, findings
from owed.checks.attempts.failures import Failure, Key
from owed.checks.attempts.watch import Watches, heir
from owed.checks.protocol import Job
from owed.contract import statements
from owed.contract.statements import Statements
from owed.model.contract import Contract
from owed.model.results import Remark, Result
from owed.policy.judgement import Judgement, Run
from owed.repo.tree import Tree

ESCALATE_AFTER = 3


class _Past(Struct, frozen=True, kw_only=True):
    """All that can be told without running anything."""

    failures: dict[Key, Failure]
    breached: frozenset[Key]
    former_paths: tuple[str, ...]
    said: Statements
    checks: tuple[Result, ...]


class EarlierRuns:
    """What earlier runs left about some contracts. It is read once for them all."""

    def __init__(self, tree: Tree, among: Sequence[Contract], code: Path, *, alone: bool = False) -> None:
        self.watches = Watches(tree)
        self._code = code
        self._orphans = [(orphan, heir(orphan, among)) for orphan in self.watches.orphans()]
        # Only a run of all contracts misses one, and it says so once.
        self._reporter = among[0].path if among and not alone else None

    def brought_up_to_date(self, checks: Sequence[Result], contract: Contract) -> tuple[Result, ...]:
        """An earlier run's checks. A dispute or an amendment since then has changed nothing else."""
        return (*self.past_of(contract).checks, *(check for check in checks if check.layer != findings.LAYER))

    def past_of(self, contract: Contract) -> _Past:
        own, code = self.watches.of(contract.path), self._code
        earlier = {failure.key: failure for failure in (own.failures if own else ())}
        breaches = findings.breaches(earlier.values(), contract, code)
        deleted, former_paths = [], []
        for orphan, successor in self._orphans:
            if successor is None:
                if contract.path == self._reporter and self.watches.is_near(orphan, contract):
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


def assessed(job: Job, run: Run, *, counted: bool) -> Run:
    alone = len(job.contracts) == 1 and job.contracts[0].path in job.named
    earlier = EarlierRuns(job.tree, job.contracts, job.options.code, alone=alone)

    def one(judgement: Judgement) -> Judgement:
        contract = judgement.contract
        past = earlier.past_of(contract)
        with_shared = replace(judgement, checks=(*run.checks, *judgement.checks))
        failing = _failing(job, with_shared, past, is_attempt=counted and job.options.is_attempt)
        if counted:
            earlier.watches.keep(contract, failing)
            for path in past.former_paths:
                earlier.watches.forget(path)
        stuck = {each.name for each in failing if each.kind == "scenario" and each.runs >= ESCALATE_AFTER}
        return replace(
            judgement,
            checks=(*past.checks, *judgement.checks),
            escalate=tuple(
                result.scenario_name
                for result in judgement.scenarios
                if result.scenario_name in stuck and result.verdict not in ("pass", "pending_review")
            ),
            remarks=tuple(_remarks(past.said, contract)),
        )

    return replace(run, judgements=tuple(each if each.refusal else one(each) for each in run.judgements))


def _failing(job: Job, judgement: Judgement, past: _Past, *, is_attempt: bool) -> list[Failure]:
    """What failed in this run, or earlier and has not been seen to pass since."""
    results = judgement.by_scenario
    failing = {
        key: failure
        for key, failure in past.failures.items()
        if key in past.breached or not failures.is_mended(failure, job, results.get(failure.name))
    }
    for failure in failures.found_in(job, judgement):
        before = past.failures.get(failure.key, failure)
        runs, counted_on = before.runs, before.counted_on
        # On the same code, `--resume` only repeats the verdict.
        if is_attempt and not (job.options.resume == "incremental" and counted_on == job.tree_sha256):
            runs, counted_on = runs + 1, job.tree_sha256
        # A changed one is still held to the terms under which it first failed.
        held = before if failure.key in past.breached else failure
        failing[failure.key] = replace(held, runs=runs, counted_on=counted_on)
    return list(failing.values())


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
