"""A comparison record, ours or REA's, reduced to a status for the whole and for each part."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from owed.errors import OwedError
from owed.evidence.records import Record

Kind = Literal["process", "function", "artifact"]
Status = Literal["unchanged", "changed", "added", "removed", "contradiction", "unknown", "truncated"]
Conclusion = Literal["derived_relationship", "contradiction", "unresolved_branch"]

UNSETTLED = ("unknown", "truncated")
_KINDS: dict[str, Kind] = {
    "compare_process_captures": "process",
    "compare_programs": "process",
    "compare_functions": "function",
    "compare_artifacts": "artifact",
}
_REA_PREDICATES = {
    "process": ("rea.process-comparison/v3", "rea.process-comparison/v4"),
    "function": ("rea.function-comparison/v1",),
    "artifact": ("rea.artifact-comparison/v1",),
}
_REA_DIMENSIONS = ("terminal", "interaction", "exit", "filesystem", "protocol", "process", "shim")


class Part(Struct, frozen=True):
    status: Status
    conclusion: Conclusion


class Compared(Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind
    status: Status
    parts: Mapping[str, Part]
    """By dimension, or for artifacts by path. An unchanged path is not listed."""
    links: tuple[str, ...]
    """Its own id, and those of its sources."""
    whole: bool = True
    """False for a page that lacks some of the changes."""


class _Process(Struct, frozen=True):
    status: Status
    dimensions: dict[str, Status]


class _Dimension(Struct, frozen=True):
    dimension: str
    status: Status
    conclusion_kind: Conclusion | None = None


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


def read_comparisons(records: Iterable[Record]) -> dict[str, Compared]:
    found: dict[str, Compared] = {}
    for record in records:
        if record.evidence_id in found:
            raise _invalid(record, "is given twice. Give each comparison once")
        found[record.evidence_id] = _read(record)
    return found


def _read(record: Record) -> Compared:
    kind = _KINDS.get(record.operation)
    ours = record.predicate_type.startswith((f"owed.{kind}-comparison", "owed.program-comparison"))
    if kind is None or not (ours or record.predicate_type in _REA_PREDICATES[kind]):
        raise _invalid(record, f"is no comparison. Give a record made by one of {', '.join(_KINDS)}")
    if not ours:
        _check_sources(record, kind)
    try:
        status, parts, whole = _contents(record, kind, ours=ours)
    except msgspec.ValidationError as error:
        raise _invalid(record, f"has a result that cannot be read: {error}. Compare again") from None
    if status == "unchanged" and any(part.status != "unchanged" for part in parts.values()):
        raise _invalid(record, "says `unchanged`, and its own parts do not. Compare again")
    if status not in UNSETTLED and kind != "artifact" and not parts:
        raise _invalid(record, "gives a status and no dimension. Compare again")
    links = tuple(sorted({record.evidence_id, *record.evidence_links}))
    return Compared(id=record.evidence_id, kind=kind, status=status, parts=parts, links=links, whole=whole)


def _contents(record: Record, kind: Kind, *, ours: bool) -> tuple[Status, dict[str, Part], bool]:
    result = record.normalized_result
    if kind == "process":
        if not ours and isinstance(result, dict):
            result = result | {"dimensions": {name: result.get(name) for name in _REA_DIMENSIONS}}
        process = msgspec.convert(result, _Process)
        return process.status, {name: _part(status) for name, status in process.dimensions.items()}, True
    if kind == "function":
        function = msgspec.convert(result, _Function)
        parts = {each.dimension: _part(each.status, each.conclusion_kind) for each in function.dimensions}
        return function.status, parts, True
    artifact = msgspec.convert(result, _Artifact)
    page = artifact.changes
    if not isinstance(page, _Page):
        page = _Page(page, len(page))
    if page.offset:
        raise _invalid(record, "is a later page of its changes. Give the page at offset 0")
    parts = {each.logical_path: _part(each.classification) for each in page.items}
    return artifact.status, parts, len(page.items) >= page.total


def _part(status: Status, stated: Conclusion | None = None) -> Part:
    if status in UNSETTLED:
        return Part(status, "unresolved_branch")
    return Part(status, "contradiction" if "contradiction" in (status, stated) else "derived_relationship")


def _check_sources(record: Record, kind: Kind) -> None:
    """Whoever made it, a record in REA's format rests on the sources that it names."""
    if (record.confidence, record.authority, record.subject) != ("derived", "analyst-inference", None):
        raise _invalid(record, "is not `derived`, by `analyst-inference`, with no subject. Compare again")
    sides: list[Any] = [
        [record.parameters.get(f"{side}_evidence_id")]
        if kind == "process"
        else record.parameters.get(f"{side}_evidence_ids")
        for side in ("left", "right")
    ]
    named = all(isinstance(side, list) and side for side in sides)
    if not named or {str(each) for side in sides for each in side} != set(record.evidence_links):
        raise _invalid(record, "does not link to the two sides that it names. Compare again")


def _invalid(record: Record, cause: str) -> OwedError:
    return OwedError("invalid-comparison", f"evidence record {record.evidence_id} {cause}")
