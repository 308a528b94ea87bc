"""What a person approves, and the evidence record that holds it."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.checks.owners import Owners
from owed.errors import OwedError
from owed.evidence.canonical import canonical, digest
from owed.evidence.parts import Digest
from owed.evidence.records import Record, mint
from owed.model.contract import Contract, Scenario
from owed.model.essence import essence
from owed.ports.recording import PREDICATE as CAPTURE
from owed.state.evidence_file import Entry, own_entries

PREDICATE = "owed.approval"
FORMAT = 1


class _Stored(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class ScenarioTerms(_Stored, frozen=True, kw_only=True, tag_field="kind", tag="scenario"):
    name: str
    scenario_sha256: Digest
    settings_sha256: Digest


class ContractTerms(_Stored, frozen=True, kw_only=True, tag_field="kind", tag="contract"):
    contract_sha256: Digest
    recording_sha256: Digest


Terms = ScenarioTerms | ContractTerms


class Statement(_Stored, frozen=True, kw_only=True, omit_defaults=True):
    """A signature covers all of it."""

    format: int
    contract: str
    """The contract's id."""
    terms: Terms
    tree_sha256: Digest
    by: str
    reason: str
    signed_on: str | None
    """HEAD at the signing, so that approving anew can be told from bringing an old signature back."""
    owner_sha256: Digest | None = None
    """Of the one definition that owns the scenario's rule, if there is one."""

    @property
    def scenario(self) -> str | None:
        return self.terms.name if isinstance(self.terms, ScenarioTerms) else None

    @property
    def message(self) -> bytes:
        return canonical(msgspec.to_builtins(self))

    @property
    def sha256(self) -> str:
        return digest(msgspec.to_builtins(self))


class _Seal(_Stored, frozen=True, kw_only=True):
    statement_sha256: Digest
    """Written out so that git can search history for it."""
    signature: str | None


class Approval(Struct, frozen=True):
    statement: Statement
    signature: str | None
    record: Record


def scenario_terms(contract: Contract, scenario: Scenario) -> ScenarioTerms:
    return ScenarioTerms(
        name=scenario.name,
        scenario_sha256=digest(essence(scenario)),
        settings_sha256=digest(essence(contract.settings)),
    )


def owner_digest(owners: Owners, contract: Contract, scenario: Scenario) -> str | None:
    rule = next((rule for rule in contract.rules if rule.id == scenario.rule), None)
    found = owners.of(contract.obligation_id(scenario.rule), rule).owners
    return found[0].sha256 if len(found) == 1 else None


def contract_terms(contract: Contract, entries: Iterable[Entry]) -> ContractTerms:
    captures = {entry.record.evidence_id for entry in entries if entry.record.predicate_type == CAPTURE}
    return ContractTerms(
        contract_sha256=digest([essence(_without_layout(member)) for member in contract.lineage]),
        recording_sha256=digest(sorted(captures)),
    )


def changed_between(approved: Terms, present: Terms) -> list[str]:
    """The parts that differ, by their names in a message."""
    names = {
        "scenario_sha256": "the scenario",
        "settings_sha256": "the contract's settings",
        "contract_sha256": "the contract or a parent",
        "recording_sha256": "the recording",
    }
    return [name for key, name in names.items() if getattr(approved, key, "") != getattr(present, key, "")]


def approval_of(statement: Statement, signature: str | None) -> Approval:
    record = mint(
        predicate_type=PREDICATE,
        operation="approve",
        parameters=msgspec.to_builtins(statement),
        result=_Seal(statement_sha256=statement.sha256, signature=signature),
        authority="analyst-inference",
    )
    return Approval(statement, signature, record)


def approvals_in(entries: Iterable[Entry], path: Path) -> list[Approval]:
    """`path` names the file in messages."""
    found = []
    for line, record in own_entries(entries, path, [PREDICATE], FORMAT):
        try:
            statement = msgspec.convert(record.parameters, Statement)
            seal = msgspec.convert(record.normalized_result, _Seal)
            if seal.statement_sha256 != statement.sha256:
                raise msgspec.ValidationError("it does not match its digest")
        except msgspec.ValidationError as error:
            message = f"this is no approval: {ascii(str(error))[1:-1]}. Delete the line, and approve again."
            raise OwedError("invalid-record", f"{path}:{line}: {message}") from None
        found.append(Approval(statement, seal.signature, record))
    return found


def _without_layout(contract: Contract) -> Contract:
    return replace(
        contract,
        intent=" ".join(contract.intent.split()),
        rules=tuple(sorted(contract.rules, key=lambda rule: rule.id)),
        scenarios=tuple(sorted(contract.scenarios, key=lambda scenario: scenario.name)),
        parents=(),
    )
