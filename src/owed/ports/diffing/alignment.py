"""Finds where two lists of lines differ. Near-linear on any input, at the price of not always the least."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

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
