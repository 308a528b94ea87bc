"""Compares folders, files and archives by what they hold."""

from pathlib import Path

from owed.compare.artifacts.comparison import compare, record_of
from owed.compare.artifacts.inventory import DEFAULT_LIMITS, Limits
from owed.compare.artifacts.scanning import scan
from owed.evidence.records import Record

_SCOPE = (
    "Not compared: times, owners, order, and any permission but the owner's executable bit.",
    "An archive inside an artifact is compared by its bytes.",
    "The results that owed keeps in .owed/outputs are left out.",
)


def compare_paths(left: Path, right: Path, limits: Limits = DEFAULT_LIMITS) -> Record:
    """The result is a `Comparison` that holds every change. Nothing is written."""
    comparison = compare(scan(left, limits), scan(right, limits), limits=limits, scope=_SCOPE)
    return record_of(comparison, {"left": str(left), "right": str(right)})
