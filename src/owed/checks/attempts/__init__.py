"""Reads what earlier attempts left: what failed under which terms, and the disputes and amendments."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from owed.checks.attempts.failures import Wording
from owed.checks.attempts.watch import Watches, renamed_to
from owed.checks.protocol import Job
from owed.contract import statements
from owed.model.attempts import Attempts, EditedFailure, Failure, FailureKey
from owed.model.contract import Contract
from owed.model.results import Remark


def collect(job: Job) -> dict[Path, Attempts]:
    watches, contracts = Watches(job.tree), job.contracts
    orphans = [(orphan, renamed_to(orphan, contracts)) for orphan in watches.orphans()]
    # Only a run of all contracts misses one, and it says so once.
    reporter = None if len(contracts) == 1 and contracts[0].path in job.named else contracts[0]

    def of(contract: Contract) -> Attempts:
        own = watches.of(contract.path)
        failures = {failure.key: failure for failure in (own.failures if own else ())}
        edited, deleted, former_paths = _edited(failures.values(), contract), {}, []
        for orphan, successor in orphans:
            if successor is None and contract is reporter and watches.is_near(orphan, contract):
                deleted[orphan.path] = orphan.failures
            elif successor is contract:
                # While it differs it stays under its old name, so that putting that file back fixes it.
                if changed := _edited(orphan.failures, contract):
                    edited |= changed
                else:
                    failures = {failure.key: failure for failure in orphan.failures} | failures
                    former_paths.append(orphan.path)
        said = statements.read(contract.path)
        return Attempts(
            failures=failures,
            edited=edited,
            deleted=deleted,
            former_paths=tuple(former_paths),
            # Two branches may each have disputed the same scenario.
            disputes=tuple({each.scenario: each for each in said.open_disputes.values()}.values()),
            remarks=tuple(_remarks(said, contract)),
        )

    return {contract.path: of(contract) for contract in contracts}


def _edited(failures: Iterable[Failure], contract: Contract) -> dict[FailureKey, EditedFailure]:
    wording = Wording(contract)
    return {
        each.key: EditedFailure(each, removed=wording.terms(*each.key) is None, diff=tuple(lines))
        for each in failures
        if (lines := wording.departure(each))
    }


def _remarks(said: statements.Statements, contract: Contract) -> Iterator[Remark]:
    for key, dispute in said.disputes.items():
        yield Remark(
            "dispute", dispute.scenario, dispute.reason + " (settled by an amendment)" * (key in said.settled)
        )
    yield from (Remark("amendment", None, each.reason) for each in said.amendments.values())
    for parent in contract.parents:
        for each in statements.read(parent.path).amendments.values():
            yield Remark("amendment", None, f"{each.reason} (in {parent.path.name})")
