"""Makes results. Each that is no pass names the code of its finding, which gives it its verdict."""

from collections.abc import Iterable

from msgspec.structs import replace

from owed.model.contract import Scenario
from owed.model.results import URGENCY, Cause, Evidence, Result, StepResult, Verdict
from owed.policy.codes import CODES

PASS = ""
"""In place of a code."""


def verdict_of(code: str) -> Verdict:
    return CODES[code].verdict if code else "pass"


def result(
    layer: str,
    subject: Scenario | str,
    code: str,
    reason: str = "",
    next: str = "",
    *,
    excerpt: str = "",
    location: str = "",
    evidence: Iterable[Evidence] = (),
    steps: Iterable[StepResult] = (),
    seconds: float = 0.0,
    cause: Cause | None = None,
) -> Result:
    """`subject` is a scenario, or the title of a layer's own check."""
    verdict = verdict_of(code)
    if isinstance(subject, Scenario):
        steps = (StepResult(step.text, verdict, reason) for step in subject.steps)
    return Result(
        scenario_name=subject.name if isinstance(subject, Scenario) else f"[{layer}] {subject}",
        verdict=verdict,
        step_results=tuple(steps),
        evidence=tuple(evidence),
        duration_ms=round(seconds * 1000),
        provenance="computational",
        layer=layer,
        code=code,
        reason=reason,
        cause=cause,
        excerpt=excerpt,
        next=next,
        location=location,
        missing_test=code == "test-missing",
    )


def overruled(before: Result, code: str, reason: str, next: str, *evidence: Evidence) -> Result:
    """The same result under another verdict. It keeps its evidence."""
    verdict = verdict_of(code)
    return replace(
        before,
        verdict=verdict,
        step_results=tuple(StepResult(step.step_text, verdict, reason) for step in before.step_results),
        evidence=(*before.evidence, *evidence),
        code=code,
        reason=reason,
        cause=None,
        excerpt="",
        next=next,
    )


def by_urgency(results: Iterable[Result]) -> list[Result]:
    """All but the passes, the gravest first."""
    return sorted(
        (each for each in results if each.verdict != "pass"), key=lambda each: URGENCY[each.verdict]
    )


def is_unproven(each: Result) -> bool:
    """A scenario that awaits review has passed all that can be run."""
    return each.verdict not in ("pass", "pending_review")
