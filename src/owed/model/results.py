"""Verdicts and their evidence, in the shape in which they are printed. Only `policy/` makes a `Result`."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Verdict = Literal["pass", "fail", "skip", "uncertain", "pending_review"]
Cause = Literal["timeout", "build", "no-program", "exception"]
"""`timeout`: it ran out of time. `build`: the project's code does not build or load. `no-program`: the
rebuild's file is not there. `exception`: a test failed by something other than an assertion."""
Provenance = Literal["computational", "inferential"]


# A failure is the surest lead, and a skip is often only its consequence.
URGENCY: dict[Verdict, int] = {"fail": 0, "uncertain": 1, "skip": 2, "pending_review": 3, "pass": 4}


class _Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type"):
    pass


class TestOutput(_Evidence, frozen=True, kw_only=True, tag="test_output"):
    test_name: str
    stdout: str
    passed: bool
    package: str | None = None
    level: str | None = None
    test_double: str | None = None
    targets: str | None = None
    runner: str | None = None
    matched: int = 0
    tests: tuple[str, ...] = ()
    """For display: the first few of the `matched` tests, those that did not pass first."""
    omitted_chars: int = 0
    output_id: str | None = None


class CodeSnippet(_Evidence, frozen=True, kw_only=True, tag="code_snippet"):
    file: str
    line: int
    content: str


class PatternMatch(_Evidence, frozen=True, kw_only=True, tag="pattern_match"):
    pattern: str
    matched: bool
    locations: tuple[str, ...]


class CaseComparison(_Evidence, frozen=True, kw_only=True, tag="process_comparison"):
    case: str
    status: str
    dimensions: dict[str, str]
    evidence_id: str
    deviation: bool = False
    diff: str = ""
    omitted_chars: int = 0
    output_id: str | None = None
    reproduce: str = ""
    file: str | None = None
    """The one of `Each:` that it ran on."""
    accepted: str = ""
    """The reason that a person gave for the deviation."""
    cause: str = ""
    """How it differs, in words that the cases with a like difference share."""
    exact_cause: str = ""
    """The same with the very text that differs, where that is short."""
    size: int = 0
    """Of its input and its difference, to find the smallest example."""
    suggestion: str | None = None
    """A line for the scenario that would leave this difference out, and not everything."""

    @property
    def name(self) -> str:
        return f"`{self.case.strip()}`" + (f" on {self.file}" if self.file else "")


class CaseCounts(Struct, frozen=True, omit_defaults=True):
    total: int
    same: int
    different: int
    accepted: int
    unknown: int
    carried: int = 0
    """Those of `unknown` that passed on earlier code, and that `--resume` has not run again."""


class AiAnalysis(_Evidence, frozen=True, kw_only=True, tag="ai_analysis"):
    model: str
    confidence: float
    reasoning: str


class Approved(_Evidence, frozen=True, kw_only=True, tag="approval"):
    by: str
    signed: bool
    evidence_id: str


Evidence = TestOutput | CodeSnippet | PatternMatch | CaseComparison | AiAnalysis | Approved


class StepResult(Struct, frozen=True):
    step_text: str
    verdict: Verdict
    reason: str


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The verdict on one scenario, or on one check of a layer, whose name starts with `[layer]`."""

    scenario_name: str
    verdict: Verdict
    step_results: tuple[StepResult, ...]
    evidence: tuple[Evidence, ...]
    duration_ms: int
    provenance: Provenance
    layer: str
    code: str = ""
    """The code of its finding, for anything but a pass."""
    reason: str = ""
    """One line that says why, for anything but a pass."""
    cause: Cause | None = None
    """What decisions go by, where the verdict does not say enough. They never read `reason`."""
    excerpt: str = ""
    """The few lines that show it."""
    next: str = ""
    """What to do about it."""
    location: str = ""
    """`path:line` of the failing test, the offending code or the contract's item."""
    missing_test: bool = False
    """It has no binding, or no such test exists."""
    rechecked: bool = True
    """False for a pass that `--resume` carried over from an earlier state of the code."""
    cases: CaseCounts | None = None


class Advice(Struct, frozen=True):
    """A weakness of a rule's proof that blocks nothing."""

    rule: str
    text: str
    diff: str


class Remark(Struct, frozen=True):
    """What someone said about the contract, for its reviewer."""

    kind: Literal["amendment", "dispute"]
    scenario: str | None
    reason: str


class NotChecked(Struct, frozen=True):
    """A check that did not apply. It blocks nothing, and is always reported."""

    layer: str
    reason: str

    def __str__(self) -> str:
        return f"{self.layer}: {self.reason}"


class Summary(Struct, frozen=True):
    total: int
    passed: int
    failed: int
    skipped: int
    uncertain: int
    pending_review: int


def summarise(results: Sequence[Result]) -> Summary:
    counts = Counter(result.verdict for result in results)
    return Summary(
        len(results),
        counts["pass"],
        counts["fail"],
        counts["skip"],
        counts["uncertain"],
        counts["pending_review"],
    )
