"""The tool that compares two functions, by name or from REA's dossiers."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from owed.compare.functions import compare_named, rea
from owed.compare.functions.comparison import (
    Change,
    Comparison,
    DimensionResult,
    FunctionsAnswer,
    comparison_record,
)
from owed.compare.pages import page_of
from owed.contract.places import project_root
from owed.evidence.records import Record
from owed.state.outputs import Outputs
from owed.tools.requests import read_arguments, records_in, refusal

_DIFF_LINES = 100
_Ids = Annotated[tuple[str, ...], Meta(max_length=100)]


class FunctionsRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Either `left` and `right`, each `PATH::name`, or the ids of REA's dossier pages in the bundle."""

    left: str | None = None
    right: str | None = None
    left_evidence_ids: _Ids = ()
    right_evidence_ids: _Ids = ()
    evidence_bundle: dict[str, Any] | None = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1)] = 100
    unknown_registry_approved: bool = False


def compare_functions(arguments: object) -> FunctionsAnswer:
    request = read_arguments(arguments, FunctionsRequest, "compare_functions")
    record, sources = _compared(request)
    with Outputs(project_root()) as outputs:
        stored = all(outputs.keep_record(each) for each in (*sources, record))
    comparison = msgspec.convert(record.normalized_result, Comparison)
    changed = [_shortened(result) for result in comparison.dimensions if result.status != "unchanged"]
    brief = replace(comparison, dimensions=tuple(replace(each, diff=()) for each in comparison.dimensions))
    return FunctionsAnswer(
        **asdict(brief),
        changes=page_of(changed, request.offset, request.limit),
        evidence_id=record.evidence_id,
        stored=stored,
    )


def _compared(request: FunctionsRequest) -> tuple[Record, list[Record]]:
    """The comparison, and the records that it links to."""
    left_ids, right_ids = request.left_evidence_ids, request.right_evidence_ids
    if request.left is not None and request.right is not None and not (left_ids or right_ids):
        return compare_named(request.left, request.right), []
    if request.left is not None or request.right is not None or not (left_ids and right_ids):
        raise refusal("give either `left` and `right`, or `left_evidence_ids` and `right_evidence_ids`")
    records = records_in(request.evidence_bundle)
    for identifier in left_ids + right_ids:
        if identifier not in records:
            raise refusal(f"`evidence_bundle` has no record {identifier[:80]}. Add the record")
    left, right = ([records[identifier] for identifier in ids] for ids in (left_ids, right_ids))
    dossiers = rea.dossier_of("left", left), rea.dossier_of("right", right)
    return comparison_record(*dossiers, left_ids, right_ids), left + right


def _shortened(result: DimensionResult) -> Change:
    shown = replace(result, diff=result.diff[:_DIFF_LINES])
    return Change(**asdict(shown), diff_left_out=len(result.diff) - len(shown.diff))
