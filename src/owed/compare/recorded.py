"""Reads the record of a comparison, ours or REA's, as a status for the whole and for each part."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from owed.evidence.records import OWED, Record

Kind = Literal["process", "function", "artifact"]
Status = Literal["unchanged", "changed", "added", "removed", "contradiction", "unknown", "truncated"]
Conclusion = Literal["derived_relationship", "contradiction", "unresolved_branch"]

UNSETTLED = ("unknown", "truncated")
KINDS: dict[str, Kind] = {
    "owed.program-comparison": "process",
    "owed.process-comparison": "process",
    "owed.function-comparison/v1": "function",
    "owed.artifact-comparison/v1": "artifact",
    "rea.process-comparison/v3": "process",
    "rea.process-comparison/v4": "process",
    "rea.function-comparison/v1": "function",
    "rea.artifact-comparison/v1": "artifact",
}
"""By predicate."""
REA_PROCESS_DIMENSIONS = ("terminal", "interaction", "exit", "filesystem", "protocol", "process", "shim")


class Part(Struct, frozen=True):
    status: Status
    conclusion: Conclusion
    limitations: tuple[str, ...] = ()


class Compared(Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind
    status: Status
    parts: Mapping[str, Part]
    """By dimension, or for artifacts by path. An unchanged path is not listed."""
    left_ids: tuple[str, ...]
    right_ids: tuple[str, ...]
    """Of the records that were compared. Empty where owed read or ran the two sides itself."""
    offset: int = 0
    whole: bool = True
    """False for a page that lacks some of the changes."""

    @property
    def links(self) -> tuple[str, ...]:
        return tuple(sorted({self.id, *self.left_ids, *self.right_ids}))


class _Sides(Struct, frozen=True):
    left_evidence_id: str | None = None
    right_evidence_id: str | None = None
    left_evidence_ids: tuple[str, ...] = ()
    right_evidence_ids: tuple[str, ...] = ()


class _Process(Struct, frozen=True):
    status: Status
    dimensions: dict[str, Status]


class _Dimension(Struct, frozen=True):
    dimension: str
    status: Status
    conclusion_kind: Conclusion | None = None
    limitations: tuple[str, ...] = ()


class _Function(Struct, frozen=True):
    status: Status
    dimensions: tuple[_Dimension, ...]


class _Path(Struct, frozen=True):
    logical_path: str
    classification: Status


class _Page(Struct, frozen=True):
    items: tuple[_Path, ...]
    total: int
    offset: int = 0


class _Artifact(Struct, frozen=True):
    status: Status
    changes: _Page | tuple[_Path, ...]


def read_comparison(record: Record) -> Compared:
    """For a record whose predicate is in `KINDS`. Raises a `ValueError` that says how it is ill-formed."""
    kind = KINDS[record.predicate_type]
    left_ids, right_ids = _sides(record)
    try:
        status, parts, page = _result(record, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"its result cannot be read: {error}") from None
    if status == "unchanged" and any(part.status != "unchanged" for part in parts.values()):
        raise ValueError("it says `unchanged`, and its own parts do not")
    if status not in UNSETTLED and kind != "artifact" and not parts:
        raise ValueError("it gives a status and no dimension")
    return Compared(
        id=record.evidence_id,
        kind=kind,
        status=status,
        parts=parts,
        left_ids=left_ids,
        right_ids=right_ids,
        offset=page.offset if page else 0,
        whole=page is None or len(page.items) == page.total,
    )


def _sides(record: Record) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Whoever made it, a record in REA's format rests on the sources that it names."""
    in_our_format = record.predicate_type.startswith("owed.")
    if record.confidence != "derived" or record.subject is not None:
        raise ValueError("a comparison is `derived`, and has no subject")
    if not in_our_format and record.authority != "analyst-inference":
        raise ValueError("its authority is not `analyst-inference`")
    sides = msgspec.convert(record.parameters, _Sides)
    left = (sides.left_evidence_id,) if sides.left_evidence_id else sides.left_evidence_ids
    right = (sides.right_evidence_id,) if sides.right_evidence_id else sides.right_evidence_ids
    if set(record.evidence_links) != {*left, *right}:
        raise ValueError("it does not link to the two sides that it names")
    first_hand = in_our_format and record.provider.id == OWED.id and not (left or right)
    if not (first_hand or (left and right)):
        raise ValueError("it does not name the records of both sides")
    return left, right


def _result(record: Record, kind: Kind) -> tuple[Status, dict[str, Part], _Page | None]:
    result: Any = record.normalized_result
    if kind == "process":
        if record.predicate_type.startswith("rea.") and isinstance(result, dict):
            result = result | {"dimensions": {name: result.get(name) for name in REA_PROCESS_DIMENSIONS}}
        process = msgspec.convert(result, _Process)
        return process.status, {name: _part(status) for name, status in process.dimensions.items()}, None
    if kind == "function":
        function = msgspec.convert(result, _Function)
        parts = {
            each.dimension: _part(each.status, each.conclusion_kind, each.limitations)
            for each in function.dimensions
        }
        return function.status, parts, None
    artifact = msgspec.convert(result, _Artifact)
    page = artifact.changes
    if not isinstance(page, _Page):
        page = _Page(page, len(page))
    return artifact.status, {each.logical_path: _part(each.classification) for each in page.items}, page


def _part(status: Status, stated: Conclusion | None = None, limitations: tuple[str, ...] = ()) -> Part:
    if status in UNSETTLED:
        return Part(status, "unresolved_branch", limitations)
    contradicts = "contradiction" in (status, stated)
    return Part(status, "contradiction" if contradicts else "derived_relationship", limitations)
