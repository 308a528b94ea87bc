"""Verdicts and their evidence, in the shape in which they are printed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Scenario

Verdict = Literal["pass", "fail", "skip", "uncertain", "pending_review"]
Cause = Literal["timeout", "build", "no-program", "exception"]
"""`timeout`: it ran out of time. `build`: the project's code does not build or load. `no-program`: the
rebuild's file is not there. `exception`: a test failed by something other than an assertion."""
Provenance = Literal["computational", "inferential"]


# A failure is the surest lead, and a skip is often only its consequence.
URGENCY: dict[Verdict, int] = {"fail": 0, "uncertain": 1, "skip": 2, "pending_review": 3, "pass": 4}


class _Judged(Protocol):
    @property
    def verdict(self) -> Verdict: ...


Judged = TypeVar("Judged", bound=_Judged)


def gravest(parts: Iterable[Judged]) -> Judged:
    """The first of the parts that decide for the whole."""
    return min(parts, key=lambda part: URGENCY[part.verdict])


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
    """The first few of the `matched` tests, those that did not pass first. `stdout` names them all."""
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


def check_result(
    layer: str,
    title: str,
    verdict: Verdict,
    *,
    reason: str = "",
    excerpt: str = "",
    next: str = "",
    location: str = "",
    evidence: Iterable[Evidence] = (),
    steps: Iterable[StepResult] = (),
) -> Result:
    """The result of a layer's own check, which is no scenario."""
    bare = _bare(layer, f"[{layer}] {title}", verdict, steps, evidence)
    return replace(bare, reason=reason, excerpt=excerpt, next=next, location=location)


def _bare(
    layer: str, name: str, verdict: Verdict, steps: Iterable[StepResult], evidence: Iterable[Evidence]
) -> Result:
    return Result(
        scenario_name=name,
        verdict=verdict,
        step_results=tuple(steps),
        evidence=tuple(evidence),
        duration_ms=0,
        provenance="computational",
        layer=layer,
    )


def scenario_result(
    layer: str,
    scenario: Scenario,
    verdict: Verdict,
    *,
    reason: str = "",
    excerpt: str = "",
    next: str = "",
    location: str = "",
    evidence: Iterable[Evidence] = (),
    seconds: float = 0.0,
    cause: Cause | None = None,
    missing_test: bool = False,
) -> Result:
    steps = (StepResult(step.text, verdict, reason) for step in scenario.steps)
    return replace(
        _bare(layer, scenario.name, verdict, steps, evidence),
        duration_ms=round(seconds * 1000),
        reason=reason,
        excerpt=excerpt,
        next=next,
        location=location,
        cause=cause,
        missing_test=missing_test,
    )


def overruled(result: Result, verdict: Verdict, reason: str, next: str, *evidence: Evidence) -> Result:
    """The same result under another verdict. What it had as evidence stays."""
    return replace(
        result,
        verdict=verdict,
        step_results=tuple(StepResult(step.step_text, verdict, reason) for step in result.step_results),
        evidence=(*result.evidence, *evidence),
        reason=reason,
        cause=None,
        excerpt="",
        next=next,
    )
