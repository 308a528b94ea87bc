"""Verdicts and their evidence, in the shape in which they are printed."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["pass", "fail", "skip", "uncertain", "pending_review"]
Provenance = Literal["computational", "inferential"]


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
    tests: tuple[str, ...] = ()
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


Evidence = TestOutput | CodeSnippet | PatternMatch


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
    excerpt: str = ""
    """The few lines that show it."""
    next: str = ""
    """What to do about it."""
    location: str = ""
    """`path:line` of the failing test, the offending code or the contract's item."""


class NotChecked(Struct, frozen=True):
    """A check that did not apply. It blocks nothing, and is always reported."""

    layer: str
    reason: str

    def __str__(self) -> str:
        return f"{self.layer}: {self.reason}"
