"""A list of claims and their verdicts, for a terminal."""

from collections.abc import Iterable, Iterator

from owed.compare.claims.verdicts import ClaimResult, Verification
from owed.phrases import count
from owed.report.terminal import Style, one_line


def render(result: Verification, style: Style) -> str:
    page, tally = result.claims, result.summary
    lines = [line for claim in page.items for line in _claim(claim, result, style)]
    if len(page.items) < page.total:
        more = f" Next: --offset {page.next_offset}" if page.next_offset else ""
        lines.append(f"[{len(page.items)} of {count(page.total, 'claim')} shown.{more}]")
    lines += ["", *(style.dim(one_line(text)) for text in _limitations(page.items)), *result.limitations]
    if result.evidence_id:
        lines.append(style.dim(f"evidence: {result.evidence_id}"))
    counts = f"{tally.passed} passed, {tally.failed} failed, {tally.unknown} unknown"
    lead = _painted(result.status, result.status.capitalize(), style)
    return "\n".join([*lines, f"{lead}: of {count(tally.total, 'claim')}, {counts}."])


def _claim(claim: ClaimResult, result: Verification, style: Style) -> Iterator[str]:
    name = one_line(f"{claim.claim_id}: {claim.title}" if claim.title else claim.claim_id)
    yield f"{_painted(claim.status, claim.status.ljust(9), style)}{name} ({claim.kind}, {claim.dimension})"
    if claim.reason:
        yield f"  {one_line(claim.reason)}"
    for probe in result.recommended_probes:
        if claim.claim_id in probe.claim_ids:
            yield f"  to settle it: {one_line(probe.rationale)} ({one_line(probe.operation)})"
    if claim.comparison_evidence_id:
        when = "cited, and not checked against the files as they are now" if claim.cited else "compared now"
        yield style.dim(f"  {when}: {claim.comparison_evidence_id}")


def _limitations(claims: Iterable[ClaimResult]) -> list[str]:
    """Each once, after the claims that it bears on."""
    bearing: dict[str, list[str]] = {}
    for claim in claims:
        for text in claim.limitations:
            bearing.setdefault(text, []).append(claim.claim_id)
    return [f"{', '.join(names)}: {text}" for text, names in bearing.items()]


def _painted(status: str, text: str, style: Style) -> str:
    return {"pass": style.green, "fail": style.red}.get(status, style.yellow)(text)
