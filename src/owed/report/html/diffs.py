"""The gate's diffs, with the original on the left and the rebuild on the right."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from owed.ports.diffing.display import common_ends
from owed.report.html.markup import Html, tag

_MOST_ROWS = 80
_NO_NEWLINE = "\\ no newline at the end"
_CUT = re.compile(r"\[\d+ characters left out: owed show \w+\]")

Line = tuple[str, str]
"""Its sort (`-`, `+`, a space, `sides` or `note`) and its text."""


def side_by_side(diff: str, output_id: str | None) -> Html:
    rows = list(_rows(list(_sorted_out(diff.split("\n")))))
    if output_id and len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [_note(f"[the rest is left out: owed show {output_id}]")]
    return tag("table.diff", tag("tbody", rows))


def _sorted_out(lines: Sequence[str]) -> Iterator[Line]:
    place, sort = 0, "note"
    while place < len(lines):
        line, following = lines[place], lines[place + 1] if place + 1 < len(lines) else ""
        # Within a diff, `--- x` is the removed line `-- x`.
        if sort == "note" and line.startswith("--- ") and following.startswith("+++ "):
            sort, text, taken = "sides", f"{line[4:]}\n{following[4:]}", 2
        elif _CUT.fullmatch(line):
            # The cut may fall within a line, whose side is then unknown.
            sort, text, taken = "note", f"{line}\n{following}", 2
        elif line.startswith(("-", "+", " ")):
            taken = 2 if following == _NO_NEWLINE else 1
            sort, text = line[0], "\n".join(lines[place : place + taken])[1:]
        else:
            sort, text, taken = "note", line, 1
        yield sort, text
        place += taken


def _rows(lines: Sequence[Line]) -> Iterator[Html]:
    for differs, group in groupby(lines, key=lambda line: line[0] in ("-", "+")):
        block = list(group)
        if differs:
            old, new = ([text for sort, text in block if sort == side] for side in "-+")
            yield from (_changed(*pair) for pair in zip_longest(old, new))
            continue
        for sort, text in block:
            if sort == "sides":
                yield tag("tr", (tag("th", side, scope="col") for side in text.split("\n")))
            else:
                yield _note(text) if sort == "note" else tag("tr", tag("td", text), tag("td", text))


def _note(text: str) -> Html:
    return tag("tr", tag("td.note", text.removeprefix("@@ "), colspan=2))


def _changed(old: str | None, new: str | None) -> Html:
    return tag("tr", _cell("old", old, new), _cell("new", new, old))


def _cell(side: str, text: str | None, other: str | None) -> Html:
    if text is None:
        return tag("td.absent")
    if other is None:
        return tag(f"td.{side}", text)
    start, end = common_ends(text, other)
    stop = len(text) - end
    unlike = tag("mark", text[start:stop]) if start < stop else None
    return tag(f"td.{side}", text[:start], unlike, text[stop:])
