"""Reads a comparison's record, ours or REA's, for one claim."""

import os
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.compare.claims.request import OVERALL, Claim, Kind, refusal
from owed.compare.claims.result import Doubt, Finding
from owed.compare.claims.sources import recomputed, unfit_sources
from owed.evidence.records import OWED, Record

Lookup = Callable[[str], Record | None]
Observed = Literal["unchanged", "changed", "added", "removed", "contradiction", "unknown", "truncated"]

OPERATIONS: dict[Kind, str] = {
    "behavioral": "compare_programs",
    "structural-function": "compare_functions",
    "structural-artifact": "compare_artifacts",
}
WITH_ITSELF = Doubt(
    "both sides are one and the same", "Compare the original with the rebuild, not with itself."
)

_SOURCE_OPERATIONS: dict[Kind, str] = {
    "behavioral": "capture_process_scenario",
    "structural-function": "analyze_function",
    "structural-artifact": "inventory_artifact",
}
_KINDS: dict[str, Kind] = {
    "owed.program-comparison": "behavioral",
    "owed.process-comparison": "behavioral",
    "owed.function-comparison/v1": "structural-function",
    "owed.artifact-comparison/v1": "structural-artifact",
    "rea.process-comparison/v3": "behavioral",
    "rea.process-comparison/v4": "behavioral",
    "rea.function-comparison/v1": "structural-function",
    "rea.artifact-comparison/v1": "structural-artifact",
}


class _Sides(Struct, frozen=True):
    left: Any = None
    right: Any = None
    left_evidence_id: str | None = None
    right_evidence_id: str | None = None
    left_evidence_ids: tuple[str, ...] = ()
    right_evidence_ids: tuple[str, ...] = ()


class _Dimension(Struct, frozen=True):
    dimension: str
    status: Observed
    summary: str = ""
    limitations: tuple[str, ...] = ()


class _Case(Struct, frozen=True):
    case: str
    dimensions: tuple[_Dimension, ...]
    reason: str | None = None


class _Change(Struct, frozen=True):
    classification: str = ""
    logical_path: str = ""


class _Changes(Struct, frozen=True):
    items: tuple[_Change, ...] = ()
    total: int = 0


class _Result(Struct, frozen=True):
    """What claims need of any kind of comparison."""

    status: Observed
    dimensions: tuple[_Dimension, ...] | dict[str, Observed] = ()
    cases: tuple[_Case, ...] = ()
    changes: _Changes = _Changes()
    limitations: tuple[str, ...] = ()


def read_finding(claim: Claim, record: Record, lookup: Lookup) -> Finding:
    """Refuses a record that is no well-formed comparison of the claim's kind."""
    if (kind := _KINDS.get(record.predicate_type)) != claim.kind:
        what = f"a {kind} comparison" if kind else "a record that is no comparison"
        raise refusal(f"is {claim.kind}, but cites {what}. Cite another, or change `kind`", claim)
    try:
        result = msgspec.convert(record.normalized_result, _Result)
        sides = msgspec.convert(record.parameters, _Sides)
        observed = _observed(claim, result, record.normalized_result)
        left_ids = (sides.left_evidence_id,) if sides.left_evidence_id else sides.left_evidence_ids
        right_ids = (sides.right_evidence_id,) if sides.right_evidence_id else sides.right_evidence_ids
        _check_form(record, left_ids, right_ids)
    except ValueError as error:
        raise refusal(f"cites an ill-formed comparison: {error}. Make the comparison again", claim) from None
    finding = Finding(
        observed=observed or "unknown",
        evidence_id=record.evidence_id,
        left_ids=left_ids,
        right_ids=right_ids,
        probe=(_SOURCE_OPERATIONS if left_ids else OPERATIONS)[claim.kind],
        details=_details(claim, result),
        limitations=tuple(dict.fromkeys(record.limitations + result.limitations)),
    )
    if left_ids:
        left, right = ([_source(claim, name, lookup) for name in ids] for ids in (left_ids, right_ids))
        finding = _against_sources(claim, record, finding, left, right)
    elif isinstance(sides.left, str) and os.path.normpath(sides.left) == os.path.normpath(str(sides.right)):
        return replace(finding, unfit=WITH_ITSELF)
    if observed is None:
        remedy = f"Compare two sides that have `{claim.dimension}`, and do not leave it out."
        return replace(finding, unfit=Doubt(f"the comparison does not cover `{claim.dimension}`", remedy))
    if claim.kind == "structural-artifact" and len(result.changes.items) != result.changes.total:
        doubt = Doubt(
            "the comparison holds only a page of its changes", "Compare again, with a larger limit."
        )
        return replace(finding, observed="unknown", unfit=doubt, probe=OPERATIONS[claim.kind])
    return finding


def _observed(claim: Claim, result: _Result, raw: dict[str, Any]) -> str | None:
    if claim.dimension == OVERALL:
        return result.status
    if isinstance(result.dimensions, dict):
        return result.dimensions.get(claim.dimension)
    if claim.dimension in raw:  # REA's process comparison has a key for each.
        return str(msgspec.convert(raw[claim.dimension], Observed))
    return next((each.status for each in result.dimensions if each.dimension == claim.dimension), None)


def _check_form(record: Record, left_ids: tuple[str, ...], right_ids: tuple[str, ...]) -> None:
    if record.confidence != "derived" or record.subject is not None:
        raise ValueError("a comparison is `derived`, and has no subject")
    if set(record.evidence_links) != {*left_ids, *right_ids}:
        raise ValueError("its links are not the records that its parameters name")
    direct = record.provider.id == OWED.id and record.predicate_type.startswith("owed.")
    if not (left_ids and right_ids) and (left_ids or right_ids or not direct):
        raise ValueError("it does not name the records of both sides")


def _source(claim: Claim, name: str, lookup: Lookup) -> Record:
    if record := lookup(name):
        return record
    raise refusal(f"cites a comparison whose source {name} is missing. Add it to `evidence_bundle`", claim)


def _against_sources(
    claim: Claim, record: Record, finding: Finding, left: list[Record], right: list[Record]
) -> Finding:
    """A stated `unchanged` counts only if the sources bear it out, so it does not matter who stated it."""
    if any(source.operation != _SOURCE_OPERATIONS[claim.kind] for source in left + right):
        raise refusal(
            f"cites a comparison of records that are not from `{finding.probe}`. Cite another", claim
        )
    statuses = recomputed(claim.kind, left, right)
    if doubt := unfit_sources(claim.kind, left + right):
        return replace(finding, unfit=doubt)
    if finding.observed != "unchanged" or statuses.get(claim.dimension) == "unchanged":
        return finding
    if (
        claim.kind == "behavioral"
        and record.parameters.get("trace_spec")
        and record.provider.id == "rea-process"
    ):
        note = "It rests on REA's reading of a trace specification, which was not checked."
        return replace(finding, limitations=(*finding.limitations, note))
    reason = (
        f"the comparison says `unchanged`, but its sources give `{statuses.get(claim.dimension, 'unknown')}`"
    )
    return replace(finding, unfit=Doubt(reason, "Make the comparison again."))


def _details(claim: Claim, result: _Result) -> tuple[str, ...]:
    def telling(dimensions: tuple[_Dimension, ...]) -> list[_Dimension]:
        chosen = (each for each in dimensions if claim.dimension in (OVERALL, each.dimension))
        return [each for each in chosen if each.status != "unchanged"]

    details = []
    for case in result.cases:
        causes = [case.reason] if case.reason else [each.summary for each in telling(case.dimensions)]
        details += [f"`{case.case}`: {cause}" for cause in causes]
    if claim.kind == "structural-artifact":
        details += [f"{change.logical_path} {change.classification}" for change in result.changes.items]
    elif isinstance(result.dimensions, tuple):
        for each in telling(result.dimensions):
            details.append(
                f"{each.dimension} {each.status}" + "".join(f" ({why})" for why in each.limitations)
            )
    return tuple(dict.fromkeys(details))
