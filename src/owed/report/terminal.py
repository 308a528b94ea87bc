"""Words and colours for a terminal."""

import re
from collections.abc import Iterable, Sequence

# Control characters, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST_COLUMN = 60


class Style:
    def __init__(self, *, colour: bool = False) -> None:
        self._colour = colour

    def red(self, text: str) -> str:
        return self._paint("31", text)

    def green(self, text: str) -> str:
        return self._paint("32", text)

    def yellow(self, text: str) -> str:
        return self._paint("33", text)

    def bold(self, text: str) -> str:
        return self._paint("1", text)

    def dim(self, text: str) -> str:
        return self._paint("2", text)

    def _paint(self, code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour and text else text


def safe(text: str) -> str:
    """Someone else's text, unable to move the cursor or recolour a verdict. Tabs and newlines stay."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Someone else's text, unable to pose as a line of the report."""
    return " ".join(safe(text).split())


def table(header: Sequence[str], rows: Iterable[Sequence[str]], style: Style) -> str:
    """Columns line up, but for the last one and for a very long cell."""
    lines = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [min(_WIDEST_COLUMN, max(map(_width, column))) for column in zip(*lines, strict=True)]
    widths[-1] = 0
    padded = (
        (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        for line in lines
    )
    first, *rest = (f"| {' | '.join(cells)} |" for cells in padded)
    return "\n".join([style.dim(first), *rest])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)
