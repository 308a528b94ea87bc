"""What the checks observed. Facts are complete, hold no verdict, and go as JSON between shards and runs."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from owed.model.contract import Case, Scenario, Selector
from owed.model.facts.base import BaseFact, Data
from owed.model.facts.base import Outcome as Outcome
from owed.model.facts.base import Record as Record
from owed.model.facts.base import worst as worst
from owed.model.facts.change import ChangedDefinition as ChangedDefinition
from owed.model.facts.change import ChangeFact as ChangeFact
from owed.model.facts.change import Comparison as Comparison
from owed.model.facts.change import IdleTest as IdleTest
from owed.model.facts.change import Mutant as Mutant
from owed.model.facts.change import MutantKind as MutantKind
from owed.model.facts.change import NoComparison as NoComparison
from owed.model.facts.change import NoSuite as NoSuite
from owed.model.facts.change import Obstacle as Obstacle
from owed.model.facts.change import OldTest as OldTest
from owed.model.facts.change import Reused as Reused
from owed.model.facts.change import SpecialCase as SpecialCase
from owed.model.facts.change import Suite as Suite
from owed.model.facts.change import TestNotPassed as TestNotPassed
from owed.model.facts.change import UndeclaredImport as UndeclaredImport
from owed.model.results import CaseComparison, CodeSnippet

Key = tuple[Path, str]
"""A contract's path and a scenario's name."""
CaseKey = tuple[str, str | None]
"""A case's first command, and its file of `Each:`."""
Lack = Literal["missing", "stale", "unstated"]
"""Why a case has nothing to be compared with."""
Secret = Literal["original", "recording", "contract", "history"]
"""What a sandbox hides. `history` is git's folder and `.owed/`."""
NoReplay = Literal["no-rebuild", "build", "build-timeout", "outdated", "is-original", "no-program", "error"]
RiggingKind = Literal["equality", "detection", "patch", "exit"]


class Unchecked(BaseFact, frozen=True, kw_only=True):
    """Something that a check could not look at."""

    layer: str
    reason: str


# Running a scenario


class Output(Struct, frozen=True, omit_defaults=True):
    """Text as a report shows it. What was cut is kept whole under `output_id`."""

    text: str = ""
    omitted_chars: int = 0
    output_id: str | None = None


class TestRun(Data, frozen=True, kw_only=True):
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


class CaseRun(Data, frozen=True, kw_only=True):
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


class Replay(Data, frozen=True, kw_only=True):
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


class ScenarioRun(BaseFact, frozen=True, kw_only=True):
    """A part is absent if the scenario has none, or if its layer was left out."""

    scenario: str
    tests: TestRun | None = None
    replay: Replay | None = None
    carried: bool = False
    """It passed on earlier code, and `--resume` has not run it again."""


class BaseRun(BaseFact, frozen=True, kw_only=True):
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


class BanSearch(BaseFact, frozen=True, kw_only=True):
    bullet: str
    files_searched: int
    patterns: tuple[str, ...]
    matched: tuple[str, ...]
    violations: tuple[CodeSnippet, ...]


class Symbol(Data, frozen=True, kw_only=True):
    bullet: str
    line: int
    status: str
    detail: str


class SymbolSearch(BaseFact, frozen=True, kw_only=True):
    symbols: tuple[Symbol, ...]


class PathMatch(Data, frozen=True, kw_only=True):
    path: str
    change: str
    """Such as `added` or `renamed from a.txt`. Empty for a path that was only named."""
    match: Literal["forbidden", "allowed", "outside", "unrestricted"]
    pattern: str = ""
    location: str = ""


class PathMatches(BaseFact, frozen=True, kw_only=True):
    paths: tuple[PathMatch, ...]
    allowed: tuple[str, ...]
    allowing_contracts: int


class LineCounts(BaseFact, frozen=True, kw_only=True):
    bullet: str
    location: str
    limit: float
    files: dict[str, tuple[int, int]]
    """Lines added and deleted."""


# Comparing with the base


class NewContract(BaseFact, frozen=True, kw_only=True):
    in_repository: bool


class Differences(Data, frozen=True, kw_only=True):
    """Lines as in a diff."""

    terms: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Fixtures and originals, which only an approval of this very tree covers."""
    new_records: int = 0


class ParentChange(Data, frozen=True, kw_only=True):
    index: int
    """In the contract's `parents`."""
    lines: tuple[str, ...]
    rest: Differences
    """What is left if this parent is taken as it is now."""


class ContractChange(BaseFact, frozen=True, kw_only=True):
    differences: Differences
    parents: tuple[ParentChange, ...] = ()
    """The nearest first."""
    moved_from: str | None = None
    """From the code root."""


class FileChange(BaseFact, frozen=True, kw_only=True):
    """A change to the gate's own files that belongs to no contract."""

    kind: Literal["contract-removed", "signers-changed", "signers-added", "state-committed"]
    path: str
    """From the working directory."""
    lines: tuple[str, ...] = ()


class RiggedCode(BaseFact, frozen=True, kw_only=True):
    kind: RiggingKind
    snippets: tuple[CodeSnippet, ...]


class TestsRewritten(BaseFact, frozen=True, kw_only=True):
    paths: tuple[str, ...]


class TestsMoved(BaseFact, frozen=True, kw_only=True):
    rule: str
    selectors: tuple[tuple[str, str], ...]
    """Each as it is written, and as it should be now."""


class BaseTestFails(BaseFact, frozen=True, kw_only=True):
    """The scenario's tests, as the base has them, do not pass on the new code."""

    scenario: str
    tests: TestRun
    paths: tuple[str, ...]
    """The test files that differ, the likeliest cause first."""
    diffs: dict[str, str]


# Breaking the code on purpose


class BreakageUnnoticed(BaseFact, frozen=True, kw_only=True):
    """The scenario's tests or, with `owner`, all its rule's scenarios pass on the code in `diff`."""

    scenario: str
    diff: str
    location: str
    owner: str | None = None
    only_crashes: bool = False
    no_assertion: bool = False


class SurvivingMutant(BaseFact, frozen=True, kw_only=True):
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


class Counterexamples(BaseFact, frozen=True, kw_only=True):
    known: tuple[Counterexample, ...] = ()
    found: tuple[Counterexample, ...] = ()


class Exploration(BaseFact, frozen=True, kw_only=True):
    """A search that found no difference, or the `error` that stopped it."""

    cases: int = 0
    inconclusive: int = 0
    error: str = ""
    replaying: bool = False
    """The error came while the known counterexamples were replayed."""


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
