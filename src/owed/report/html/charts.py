"""The page's two drawings: which obligation needs which, and what was still owed after each run."""

from collections.abc import Iterator, Mapping, Sequence

from owed.app.history import Entry
from owed.app.history.timeline import Timeline
from owed.app.overview import Overview
from owed.model.obligations import needed_first
from owed.phrases import count
from owed.report import history
from owed.report.html.contracts import JudgedObligation
from owed.report.html.markup import Content, Html, card, listing, tag

_ROW = 30
_WIDTH = 300
_NODES_AT = 60
_LABEL_CHARS = 22


def dependencies(obligations: Sequence[JudgedObligation]) -> Html:
    known = {each.written.id: each for each in obligations}
    needs = {each.written.id: each.written.needs for each in obligations if each.written.needs}
    if not needs:
        return card("Dependencies", "dependencies", tag("p.aside", "No obligation needs another."))
    heights = {name: row * _ROW + _ROW // 2 for row, name in enumerate(needed_first(needs))}
    arcs = (
        _arc(heights[name], heights[needed], met=needed in known and known[needed].proven)
        for name, all_needed in needs.items()
        for needed in all_needed
    )
    drawing = tag(
        "svg.graph",
        arcs,
        (_node(name, known.get(name), height) for name, height in heights.items()),
        viewBox=f"0 0 {_WIDTH} {len(heights) * _ROW}",
        role="group",
        aria_label="Dependency graph",
    )
    legend = tag("p.aside", "An arrow points to what is needed, and is dashed until that is proven.")
    return card("Dependencies", "dependencies", tag("div.scrolls", drawing), legend)


def _arc(start: int, end: int, *, met: bool) -> Html:
    edge = _NODES_AT - 8
    bend = edge - min(16 + abs(start - end) // 4, 64)
    start, end = start - 3, end + 3
    return tag(
        "g.edge",
        tag("path" if met else "path.unmet", d=f"M{edge} {start}C{bend} {start} {bend} {end} {edge} {end}"),
        tag("path", d=f"M{edge - 5} {end - 3}l5 3l-4 4"),
    )


def _node(name: str, obligation: JudgedObligation | None, height: int) -> Html:
    tone, state = (obligation.tone, obligation.label) if obligation else ("owed", "not here")
    needs = (
        f"; needs {', '.join(obligation.written.needs)}" if obligation and obligation.written.needs else ""
    )
    label = name if len(name) <= _LABEL_CHARS else f"…{name[1 - _LABEL_CHARS :]}"
    return tag(
        "a",
        tag("title", f"{name}: {state}{needs}"),
        tag(f"circle.{tone}", cx=_NODES_AT, cy=height, r=6),
        tag("text.label", label, x=_NODES_AT + 13, y=height + 4),
        tag(f"text.{tone}", state, x=_WIDTH - 2, y=height + 4, text_anchor="end"),
        href=f"#{obligation.anchor}" if obligation else None,
    )


_LEFT, _RIGHT, _TOP, _BOTTOM = 38, 292, 10, 84
_MOST_DOTS = 60


def burn_down(overview: Overview) -> Html:
    figures = (
        _figure(str(each.contract.path), timeline)
        for each in sorted(overview.standing.report.contracts, key=lambda each: each.passed)
        if each.scenarios and (timeline := overview.timelines[each.contract.path]).runs
    )
    return card(
        "Burn-down", "burn-down", listing("ul.bare", figures, 4) or tag("p.aside", "No run is logged.")
    )


def _figure(name: str, timeline: Timeline) -> Iterator[Content]:
    yield [tag("b", name), tag("p.aside", history.headline(timeline))]
    # A run that was stopped or cut down says too little about what was owed.
    if whole := [run for run in timeline.runs if not (run.refused or run.layers_left_out)]:
        yield _charts(whole)
    rows = history.shown_rows(timeline)
    runs = (
        [
            tag("b", f"{run} {result}"),
            tag("span.aside", f" {time} UTC"),
            tag("p", _known(counts, owed, changes)),
        ]
        for run, result, counts, owed, time, changes in reversed(rows)
    )
    title = "runs" if len(rows) == timeline.total else f"{len(rows):,} of the {count(timeline.total, 'run')}"
    yield tag("details.more", tag("summary", title), listing("ul.bare.scrolls", runs))


def _known(*cells: str) -> str:
    return "; ".join(cell for cell in cells if cell != "-")


def _charts(runs: Sequence[Entry]) -> Iterator[Content]:
    # Thousands of cases would flatten the other lines, so they are drawn apart.
    if cases := [(run, each.different + each.unknown - each.carried) for run in runs if (each := run.cases)]:
        yield _chart(runs, {"cases": cases})
    series = {
        "results": [(run, run.summary.total - run.summary.passed + run.not_rechecked) for run in runs],
        "obligations": [(run, run.ledger.owed) for run in runs if run.ledger and run.ledger.required],
    }
    yield _chart(runs, series)


def _chart(runs: Sequence[Entry], series: Mapping[str, Sequence[tuple[Entry, int]]]) -> Content:
    names = {"results": "results not passed", "obligations": "obligations owed", "cases": "cases owed"}
    most = max(1, *(owed for points in series.values() for _, owed in points))
    first, last = runs[0].number, runs[-1].number

    def line(sort: str) -> Html:
        places = [
            (
                round(_LEFT + (_RIGHT - _LEFT) * (run.number - first) / max(1, last - first), 1),
                round(_BOTTOM - (_BOTTOM - _TOP) * owed / most, 1),
                f"run #{run.number}, {names[sort]}: {owed:,}",
            )
            for run, owed in series[sort]
        ]
        dotted = places if len(places) <= _MOST_DOTS else places[-1:]
        return tag(
            f"g.{sort}",
            tag("polyline", points=" ".join(f"{x},{y}" for x, y, _ in places)),
            (tag("circle", tag("title", title), cx=x, cy=y, r=3) for x, y, title in dotted),
        )

    drawn = [sort for sort, points in series.items() if points]
    chart = tag(
        "svg.chart",
        tag("path.axis", d=f"M{_LEFT} {_TOP}H{_RIGHT}M{_LEFT} {_BOTTOM}H{_RIGHT}"),
        tag("text", f"{most:,}", x=_LEFT - 8, y=_TOP + 4, text_anchor="end"),
        tag("text", "0", x=_LEFT - 8, y=_BOTTOM + 4, text_anchor="end"),
        tag("text", f"run {first}", x=_LEFT, y=_BOTTOM + 17),
        tag("text", f"run {last}", x=_RIGHT, y=_BOTTOM + 17, text_anchor="end") if last > first else None,
        map(line, drawn),
        viewBox="0 0 300 104",
        role="img",
        aria_label="; ".join(
            f"{names[sort]}: from {series[sort][0][1]} to {series[sort][-1][1]}" for sort in drawn
        ),
    )
    return [chart, tag("p.legend", (tag(f"span.{sort}", names[sort]) for sort in drawn))]
