"""A ledger for a person: its status, what is owed and what would close it."""

from collections.abc import Mapping, Sequence

from owed.compare.pages import Page
from owed.ledger.closure import FAILURES
from owed.ledger.result import Ledger, Obligation
from owed.phrases import count
from owed.report.terminal import Style, safe


def render(
    ledger: Ledger,
    page: Page[Obligation],
    style: Style,
    *,
    advice: Mapping[str, Sequence[str]],
    gate: Sequence[str],
    not_checked: Sequence[str],
) -> str:
    """`gate` holds the lines that tell this status from the gate's verdict."""
    shown = page.items
    unproven = [entry for entry in shown if entry.status != "verified"]
    owed = [line for entry in unproven if entry.required for line in _debt(entry, advice, style)]
    optional = [line for entry in unproven if not entry.required for line in _debt(entry, advice, style)]
    proven = [_heading(entry, style) for entry in shown if entry.status == "verified"]
    paragraphs = (
        [_status(ledger, style), *gate],
        _section("Gaps in the ledger itself", [f"  {_line(text)}" for text in ledger.limitations], style),
        _section("Owed", owed, style),
        _section("Open, but not required", optional, style),
        _section("Proven", proven, style),
        [style.dim(f"not checked: {_line(text)}") for text in not_checked],
        [*_position(page), style.dim(f"closure digest {ledger.closure_digest}")],
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _status(ledger: Ledger, style: Style) -> str:
    summary = ledger.summary
    paint = {"ready": style.green, "failed": style.red}.get(ledger.status, style.yellow)
    proven = summary.required - summary.required_open
    tally = f"{proven:,} of {count(summary.required, 'required obligation')} proven"
    if summary.required_open:
        tally += f", {summary.required_open:,} owed"
    if summary.total > summary.required:
        tally += f"; {summary.total - summary.required:,} not required"
    return f"{style.bold(paint(ledger.status.upper()))}  {tally}"


def _section(title: str, lines: list[str], style: Style) -> list[str]:
    return [style.bold(title), *lines] if lines else []


def _heading(entry: Obligation, style: Style) -> str:
    failed = any(diagnostic.code in FAILURES for diagnostic in entry.diagnostics)
    paint = style.green if entry.status == "verified" else style.red if failed else style.yellow
    title = "" if entry.title == entry.obligation_id else f"  {_line(entry.title)}"
    return f"  {paint(f'{entry.status:<12}')} {_line(entry.obligation_id)}{title}"


def _debt(entry: Obligation, advice: Mapping[str, Sequence[str]], style: Style) -> list[str]:
    steps = advice.get(entry.obligation_id) or [
        *(f"{diagnostic.code}: {diagnostic.detail}" for diagnostic in entry.diagnostics),
        *(f"next evidence: {text}" for text in entry.required_next_evidence),
    ]
    return [_heading(entry, style), *(f"    - {_line(step)}" for step in steps)]


def _position(page: Page[Obligation]) -> list[str]:
    if page.returned == page.total:
        return []
    if not page.returned:
        return [f"Nothing at --offset {page.offset}: the ledger has {count(page.total, 'obligation')}."]
    shown = f"Showing obligations {page.offset + 1:,} to {page.offset + page.returned:,} of {page.total:,}."
    return [f"{shown} Next page: --offset {page.next_offset}" if page.next_offset else shown]


def _line(text: str) -> str:
    """On one line, so that a title cannot pose as a line of the report."""
    return safe(text).replace("\n", "\\n")
