"""Which of a contract's approvals hold now, and why the others do not."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from owed.checks.approvals import approval_command
from owed.checks.approvals.statements import (
    PREDICATE,
    Approval,
    ContractTerms,
    Terms,
    approvals_in,
    changed_between,
    contract_terms,
    owner_digest,
    scenario_terms,
)
from owed.checks.approvals.trust import SIGNERS, Trust
from owed.checks.owners import Owners
from owed.checks.protocol import Job
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.results import Approved, NotChecked
from owed.state.evidence_file import Entry, evidence_path, read_entries

_LAYER = "approvals"
_THE_CODE = "the code"


class Objection(Struct, frozen=True):
    reason: str
    next: str


class Approvals:
    """`contract` must be whole, unless it is one of `job.supporting`: that one is read again."""

    def __init__(self, job: Job, contract: Contract) -> None:
        self._job = job
        self._contract = contract
        self._path = evidence_path(contract.path)
        self._trust = Trust(job.tree, job.base, self._path)
        self._owners = Owners(job.tree)
        self._weighed: dict[str, Approved | str] = {}
        self._entries: list[Entry] = []
        self._held: list[Approval] = []
        self._notes: list[NotChecked] = []
        try:
            held = approvals_in(read_entries(self._path, mentioning=[PREDICATE]), self._path)
            # Only a contract's approval needs the recording, which may be large.
            if any(each.statement.scenario is None for each in held):
                self._entries = read_entries(self._path)
            self._held = held
        except OwedError as error:
            self._notes.append(NotChecked(_LAYER, f"none was read: {error.message}"))

    def of_scenario(self, scenario: Scenario) -> Approved | None:
        """`--scenario`, for this scenario at this tree."""
        return self._best(each for each in self._about(scenario.name) if not self._changed(each, scenario))

    def of_finished_work(self, scenario: Scenario) -> Approved | None:
        """`--scenario`, merged earlier, for a contract that is not the task in hand, and the same owner.

        Or one finished review would hold up every later branch.
        """
        job = self._job
        if self._contract.path.resolve() in map(Path.resolve, job.named):
            return None
        merged = self._trust if job.base else Trust(job.tree, "HEAD", self._path)
        approved = self._best(
            each
            for each in self._about(scenario.name)
            if self._changed(each, scenario) == [_THE_CODE]
            and not merged.is_new(each.record.evidence_id)
            and (owner := each.statement.owner_sha256)
            and owner == owner_digest(self._owners, self._contract, scenario)
        )
        # An unsigned one could have been slipped into the base ahead of the work.
        if not approved or (job.base and not approved.signed):
            return None
        reason = (
            f"nobody has reviewed `{scenario.name}` on this code: its approval stands, as its owner is "
            f"unchanged. Name {self._contract.path} to ask for a new one"
        )
        self._notes.append(NotChecked(_LAYER, reason))
        return approved

    def of_terms(self) -> Approved | None:
        """`--contract`, for the contract, its parents and its recording as they are, whatever the code."""
        return self._best(
            each
            for each in self._about(None)
            if each.statement.contract == self._contract.id and each.statement.terms == self._terms
        )

    def of_work(self) -> Approved | None:
        """`--contract`, at this very tree."""
        return self._best(each for each in self._about(None) if not self._changed(each, None))

    @property
    def not_checked(self) -> tuple[NotChecked, ...]:
        """What the questions so far have met: an unreadable file, or approvals that fit and do not count."""
        return tuple(self._notes)

    def objection(self, scenario: Scenario) -> Objection | None:
        """Why the nearest approval does not serve a scenario that lacks one. `None` if there is none."""
        candidates = [*self._about(scenario.name), *self._about(None)]
        if not candidates:
            return None
        nearest = min(candidates, key=lambda each: len(self._changed(each, scenario)))
        whose = "its approval" if nearest.statement.scenario else "the contract's approval"
        if changed := self._changed(nearest, scenario):
            reason = f"{whose} has lapsed: {' and '.join(changed)} changed"
        else:
            reason = f"{whose} does not count: {self._weigh(nearest)}"
        who = f"a person in {SIGNERS}" if self._job.base else "a person"
        typed = approval_command(self._job, self._contract, scenario)
        return Objection(reason, f"ask {who} to review `{scenario.name}`, and to run: {typed}")

    @cached_property
    def _terms(self) -> ContractTerms:
        path = self._contract.path
        is_cut_down = any(other.path == path for other in self._job.supporting)
        return contract_terms(load_contract(path) if is_cut_down else self._contract, self._entries)

    def _about(self, scenario: str | None) -> list[Approval]:
        return [each for each in self._held if each.statement.scenario == scenario]

    def _changed(self, approval: Approval, scenario: Scenario | None) -> list[str]:
        statement = approval.statement
        if statement.contract != self._contract.id:
            return ["the contract's id"]
        present: Terms = (
            scenario_terms(self._contract, scenario) if scenario and statement.scenario else self._terms
        )
        changed = changed_between(statement.terms, present)
        return changed if statement.tree_sha256 == self._job.tree_sha256 else [*changed, _THE_CODE]

    def _best(self, fitting: Iterable[Approval]) -> Approved | None:
        counting = [weight for weight in map(self._weigh, fitting) if isinstance(weight, Approved)]
        # One that the base already holds cannot amend it, so it must not hide a fresh one.
        return max(
            counting, key=lambda each: (each.signed, self._trust.is_new(each.evidence_id)), default=None
        )

    def _weigh(self, approval: Approval) -> Approved | str:
        identifier = approval.record.evidence_id
        if identifier not in self._weighed:
            weight = self._weighed[identifier] = self._trust.weigh(approval)
            if isinstance(weight, str):
                subject = f"`{name}`" if (name := approval.statement.scenario) else "the contract"
                reason = f"an approval of {subject} in {self._path} does not count: {weight}"
                self._notes.append(NotChecked(_LAYER, reason))
        return self._weighed[identifier]


def for_present_terms(spec: Path) -> set[str]:
    """The ids of the approvals that fit the contract as it is on disk, whatever the code."""
    try:
        contract, path = load_contract(spec), evidence_path(spec)
        held = approvals_in(read_entries(path, mentioning=[PREDICATE]), path)
        present: set[Terms] = {scenario_terms(contract, scenario) for scenario in contract.scenarios}
        if any(each.statement.scenario is None for each in held):
            present.add(contract_terms(contract, read_entries(path)))
    except OwedError:
        return set()
    return {each.record.evidence_id for each in held if each.statement.terms in present}
