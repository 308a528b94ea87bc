"""Diffs for a person: `-` is the original, `+` the rebuild, and nothing that differs is invisible."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from owed.ports.diffing.formats import MASKED

_LARGEST_EXACT = 40 * 40
_BLOCK = 4096


class Gap(NamedTuple):
    """Lines of the left that give way to lines of the right. One of the two may be empty."""

    left: range
    right: range


def common_ends(left: Sequence[str], right: Sequence[str]) -> tuple[int, int]:
    """How many items are alike at the start, and how many more at the end."""
    start = _common_start(left, right)
    return start, _common_start(left[start:][::-1], right[start:][::-1])


def gaps(left: list[str], right: list[str]) -> Iterator[Gap]:
    """Where they differ. Near-linear on any input, so not always the smallest diff."""
    start, end = common_ends(left, right)
    x, y, x_end, y_end = start, start, len(left) - end, len(right) - end
    anchors = [(start + i, start + j) for i, j in _anchors(left[start:x_end], right[start:y_end])]
    for next_x, next_y in (*anchors, (x_end, y_end)):
        if x < next_x or y < next_y:
            yield from _between_anchors(left[x:next_x], right[y:next_y], x, y)
        x, y = next_x + 1, next_y + 1


def _common_start(left: Sequence[str], right: Sequence[str]) -> int:
    count, most = 0, min(len(left), len(right))
    while count + _BLOCK <= most and left[count : count + _BLOCK] == right[count : count + _BLOCK]:
        count += _BLOCK
    while count < most and left[count] == right[count]:
        count += 1
    return count


def _anchors(left: list[str], right: list[str]) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of lines that each side has once."""
    in_left, in_right = Counter(left), Counter(right)
    places = {line: j for j, line in enumerate(right) if in_right[line] == 1 == in_left.get(line)}
    pairs = [(i, places[line]) for i, line in enumerate(left) if line in places]
    tops: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(tops, j)
        tops[length : length + 1] = [j]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _between_anchors(left: list[str], right: list[str], x: int, y: int) -> Iterator[Gap]:
    start, end = common_ends(left, right)
    left, right = left[start : len(left) - end], right[start : len(right) - end]
    x, y = x + start, y + start
    if len(left) * len(right) <= _LARGEST_EXACT and not set(left).isdisjoint(right):
        for tag, i, i_end, j, j_end in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
            if tag != "equal":
                yield Gap(range(x + i, x + i_end), range(y + j, y + j_end))
        return
    i = j = 0
    while i < len(left) or j < len(right):
        next_i, next_j = _next_match(left, right, i, j)
        if (next_i, next_j) != (i, j):
            yield Gap(range(x + i, x + next_i), range(y + j, y + next_j))
        i, j = next_i + 1, next_j + 1


def _next_match(left: list[str], right: list[str], i: int, j: int) -> tuple[int, int]:
    """The nearest equal pair from here, or the two ends. It costs as much as it skips."""
    in_left: dict[str | None, int] = {}
    in_right: dict[str | None, int] = {}
    for step in range(max(len(left) - i, len(right) - j)):
        old = left[i + step] if i + step < len(left) else None
        new = right[j + step] if j + step < len(right) else None
        if old == new:
            return i + step, j + step
        if old in in_right:
            return i + step, in_right[old]
        if new in in_left:
            return in_left[new], j + step
        in_left.setdefault(old, i + step)
        in_right.setdefault(new, j + step)
    return len(left), len(right)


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
    if is_binary(expected) or is_binary(actual):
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


def is_binary(text: str) -> bool:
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
