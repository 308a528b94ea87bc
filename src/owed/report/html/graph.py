"""Which obligation needs which: one to a row, with arcs beside them, so that any graph fits a phone."""

from collections.abc import Mapping, Sequence

from owed.report.html.contracts import JudgedObligation
from owed.report.html.markup import Html, card, tag

_ROW = 30
_WIDTH = 300
_NODES_AT = 60
_LABEL_CHARS = 22


def dependencies(obligations: Sequence[JudgedObligation]) -> Html:
    known = {each.written.id: each for each in obligations}
    needs = {each.written.id: each.written.needs for each in obligations if each.written.needs}
    if not needs:
        return card("Dependencies", "dependencies", tag("p.aside", "No obligation needs another."))
    heights = {name: row * _ROW + _ROW // 2 for row, name in enumerate(_needed_first(needs))}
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


def _needed_first(needs: Mapping[str, Sequence[str]]) -> list[str]:
    """Depth first, without recursion: a chain may be long, or a circle."""
    order, seen = [], set()
    stack = [(name, False) for name in reversed(list(needs))]
    while stack:
        name, is_done = stack.pop()
        if is_done:
            order.append(name)
        elif name not in seen:
            seen.add(name)
            stack += [(name, True), *((needed, False) for needed in reversed(needs.get(name, ())))]
    return order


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
