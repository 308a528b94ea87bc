"""The ledger. Every part encodes to its JSON."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from owed.evidence.levels import CaseKind, ProofLevel
from owed.ledger.authority import OriginalAuthority
from owed.ledger.request import Binding, Layer, OriginalCase, Target

LedgerStatus = Literal["ready", "open", "failed", "unknown"]
Status = Literal[
    "unowned",
    "characterized",
    "implemented",
    "verified",
    "contradicted",
    "blocked",
    "out-of-scope",
    "unknown",
]
SourceState = Literal["candidate", "observed", "reviewed", "unknown"]
Code = Literal[
    "duplicate-definition",
    "missing-owner",
    "ambiguous-owner",
    "stale-owner",
    "missing-parser-type",
    "missing-original-case",
    "weak-original-case-authority",
    "static-only",
    "missing-case",
    "weak-fixture-authority",
    "fixture-failed",
    "inapplicable-fixture-proof",
    "missing-verifier",
    "verifier-does-not-enumerate",
    "missing-verifier-result",
    "weak-verifier-authority",
    "verifier-failed",
    "verifier-unavailable",
    "inapplicable-verifier-proof",
    "contradiction",
    "contradiction-evidence-missing",
    "residual-unknown",
    "unavailable-authority",
    "blocked",
    "out-of-scope",
    "dependency-missing",
    "dependency-open",
]


class Diagnostic(Struct, frozen=True, gc=False, order=True):
    code: Code
    detail: str


class AuthorityReference(Struct, frozen=True, gc=False):
    evidence_id: str
    authority: str
    state: SourceState
    location: str


class Obligation(Struct, frozen=True, kw_only=True, gc=False):
    obligation_id: str
    obligation_version: int
    title: str
    origin: Literal["generated", "reviewed"]
    application_layer: Layer
    family: str
    target: Target
    required: bool
    required_case_kinds: tuple[CaseKind, ...]
    required_original_authority: OriginalAuthority
    required_fixture_authority: ProofLevel
    required_verifier_authority: ProofLevel
    requires_parser_type: bool
    dependency_obligation_ids: tuple[str, ...]
    residual_unknown_ids: tuple[str, ...]
    unavailable_authority: tuple[str, ...]
    required_next_evidence: tuple[str, ...]
    authority_references: tuple[AuthorityReference, ...]
    source_state: SourceState
    observed_cases: tuple[OriginalCase, ...]
    binding: Binding | None
    status: Status
    diagnostics: tuple[Diagnostic, ...]


class Count(Struct, frozen=True):
    key: str
    count: int


class Summary(Struct, frozen=True, kw_only=True):
    total: int
    required: int
    verified: int
    required_open: int
    by_status: tuple[Count, ...]
    by_application_layer: tuple[Count, ...]
    by_source_state: tuple[Count, ...] | UnsetType = UNSET
    by_evidence_authority: tuple[Count, ...]


class Coverage(Struct, frozen=True, kw_only=True):
    status: Literal["complete", "partial"]
    truncated: bool | UnsetType = UNSET
    omitted_count: int | UnsetType = UNSET
    max_obligations: int | UnsetType = UNSET


class Reports(Struct, frozen=True, kw_only=True):
    missing_owner_obligation_ids: tuple[str, ...]
    missing_verifier_obligation_ids: tuple[str, ...]
    contradicted_obligation_ids: tuple[str, ...]
    residual_unknown_ids: tuple[str, ...]


class OwnershipEdge(Struct, frozen=True, gc=False):
    obligation_id: str
    module_path: str
    symbol: str


class DependencyEdge(Struct, frozen=True, gc=False):
    obligation_id: str
    depends_on_obligation_id: str


class Ledger(Struct, frozen=True, kw_only=True):
    schema: Literal["ReconstructionObligationLedger"] = "ReconstructionObligationLedger"
    schema_version: Literal[1] | UnsetType = UNSET
    ledger_id: str
    closure_digest: str
    status: LedgerStatus
    coverage: Coverage
    summary: Summary
    limitations: tuple[str, ...]
    reports: Reports
    ownership_graph: tuple[OwnershipEdge, ...]
    dependency_graph: tuple[DependencyEdge, ...]
    obligations: tuple[Obligation, ...]
    evidence_links: tuple[str, ...]
