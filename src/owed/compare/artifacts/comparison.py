"""Compares two inventories, path by path. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Literal

import msgspec
from msgspec import Struct

from owed.compare.artifacts.inventory import Described, FileInfo, Inventory, Limits
from owed.compare.pages import Page, page_of
from owed.evidence.canonical import collation_key
from owed.evidence.records import Record, mint

PREDICATE = "owed.artifact-comparison/v1"
Status = Literal["unchanged", "changed", "unknown", "contradiction", "truncated"]
Classification = Literal["added", "removed", "changed", "unknown", "contradiction"]
_GAPS_SHOWN = 10
_DIMENSIONS = (
    ("content", "sha256"),
    ("kind", "kind"),
    ("format", "format"),
    ("size", "size"),
    ("executable", "executable"),
    ("link_target", "target"),
    ("relations", "relations"),
    ("metadata", "metadata"),
)


class Held(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one side holds at a path."""

    kind: str
    sha256: str | None = None
    size: int | None = None
    executable: bool = False
    target: str | None = None


class Change(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The ids are those of REA's inventories."""

    classification: Classification
    logical_path: str
    dimensions: tuple[str, ...]
    reason: str | None = None
    left: Held | None = None
    right: Held | None = None
    left_occurrence_id: str | None = None
    right_occurrence_id: str | None = None
    left_artifact_id: str | None = None
    right_artifact_id: str | None = None


class Summary(Struct, frozen=True, kw_only=True):
    unchanged: int = 0
    added: int = 0
    removed: int = 0
    changed: int = 0
    unknown: int = 0
    contradiction: int = 0


class Side(Struct, frozen=True, kw_only=True):
    name: str
    format: str
    inventory_sha256: str
    """Over the paths and what was read at each, so that the record is tied to this content."""
    covered: bool


class Comparison(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The status and the summary are over all paths, whatever the page."""

    status: Status
    evidence_id: str | None = None
    left: Side
    right: Side
    left_manifest_id: str | None = None
    right_manifest_id: str | None = None
    summary: Summary
    changes: Page[Change]
    limits: Limits | None = None
    limitations: tuple[str, ...]


def compare(
    left: Inventory, right: Inventory, *, limits: Limits | None = None, scope: tuple[str, ...] = ()
) -> Comparison:
    changes, unchanged = _changes(left, right)
    changes.sort(key=lambda change: collation_key(change.logical_path))
    counts: Counter[str] = Counter(change.classification for change in changes)
    summary = Summary(unchanged=unchanged, **counts)
    return Comparison(
        status=_status(left, right, summary),
        left=_side(left),
        right=_side(right),
        left_manifest_id=left.manifest_id,
        right_manifest_id=right.manifest_id,
        summary=summary,
        changes=page_of(changes),
        limits=limits,
        limitations=(*_limitations("left", left), *_limitations("right", right), *scope),
    )


def record_of(comparison: Comparison, parameters: Mapping[str, object], links: Iterable[str] = ()) -> Record:
    return mint(
        predicate_type=PREDICATE,
        operation="compare_artifacts",
        parameters=parameters,
        result=comparison,
        authority="analyst-inference",
        confidence="derived",
        links=links,
        limitations=comparison.limitations,
    )


def _status(left: Inventory, right: Inventory, summary: Summary) -> Status:
    if not (left.complete and right.complete):
        return "truncated"
    if summary.contradiction:
        return "contradiction"
    if summary.unknown or not (left.covered and right.covered):
        return "unknown"
    return "changed" if summary.added or summary.removed or summary.changed else "unchanged"


def _changes(left: Inventory, right: Inventory) -> tuple[list[Change], int]:
    """A folder counts only where nothing in it speaks for it."""
    changes, unchanged = [], 0
    lone = {path: entry for path, entry in right.entries.items() if path not in left.entries}
    for path, old in left.entries.items():
        if (new := right.entries.get(path)) is None:
            lone[path] = old
        elif (old != new or old.unread or old.contradiction) and (change := _on_both_sides(path, old, new)):
            changes.append(change)
        elif old.kind != "directory":
            unchanged += 1
    parents = {path.rpartition("/")[0] for path in lone}
    covered = left.covered and right.covered
    for path, entry in lone.items():
        if entry.kind != "directory" or path not in parents or entry.contradiction:
            changes.append(
                _on_one_side(path, left.entries.get(path), right.entries.get(path), covered=covered)
            )
    return changes, unchanged


def _on_one_side(path: str, old: FileInfo | None, new: FileInfo | None, *, covered: bool) -> Change:
    if reason := _said("contradiction", old, new):
        return _change("contradiction", path, ("integrity",), old, new, reason)
    if covered:
        return _change("removed" if old else "added", path, ("content",), old, new)
    reason = f"seen on the {'left' if old else 'right'} only, and not everything was read"
    return _change("unknown", path, ("availability",), old, new, _said("unread", old, new) or reason)


def _on_both_sides(path: str, old: FileInfo, new: FileInfo) -> Change | None:
    if reason := _said("contradiction", old, new):
        return _change("contradiction", path, ("integrity",), old, new, reason)
    if reason := _said("unread", old, new):
        return _change("unknown", path, ("availability",), old, new, reason)
    if old.kind != new.kind:
        return _change("changed", path, ("kind",), old, new)
    dimensions = tuple(
        name for name, field in _DIMENSIONS if getattr(old, field, None) != getattr(new, field, None)
    )
    return _change("changed", path, dimensions, old, new) if dimensions else None


def _said(field: str, old: FileInfo | None, new: FileInfo | None) -> str:
    sides = (("left", getattr(old, field, None)), ("right", getattr(new, field, None)))
    return "; ".join(f"{side}: {text}" for side, text in sides if text)


def _change(
    classification: Classification,
    path: str,
    dimensions: tuple[str, ...],
    old: FileInfo | None,
    new: FileInfo | None,
    reason: str | None = None,
) -> Change:
    return Change(
        classification=classification,
        logical_path=path,
        dimensions=dimensions,
        reason=reason,
        left=_held(old),
        right=_held(new),
        left_occurrence_id=old.occurrence_id if isinstance(old, Described) else None,
        right_occurrence_id=new.occurrence_id if isinstance(new, Described) else None,
        left_artifact_id=old.artifact_id if isinstance(old, Described) else None,
        right_artifact_id=new.artifact_id if isinstance(new, Described) else None,
    )


def _held(entry: FileInfo | None) -> Held | None:
    if entry is None:
        return None
    return Held(
        kind=entry.kind,
        sha256=entry.sha256,
        size=entry.size,
        executable=entry.executable,
        target=entry.target,
    )


def _side(inventory: Inventory) -> Side:
    paths = sorted(inventory.entries)
    listed = (paths, [inventory.entries[path] for path in paths])
    try:
        encoded = msgspec.json.encode(listed)
    except UnicodeEncodeError:  # A name that is not UTF-8.
        encoded = ascii(msgspec.to_builtins(listed)).encode()
    digest = sha256(encoded).hexdigest()
    return Side(
        name=inventory.name, format=inventory.format, inventory_sha256=digest, covered=inventory.covered
    )


def _limitations(side: str, inventory: Inventory) -> list[str]:
    texts = [*inventory.gaps[:_GAPS_SHOWN], *inventory.notes]
    if len(inventory.gaps) > _GAPS_SHOWN:
        texts.append(f"{len(inventory.gaps) - _GAPS_SHOWN:,} more parts were not covered")
    return [f"{side.capitalize()}: {text.removesuffix('.')}." for text in texts]
