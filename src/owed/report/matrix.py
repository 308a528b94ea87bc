"""Each result with its rule and its test: scenarios first, then the layers' checks."""

from collections.abc import Iterator

from msgspec import Struct

from owed.model.contract import Scenario
from owed.model.results import Approved, Provenance, Result, TestOutput, Verdict
from owed.phrases import count
from owed.policy import results
from owed.policy.report import ContractReport
from owed.report import gate_json, markdown, terminal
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


def as_json(part: ContractReport) -> dict[str, object]:
    answer: dict[str, object] = {
        "passed": part.passed,
        "findings": gate_json.findings(part.findings),
        "not_checked": [str(item) for item in part.not_checked],
        "rows": [_row(*pair) for pair in _pairs(part)],
    }
    return answer | ({"message": part.refusal} if part.refusal else {})


def as_text(part: ContractReport, style: Style) -> str:
    unchecked = (style.dim(one_line(f"not checked: {item}")) for item in part.not_checked)
    return "\n".join([text_table(part, style), "", one_line(_conclusion(part)), *unchecked])


def as_markdown(part: ContractReport) -> str:
    unchecked = markdown.bullets(f"not checked: {item}" for item in part.not_checked)
    return "\n\n".join(filter(None, (markdown_table(part), markdown.plain(_conclusion(part)), unchecked)))


def text_table(part: ContractReport, style: Style) -> str:
    return terminal.table(_HEADER, (_cells(*pair) for pair in _pairs(part)), style)


def markdown_table(part: ContractReport) -> str:
    return markdown.table(_HEADER, (_cells(*pair) for pair in _pairs(part)))


def _conclusion(part: ContractReport) -> str:
    return f"{heading(part.passed)}: {outcome(part)}"


def _pairs(part: ContractReport) -> Iterator[tuple[Scenario | None, Result]]:
    if part.refusal:
        # Nothing ran, and the contract's scenarios are no less owed for that.
        for scenario in part.contract.scenarios:
            yield scenario, results.result("lint", scenario, "not-run")
        return
    yield from zip(part.contract.scenarios, part.scenarios, strict=True)
    yield from ((None, check) for check in part.checks)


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
