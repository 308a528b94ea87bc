"""Measures an original by V8's counts, which are for ranges of text. The syntax says what lies in them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from owed.languages.coverage import Meter, Reading, source_of
from owed.languages.syntax.nodes import Node, find
from owed.model.coverage import Point

_STATEMENTS = [
    *(f"{kind}_statement" for kind in ("expression", "return", "throw", "break", "continue", "if", "switch")),
    *(f"{kind}_statement" for kind in ("for", "for_in", "while", "do")),
    "lexical_declaration",
    "variable_declaration",
]


class _Range(Struct, rename="camel"):
    start_offset: int
    end_offset: int
    count: int


class _Function(Struct):
    ranges: list[_Range]


class _Script(Struct):
    url: str
    functions: msgspec.Raw


class _Counts(Struct):
    result: list[_Script]


class V8Meter(Meter, frozen=True, kw_only=True):
    def variables(self, counters: str, given: Mapping[str, str]) -> dict[str, str]:
        return {"NODE_V8_COVERAGE": counters}

    def how_to_build(self) -> str:
        return "Let `source:` name the very files that Node runs: for compiled TypeScript, the output."

    def read(self, counters: Path) -> Reading:
        runs: dict[str, list[list[_Range]]] = defaultdict(list)
        for file in counters.glob("coverage-*.json"):
            # A process that is killed may leave half a file.
            with suppress(msgspec.DecodeError):
                for script in msgspec.json.decode(file.read_bytes(), type=_Counts).result:
                    if script.url.startswith("file://") and (name := self.file_at(unquote(script.url[7:]))):
                        functions = msgspec.json.decode(script.functions, type=list[_Function])
                        runs[name].append([each for function in functions for each in function.ranges])
        reading: Reading = {}
        for name in self.files if runs and self.lists_all else list(runs):
            for ranges in runs[name] or [[]]:
                for point, hit in _read(_places(self.source, name), ranges):
                    reading[point] = hit or reading.get(point, False)
        return reading


_Place = tuple[Point, int, int | None]
"""A point is reached if the first offset has a higher count than the second, or than none."""


def _read(places: Sequence[_Place], ranges: list[_Range]) -> Iterator[tuple[Point, bool]]:
    offsets = sorted({offset for _, *own in places for offset in own if offset is not None})
    counts = [0] * len(offsets)
    for each in sorted(ranges, key=lambda each: (each.start_offset, -each.end_offset)):
        start, end = bisect_left(offsets, each.start_offset), bisect_left(offsets, each.end_offset)
        counts[start:end] = [each.count] * (end - start)
    at: dict[int | None, int] = {None: 0}
    at.update(zip(offsets, counts, strict=True))
    return ((point, at[offset] > at[less]) for point, offset, less in places)


@cache
def _places(folder: str, name: str) -> list[_Place]:
    source = source_of(folder, name)
    # V8 counts in UTF-16.
    units = [0, *accumulate(1 + (char > "\uffff") for char in source.text)]

    def offset(node: Node) -> int:
        return units[node.range().start.index]

    def branch(node: Node, word: str) -> Point:
        start = node.range().start
        return Point("branch", name, start.line + 1, f"{word} at column {start.column + 1}")

    places: list[_Place] = [
        (Point("line", name, node.range().start.line + 1), offset(node), None)
        for node in find(source.root, _STATEMENTS)
    ]
    places += [
        (Point("function", name, each.line, each.symbol, each.end_line), units[each.body.start], None)
        for each in source.definitions
        if each.kind == "function" and each.body
    ]
    for node in find(source.root, ("if_statement", "ternary_expression")):
        if taken := node.field("consequence"):
            places.append((branch(node, "taken"), offset(taken), None))
            places.append((branch(node, "not taken"), offset(node), offset(taken)))
    cases = find(source.root, ("switch_case", "switch_default"))
    return places + [(branch(node, "case"), offset(node), None) for node in cases]


METER = V8Meter
