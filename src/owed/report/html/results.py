"""One scenario or check: its verdict, what that rests on, and the evidence."""

from collections.abc import Iterator, Sequence

from owed.model.results import (
    AiAnalysis,
    Approved,
    CaseComparison,
    CodeSnippet,
    Evidence,
    PatternMatch,
    Result,
    TestOutput,
)
from owed.report.html.diffs import side_by_side
from owed.report.html.markup import Content, Html, badge, listing, preformatted, prose, tag
from owed.report.tally import approval


def is_proven(result: Result) -> bool:
    return result.verdict == "pass" and result.provenance == "computational" and result.rechecked


def tone(result: Result) -> str:
    if result.verdict == "pass":
        return "good" if is_proven(result) else "word" if result.rechecked else "owed"
    return {"fail": "bad", "pending_review": "word"}.get(result.verdict, "owed")


def marks(result: Result) -> Iterator[str]:
    """The ways in which a verdict rests on somebody's word."""
    if result.provenance == "inferential":
        yield "inferential"
    for evidence in result.evidence:
        if isinstance(evidence, Approved):
            yield "approved, signed" if evidence.signed else "approved, not signed"
        elif isinstance(evidence, CaseComparison) and evidence.deviation:
            yield "deviation"


def row(result: Result, *, kind: str = "", said: Sequence[str] = (), unfolded: bool = False) -> Html:
    words = list(dict.fromkeys((*said, *marks(result))))
    sorts = {
        "proven" if is_proven(result) else "owed": True,
        "failed": result.verdict == "fail",
        "word": words or result.verdict == "pending_review",
    }
    summary = tag(
        "summary",
        badge(f"verdict.{tone(result)}", result.verdict.replace("pending_review", "review")),
        tag("span.name", result.scenario_name),
        (badge("word", word) for word in words),
        None if result.rechecked else badge("owed", "not rechecked"),
        tag("span.aside", kind) if kind else None,
    )
    return tag(
        "details.result",
        summary,
        tag("div.body", _body(result)),
        data_is=" ".join(sort for sort, holds in sorts.items() if holds),
        open=unfolded,
    )


def _body(result: Result) -> Iterator[Content]:
    if result.reason:
        yield tag("p", prose(result.reason))
    if not any(isinstance(each, CaseComparison) and each.diff for each in result.evidence):
        yield preformatted(result.excerpt)
    yield listing("ul.steps", (step.step_text for step in result.step_results))
    yield map(_evidence, result.evidence)
    if result.next:
        yield tag("p", tag("b", "Next: "), prose(result.next))
    if result.location:
        yield tag("p.aside", result.location)


def _evidence(evidence: Evidence) -> Content:
    match evidence:
        case CaseComparison():
            return _case(evidence)
        case TestOutput():
            output = preformatted(evidence.stdout)
            return [
                tag("p", f"{evidence.runner or 'test'}: ", tag("code", evidence.test_name)),
                output and tag("details.more", tag("summary", "output"), output),
            ]
        case AiAnalysis():
            opinion = f"The opinion of {evidence.model}, at confidence {evidence.confidence:g}: "
            return tag("p", tag("b", opinion), evidence.reasoning)
        case Approved():
            return tag("p", approval(evidence))
        case CodeSnippet():
            return [tag("p.aside", f"{evidence.file}:{evidence.line}"), preformatted(evidence.content)]
        case PatternMatch():
            found = ", ".join(evidence.locations) or ("matched" if evidence.matched else "no match")
            return tag("p", tag("code", evidence.pattern), f" {found}")


def _case(case: CaseComparison) -> Iterator[Content]:
    colour = {"unchanged": "good", "changed": "bad"}.get(case.status, "owed")
    differing = ", ".join(name for name, status in case.dimensions.items() if status == "changed")
    status = f"{case.status}: {differing}" if differing else case.status
    yield tag("p.case", badge(colour, status), tag("code", case.case.strip()))
    if case.diff:
        yield side_by_side(case.diff, case.output_id)
    if case.reproduce:
        yield tag("details.more", tag("summary", "run it by hand"), preformatted(case.reproduce))
