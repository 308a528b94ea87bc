"""What the record of a comparison shows of one claim."""

import os
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.compare import recorded
from owed.compare.claims.request import OVERALL, Claim, Kind, refusal
from owed.compare.claims.result import Doubt, Finding
from owed.compare.claims.sources import recomputed, unfit_sources
from owed.evidence.records import Record

Lookup = Callable[[str], Record | None]

OPERATIONS: dict[Kind, str] = {
    "behavioral": "compare_programs",
    "structural-function": "compare_functions",
    "structural-artifact": "compare_artifacts",
}
WITH_ITSELF = Doubt(
    "both sides are one and the same", "Compare the original with the rebuild, not with itself."
)

_ONE_PAGE = Doubt("the comparison holds only a page of its changes", "Compare again, with a larger limit.")
_ONLY_FAILURES = Doubt(
    "the original succeeded in no case, and any two broken programs fail alike",
    "Check that its command works, and add a case that should succeed.",
)
_SOURCE_OPERATIONS: dict[Kind, str] = {
    "behavioral": "capture_process_scenario",
    "structural-function": "analyze_function",
    "structural-artifact": "inventory_artifact",
}
_CLAIM_KINDS: dict[recorded.Kind | None, Kind] = {
    "process": "behavioral",
    "function": "structural-function",
    "artifact": "structural-artifact",
}


class _Dimension(Struct, frozen=True):
    dimension: str
    status: recorded.Status
    summary: str = ""


class _Case(Struct, frozen=True):
    case: str
    dimensions: tuple[_Dimension, ...]
    reason: str | None = None


class _Remarks(Struct, frozen=True):
    """What a result says besides its statuses."""

    cases: tuple[_Case, ...] = ()
    limitations: tuple[str, ...] = ()
    only_failures: bool = False


def read_finding(claim: Claim, record: Record, lookup: Lookup) -> Finding:
    """Refuses a record that is no well-formed comparison of the claim's kind."""
    if (kind := _CLAIM_KINDS.get(recorded.KINDS.get(record.predicate_type))) != claim.kind:
        what = f"a {kind} comparison" if kind else "a record that is no comparison"
        raise refusal(f"is {claim.kind}, but cites {what}. Cite another, or change `kind`", claim)
    try:
        compared = recorded.read_comparison(record)
        remarks = msgspec.convert(record.normalized_result, _Remarks)
    except ValueError as error:
        raise refusal(f"cites an ill-formed comparison: {error}. Make the comparison again", claim) from None
    claimed = compared if claim.dimension == OVERALL else compared.parts.get(claim.dimension)
    finding = Finding(
        observed=claimed.status if claimed else "unknown",
        evidence_id=compared.id,
        left_ids=compared.left_ids,
        right_ids=compared.right_ids,
        probe=(_SOURCE_OPERATIONS if compared.left_ids else OPERATIONS)[claim.kind],
        details=tuple(dict.fromkeys(_details(claim, compared, remarks.cases))),
        limitations=tuple(dict.fromkeys(record.limitations + remarks.limitations)),
    )
    left, right = (record.parameters.get(side) for side in ("left", "right"))
    if compared.left_ids:
        finding = _against_sources(claim, record, finding, lookup)
    elif isinstance(left, str) and os.path.normpath(left) == os.path.normpath(str(right)):
        return replace(finding, unfit=WITH_ITSELF)
    if claimed is None:
        remedy = f"Compare two sides that have `{claim.dimension}`, and do not leave it out."
        return replace(finding, unfit=Doubt(f"the comparison does not cover `{claim.dimension}`", remedy))
    if remarks.only_failures and claimed.status == "unchanged":
        return replace(finding, unfit=_ONLY_FAILURES)
    if not compared.whole:
        return replace(finding, observed="unknown", unfit=_ONE_PAGE, probe=OPERATIONS[claim.kind])
    return finding


def _against_sources(claim: Claim, record: Record, finding: Finding, lookup: Lookup) -> Finding:
    """A stated `unchanged` counts only if the sources bear it out, so it does not matter who stated it."""
    left, right = (
        [_source(claim, name, lookup) for name in ids] for ids in (finding.left_ids, finding.right_ids)
    )
    actual = recomputed(claim.kind, left, right).get(claim.dimension, "unknown")
    if doubt := unfit_sources(claim.kind, left + right):
        return replace(finding, unfit=doubt)
    if finding.observed != "unchanged" or actual == "unchanged":
        return finding
    traced = record.parameters.get("trace_spec") and record.provider.id == "rea-process"
    if claim.kind == "behavioral" and traced:
        note = "It rests on REA's reading of a trace specification, which was not checked."
        return replace(finding, limitations=(*finding.limitations, note))
    reason = f"the comparison says `unchanged`, but its sources give `{actual}`"
    return replace(finding, unfit=Doubt(reason, "Make the comparison again."))


def _source(claim: Claim, name: str, lookup: Lookup) -> Record:
    if (record := lookup(name)) is None:
        raise refusal(
            f"cites a comparison whose source {name} is missing. Add it to `evidence_bundle`", claim
        )
    if record.operation != (operation := _SOURCE_OPERATIONS[claim.kind]):
        raise refusal(f"cites a comparison of records that are not from `{operation}`. Cite another", claim)
    return record


def _details(claim: Claim, compared: recorded.Compared, cases: tuple[_Case, ...]) -> Iterator[str]:
    """By case where there are cases, and else by dimension or path."""

    def tells(name: str, status: recorded.Status) -> bool:
        return status != "unchanged" and claim.dimension in (OVERALL, name)

    for case in cases:
        summaries = [each.summary for each in case.dimensions if tells(each.dimension, each.status)]
        yield from (f"`{case.case}`: {cause}" for cause in ([case.reason] if case.reason else summaries))
    if not cases:
        for name, part in compared.parts.items():
            if tells(name, part.status):
                yield f"{name} {part.status}" + "".join(f" ({why})" for why in part.limitations)
