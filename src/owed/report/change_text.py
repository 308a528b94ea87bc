"""What `owed check` found, for a person."""

from collections.abc import Iterator, Sequence

from owed.languages.protocol import is_unread
from owed.phrases import count
from owed.policy.report import ChangeReport, Finding, Report
from owed.report.markdown import fenced, folded, plain, table
from owed.report.terminal import Style, safe

_SHOWN = 15
_INDENT = " " * 10
_REUSED = "Nothing changed since the last run, so these are its results. --fresh runs everything again."


def headline(report: Report, change: ChangeReport) -> str:
    blocking = sum(each.blocking for each in report.findings)
    tests = f"{count(change.tests_passed, 'test')} pass{'es' * (change.tests_passed == 1)}"
    total = len(change.definitions)
    verb = "is" if 1 in (change.verified, total) else "are"
    proven = f"{change.verified:,} of {count(total, 'changed definition')} {verb} proven"
    blocks = f"{count(blocking, 'finding')} block{'s' * (blocking == 1)}. " if blocking else ""
    rest = proven if total else "no function changed" if report.changed else "nothing changed"
    if not total and any(map(is_unread, report.changed or ())):
        rest = "the changed code was not measured"
    return f"against {safe(report.options.base or '')}: {blocks}{tests}; {rest}"


def label(finding: Finding) -> str:
    if finding.blocking or finding.verdict == "allowed":
        return "blocks" if finding.blocking else "allowed"
    return "owed" if finding.actions else "note"


def as_text(change: ChangeReport, style: Style) -> Iterator[str]:
    yield "\n".join(_lines(change.findings, style))
    if calls := change.compared:
        yield f"Compared with the base: {count(sum(calls), 'call')} of {count(len(calls), 'function')}."
    if change.is_reused:
        yield style.dim(_REUSED)


def _lines(findings: Sequence[Finding], style: Style) -> Iterator[str]:
    paints = {"blocks": style.red, "note": style.dim}
    for each in findings[:_SHOWN]:
        word = label(each)
        start = paints.get(word, style.yellow)(word) + " " * (8 - len(word))
        yield f"{start}{safe(each.message)}  {style.dim(safe(each.location))}".rstrip()
        yield from (_INDENT + line for line in safe(each.excerpt).splitlines())
    if hidden := len(findings[_SHOWN:]):
        yield style.dim(f"{hidden:,} more not shown: --format json lists them all")


def as_markdown(change: ChangeReport) -> Iterator[str]:
    if change.findings:
        yield table(
            ("", "Finding", "Where"), ((label(each), each.message, each.location) for each in change.findings)
        )
    for each in change.findings:
        if each.excerpt:
            yield f"{plain(each.title)}\n\n{fenced(each.excerpt)}"
    if change.definitions:
        rows = ((status, each.symbol, f"{each.path}:{each.line}") for each, status in change.definitions)
        yield folded("Every changed definition", table(("Status", "Definition", "Where"), rows))
