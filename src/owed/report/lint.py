"""A lint report for a terminal or a pull request: the verdict, then each finding with its place and fix."""

from collections import Counter
from pathlib import Path

from owed.contract.lint import Diagnostic, LintReport
from owed.phrases import count
from owed.report.markdown import plain, table
from owed.report.terminal import Style, safe

_NOUNS = {"error": "error", "warning": "warning", "info": "note"}


def lint_as_text(path: Path, report: LintReport, style: Style, min_score: float = 0.0) -> str:
    verdict = style.green("OK") if report.passes(min_score) else style.red("FAIL")
    lines = [f"{verdict} {safe(str(path))}: {summary(report)}"]
    if note := shortfall(report, min_score):
        lines.append(f"  {note}")
    paint = {"error": style.red, "warning": style.yellow, "info": style.dim}
    for found in by_urgency(report):
        place = safe(f"{path}:{found.span.start_line}")
        severity = paint[found.severity](_NOUNS[found.severity])
        lines.append(f"{place}: {severity}: {safe(found.message)} {style.dim(f'[{found.rule}]')}")
        lines.append(f"  {safe(found.suggestion)}")
    return "\n".join(lines)


def summary(report: LintReport) -> str:
    counts = Counter[str](found.severity for found in report.diagnostics)
    parts = [count(counts[severity], noun) for severity, noun in _NOUNS.items() if counts[severity]]
    if report.acknowledged:
        parts.append(f"{len(report.acknowledged)} waived")
    return ", ".join([*parts, f"score {report.quality_score.overall:.2f}"])


def shortfall(report: LintReport, min_score: float) -> str:
    """Why the score is too low, or nothing. A cause may be waived or absent, and so not be listed."""
    score = report.quality_score
    if score.reaches(min_score):
        return ""
    return (
        f"The score {score.overall:.4g} is under the minimum {min_score:g}: determinism"
        f" {score.determinism:.2f}, testability {score.testability:.2f}, coverage {score.coverage:.2f}."
        " Fix the warnings of those rules, waived ones too, and give scenarios their steps."
    )


def by_urgency(report: LintReport) -> list[Diagnostic]:
    order = list(_NOUNS)
    return sorted(report.diagnostics, key=lambda found: (order.index(found.severity), found.span.start_line))


def lint_as_markdown(path: Path, report: LintReport, min_score: float) -> str:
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
