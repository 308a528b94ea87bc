"""The result of comparing two artifacts, as its record holds it."""

from typing import Literal

from msgspec import Struct

from owed.compare.artifacts.inventory import Limits
from owed.compare.pages import Page

PREDICATE = "owed.artifact-comparison/v1"
Status = Literal["unchanged", "changed", "unknown", "contradiction", "truncated"]
Classification = Literal["added", "removed", "changed", "unknown", "contradiction"]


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
