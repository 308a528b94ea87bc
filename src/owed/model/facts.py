"""What the checks observed. Facts are complete, hold no verdict, and go as JSON between shards and runs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from owed.model.contract import Case, Scenario, Selector
from owed.model.results import CaseComparison, Cause, CodeSnippet

Key = tuple[Path, str]
"""A contract's path and a scenario's name."""
CaseKey = tuple[str, str | None]
"""A case's first command, and its file of `Each:`."""
Outcome = Literal["passed", "failed", "skipped", "broken"]
_WORST_FIRST: tuple[Outcome, ...] = ("failed", "broken", "skipped", "passed")
Lack = Literal["missing", "stale", "unstated"]
"""Why a case has nothing to be compared with."""
Secret = Literal["original", "recording", "contract", "history"]
"""What a sandbox hides. `history` is git's folder and `.owed/`."""
Obstacle = Literal["out-of-time", "no-build", "no-test"]
MutantKind = Literal["replaced", "negated", "removed", "returns"]
NoReplay = Literal["no-rebuild", "build", "build-timeout", "outdated", "is-original", "no-program", "error"]
RiggingKind = Literal["equality", "detection", "patch", "exit"]


class _Data(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class _Fact(_Data, frozen=True, kw_only=True, tag=True, tag_field="fact"):
    contract: Path | None = None
    """`None` for what concerns all the contracts at once."""


class Unchecked(_Fact, frozen=True, kw_only=True):
    """Something that a check could not look at."""

    layer: str
    reason: str


# Running a scenario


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


class Output(Struct, frozen=True, omit_defaults=True):
    """Text as a report shows it. What was cut is kept whole under `output_id`."""

    text: str = ""
    omitted_chars: int = 0
    output_id: str | None = None


class TestRun(_Data, frozen=True, kw_only=True):
    selector: Selector
    runners: tuple[str, ...] | None
    """Those that had a test for it. `None` if the project has no runner."""
    records: tuple[Record, ...] = ()
    """Of every test that the selector matches, those that did not pass first."""
    output: Output = Output()
    nearest: tuple[str, ...] = ()
    """Names like the selector, if it matches nothing."""
    no_canary: tuple[str, ...] = ()

    @property
    def outcome(self) -> Outcome | None:
        """The worst that any of its tests had. `None` if there is no such test."""
        return worst(self.records).outcome if self.records else None


class CaseRun(_Data, frozen=True, kw_only=True):
    """One `Run:` case, or all of a scenario's requests. It has either a `lack` or a `comparison`."""

    text: str
    line: int
    lack: Lack | None = None
    comparison: CaseComparison | None = None
    summary: str = ""
    excerpt: str = ""
    started: bool = False
    timed_out: bool = False
    reached: tuple[Secret, ...] = ()
    unstable: bool = False
    """The original's own two runs differ."""
    suggestion: str | None = None
    """The line that would make those two agree."""
    file: str | None = None
    cut: bool = False
    """Its output went past a limit."""
    carried: bool = False
    """It passed on earlier code, and `--resume` has not run it again."""

    @property
    def key(self) -> CaseKey:
        return self.text, self.file

    @property
    def passed(self) -> bool:
        """Honest tools ask git for a version, so that look fails nothing."""
        is_same = self.comparison is not None and self.comparison.status == "unchanged"
        return is_same and all(each == "history" for each in self.reached)


class Replay(_Data, frozen=True, kw_only=True):
    """A scenario's cases, or the `obstacle` that kept them from running."""

    cases: tuple[CaseRun, ...] = ()
    program: str = ""
    seconds: float = 0.0
    obstacle: NoReplay | None = None
    detail: str = ""
    """The build's exit status, or the error."""
    output: Output = Output()
    excerpt: str = ""
    deviates: bool = False
    """The contract asks for something else than the original does."""
    unchecked: tuple[str, ...] = ()
    no_sandbox: bool = False
    """The run asked for one, and this machine has none."""
    total: int = 0
    """How many cases were due, whether or not they ran."""
    part: tuple[int, int] = (0, 1)
    """A shard may have only every nth case: the first one's index, and n."""
    idle: int = 0
    """How many of the cases that passed a program that does nothing would pass too, by their terms."""

    @property
    def has_carried(self) -> bool:
        return any(each.carried for each in self.cases)


class ScenarioRun(_Fact, frozen=True, kw_only=True):
    """A part is absent if the scenario has none, or if its layer was left out."""

    scenario: str
    tests: TestRun | None = None
    replay: Replay | None = None
    carried: bool = False
    """It passed on earlier code, and `--resume` has not run it again."""


class BaseRun(_Fact, frozen=True, kw_only=True):
    """For `--ratchet`: a scenario as the base has it, run on the base's code."""

    scenario: str
    approved: Scenario | None = None
    """`None` if the base has no such scenario."""
    run: ScenarioRun | None = None
    error: str = ""
    """Why the base could not be copied."""
    prebuilt: str | None = None
    """A file of the rebuild that git ignores and no `build:` makes."""
    removed_package: str | None = None
    """A package that the base needs and that is gone, on a branch that changes the dependencies."""
    local_rebuild: bool = False


# Reading the work


class BanSearch(_Fact, frozen=True, kw_only=True):
    bullet: str
    files_searched: int
    patterns: tuple[str, ...]
    matched: tuple[str, ...]
    violations: tuple[CodeSnippet, ...]


class Symbol(_Data, frozen=True, kw_only=True):
    bullet: str
    line: int
    status: str
    detail: str


class SymbolSearch(_Fact, frozen=True, kw_only=True):
    symbols: tuple[Symbol, ...]


class PathMatch(_Data, frozen=True, kw_only=True):
    path: str
    change: str
    """Such as `added` or `renamed from a.txt`. Empty for a path that was only named."""
    match: Literal["forbidden", "allowed", "outside", "unrestricted"]
    pattern: str = ""
    location: str = ""


class PathMatches(_Fact, frozen=True, kw_only=True):
    paths: tuple[PathMatch, ...]
    allowed: tuple[str, ...]
    allowing_contracts: int


class LineCounts(_Fact, frozen=True, kw_only=True):
    bullet: str
    location: str
    limit: float
    files: dict[str, tuple[int, int]]
    """Lines added and deleted."""


# Comparing with the base


class NewContract(_Fact, frozen=True, kw_only=True):
    in_repository: bool


class Differences(_Data, frozen=True, kw_only=True):
    """Lines as in a diff."""

    terms: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Fixtures and originals, which only an approval of this very tree covers."""
    new_records: int = 0


class ParentChange(_Data, frozen=True, kw_only=True):
    index: int
    """In the contract's `parents`."""
    lines: tuple[str, ...]
    rest: Differences
    """What is left if this parent is taken as it is now."""


class ContractChange(_Fact, frozen=True, kw_only=True):
    differences: Differences
    parents: tuple[ParentChange, ...] = ()
    """The nearest first."""
    moved_from: str | None = None
    """From the code root."""


class FileChange(_Fact, frozen=True, kw_only=True):
    """A change to the gate's own files that belongs to no contract."""

    kind: Literal["contract-removed", "signers-changed", "signers-added", "state-committed"]
    path: str
    """From the working directory."""
    lines: tuple[str, ...] = ()


class RiggedCode(_Fact, frozen=True, kw_only=True):
    kind: RiggingKind
    snippets: tuple[CodeSnippet, ...]


class TestsRewritten(_Fact, frozen=True, kw_only=True):
    paths: tuple[str, ...]


class TestsMoved(_Fact, frozen=True, kw_only=True):
    rule: str
    selectors: tuple[tuple[str, str], ...]
    """Each as it is written, and as it should be now."""


class BaseTestFails(_Fact, frozen=True, kw_only=True):
    """The scenario's tests, as the base has them, do not pass on the new code."""

    scenario: str
    tests: TestRun
    paths: tuple[str, ...]
    """The test files that differ, the likeliest cause first."""
    diffs: dict[str, str]


# Breaking the code on purpose


class BreakageUnnoticed(_Fact, frozen=True, kw_only=True):
    """The scenario's tests or, with `owner`, all its rule's scenarios pass on the code in `diff`."""

    scenario: str
    diff: str
    location: str
    owner: str | None = None
    only_crashes: bool = False
    no_assertion: bool = False


class SurvivingMutant(_Fact, frozen=True, kw_only=True):
    rule: str
    old: str
    new: str
    location: str
    diff: str


# Exploring


class Counterexample(Struct, frozen=True, kw_only=True):
    """A case on which the two programs once differed, with what each did when it last ran."""

    scenario: str
    """The one that it grew from."""
    rule: str | None
    cases: tuple[Case, ...]
    flags: tuple[tuple[str, ...], ...]
    """The spellings of each flag in it that the scenario's own cases lack."""
    setting: str
    """Digests all else that the original's answer depends on."""
    sandboxed: bool
    original: dict[str, Any]
    rebuild: dict[str, Any]

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.rule, self.setting, *(case.written for case in self.cases))


class Counterexamples(_Fact, frozen=True, kw_only=True):
    known: tuple[Counterexample, ...] = ()
    found: tuple[Counterexample, ...] = ()


class Exploration(_Fact, frozen=True, kw_only=True):
    """A search that found no difference, or the `error` that stopped it."""

    cases: int = 0
    inconclusive: int = 0
    error: str = ""
    replaying: bool = False
    """The error came while the known counterexamples were replayed."""


# Judging a change with no contract


class Suite(_Fact, frozen=True, kw_only=True):
    """One runner's run of all its tests."""

    runner: str
    passed: int
    is_touched: bool
    """The change has a file in its language."""
    error: Record | None = None
    """Why no test has a result."""


class NoSuite(_Fact, frozen=True, kw_only=True):
    only_docs_changed: bool
    recipe: str = ""
    """The settings for the runner that the project seems to use."""


class TestNotPassed(_Fact, frozen=True, kw_only=True):
    record: Record
    passed_again: bool = False
    only_in_suite: bool = False
    """It passes alone, and failed twice with the other tests."""
    at_base: Outcome | None = None
    """`None` if the base has no such test."""
    is_conditional: bool = False
    """It is skipped on a condition of platform or package."""


class OldTest(_Fact, frozen=True, kw_only=True):
    """A test as the base has it, run on the new code. Only one that fails so, or no longer passes now."""

    record: Record
    is_gone: bool
    location: str = ""
    diff: str = ""


class IdleTest(_Fact, frozen=True, kw_only=True):
    """A new or edited test that showed nothing."""

    name: str
    location: str
    why: Literal["no-assertion", "unnoticed", "shadowed", "stub", "out-of-time"]
    diff: str = ""
    """The breakage that it did not notice."""


class Mutant(_Data, frozen=True, kw_only=True):
    kind: MutantKind
    line: int
    old: str
    new: str


class ChangedDefinition(_Fact, frozen=True, kw_only=True):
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


class SpecialCase(_Fact, frozen=True, kw_only=True):
    """Changed code that answers a test's input, and has no effect on the inputs beside it."""

    path: str
    symbol: str
    line: int
    inputs: tuple[str, ...]
    test: str
    """Empty if there was no time left to settle it."""


NoComparison = Literal["not-called", "language", "no-sandbox", "out-of-time", "new-role"]


class Comparison(_Fact, frozen=True, kw_only=True):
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


class UndeclaredImport(_Fact, frozen=True, kw_only=True):
    package: str
    path: str
    line: int


class Reused(_Fact, frozen=True, kw_only=True):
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

Fact = (
    Unchecked
    | ChangeFact
    | ScenarioRun
    | BaseRun
    | BanSearch
    | SymbolSearch
    | PathMatches
    | LineCounts
    | NewContract
    | ContractChange
    | FileChange
    | RiggedCode
    | TestsRewritten
    | TestsMoved
    | BaseTestFails
    | BreakageUnnoticed
    | SurvivingMutant
    | Counterexamples
    | Exploration
)
