"""What a comparison shows of one claim, and the verdicts that follow."""

from typing import Literal

from msgspec import Struct

from owed.compare.claims.request import Kind
from owed.compare.pages import Page
from owed.compare.recorded import Status

Verdict = Literal["pass", "fail", "unknown"]


class Doubt(Struct, frozen=True):
    reason: str
    remedy: str


class Finding(Struct, frozen=True, kw_only=True):
    observed: Status
    evidence_id: str | None = None
    left_ids: tuple[str, ...] = ()
    right_ids: tuple[str, ...] = ()
    probe: str
    """The operation that would produce better evidence."""
    unfit: Doubt | None = None
    """Why the comparison can neither prove nor disprove the claim."""
    details: tuple[str, ...] = ()
    """What differs, or is not known."""
    limitations: tuple[str, ...] = ()


class ClaimResult(Struct, frozen=True, kw_only=True):
    claim_id: str
    title: str
    kind: Kind
    dimension: str
    status: Verdict
    observed_status: Status
    cited: bool
    """The comparison was made earlier, so it is about the files as they were then."""
    reason: str | None
    comparison_evidence_id: str | None
    left_evidence_ids: tuple[str, ...]
    right_evidence_ids: tuple[str, ...]
    evidence_links: tuple[str, ...]
    unknown_ids: tuple[str, ...]
    limitations: tuple[str, ...]


class Probe(Struct, frozen=True, kw_only=True):
    operation: str
    rationale: str
    claim_ids: tuple[str, ...]
    unknown_ids: tuple[str, ...]


class Summary(Struct, frozen=True, kw_only=True):
    total: int
    passed: int
    failed: int
    unknown: int
    behavioral: int
    structural: int


class Verification(Struct, frozen=True, kw_only=True, omit_defaults=True):
    status: Verdict
    evidence_id: str | None = None
    name: str
    specification_sha256: str
    summary: Summary
    claims: Page[ClaimResult]
    recommended_probes: tuple[Probe, ...]
    evidence_links: tuple[str, ...]
    limitations: tuple[str, ...]
