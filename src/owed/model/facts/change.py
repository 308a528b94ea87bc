"""The facts of `owed check`."""

from typing import Literal

from owed.model.facts.base import BaseFact, Data, Outcome, Record

Obstacle = Literal["out-of-time", "no-build", "no-test"]
MutantKind = Literal["replaced", "negated", "removed", "returns"]


class Suite(BaseFact, frozen=True, kw_only=True):
    """One runner's run of all its tests."""

    runner: str
    passed: int
    is_touched: bool
    """The change has a file in its language."""
    error: Record | None = None
    """Why no test has a result."""


class NoSuite(BaseFact, frozen=True, kw_only=True):
    only_docs_changed: bool
    recipe: str = ""
    """The settings for the runner that the project seems to use."""


class TestNotPassed(BaseFact, frozen=True, kw_only=True):
    record: Record
    passed_again: bool = False
    only_in_suite: bool = False
    """It passes alone, and failed twice with the other tests."""
    at_base: Outcome | None = None
    """`None` if the base has no such test."""
    is_conditional: bool = False
    """It is skipped on a condition of platform or package."""


class OldTest(BaseFact, frozen=True, kw_only=True):
    """A test as the base has it, run on the new code. Only one that fails so, or no longer passes now."""

    record: Record
    is_gone: bool
    location: str = ""
    diff: str = ""


class IdleTest(BaseFact, frozen=True, kw_only=True):
    """A new or edited test that showed nothing."""

    name: str
    location: str
    why: Literal["no-assertion", "unnoticed", "shadowed", "stub", "out-of-time"]
    diff: str = ""
    """The breakage that it did not notice."""


class Mutant(Data, frozen=True, kw_only=True):
    kind: MutantKind
    line: int
    old: str
    new: str


class ChangedDefinition(BaseFact, frozen=True, kw_only=True):
    path: str
    symbol: str
    line: int
    lines: tuple[int, ...]
    """Those that changed, less comments and blank ones."""
    unreached: tuple[int, ...] = ()
    tests: tuple[str, ...] = ()
    """Those that are known to run the changed lines."""
    noticed: int = 0
    """How many mutants the tests noticed."""
    survivor: Mutant | None = None
    is_stub: bool = False
    obstacle: Obstacle | None = None
    """Why it was not tried to the end."""


class SpecialCase(BaseFact, frozen=True, kw_only=True):
    """Changed code that answers a test's input, and has no effect on the inputs beside it."""

    path: str
    symbol: str
    line: int
    inputs: tuple[str, ...]
    test: str
    """Empty if there was no time left to settle it."""


NoComparison = Literal["not-called", "language", "no-sandbox", "out-of-time", "new-role"]


class Comparison(BaseFact, frozen=True, kw_only=True):
    """For `--refactor`: a function, called before and after the change."""

    path: str
    symbol: str
    line: int
    calls: int = 0
    call: str = ""
    """The smallest that gives another outcome, again and again."""
    before: str = ""
    after: str = ""
    obstacle: NoComparison | None = None


class UndeclaredImport(BaseFact, frozen=True, kw_only=True):
    package: str
    path: str
    line: int


class Reused(BaseFact, frozen=True, kw_only=True):
    """The other facts on the change come from an earlier run with the same inputs."""


ChangeFact = (
    Suite
    | NoSuite
    | TestNotPassed
    | OldTest
    | IdleTest
    | ChangedDefinition
    | SpecialCase
    | Comparison
    | UndeclaredImport
    | Reused
)
