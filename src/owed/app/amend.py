"""The two honest ways to say that a contract is wrong: its author amends it, its implementer disputes it."""

from pathlib import Path

from msgspec import Struct

from owed.checks.attempts import Watches, Wording, renamed_to
from owed.contract import places, statements
from owed.contract.load import load_contract, scenario_named
from owed.contract.mistakes import quote
from owed.contract.statements import Amendment
from owed.errors import OwedError
from owed.evidence.records import Record
from owed.model.attempts import Dispute
from owed.model.names import evidence_path
from owed.state import evidence_file
from owed.state.evidence_file import Entry


class Amended(Struct, frozen=True, kw_only=True):
    evidence_file: str
    reason: str
    failing: tuple[str, ...]
    changes: tuple[str, ...]
    settled: tuple[str, ...]
    """The scenarios that were disputed."""


class Disputed(Struct, frozen=True, kw_only=True):
    evidence_file: str
    scenario: str
    reason: str
    withdrawn: bool


def amend(spec: Path, reason: str, code: Path) -> Amended:
    """Frees all that has failed so far to be changed, and settles the open disputes."""
    reason = _stated(reason, "why the contract changes")
    watches = Watches(places.open_tree(code))
    own = watches.of(spec)
    # A contract that was deleted while failing can be amended too.
    contract = None if own and not spec.exists() else load_contract(spec)
    watched = [own] if own else []
    watched += [orphan for orphan in watches.orphans() if contract and renamed_to(orphan, [contract])]
    failures = [failure for watch in watched for failure in watch.failures]
    wording = Wording(contract) if contract else None
    changes = [line for each in failures for line in (wording.departure(each) if wording else ())]
    amendment = Amendment(
        reason=reason,
        failing=tuple(failure.title for failure in failures),
        changes=tuple(changes) if contract else ("- the whole contract",),
    )
    path = evidence_path(spec)
    settled: dict[str, Dispute] = {}

    def add(entries: list[Entry]) -> list[Record]:
        said = statements.among(entries, path)
        settled.update(said.open_disputes)
        return [*(entry.record for entry in entries), statements.record_of(amendment, said, list(settled))]

    if contract is None:
        path.parent.mkdir(parents=True, exist_ok=True)
    evidence_file.update(path, add)
    for watch in watched:
        watches.forget(watch.path)
    return Amended(
        evidence_file=str(path),
        reason=reason,
        failing=amendment.failing,
        changes=amendment.changes,
        settled=tuple(dict.fromkeys(dispute.scenario for dispute in settled.values())),
    )


def dispute(spec: Path, scenario: str, reason: str) -> Disputed:
    """A second dispute over one scenario takes the place of the first."""
    reason = _stated(reason, "what is wrong with the scenario")
    scenario_named(load_contract(spec), scenario)
    path = evidence_path(spec)
    new = Dispute(scenario=scenario, reason=reason)

    def add(entries: list[Entry]) -> list[Record]:
        said = statements.among(entries, path)
        old = {key: each for key, each in said.open_disputes.items() if each.scenario == scenario}
        if list(old.values()) == [new]:
            return [entry.record for entry in entries]
        kept = (entry.record for entry in entries if entry.record.evidence_id not in old)
        return [*kept, statements.record_of(new, said)]

    evidence_file.update(path, add)
    return Disputed(evidence_file=str(path), scenario=scenario, reason=reason, withdrawn=False)


def withdraw(spec: Path, scenario: str) -> Disputed:
    """The scenario need not exist any more."""
    load_contract(spec)
    path = evidence_path(spec)
    taken: dict[str, Dispute] = {}

    def remove(entries: list[Entry]) -> list[Record]:
        disputes = statements.among(entries, path).open_disputes
        taken.update({key: each for key, each in disputes.items() if each.scenario == scenario})
        if not taken:
            names = ", ".join(quote(each.scenario) for each in disputes.values())
            advice = f"Name one of these: {names}." if names else "There is nothing to withdraw."
            raise OwedError("no-dispute", f"{path} has no open dispute over {quote(scenario)}. {advice}")
        return [entry.record for entry in entries if entry.record.evidence_id not in taken]

    evidence_file.update(path, remove)
    reason = list(taken.values())[-1].reason
    return Disputed(evidence_file=str(path), scenario=scenario, reason=reason, withdrawn=True)


def _stated(reason: str, what: str) -> str:
    # The gate's own advice has "..." in this place, and may be run as it stands.
    if not reason.strip().strip(".…"):
        raise OwedError("no-reason", f"the reason is empty. Tell the reviewer {what}, with --reason.")
    return reason.strip().encode(errors="backslashreplace").decode()
