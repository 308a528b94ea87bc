"""Whether an approval holds. Nothing else in `owed` asks that."""

import shlex
from collections.abc import Collection, Iterable
from pathlib import Path

from owed.model.approvals import SIGNERS, Approval, Approvals, Statement, Terms, scenario_terms
from owed.model.contract import Contract, Scenario
from owed.model.names import evidence_path
from owed.model.plan import Facts, Plan
from owed.model.results import Approved, NotChecked

_THE_CODE = "the code"
_PARTS = {
    "scenario_sha256": "the scenario",
    "settings_sha256": "the contract's settings",
    "contract_sha256": "the contract or a parent",
    "recording_sha256": "the recording",
}


class Validity:
    """Answers for one contract. `notes` names each approval that fitted a question and does not count."""

    def __init__(self, plan: Plan, facts: Facts, contract: Contract) -> None:
        self._plan, self._contract = plan, contract
        self._approvals = facts.approvals.get(contract.path) or Approvals()
        self._by_subject: dict[str | None, list[Approval]] = {}
        for each in self._approvals.held:
            self._by_subject.setdefault(each.statement.scenario, []).append(each)
        self.notes: list[NotChecked] = []

    def of_review(self, scenario: Scenario) -> Approved | None:
        """For `Review: human`."""
        return self.of_scenario(scenario) or self.of_work() or self._of_finished_work(scenario)

    def of_suspect_pass(self, scenario: Scenario) -> Approved | None:
        """Under a base it must be signed, or it could have been merged ahead of the work that it excuses."""
        given = filter(None, (self.of_scenario(scenario), self.of_work()))
        return next((each for each in given if each.signed or not self._plan.base), None)

    def of_suspect_code(self) -> Approved | None:
        approved = self.of_work()
        return approved if approved and approved.signed else None

    def of_amendment(self, *, files: bool) -> Approved | None:
        """One that the base holds is for terms that the base has since left behind, so it amends nothing."""
        approved = self.of_work() if files else self.of_terms()
        is_new = any(
            approved and each.evidence_id == approved.evidence_id and not each.committed
            for each in self._about(None)
        )
        return approved if approved and approved.signed and is_new else None

    def of_scenario(self, scenario: Scenario) -> Approved | None:
        """`--scenario`, for this scenario at this tree."""
        return self._best(each for each in self._about(scenario.name) if not self._changed(each, scenario))

    def of_terms(self) -> Approved | None:
        """`--contract`, for the contract, its parents and its recording as they are, whatever the code."""
        return self._best(
            each for each in self._about(None) if self._changed(each, None) in ([], [_THE_CODE])
        )

    def of_work(self) -> Approved | None:
        """`--contract`, at this very tree."""
        return self._best(each for each in self._about(None) if not self._changed(each, None))

    def _of_finished_work(self, scenario: Scenario) -> Approved | None:
        """A merged review holds while its rule's owner is unchanged, or it would block every later branch."""
        if self._contract.path in self._plan.named:
            return None
        owner = self._approvals.owners.get(scenario.name)
        approved = self._best(
            each
            for each in self._about(scenario.name)
            if self._changed(each, scenario) == [_THE_CODE]
            if each.committed and owner and owner == each.statement.owner_sha256
        )
        if not approved or (self._plan.base and not approved.signed):
            return None
        self._note(
            f"nobody has reviewed `{scenario.name}` on this code: its approval stands, as its owner is "
            f"unchanged. Name {self._contract.path} to ask for a new one"
        )
        return approved

    def why_not(self, scenario: Scenario) -> tuple[str, str] | None:
        """Why the nearest approval does not serve a scenario, and the next step. `None` if there is none."""
        if not (candidates := [*self._about(scenario.name), *self._about(None)]):
            return None
        nearest = min(candidates, key=lambda each: len(self._changed(each, scenario)))
        whose = "its approval" if nearest.statement.scenario else "the contract's approval"
        if changed := self._changed(nearest, scenario):
            reason = f"{whose} has lapsed: {' and '.join(changed)} changed"
        else:
            reason = f"{whose} does not count: {self._distrust(nearest)}"
        who = f"a person in {SIGNERS}" if self._plan.base else "a person"
        return reason, f"ask {who} to review `{scenario.name}`, and to run: {self.command(scenario)}"

    def command(self, scenario: Scenario | None = None) -> str:
        """What a person types to approve a scenario, or else the contract."""
        words, code = ["owed", "approve", str(self._contract.path)], self._plan.options.code
        if scenario is None:
            words.append("--contract")
        else:
            name = scenario.name
            words += [f"--scenario={name}"] if name.startswith("-") else ["--scenario", name]
        words += ["--code", str(code)] if code != Path() else []
        return shlex.join([*words, "--key", "KEY"] if self._plan.base else words)

    def _about(self, scenario: str | None) -> list[Approval]:
        if self._approvals.unreadable:
            self._note(f"none was read: {self._approvals.unreadable}")
        return self._by_subject.get(scenario, [])

    def _changed(self, approval: Approval, scenario: Scenario | None) -> list[str]:
        """What differs from when it was given, by its name in a message."""
        statement = approval.statement
        if statement.contract != self._contract.id:
            return ["the contract's id"]
        now: Terms | None = self._approvals.terms
        if scenario and statement.scenario:
            now = scenario_terms(self._contract, scenario)
        changed = [
            name for key, name in _PARTS.items() if getattr(statement.terms, key, "") != getattr(now, key, "")
        ]
        return changed if statement.tree_sha256 in self._approvals.trees else [*changed, _THE_CODE]

    def _best(self, fitting: Iterable[Approval]) -> Approved | None:
        counting = [each for each in fitting if not self._distrust(each)]
        if not counting:
            return None
        # One that the base already holds must not hide a fresh one.
        best = max(counting, key=lambda each: (bool(each.signer), not (self._plan.base and each.committed)))
        return Approved(
            by=best.signer or best.statement.by, signed=bool(best.signer), evidence_id=best.evidence_id
        )

    def _distrust(self, approval: Approval) -> str | None:
        """Under `--base`, the approved revision alone says whose approvals count."""
        if not self._plan.base or approval.committed or (approval.signer and not approval.withdrawn):
            return None
        why = f"it was added since the approved revision, and {approval.unsigned_because}"
        if approval.signer:
            why = "it was withdrawn or superseded before the approved revision, and has been put back"
        subject = f"`{name}`" if (name := approval.statement.scenario) else "the contract"
        self._note(f"an approval of {subject} in {evidence_path(self._contract.path)} does not count: {why}")
        return why

    def _note(self, reason: str) -> None:
        self.notes.append(NotChecked("approvals", reason))


def for_present_terms(contract: Contract, approvals: Approvals) -> set[str]:
    """The ids of those that fit the contract as it is, whatever the code."""
    present = (
        {approvals.terms, *(scenario_terms(contract, each) for each in contract.scenarios)}
        if approvals.held
        else set()
    )
    return {each.evidence_id for each in approvals.held if each.statement.terms in present}


def supersedes(new: Statement, old: Statement, *, trees: Collection[str], loses_signature: bool) -> bool:
    """What has lapsed gives way. What holds gives way only to the same person, and never to less."""
    same_tree = new.contract == old.contract and old.tree_sha256 in trees
    if new.scenario != old.scenario:
        return new.scenario is None and not same_tree
    # A contract's terms stay approved when only the code changes.
    holds = new.terms == old.terms and (same_tree if new.scenario else new.contract == old.contract)
    return not holds or (new.by == old.by and not loses_signature)
