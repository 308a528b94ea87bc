"""The tool that compares two captures, ours or REA's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

from msgspec import Meta, Struct

from owed.contract.values import mask_fault
from owed.evidence.records import OWED, Filled, Record, read_record
from owed.ledger.authority import REA_CAPTURES
from owed.model.contract import OutputFormat, ProgramDimension
from owed.model.names import EVIDENCE_SUFFIX
from owed.ports.capture_json import from_json
from owed.ports.compare import TWO_RUNS, compare, comparison_record, unless_unstable
from owed.ports.contents import CONTENT, contents_in
from owed.ports.model import Capture, Comparison, DimensionResult, Terms
from owed.ports.rea_captures import ReaCapture, ReaStatus, compare_rea_captures, read_rea_capture
from owed.ports.recording import PREDICATE
from owed.repo.tree import Tree
from owed.state.evidence_file import read_entries
from owed.tools.requests import records_in, refusal

_Runs = tuple[Capture, Capture]


class CapturesRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each side is a record or a bare capture, or the id of a record in the bundle. Left is the original."""

    left: dict[str, Any] | None = None
    right: dict[str, Any] | None = None
    left_evidence_id: str | None = None
    right_evidence_id: str | None = None
    evidence_bundle: dict[str, Any] | None = None
    compare: Annotated[tuple[ProgramDimension, ...], Meta(min_length=1)] = get_args(ProgramDimension)
    masks: tuple[Filled, ...] = ()
    format: OutputFormat = "text"


class CapturesAnswer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A status for each dimension compared. From `terminal` on, the fields are for REA's captures."""

    status: ReaStatus
    exit: ReaStatus | None = None
    stdout: ReaStatus | None = None
    stderr: ReaStatus | None = None
    files: ReaStatus | None = None
    processes: ReaStatus | None = None
    response: ReaStatus | None = None
    details: tuple[DimensionResult, ...] = ()
    evidence: Record | None = None
    terminal: ReaStatus | None = None
    interaction: ReaStatus | None = None
    filesystem: ReaStatus | None = None
    protocol: ReaStatus | None = None
    process: ReaStatus | None = None
    shim: ReaStatus | None = None
    first_divergence: dict[str, Any] | None = None


def compare_captures(request: CapturesRequest) -> CapturesAnswer:
    terms = _terms(request)
    records = records_in(request.evidence_bundle)
    left = _side("left", request.left, request.left_evidence_id, records)
    right = _side("right", request.right, request.right_evidence_id, records)
    if isinstance(left, tuple) and isinstance(right, tuple):
        return _compare_ours(left, right, terms)
    if isinstance(left, tuple) or isinstance(right, tuple):
        raise refusal("one capture is REA's and the other is ours. Capture both with one tool")
    if terms != Terms():
        raise refusal("`compare`, `masks` and `format` do not apply to REA's captures. Leave them out")
    status, dimensions, divergence = compare_rea_captures(left, right)
    fields: dict[str, Any] = dimensions
    return CapturesAnswer(status=status, first_divergence=divergence, **fields)


def _terms(request: CapturesRequest) -> Terms:
    for mask in request.masks:
        if fault := mask_fault(mask):
            raise refusal(f"the mask `{mask}` is no regular expression: {fault}. Fix it")
    return Terms(dimensions=request.compare, masks=request.masks, format=request.format)


def _side(
    name: str, given: dict[str, Any] | None, evidence_id: str | None, records: Mapping[str, Record]
) -> _Runs | ReaCapture:
    if given is not None and evidence_id is None:
        if "evidence_id" in given:
            return _from_record(name, read_record(given))
        return read_rea_capture(given) if "manifest" in given else _runs(name, [given])
    if given is not None or evidence_id is None:
        raise refusal(f"give either `{name}` or `{name}_evidence_id`")
    if evidence_id not in records:
        raise refusal(f"`{name}_evidence_id` names no record in `evidence_bundle`. Add the record")
    return _from_record(name, records[evidence_id])


def _from_record(name: str, record: Record) -> _Runs | ReaCapture:
    result = record.normalized_result
    if record.predicate_type in REA_CAPTURES:
        return read_rea_capture(result)
    runs = result.get("runs") if isinstance(result, dict) else None
    is_ours = record.predicate_type == PREDICATE and record.provider.id == OWED.id
    if not (is_ours and isinstance(runs, list) and 1 <= len(runs) <= 2):
        raise refusal(f"the {name} record is no process capture. Give a line that `owed record` wrote")
    return _runs(name, runs)


def _runs(name: str, raws: list[Any]) -> _Runs:
    apart = _stored_content() if '{"sha256":' in json.dumps(raws) else {}
    runs = [from_json(raw, apart) for raw in raws]
    for run in runs:
        if run.exit is None and not (run.signal or run.responses or run.timed_out or run.trouble or run.cut):
            raise refusal(f"the {name} capture shows no run. It needs `exit`, `signal` or `responses`")
    return runs[0], runs[-1]


def _stored_content() -> dict[str, bytes]:
    """A line of a recording cites long content, which stands elsewhere in its file."""
    files = [Path(path) for path in Tree(Path()).files if path.endswith(EVIDENCE_SUFFIX)]
    found = (contents_in(read_entries(file, mentioning=[CONTENT]), file) for file in files)
    return {digest: content for each in found for digest, content in each.items()}


def _compare_ours(left: _Runs, right: _Runs, terms: Terms) -> CapturesAnswer:
    comparison = compare(left[0], right[0], terms)
    for side, (first, second) in (("original", left), ("rebuild", right)):
        if second is not first:
            comparison = unless_unstable(comparison, compare(first, second, terms, sides=TWO_RUNS), side)
    if not left[0].started or (comparison.status == "unchanged" and not right[0].started):
        why = "the case never started the program"
        results = (
            DimensionResult(dimension=result.dimension, status="unknown", summary=why)
            for result in comparison.dimensions
        )
        comparison = Comparison("unknown", tuple(results))
    fields: dict[str, Any] = {result.dimension: result.status for result in comparison.dimensions}
    return CapturesAnswer(
        status=comparison.status,
        details=tuple(result for result in comparison.dimensions if result.status != "unchanged"),
        evidence=comparison_record(comparison, expected=left[0], actual=right[0], terms=terms),
        **fields,
    )
