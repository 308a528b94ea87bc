"""What a person approves. Signatures cover these fields by name, so none may be renamed."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.evidence.canonical import canonical, digest
from owed.evidence.records import Digest
from owed.model.contract import Contract, Scenario, Settings
from owed.model.essence import essence

SIGNERS = "specs/allowed_signers"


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


class Approval(Struct, frozen=True, kw_only=True):
    """A statement in a contract's evidence file, and what git and its signature say about it."""

    statement: Statement
    evidence_id: str
    signer: str | None = None
    """The name under which the allowed signers list its key."""
    unsigned_because: str = ""
    committed: bool = False
    """The base holds it or, without a base, HEAD does."""
    withdrawn: bool = False
    """The base lacks it, and an earlier commit held it."""


class Approvals(Struct, frozen=True, kw_only=True):
    """One contract's approvals, beside the present digests that they are compared with."""

    held: tuple[Approval, ...] = ()
    terms: ContractTerms | None = None
    """Left out unless the whole contract has an approval, since it takes reading the recording."""
    owners: dict[str, str | None] = {}
    """By scenario, the digest of the one definition that owns its rule."""
    trees: tuple[str, ...] = ()
    """The digests by which an approval may name the code as it is now."""
    unreadable: str = ""


def scenario_terms(contract: Contract, scenario: Scenario) -> ScenarioTerms:
    if contract.origin:
        # A spec file holds neither its tests nor its settings.
        contract, scenario = (
            replace(contract, settings=Settings()),
            replace(scenario, selector=None, more_tests=()),
        )
    return ScenarioTerms(
        name=scenario.name,
        scenario_sha256=digest(essence(scenario)),
        settings_sha256=digest(essence(contract.settings)),
    )


def contract_terms(contract: Contract, recorded: Iterable[str]) -> ContractTerms:
    """`recorded` holds the evidence ids of its recording."""
    return ContractTerms(
        contract_sha256=digest([essence(_without_layout(member)) for member in contract.lineage]),
        recording_sha256=digest(sorted(set(recorded))),
    )


def _without_layout(contract: Contract) -> Contract:
    return replace(
        contract,
        intent=" ".join(contract.intent.split()),
        rules=tuple(sorted(contract.rules, key=lambda rule: rule.id)),
        scenarios=tuple(sorted(contract.scenarios, key=lambda scenario: scenario.name)),
        parents=(),
    )
