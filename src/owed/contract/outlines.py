"""`Background:` and `Scenario Outline:`, written out as the plain scenarios that they stand for."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from owed.contract import keywords
from owed.contract.markdown import Line
from owed.contract.mistakes import LineError

_OUTLINE = ("scenario outline", "scenario template", "场景大纲")
_EXAMPLES = ("examples", "scenarios", "例子", "示例")
_MOST_LINES = 200_000


def written_out(lines: list[Line]) -> list[Line]:
    found: list[Line] = []
    # Those for every scenario, and those for the scenarios of one rule.
    backgrounds: list[list[Line]] = [[]]
    for kind, part in _parts(lines):
        if kind == "background":
            backgrounds[-1] += part[1:]
        elif kind in ("scenario", "outline"):
            shared = [line for each in backgrounds for line in each]
            for head, *body in _rows(part, is_outline=kind == "outline"):
                found += (head, *shared, *body)
                if len(found) > max(_MOST_LINES, len(lines)):
                    message = (
                        f"written out, the scenarios have over {_MOST_LINES:,} lines. Split the contract."
                    )
                    raise LineError(head.number, message)
        else:
            backgrounds = [backgrounds[0], []] if kind == "rule" else backgrounds
            found += part
    return found


def _label(line: Line) -> tuple[str, str]:
    return (keywords.labelled(line.text) if line.block is None else None) or ("", "")


def _starts_examples(line: Line, below: Line) -> bool:
    label, value = _label(line)
    is_plain = label == "examples" or (label in _EXAMPLES and not value)
    return is_plain and below.text.startswith("|")


def _starts_steps(line: Line) -> bool:
    return bool(keywords.step(line.text)) or keywords.keyword(line.text) in keywords.SCENARIO_FIELDS


def _parts(lines: list[Line]) -> list[tuple[str, list[Line]]]:
    parts: list[tuple[str, list[Line]]] = [("", [])]
    for line, below in zip(lines, [*lines[1:], Line(0, "")], strict=False):
        label, value = _label(line)
        key = keywords.KEYWORDS.get(label)
        if label in _OUTLINE:
            parts.append(("outline", []))
        elif key in ("scenario", "rule") and not _starts_examples(line, below):
            parts.append((key, []))
        elif label in ("background", "背景") and not value and _starts_steps(below):
            if parts[-1][0] in ("scenario", "outline"):
                message = "`Background:` follows a scenario. Put it first in its section or rule."
                raise LineError(line.number, message)
            parts.append(("background", []))
        parts[-1][1].append(line)
    if parts[-1][0] == "background":
        raise LineError(
            parts[-1][1][0].number, "no scenario follows this `Background:`. Add one, or remove it."
        )
    return parts


def _rows(part: list[Line], *, is_outline: bool) -> Iterator[list[Line]]:
    """The scenario's lines, once for each row of its `Examples:`."""
    head, body, rows = part[0], [], []
    names: list[str] | None = None
    for line, below in zip(part[1:], [*part[2:], Line(0, "")], strict=False):
        if _starts_examples(line, below):
            names = []
        elif names is None or not line.text.startswith("|"):
            names = None
            body.append(line)
        elif not names:
            names = _cells(line)
        elif not re.fullmatch(r"[|: ]*---[|: -]*", line.text):
            if len(cells := _cells(line)) != len(names):
                raise LineError(line.number, f"this row needs {len(names)} cells, as its table's first has.")
            rows.append(dict(zip(names, cells, strict=True)))
    if not rows and (is_outline or len(body) < len(part) - 1):
        raise LineError(head.number, "this outline has no row. Add `Examples:` and a table below its steps.")
    if not rows:
        yield part
    title, marks = _label(head)[1], "#" * keywords.heading_depth(head.text)
    for row in rows:
        name = _filled(title, row)
        name += f" ({', '.join(row.values())})" if name == title else ""
        yield [replace(head, text=f"{marks} Scenario: {name}".strip()), *(_line(each, row) for each in body)]


def _cells(line: Line) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.text.removeprefix("|").removesuffix("|"))
    return [keywords.tidy(cell).replace("\\|", "|") for cell in cells]


def _filled(text: str, row: dict[str, str]) -> str:
    return re.sub(r"<([^<>]+)>", lambda found: row.get(found[1], found[0]), text)


def _line(line: Line, row: dict[str, str]) -> Line:
    block = line.block and tuple(_filled(each, row) for each in line.block)
    return replace(line, text=_filled(line.text, row), block=block)
