"""What the command and the tool give of a comparison. The stored record has all of it."""

from msgspec import Struct

from owed.compare.functions.comparison import Comparison, DimensionResult


class Change(DimensionResult, frozen=True, kw_only=True):
    diff_left_out: int
    """How many more lines the stored record has."""


class Changes(Struct, frozen=True, kw_only=True):
    items: tuple[Change, ...]
    offset: int
    limit: int
    total: int
    next_offset: int | None


class FunctionsAnswer(Comparison, frozen=True, kw_only=True):
    """Only `changes`, a page of the dimensions that are not unchanged, holds diffs."""

    changes: Changes
    evidence_id: str
    stored: bool
