"""The tools that compare artifacts, compare functions and find call paths, on disk or in REA's records."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from owed.compare.artifacts import compare_paths
from owed.compare.artifacts.comparison import Comparison, compare, record_of
from owed.compare.artifacts.inventory import DEFAULT_LIMITS, Limits
from owed.compare.artifacts.rea import read_inventory
from owed.compare.calls.search import Result
from owed.compare.functions import compare_named, rea
from owed.compare.functions import comparison as function_comparison
from owed.compare.functions.comparison import (
    Change,
    DimensionResult,
    FunctionsAnswer,
    comparison_record,
)
from owed.compare.pages import DEFAULT_LIMIT, page_of
from owed.contract.places import project_root
from owed.evidence.records import EvidenceId, Filled, Offset, Record, mint
from owed.state.outputs import Outputs
from owed.tools.requests import records_in, refusal

_Positive = Annotated[int, Meta(ge=1, lt=2**53)]
_DIFF_LINES = 100
_Ids = Annotated[tuple[str, ...], Meta(max_length=100)]
_DOSSIER_DEPTH = 8


class ArtifactsRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Two paths, or for each side the ids of an inventory's pages in the bundle."""

    left: Filled | None = None
    right: Filled | None = None
    max_entries: _Positive = DEFAULT_LIMITS.max_entries
    max_total_bytes: _Positive = DEFAULT_LIMITS.max_total_bytes
    left_evidence_ids: tuple[EvidenceId, ...] = ()
    right_evidence_ids: tuple[EvidenceId, ...] = ()
    evidence_bundle: dict[str, Any] | None = None
    offset: Offset = 0
    limit: _Positive = DEFAULT_LIMIT
    unknown_registry_approved: Annotated[bool, Meta(description="REA's; it has no effect")] = False


def compare_artifacts(request: ArtifactsRequest) -> Comparison:
    paths, ids = (request.left, request.right), (request.left_evidence_ids, request.right_evidence_ids)
    if request.left and request.right and not any(ids):
        limits = Limits(max_entries=request.max_entries, max_total_bytes=request.max_total_bytes)
        record = compare_paths(Path(request.left), Path(request.right), limits)
    elif all(ids) and not any(paths):
        record = _compare_inventories(request)
    else:
        raise refusal("give either `left` and `right`, or `left_evidence_ids` and `right_evidence_ids`")
    with Outputs(project_root()) as outputs:
        kept = outputs.keep_record(record)
    whole = msgspec.convert(record.normalized_result, Comparison)
    return replace(
        whole, evidence_id=kept, changes=page_of(whole.changes.items, request.offset, request.limit)
    )


def _compare_inventories(request: ArtifactsRequest) -> Record:
    records = records_in(request.evidence_bundle)
    sides = {"left": request.left_evidence_ids, "right": request.right_evidence_ids}
    links = dict.fromkeys((*sides["left"], *sides["right"]))
    if missing := [name for name in links if name not in records]:
        raise refusal(f"{missing[0]} names no record in `evidence_bundle`. Add the record")
    left, right = (read_inventory(side, [records[name] for name in ids]) for side, ids in sides.items())
    scope = ("The inventories are taken as REA wrote them: no file was read.",)
    parameters = {f"{side}_evidence_ids": ids for side, ids in sides.items()}
    return record_of(compare(left, right, scope=scope), parameters, links)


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


def compare_functions(request: FunctionsRequest) -> FunctionsAnswer:
    record, sources = _compared(request)
    with Outputs(project_root()) as outputs:
        stored = all(outputs.keep_record(each) for each in (*sources, record))
    comparison = msgspec.convert(record.normalized_result, function_comparison.Comparison)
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


class Address(Struct, frozen=True, forbid_unknown_fields=True):
    address: str


class CallPathRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Either `target`, a source file, a folder or an ELF binary, or `functions`, REA's dossiers."""

    target: str | None = None
    functions: list[dict[str, Any] | list[dict[str, Any]]] | None = None
    start: str | Address
    goal: str | Address
    max_depth: Annotated[int, Meta(ge=0)] | None = None
    max_paths: Annotated[int, Meta(ge=1, le=100)] = 10
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1)] = 100
    evidence_bundle: dict[str, Any] | None = None
    unknown_registry_approved: bool = False


def build_call_path(request: CallPathRequest) -> Result:
    from owed.compare.call_path import search_target

    start, goal = (end if isinstance(end, str) else end.address for end in (request.start, request.goal))
    if request.target and request.functions is None:
        result = search_target(Path(request.target), start, goal, request.max_depth, request.max_paths)
    elif request.functions and request.target is None:
        from owed.compare.rea_call_path import search_dossiers

        depth = _DOSSIER_DEPTH if request.max_depth is None else request.max_depth
        result = search_dossiers(request.functions, start, goal, depth, request.max_paths)
    else:
        raise refusal("give either `target`, a path, or `functions`, a list of dossiers")
    paths = page_of(result.paths.items, request.offset, request.limit)
    return replace(
        result,
        paths=replace(result.paths, **(asdict(paths) | {"total": result.paths.total})),
        frontier=page_of(result.frontier.items, request.offset, request.limit),
        evidence_id=_keep(result, request.target),
    )


def _keep(result: Result, target: str | None) -> str | None:
    """The id of its record, or `None` where that cannot be written."""
    scope = result.search_scope
    record = mint(
        predicate_type="owed.call-path/v1",
        operation="build_call_path",
        parameters={
            "target": target,
            "start": result.start,
            "goal": result.goal,
            "max_depth": scope.max_depth,
            "max_paths": scope.max_paths,
        },
        result=result,
        authority="analyst-inference",
        confidence="derived",
        links=result.evidence_links,
        limitations=result.limitations,
    )
    with Outputs(project_root()) as outputs:
        return outputs.keep_record(record)
