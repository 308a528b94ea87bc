"""What `owed record` did, for a terminal."""

from collections.abc import Iterator

from owed.app.ports.record import Mode, Outcome, Summary
from owed.phrases import count
from owed.ports.recording_review import Remark
from owed.report.programs_text import diff_lines
from owed.report.terminal import Style, safe

_FINDINGS, _DIFF_LINES = 20, 12


def render(summary: Summary, style: Style) -> str:
    lines = [line for outcome in summary.contracts for line in _contract(outcome, summary.mode, style)]
    if summary.not_recorded:
        lines.append(style.dim(safe(f"No original or no case: {', '.join(summary.not_recorded)}")))
    return "\n".join(lines)


def _contract(outcome: Outcome, mode: Mode, style: Style) -> Iterator[str]:
    for findings, label in (
        (outcome.warnings, style.yellow("warning")),
        (outcome.problems, style.red("problem")),
    ):
        for finding in findings[:_FINDINGS]:
            yield f"{label} {safe(f'{outcome.path}:{finding.line}: {finding.scenario}')} [{finding.code}]"
            yield from (f"  {line}" for line in _body(finding, style))
        if len(findings) > _FINDINGS:
            yield f"... and {len(findings) - _FINDINGS:,} more; --format json has all"
    verdict = style.red(count(len(outcome.problems), "problem")) if outcome.problems else None
    if mode == "check":
        tally = f"{outcome.ran:,} of {count(outcome.cases, 'case')} checked"
        verdict = verdict or style.green("the original behaves as recorded")
    else:
        tally = f"{count(outcome.cases, 'case')}, {outcome.ran:,} run, {outcome.written:,} written"
        tally += f", {outcome.dropped:,} dropped" if outcome.dropped else ""
        verdict = verdict or style.green("recorded" if outcome.written or outcome.dropped else "up to date")
    yield f"{safe(outcome.evidence_file)}: {verdict} ({tally})"
    if mode == "new" and any(finding.code in ("unstable", "cut-off") for finding in outcome.problems):
        yield "If you mend the original instead of the case, run `owed record --all`."


def _body(finding: Remark, style: Style) -> Iterator[str]:
    yield from map(style.dim, diff_lines(finding.case, style, 3))
    yield from diff_lines(finding.diff, style, _DIFF_LINES)
    yield safe(finding.message) + (":" if finding.suggestion else ".")
    if finding.suggestion:
        yield from (f"  {style.bold(safe(line))}" for line in finding.suggestion.split("\n"))
