"""The tool that compares two artifacts, given as paths or as REA's inventories."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from owed.compare.artifacts import compare_paths
from owed.compare.artifacts.comparison import Comparison, compare, record_of
from owed.compare.artifacts.inventory import DEFAULT_LIMITS, Limits
from owed.compare.artifacts.rea import read_inventory
from owed.compare.pages import DEFAULT_LIMIT, page_of
from owed.contract.places import project_root
from owed.evidence.parts import EvidenceId, Filled, Offset
from owed.evidence.records import Record
from owed.state.outputs import Outputs
from owed.tools.requests import read_arguments, records_in, refusal

_Positive = Annotated[int, Meta(ge=1, lt=2**53)]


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


def compare_artifacts(arguments: object) -> Comparison:
    request = read_arguments(arguments, ArtifactsRequest, "compare_artifacts")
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
