"""What the record of a comparison shows of one claim."""

import os
from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.compare import recorded
from owed.compare.claims.request import OVERALL, Claim, Kind, refusal
from owed.compare.claims.verdicts import Finding, Unfit
from owed.evidence.records import Record

Lookup = Callable[[str], Record | None]

OPERATIONS: dict[Kind, str] = {
    "behavioral": "compare_programs",
    "structural-function": "compare_functions",
    "structural-artifact": "compare_artifacts",
}
WITH_ITSELF = Unfit(
    "both sides are one and the same", "Compare the original with the rebuild, not with itself."
)

_ONE_PAGE = Unfit("the comparison holds only a page of its changes", "Compare again, with a larger limit.")
_ONLY_FAILURES = Unfit(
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
        fix = f"Compare two sides that have `{claim.dimension}`, and do not leave it out."
        return replace(finding, unfit=Unfit(f"the comparison does not cover `{claim.dimension}`", fix))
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
    if unfit := unfit_sources(claim.kind, left + right):
        return replace(finding, unfit=unfit)
    if finding.observed != "unchanged" or actual == "unchanged":
        return finding
    traced = record.parameters.get("trace_spec") and record.provider.id == "rea-process"
    if claim.kind == "behavioral" and traced:
        note = "It rests on REA's reading of a trace specification, which was not checked."
        return replace(finding, limitations=(*finding.limitations, note))
    reason = f"the comparison says `unchanged`, but its sources give `{actual}`"
    return replace(finding, unfit=Unfit(reason, "Make the comparison again."))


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

    def is_relevant(name: str, status: recorded.Status) -> bool:
        return status != "unchanged" and claim.dimension in (OVERALL, name)

    for case in cases:
        summaries = [each.summary for each in case.dimensions if is_relevant(each.dimension, each.status)]
        yield from (f"`{case.case}`: {cause}" for cause in ([case.reason] if case.reason else summaries))
    if not cases:
        for name, part in compared.parts.items():
            if is_relevant(name, part.status):
                yield f"{name} {part.status}" + "".join(f" ({why})" for why in part.limitations)


def unfit_sources(kind: Kind, sources: Sequence[Record]) -> Unfit | None:
    if kind == "behavioral":
        if any((each.authority, each.confidence) != ("controlled-replay", "observed") for each in sources):
            return Unfit("a capture is not an observed replay", "Capture both programs by running them.")
        environments = {each.environment for each in sources}
        if None in environments or len(environments) > 1:
            return Unfit(
                "the captures are not known to come from one environment",
                "Capture both programs in the same environment.",
            )
        return None
    enough = ("observed",) if kind == "structural-artifact" else ("observed", "derived")
    if all(
        each.authority == "shipped-artifact" and each.confidence in enough and each.subject
        for each in sources
    ):
        return None
    return Unfit(
        "a side was not read from a shipped artifact", "Read both sides from the artifacts themselves."
    )


def recomputed(kind: Kind, left: Sequence[Record], right: Sequence[Record]) -> dict[str, str]:
    """Our own status for each dimension. Refuses a source that is not valid."""
    if kind == "behavioral":
        from owed.ports.rea_captures import compare_rea_captures, read_rea_capture

        captures = (read_rea_capture(side[0].normalized_result) for side in (left, right))
        status, dimensions, _ = compare_rea_captures(*captures)
        return {OVERALL: status, **dimensions}
    if kind == "structural-function":
        from owed.compare.functions import comparison as functions
        from owed.compare.functions.rea import dossier_of

        result = functions.compare(dossier_of("left", left), dossier_of("right", right))
        return {OVERALL: result.status, **{each.dimension: each.status for each in result.dimensions}}
    from owed.compare.artifacts import comparison as artifacts
    from owed.compare.artifacts.rea import read_inventory

    return {OVERALL: artifacts.compare(read_inventory("left", left), read_inventory("right", right)).status}
