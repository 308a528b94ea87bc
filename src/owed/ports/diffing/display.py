"""Diffs for a person: `-` is the original, `+` the rebuild, and nothing that differs is invisible."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest

from owed.ports.diffing.alignment import Gap, common_ends, gaps
from owed.ports.diffing.masks import MASKED

_CONTEXT_LINES = 2
_CONTEXT_CHARACTERS = 40
_LONG_LINE = 160
_LONGEST_BLOCK = 6
_OPENING_LINES = 3
_ROW = 16
_ROWS = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_UNUSUAL = re.compile(r"[^ -\[\]-~]")
_NOT_TEXT = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f\udc80-\udcff]")
_NAMED = {"\\": "\\\\", "\t": "\\t", "\r": "\\r", "\n": "\\n", "\0": "\\0", MASKED: "<masked>"}


def visible(text: str) -> str:
    """On one line. A space at the end is `·`, a byte that is not UTF-8 `\\xff`, a backslash doubled."""
    body = text.rstrip(" ")
    return _UNUSUAL.sub(_escape, body) + "·" * (len(text) - len(body))


def diff(expected: str, actual: str) -> tuple[str, str]:
    """Where two unequal texts first differ, and the diff without its heading."""
    if _is_binary(expected) or _is_binary(actual):
        return _binary_diff(expected, actual)
    left, right = _LINE.findall(expected), _LINE.findall(actual)
    found = list(gaps(left, right))
    return f"line {found[0].left.start + 1}", "\n".join(_hunks(left, right, found))


def _escape(match: re.Match[str]) -> str:
    character, code = match[0], ord(match[0])
    if character in _NAMED:
        return _NAMED[character]
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    if character.isprintable() and character != "·":
        return character
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _hunks(left: list[str], right: list[str], found: list[Gap]) -> Iterator[str]:
    shown = 0
    for gap, following in zip_longest(found, found[1:]):
        start = max(shown, gap.left.start - _CONTEXT_LINES)
        if start > shown:
            yield f"@@ line {start + 1}"
        yield from map(_context, left[start : gap.left.start])
        removed, added = left[gap.left.start : gap.left.stop], right[gap.right.start : gap.right.stop]
        # A report may show only the start of a long block, which must then hold both sides.
        if len(removed) > _LONGEST_BLOCK and added:
            yield from _changes(removed[:_OPENING_LINES], added[:_OPENING_LINES])
            yield f"@@ line {gap.left.start + _OPENING_LINES + 1}"
            removed, added = removed[_OPENING_LINES:], added[_OPENING_LINES:]
        yield from _changes(removed, added)
        shown = min(gap.left.stop + _CONTEXT_LINES, following.left.start if following else len(left))
        yield from map(_context, left[gap.left.stop : shown])


def _context(line: str) -> str:
    return " " + _excerpt(line.removesuffix("\n"), 0, _LONG_LINE)


def _changes(removed: list[str], added: list[str]) -> Iterator[str]:
    pairs = [_pair(old, new) for old, new in zip_longest(removed, added, fillvalue="")]
    return (line for row in zip(*pairs, strict=True) for line in row if line)


def _pair(old: str, new: str) -> tuple[str, str, str]:
    start = end = 0
    is_long = max(len(old), len(new)) > _LONG_LINE
    hint = ""
    if old and new and (is_long or not (old.isascii() and new.isascii())):
        start, end = common_ends(old, new)
        hint = _hint(old[start : start + 1], new[start : start + 1], start)
    if not is_long:
        start = end = 0
    return _signed("-", old, start, end), _signed("+", new, start, end), hint


def _signed(sign: str, line: str, alike_at_start: int, alike_at_end: int) -> str:
    if not line:
        return ""
    start, stop = alike_at_start - _CONTEXT_CHARACTERS, len(line) - alike_at_end + _CONTEXT_CHARACTERS
    text = sign + _excerpt(line.removesuffix("\n"), max(start, 0), stop)
    return text if line.endswith("\n") else f"{text}\n\\ no newline at the end"


def _excerpt(line: str, start: int, stop: int) -> str:
    before = f"[{start:,} characters alike]" if start else ""
    after = f"[{len(line) - stop:,} characters alike]" if stop < len(line) else ""
    return before + visible(line[start:stop]) + after


def _hint(old: str, new: str, index: int) -> str:
    """Names the first characters that differ, if they could be mistaken for each other."""
    if (old + new).isascii() or not (old + new).replace("\n", "").isprintable():
        return ""
    return f"? column {index + 1}: {_name(old)} against {_name(new)}"


def _name(character: str) -> str:
    if character in ("", "\n"):
        return "the end of the line"
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()


def _is_binary(text: str) -> bool:
    sample = text[:4096]
    return len(_NOT_TEXT.findall(sample)) > max(3, len(sample) // 4)


def _binary_diff(expected: str, actual: str) -> tuple[str, str]:
    left, right = _as_bytes(expected), _as_bytes(actual)
    start, end = common_ends(left, right)
    lines = [
        f"binary: {len(left):,} bytes against {len(right):,}; the first {start:,} and last {end:,} are alike"
    ]
    first, stop = start - start % _ROW, max(len(left), len(right)) - end
    for offset in range(first, min(stop, first + _ROWS * _ROW), _ROW):
        old, new = left[offset : offset + _ROW], right[offset : offset + _ROW]
        rows = [(" ", old)] if old == new else [("-", old), ("+", new)]
        lines += [sign + _hex_row(offset, row) for sign, row in rows if row]
    if (rest := stop - first - _ROWS * _ROW) > 0:
        lines.append(f"[{rest:,} more bytes, up to the last difference, are not shown]")
    return f"offset {start}", "\n".join(lines)


def _as_bytes(text: str) -> str:
    """A character for each byte, and one for each masked match."""
    parts = text.split(MASKED)
    return MASKED.join(part.encode(errors="surrogateescape").decode("latin-1") for part in parts)


def _hex_row(offset: int, row: str) -> str:
    codes = " ".join("**" if byte == MASKED else f"{ord(byte):02x}" for byte in row)
    letters = "".join(byte if " " <= byte <= "~" else "." for byte in row)
    return f"{offset:08x}  {codes:<{3 * _ROW}} |{letters}|"
