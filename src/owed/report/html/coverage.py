"""What a port's cases reach of its original: the shares, their history, the gaps, and the source."""

from collections.abc import Iterator, Sequence

from owed.app.overview import MeasuredFile, OriginalView
from owed.model.coverage import Coverage
from owed.phrases import count
from owed.policy.coverage import describe
from owed.policy.report import ContractReport
from owed.report.coverage import shares
from owed.report.html.markup import Html, badge, listing, prose, tag

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 292, 10, 84


def section(part: ContractReport, view: OriginalView | None) -> Html | None:
    if not (view and (coverage := part.coverage)):
        return None
    title = tag("span.name", f"The original of {part.contract.name}")
    state = badge("owed", "under-covered") if coverage.is_short else badge("plain", "coverage")
    files = {each.name for each in view.files if each.lines}
    notes = [*coverage.not_checked, *(f"out of scope: `{each}`" for each in coverage.out_of_scope)]
    return tag(
        "section.card.coverage",
        tag("div.head", tag("h2", state, title), tag("code.aside", str(part.contract.path))),
        tag("p.aside", prose(coverage.sentence)),
        tag("div.shares", tag("div", _meters(coverage)), _over_time(view.history)),
        listing("ul", (describe(gap) for gap in coverage.owed if gap.name not in files), 6),
        (_file(each) for each in view.files if each.lines),
        tag("p.aside", f"The source of {count(hidden, 'file')} is missing, changed or too large to show.")
        if (hidden := len(view.files) - len(files))
        else None,
        listing("ul.bare.aside", map(prose, notes), 4),
    )


def _meters(coverage: Coverage) -> Iterator[Html]:
    for name, share in shares(coverage).items():
        bar = tag("rect.good", width=share.percent, height="100%")
        said = tag("p", tag("b", share.percent), f" of {name}, {share.covered:,} of {share.total:,}")
        yield tag("div.meter", said, tag("svg", bar, aria_hidden="true"))


def _over_time(history: Sequence[tuple[int, int, int]]) -> Html:
    places = [
        (
            round(_LEFT + (_RIGHT - _LEFT) * number / max(1, len(history) - 1), 1),
            round(_BOTTOM - (_BOTTOM - _TOP) * covered / max(1, total), 1),
            f"{count(cases, 'case')}: {covered:,} of {total:,}",
        )
        for number, (cases, covered, total) in enumerate(history)
    ]
    return tag(
        "svg.chart",
        tag("path.axis", d=f"M{_LEFT} {_TOP}H{_RIGHT}M{_LEFT} {_BOTTOM}H{_RIGHT}"),
        tag("text", "100%", x=_LEFT - 8, y=_TOP + 4, text_anchor="end"),
        tag("text", "0", x=_LEFT - 8, y=_BOTTOM + 4, text_anchor="end"),
        tag("text", count(len(history), "measurement"), x=_RIGHT, y=_BOTTOM + 17, text_anchor="end"),
        tag(
            "g.good",
            tag("polyline", points=" ".join(f"{x},{y}" for x, y, _ in places)),
            (tag("circle", tag("title", title), cx=x, cy=y, r=3) for x, y, title in places),
        ),
        viewBox="0 0 300 104",
        role="img",
        aria_label="Coverage over time: " + "; ".join(title for _, _, title in places),
    )


def _file(file: MeasuredFile) -> Html:
    def row(number: int, text: str) -> Html:
        if number not in file.reached:
            return tag("tr", tag("td", str(number)), tag("td", text), tag("td"))
        is_partly = file.reached[number] and number in file.with_missed_branch
        tone, word = (
            ("owed", "partly")
            if is_partly
            else ("good", "run")
            if file.reached[number]
            else ("bad", "not run")
        )
        return tag(f"tr.marked.{tone}", tag("td", str(number)), tag("td", text), tag("td", word))

    run = sum(file.reached.values())
    return tag(
        "details.source",
        tag(
            "summary",
            tag("code", file.name),
            tag("span.aside", f" {run:,} of {count(len(file.reached), 'line')}"),
        ),
        tag("div.scrolls", tag("table.lines", (row(*each) for each in enumerate(file.lines, 1)))),
    )
