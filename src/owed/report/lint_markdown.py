"""A lint report as Markdown, for a pull request."""

from pathlib import Path

from owed.contract.lint import LintReport
from owed.report.lint_text import by_urgency, shortfall, summary
from owed.report.markdown import plain, table


def render(path: Path, report: LintReport, min_score: float) -> str:
    verdict = "OK" if report.passes(min_score) else "FAIL"
    lines = [f"## {verdict} {plain(str(path))}", "", summary(report), ""]
    if note := shortfall(report, min_score):
        lines += [note, ""]
    if report.diagnostics:
        rows = [
            (str(found.span.start_line), found.severity, found.rule, found.message, found.suggestion)
            for found in by_urgency(report)
        ]
        lines += [table(("Line", "Severity", "Rule", "Problem", "Fix"), rows), ""]
    return "\n".join(lines)
