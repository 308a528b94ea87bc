"""Each result with its rule and its test: scenarios first, then the layers' checks."""

from collections.abc import Iterator

from msgspec import Struct

from owed.model.contract import Scenario
from owed.model.results import Approved, Provenance, Result, TestOutput, Verdict, scenario_result
from owed.phrases import count
from owed.policy.judgement import Judgement
from owed.report import markdown, terminal
from owed.report.tally import heading, outcome
from owed.report.terminal import Style, one_line

_HEADER = ("Rule", "Scenario", "Test", "Found", "Verdict", "Provenance")


class Row(Struct, frozen=True):
    rule: str | None
    scenario: str
    test_selector: str | None
    test_found: str
    verdict: Verdict
    provenance: Provenance


def as_json(judgement: Judgement) -> dict[str, object]:
    answer: dict[str, object] = {
        "passed": judgement.passed,
        "not_checked": [str(item) for item in judgement.not_checked],
        "rows": [_row(*pair) for pair in _pairs(judgement)],
    }
    return answer | ({"message": judgement.refusal} if judgement.refusal else {})


def as_text(judgement: Judgement, style: Style) -> str:
    unchecked = (style.dim(one_line(f"not checked: {item}")) for item in judgement.not_checked)
    return "\n".join([text_table(judgement, style), "", one_line(_conclusion(judgement)), *unchecked])


def as_markdown(judgement: Judgement) -> str:
    unchecked = markdown.bullets(f"not checked: {item}" for item in judgement.not_checked)
    return "\n\n".join(
        filter(None, (markdown_table(judgement), markdown.plain(_conclusion(judgement)), unchecked))
    )


def text_table(judgement: Judgement, style: Style) -> str:
    return terminal.table(_HEADER, (_cells(*pair) for pair in _pairs(judgement)), style)


def markdown_table(judgement: Judgement) -> str:
    return markdown.table(_HEADER, (_cells(*pair) for pair in _pairs(judgement)))


def _conclusion(judgement: Judgement) -> str:
    return f"{heading(judgement.passed)}: {outcome(judgement)}"


def _pairs(judgement: Judgement) -> Iterator[tuple[Scenario | None, Result]]:
    if judgement.refusal:
        # Nothing ran, and the contract's scenarios are no less owed for that.
        for scenario in judgement.contract.scenarios:
            yield scenario, scenario_result("lint", scenario, "skip")
        return
    yield from zip(judgement.contract.scenarios, judgement.scenarios, strict=True)
    yield from ((None, check) for check in judgement.checks)


def _row(scenario: Scenario | None, result: Result) -> Row:
    selector = scenario.selector.filter if scenario and scenario.selector else None
    found = _found(result) if selector else "none"
    rule = scenario.rule if scenario else None
    return Row(rule, result.scenario_name, selector, found, result.verdict, result.provenance)


def _found(result: Result) -> str:
    """What the runner said. After a build error or a crash, it cannot tell."""
    if result.missing_test or result.provenance == "inferential":
        return "missing"
    answers = (evidence for evidence in result.evidence if isinstance(evidence, TestOutput))
    return "found" if any(each.passed or result.verdict != "uncertain" for each in answers) else "unknown"


def _cells(scenario: Scenario | None, result: Result) -> tuple[str, ...]:
    row = _row(scenario, result)
    cases = count(len(scenario.cases), "case") if scenario and scenario.cases else None
    approved = any(isinstance(evidence, Approved) for evidence in result.evidence)
    return (
        row.rule or "-",
        row.scenario,
        ", ".join(filter(None, (row.test_selector, cases))) or "-",
        row.test_found if row.test_selector else "-",
        row.verdict + (" (approved)" if approved else "") + ("" if result.rechecked else " (not rechecked)"),
        row.provenance,
    )
