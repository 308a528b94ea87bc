"""A contract's runs as a table."""

import time
from collections.abc import Iterator

from owed.app.history import Entry, VerdictChange
from owed.app.history.timeline import Timeline
from owed.phrases import count
from owed.report import markdown, terminal
from owed.report.terminal import Style

_HEADER = ("Run", "Result", "Counts", "Ledger", "Time (UTC)", "What changed")
_NEWEST_SHOWN = 50
_TURNS_SHOWN = 3


def as_json(timeline: Timeline) -> dict[str, object]:
    return {
        "total": timeline.total,
        "first_pass": timeline.first_pass.number if timeline.first_pass else None,
        "runs": [
            {
                "run": run.number,
                "timestamp": run.time_ms // 1000,
                "passed": run.passed,
                "summary": run.summary,
                "ledger": run.ledger,
                **({"cases": run.cases} if run.cases else {}),
                "caveats": list(_caveats(run)),
                "changes": run.turns,
                "omitted_changes": run.omitted_turns,
            }
            for run in timeline.runs
        ],
    }


def as_text(timeline: Timeline, style: Style) -> str:
    rows = shown_rows(timeline)
    table = [terminal.table(_HEADER, rows, style)] if rows else []
    first = f"{style.bold('History:')} {headline(timeline)}"
    return "\n".join([first, *table, *_left_out(timeline, len(rows))])


def as_markdown(timeline: Timeline) -> str:
    # In a pull request, `#2` would link to an issue.
    rows = [(run.replace("#", ""), *rest) for run, *rest in shown_rows(timeline)]
    table = [markdown.table(_HEADER, rows)] if rows else []
    first = headline(timeline).replace("#", "")
    return "\n\n".join(["### History", first, *table, *_left_out(timeline, len(rows))])


def headline(timeline: Timeline) -> str:
    if not timeline.runs:
        return "no run is logged; `owed lifecycle` logs each one"
    first = f"first pass: run #{timeline.first_pass.number}" if timeline.first_pass else "no pass yet"
    failed = sum(not run.passed for run in timeline.runs)
    at_least = "at least " if len(timeline.runs) < timeline.total else ""
    return f"{count(timeline.total, 'run')}, {at_least}{failed:,} not passed; {first}"


def _left_out(timeline: Timeline, shown: int) -> Iterator[str]:
    if hidden := len(timeline.runs) - shown:
        yield f"{count(hidden, 'older run')} not shown: --format json lists them"
    if lost := timeline.total - len(timeline.runs):
        yield f"{count(lost, 'run')} no longer kept"


def shown_rows(timeline: Timeline) -> list[tuple[str, ...]]:
    runs, first_pass = timeline.runs, timeline.first_pass
    return [
        _row(run, runs[place - 1] if place else None, is_first_pass=run is first_pass)
        for place, run in enumerate(runs)
        if place == 0 or run is first_pass or place >= len(runs) - _NEWEST_SHOWN
    ]


def _row(run: Entry, before: Entry | None, *, is_first_pass: bool) -> tuple[str, ...]:
    notes = [*(["first pass"] if is_first_pass else []), *_changes(run, before), *_caveats(run)]
    return (
        f"run #{run.number}",
        "FAIL" if not run.passed else "PASS" if run.is_whole_pass else "PARTIAL",
        " ".join(f"{number} {word}" for word, number in _counts(run).items() if number or word != "review"),
        f"{run.ledger.proven} proven {run.ledger.owed} owed" if run.ledger and run.ledger.required else "-",
        time.strftime("%Y-%m-%d %H:%M", time.gmtime(run.time_ms // 1000)),
        "; ".join(notes) or "-",
    )


def _counts(run: Entry) -> dict[str, int]:
    summary = run.summary
    return {
        "pass": summary.passed,
        "fail": summary.failed,
        "skip": summary.skipped,
        "uncertain": summary.uncertain,
        "review": summary.pending_review,
    }


def _changes(run: Entry, before: Entry | None) -> Iterator[str]:
    if before and not before.refused and not run.refused:
        earlier = _counts(before)
        moves = ((word, number - earlier[word]) for word, number in _counts(run).items())
        if moved := " ".join(f"{move:+} {word}" for word, move in moves if move):
            yield moved
    yield from map(_turn, run.turns[:_TURNS_SHOWN])
    if hidden := len(run.turns[_TURNS_SHOWN:]) + run.omitted_turns:
        yield f"and {hidden:,} more"
    if before and before.contract_sha256 and run.contract_sha256 not in (None, before.contract_sha256):
        yield "contract edited"
    elif before and run.tree_sha256 and run.tree_sha256 == before.tree_sha256:
        yield "same code"


def _turn(turn: VerdictChange) -> str:
    return f"{turn.name}: {turn.before or 'new'} -> {turn.after or 'gone'}"


def _caveats(run: Entry) -> Iterator[str]:
    if run.refused:
        yield "stopped by lint"
    if run.layers_left_out:
        yield f"without {', '.join(run.layers_left_out)}"
    if run.not_rechecked:
        yield f"{run.not_rechecked:,} not rechecked"
    if run.inferential:
        yield f"{run.inferential:,} inferential"
