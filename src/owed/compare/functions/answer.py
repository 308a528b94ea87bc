"""What the command and the tool give of a comparison. The stored record has all of it."""

from owed.compare.functions.comparison import Comparison, DimensionResult
from owed.compare.pages import Page


class Change(DimensionResult, frozen=True, kw_only=True):
    diff_left_out: int
    """How many more lines the stored record has."""


class FunctionsAnswer(Comparison, frozen=True, kw_only=True):
    """Only `changes`, a page of the dimensions that are not unchanged, holds diffs."""

    changes: Page[Change]
    evidence_id: str
    stored: bool
