"""A verdict for each claim and for the whole list, from what each comparison shows."""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from owed.compare.claims.request import OVERALL, Claim, Kind, Specification
from owed.compare.pages import Page, page_of
from owed.compare.recorded import UNSETTLED, Status
from owed.evidence.unknowns import Unknown
from owed.phrases import first_names

Verdict = Literal["pass", "fail", "unknown"]
SCOPE = "This covers the listed claims only. It does not show that the two sides are the same in other ways."
AS_THEY_WERE = (
    "A cited comparison is about the files as they were then. Whether they have changed was not checked."
)
_DETAILS_SHOWN = 3


class Unfit(Struct, frozen=True):
    reason: str
    fix: str


class Finding(Struct, frozen=True, kw_only=True):
    observed: Status
    evidence_id: str | None = None
    left_ids: tuple[str, ...] = ()
    right_ids: tuple[str, ...] = ()
    probe: str
    """The operation that would produce better evidence."""
    unfit: Unfit | None = None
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


def verify(
    specification: Specification, digest: str, findings: Sequence[Finding], unknowns: Collection[Unknown]
) -> Verification:
    """`findings` has one for each claim, in order."""
    judged = [_judge(*pair, unknowns) for pair in zip(specification.claims, findings, strict=True)]
    claims = tuple(result for result, _ in judged)
    statuses = [claim.status for claim in claims]
    behavioral = sum(claim.kind == "behavioral" for claim in claims)
    return Verification(
        status="fail" if "fail" in statuses else "pass" if set(statuses) == {"pass"} else "unknown",
        name=specification.name,
        specification_sha256=digest,
        summary=Summary(
            total=len(claims),
            passed=statuses.count("pass"),
            failed=statuses.count("fail"),
            unknown=statuses.count("unknown"),
            behavioral=behavioral,
            structural=len(claims) - behavioral,
        ),
        claims=page_of(claims),
        recommended_probes=_probes(judged),
        evidence_links=tuple(sorted({link for claim in claims for link in claim.evidence_links})),
        limitations=(SCOPE, AS_THEY_WERE) if any(claim.cited for claim in claims) else (SCOPE,),
    )


_Wanted = list[tuple[str, str]]
"""Operations, each with its rationale."""


def _judge(claim: Claim, finding: Finding, unknowns: Collection[Unknown]) -> tuple[ClaimResult, _Wanted]:
    links = {link for link in (finding.evidence_id, *finding.left_ids, *finding.right_ids) if link}
    unsettled = [
        unknown
        for unknown in unknowns
        if unknown.status != "resolved"
        and links.intersection(unknown.supporting_evidence_ids + unknown.contradicting_evidence_ids)
    ]
    status, reason, fix = _verdict(claim, finding, unsettled)
    wanted = [(probe.operation, probe.rationale) for each in unsettled for probe in each.recommended_probes]
    if finding.unfit or finding.observed != "unchanged" or not wanted:
        wanted.append((finding.probe, fix))
    result = ClaimResult(
        claim_id=claim.claim_id,
        title=claim.title,
        kind=claim.kind,
        dimension=claim.dimension,
        status=status,
        observed_status=finding.observed,
        cited=claim.comparison_evidence_id is not None,
        reason=reason,
        comparison_evidence_id=finding.evidence_id,
        left_evidence_ids=finding.left_ids,
        right_evidence_ids=finding.right_ids,
        evidence_links=tuple(sorted(links)),
        unknown_ids=tuple(sorted(unknown.unknown_id for unknown in unsettled)),
        limitations=finding.limitations,
    )
    return result, wanted if status == "unknown" else []


def _verdict(claim: Claim, finding: Finding, unsettled: list[Unknown]) -> tuple[Verdict, str | None, str]:
    """The status, its reason, and what would settle it."""
    if finding.unfit:
        return "unknown", finding.unfit.reason, finding.unfit.fix
    if finding.observed in UNSETTLED:
        fix = "Remove what kept the comparison from deciding, or claim a dimension that it did decide."
        return "unknown", _told(claim, finding), fix
    if finding.observed != "unchanged":
        return "fail", _told(claim, finding), ""
    if unsettled:
        questions = "; ".join(unknown.question for unknown in unsettled)
        return "unknown", f"an open question bears on its evidence: {questions}", "Resolve the open question."
    return "pass", None, ""


def _told(claim: Claim, finding: Finding) -> str:
    subject = "the comparison" if claim.dimension == OVERALL else claim.dimension
    shown = first_names(finding.details, _DETAILS_SHOWN, between="; ")
    return shown or f"{subject} came out `{finding.observed}`"


def _probes(judged: list[tuple[ClaimResult, _Wanted]]) -> tuple[Probe, ...]:
    served: dict[tuple[str, str], dict[str, ClaimResult]] = {}
    for claim, wanted in judged:
        for probe in wanted:
            served.setdefault(probe, {})[claim.claim_id] = claim
    return tuple(
        Probe(
            operation=operation,
            rationale=rationale,
            claim_ids=tuple(claims),
            unknown_ids=tuple(sorted({name for claim in claims.values() for name in claim.unknown_ids})),
        )
        for (operation, rationale), claims in served.items()
    )
