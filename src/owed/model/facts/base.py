"""What all facts are made of, and the record of one test."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from owed.model.results import Cause

Outcome = Literal["passed", "failed", "skipped", "broken"]
_WORST_FIRST: tuple[Outcome, ...] = ("failed", "broken", "skipped", "passed")


class Data(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class BaseFact(Data, frozen=True, kw_only=True, tag=True, tag_field="fact"):
    contract: Path | None = None
    """`None` for what concerns all the contracts at once."""


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What became of one test, or of a file or run that may have hidden it.

    `skipped` covers all that proves nothing: ignored, todo, expected to fail. `broken` means that no
    judgement is possible: a build error, a crash, a hang, a missing tool.
    """

    name: str
    outcome: Outcome
    reason: str = ""
    """One line: the failed assertion, why it was skipped, or what broke and how to fix it."""
    cause: Cause | None = None
    excerpt: str = ""
    """The lines that show a failure. The gate shortens them."""
    output: str = ""
    file: str | None = None
    """The project's file that answers for it. A fault of the tool or the machine has none."""
    line: int | None = None
    seconds: float = 0.0
    timed_seconds: float = 0.0
    """The part of `seconds` that `timeout` limits, where the tool tells it."""
    missing_package: str | None = None
    """The package that `reason` says is not installed. `registry.answer` fills it in."""
    sources: tuple[str, ...] = ()
    """Where a test is a whole program: the files of tests that it is built from."""


def worst(records: Iterable[Record]) -> Record:
    return min(records, key=lambda each: _WORST_FIRST.index(each.outcome))
