"""A contract as data. Lines count from 1, in the file of the contract that holds the item."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from owed.evidence.levels import CaseKind, ProofLevel

Level = Literal["org", "project", "capability", "task"]
RunnerName = str
"""A key of `model.runners.RUNNERS`."""
ProgramDimension = Literal["exit", "stdout", "stderr", "files", "processes", "response"]
CallDimension = Literal["result", "arguments", "message"]
Dimension = Literal[ProgramDimension, CallDimension]
CALL_DIMENSIONS: tuple[Dimension, ...] = get_args(CallDimension)
LIBRARY = re.compile(r"(python|js|c|driver): *(\S.*)")
"""An `original:` or `rebuild:` whose cases are calls."""
OutputFormat = Literal["text", "words", "lines", "json"]
StepKind = Literal["given", "when", "then", "and", "but"]
Review = Literal["auto", "human", "ai"]
Mode = Literal["standard", "optimize"]
ConstraintCategory = Literal["must", "must_not", "decided", "general"]
BoundaryCategory = Literal["allow", "deny", "symbols", "general"]
SpecFormat = Literal["speckit", "openspec", "kiro", "gherkin"]
SectionKind = Literal[
    "intent", "constraints", "decisions", "boundaries", "acceptance_criteria", "out_of_scope", "questions"
]


class Constraint(Struct, frozen=True):
    text: str
    category: ConstraintCategory
    line: int


class Boundary(Struct, frozen=True):
    text: str
    category: BoundaryCategory
    line: int

    @property
    def forbids(self) -> bool:
        """A `general` boundary stands under no sub-heading, and forbids too."""
        return self.category in ("deny", "general")


class Decision(Struct, frozen=True):
    text: str
    line: int


class LintAck(Struct, frozen=True):
    """`<!-- lint-ack: CODE — reason -->`: waives that lint rule's warnings in the whole file."""

    code: str
    reason: str | None = None


class Section(Struct, frozen=True):
    """Where a section stands. The same kind may come several times."""

    kind: SectionKind
    line: int
    end_line: int
    # Only for the kinds whose items carry no line: an Intent's text, an Out of Scope's bullets.
    texts: tuple[str, ...] = ()


class MalformedRule(Struct, frozen=True):
    """A `Rule:` line whose id is not legal. The scenarios below it belong to no rule."""

    raw: str
    line: int


class Unread(Struct, frozen=True):
    """Text without effect. A `scenario` is in a comment or fence, a `boundary` in a table or unknown list.

    A `stray` reads like a scenario, in a part of a spec file that holds none.
    """

    kind: Literal["prose", "key", "scenario", "boundary", "stray"]
    text: str
    line: int


class Question(Struct, frozen=True):
    text: str
    label: str | None
    resolved: bool
    line: int


class Step(Struct, frozen=True):
    kind: StepKind
    text: str
    line: int
    params: tuple[str, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()
    block: str | None = None


class Selector(Struct, frozen=True):
    """A `Test:` line or block."""

    filter: str
    package: str | None = None
    level: str | None = None
    test_double: str | None = None
    targets: str | None = None


class Action(Struct, frozen=True):
    """An `Await:` or `Send:` with its text, or a `Capture:` with where its value comes from."""

    verb: Literal["await", "send", "capture"]
    text: str
    line: int
    name: str = ""

    def __str__(self) -> str:
        if self.verb == "capture":
            return f"Capture: {self.name} = {self.text}"
        return f"{self.verb.title()}: {json.dumps(self.text, ensure_ascii=not self.text.isprintable())}"

    @property
    def cited(self) -> str:
        return f"`{self}`" + (f" on line {self.line}" if self.line else "")


class Case(Struct, frozen=True):
    """One `Run:`, `Request:` or `Call:`, with the `Expect:` and `Exit:` below it.

    `expect` is the whole output wanted, so each of its lines ends in a newline.
    """

    via: Literal["run", "request", "call"]
    text: str
    line: int
    expect: str | None = None
    exit: int | None = None
    actions: tuple[Action, ...] = ()

    @property
    def written(self) -> str:
        """With its actions, which make it another case."""
        return "\n".join([self.text, *map(str, self.actions)]) if self.actions else self.text


class Signal(Struct, frozen=True):
    """`INT after "ready"` or `TERM after 200ms`. `name` has no `SIG` prefix."""

    name: str
    after_text: str | None = None
    after_seconds: float | None = None


class PathTerm(Struct, frozen=True):
    """A `Format:`, `Mask:` or `Normalize:` that holds only for the files that match the glob `path`."""

    field: Literal["format", "mask", "normalize"]
    value: str
    path: str

    def __str__(self) -> str:
        return f"{self.field.title()}: `{self.value}` in `{self.path}`"


class Example(Struct, frozen=True):
    """A row of a Gherkin outline."""

    text: str
    line: int


class Scenario(Struct, frozen=True, kw_only=True):
    """Fields hold what is written under the scenario; `Settings` holds the defaults."""

    name: str
    line: int
    end_line: int
    rule: str | None = None
    steps: tuple[Step, ...] = ()
    tags: tuple[str, ...] = ()
    review: Review = "auto"
    mode: Mode = "standard"
    depends_on: tuple[str, ...] = ()
    selector: Selector | None = None
    kind: CaseKind = "positive"
    cases: tuple[Case, ...] = ()
    files: str | None = None
    env: tuple[tuple[str, str], ...] = ()
    compare: tuple[Dimension, ...] | None = None
    masks: tuple[str, ...] = ()
    format: OutputFormat = "text"
    signal: Signal | None = None
    terminal: tuple[int, int] | None = None
    timeout: float | None = None
    each: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    normalize: tuple[str, ...] = ()
    by_path: tuple[PathTerm, ...] = ()
    tolerance: float = 0.0
    # The rest is for the scenarios of spec files.
    title: str = ""
    label: str = ""
    """An id by position, such as `US1.2`."""
    examples: tuple[Example, ...] = ()
    more_tests: tuple[Selector, ...] = ()
    """Those of them that exist must pass too."""
    why_unbound: str = ""
    comment: str = ""
    """What a test's `owed: proves` comment would say to bind it."""

    @property
    def selectors(self) -> tuple[Selector, ...]:
        return (self.selector, *self.more_tests) if self.selector else ()

    @property
    def has_calls(self) -> bool:
        """Then it has no other cases."""
        return bool(self.cases) and self.cases[0].via == "call"


class Rule(Struct, frozen=True, kw_only=True):
    """`None` means that the field is not written."""

    id: str
    name: str
    line: int
    owner: str | None = None
    requires: tuple[CaseKind, ...] | None = None
    types: tuple[str, ...] | Literal["required"] | None = None
    needs: tuple[str, ...] = ()
    unknowns: tuple[str, ...] = ()
    authority: ProofLevel | None = None
    version: int | None = None
    required: bool | None = None
    text: str = ""
    """What a spec file's requirement says."""


class Settings(Struct, frozen=True, kw_only=True):
    """The front matter that says how to verify. A loaded contract has its parents' merged in."""

    runner: RunnerName | None = None
    test_command: str | None = None
    test_report: str | None = None
    original: str | None = None
    rebuild: str | None = None
    program: str | None = None
    build: str | None = None
    serve: str | None = None
    cookies: bool | None = None
    compare: tuple[Dimension, ...] | None = None
    masks: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    timeout: float | None = None
    ledger: Literal["required", "report"] | None = None
    exclude: tuple[str, ...] | None = None
    """Globs of the code whose changes `owed check` does not ask tests for."""
    source: str | None = None
    """The original's, from the code root."""
    cover: float | None = None
    """A percentage."""
    names: tuple[tuple[str, str], ...] | None = None
    """What the rebuild calls the original's functions."""
    header: tuple[str, ...] | None = None
    """The original's, and the rebuild's if that has its own."""

    def compared(self, scenario: Scenario) -> tuple[Dimension, ...]:
        asked = scenario.compare or self.compare or ()
        if not scenario.has_calls:
            return asked or get_args(ProgramDimension)
        # Only a list that names the result can leave something out.
        return asked if "result" in asked else CALL_DIMENSIONS[: 3 if "message" in asked else 2]


class TickedTask(Struct, frozen=True):
    text: str
    path: Path
    line: int
    cites: tuple[str, ...]
    """Names of scenarios."""


class SpecFile(Struct, frozen=True):
    """What a contract has if it was read from another tool's file."""

    format: SpecFormat
    scope: str
    """Its feature or capability, which tells its ids and titles from those of other files."""
    removed: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    """These three name the requirements that an OpenSpec delta changes."""
    ticked: tuple[TickedTask, ...] = ()
    is_bound: bool = False


class Contract(Struct, frozen=True, kw_only=True):
    """One file's own items. What it inherits is reached through `lineage`."""

    path: Path
    id: str
    level: Level
    name: str
    settings: Settings = Settings()
    risk: str | None = None
    intent: str = ""
    constraints: tuple[Constraint, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
    out_of_scope: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    rules: tuple[Rule, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    decisions: tuple[Decision, ...] = ()
    sections: tuple[Section, ...] = ()
    lint_acks: tuple[LintAck, ...] = ()
    malformed_rules: tuple[MalformedRule, ...] = ()
    unread: tuple[Unread, ...] = ()
    inherits: str | None = None
    inherits_line: int = 1
    lang: tuple[str, ...] = ("zh", "en")
    tags: tuple[str, ...] = ()
    depends: tuple[str, ...] = ()
    satisfies: tuple[str, ...] = ()
    estimate: str | None = None
    capability: str | None = None
    parents: tuple["Contract", ...] = ()
    origin: SpecFile | None = None

    @property
    def lineage(self) -> tuple["Contract", ...]:
        """The remotest ancestor first, this contract last."""
        return (*self.parents, self)

    @property
    def optional_scenarios(self) -> frozenset[str]:
        """Those of rules with `Required: no`, which are reported and block nothing."""
        rules = {rule.id for rule in self.rules if rule.required is False}
        return frozenset(scenario.name for scenario in self.scenarios if scenario.rule in rules)

    def with_prerequisites(self, names: Iterable[str]) -> "Contract":
        """Cut down to these scenarios and all that they depend on."""
        depends = {scenario.name: scenario.depends_on for scenario in self.scenarios}
        needed = set(queue := list(names))
        for name in queue:
            further = set(depends.get(name, ())) - needed
            needed |= further
            queue += further
        return replace(self, scenarios=tuple(each for each in self.scenarios if each.name in needed))

    def obligation_id(self, rule_id: str | None) -> str:
        """The scenarios outside any rule make an obligation with the contract's own id."""
        return f"{self.id}.{rule_id}" if rule_id else self.id

    def scenarios_by_rule(self) -> dict[str | None, list[Scenario]]:
        """By the id of every rule, and under `None` those outside any."""
        members: dict[str | None, list[Scenario]] = {None: [], **{rule.id: [] for rule in self.rules}}
        for scenario in self.scenarios:
            members.setdefault(scenario.rule, []).append(scenario)
        return members
