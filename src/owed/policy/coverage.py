"""What the cases that a contract has now reach of its original, by the stored measurement."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import reduce
from operator import or_

from owed.model.contract import Contract
from owed.model.coverage import SURFACE, Coverage, Gap, Measurement, Point, Share
from owed.phrases import count, first_names, line_ranges, one_line, shell_word

_GAPS_IN_ACTIONS = 10
_PLACES_IN_ACTIONS = 12

Marked = Sequence[tuple[Point, bool]]
"""Points, each with whether it is reached."""


def coverage_of(contract: Contract, measured: Measurement | None, cases: Collection[str]) -> Coverage:
    """`cases` are the evidence ids of those that count. One that was edited or recorded anew has another."""
    required = contract.settings.cover
    if measured is None:
        return Coverage(is_measured=False, required=required, cases=len(cases), unmeasured_cases=len(cases))
    left_out = out_of_scope(contract, measured.points)
    marked = [each for each in marks(measured, cases) if each[0] not in left_out]
    surface = [each for each in marked if each[0].kind in SURFACE]
    functions, lines, branches = (
        [each for each in marked if each[0].kind == kind] for kind in ("function", "line", "branch")
    )
    has_source = contract.settings.source is not None
    notes = [
        f"`{one_line(text)}` left no counters: it crashed, was killed, or did not start the original"
        for case, text in measured.lost.items()
        if case in cases
    ]
    if not has_source:
        notes.append("the code: with no `source:`, as for a stripped binary, only the surface is measured")
    gaps = [*_of_subcommands(surface), *_of_files(lines)]
    return Coverage(
        is_measured=True,
        required=required,
        cases=len(cases),
        unmeasured_cases=sum(case not in measured.reached for case in cases),
        surface=_share(surface),
        functions=_share(functions) if has_source else None,
        lines=_share(lines) if has_source else None,
        branches=_share(branches) if branches else None,
        owed=tuple(sorted(gaps, key=lambda gap: (gap.is_reached, -gap.size, gap.name))),
        out_of_scope=tuple(sorted(set(left_out.values()))),
        not_checked=tuple(notes),
    )


def marks(measured: Measurement, cases: Iterable[str]) -> Marked:
    reached = reduce(or_, (measured.reached.get(case, 0) for case in cases), 0)
    bits = f"{reached:b}"[::-1].ljust(len(measured.points), "0")
    return [(point, bit == "1") for point, bit in zip(measured.points, bits, strict=False)]


def out_of_scope(contract: Contract, points: Sequence[Point]) -> dict[Point, str]:
    """Each with the words that name it. Only a flag needs no backticks, since `add` is also a plain word."""
    found: dict[Point, str] = {}
    for item in (item for each in contract.lineage for item in each.out_of_scope):
        quoted = [text.removesuffix("()") for text in re.findall(r"`([^`]+)`", item)]
        for text in (*quoted, *re.findall(r"(?<![\w-])--?\w[\w-]*", re.sub(r"`[^`]+`", "", item))):
            found |= dict.fromkeys(_named(text, points, contract), text)
    return found


def _named(text: str, points: Sequence[Point], contract: Contract) -> Iterator[Point]:
    words = [word.partition("=")[0] for word in text.split()]
    flags = {word for word in words if word.startswith("-")}
    leading = words[: next((at for at, word in enumerate(words) if word in flags), len(words))]
    program = contract.settings.program or "".join((contract.settings.original or "").split()[:1])
    command = " ".join(leading[1:] if leading[:1] == [program.rpartition("/")[2]] else leading)
    source = (contract.settings.source or "").removeprefix("./").rstrip("/")
    path = text.removeprefix("./").removeprefix(f"{source}/").rstrip("/")
    places = {point.place for point in points if point.kind not in SURFACE}
    files = {each for each in places if fnmatchcase(each, path) or each.startswith(f"{path}/")}
    functions = [
        each for each in points if each.kind == "function" and f"::{each.name}".endswith(f"::{text}")
    ]
    for point in points:
        if point.kind not in SURFACE:
            is_named = point.place in files or any(
                each.place == point.place and each.line <= point.line <= each.end_line for each in functions
            )
        elif flags:
            is_named = command in ("", point.place) and not flags.isdisjoint(point.name.split(", "))
        else:
            is_named = point.name == text or (f"{point.place} ".startswith(f"{command} ") and bool(command))
        if is_named:
            yield point


def label(point: Point) -> str:
    if point.kind in SURFACE:
        return f"{point.place} {max(point.name.split(', '), key=len)}".strip()
    return f"{point.place}:{point.line} {point.name}".strip()


def _share(marked: Marked) -> Share:
    missed = [point for point, is_reached in marked if not is_reached]
    if marked and marked[0][0].kind == "line":
        names = [f"{gap.name}:{span}" for gap in _of_files(marked) for span in gap.read.split(", ")]
    else:
        names = list(map(label, missed))
    return Share(len(marked), len(marked) - len(missed), tuple(names))


def _by_place(marked: Marked) -> Iterator[tuple[str, list[Point], list[Point]]]:
    """Each place with points that are missed: all its points, and those."""
    groups: dict[str, list[tuple[Point, bool]]] = defaultdict(list)
    for each in marked:
        groups[each[0].place].append(each)
    for place, own in groups.items():
        if missed := [point for point, is_reached in own if not is_reached]:
            yield place, [point for point, _ in own], missed


def _of_files(lines: Marked) -> Iterator[Gap]:
    for place, every, missed in _by_place(lines):
        read = line_ranges([each.line for each in missed], sorted(each.line for each in every))
        yield Gap(name=place, size=len(missed), is_reached=len(missed) < len(every), read=read)


def _of_subcommands(surface: Marked) -> Iterator[Gap]:
    for place, _, missed in _by_place(surface):
        yield Gap(
            name=place or ("the library" if missed[0].kind == "export" else "the program"),
            size=len(missed),
            is_reached=all(each.kind != "subcommand" for each in missed),
            read=", ".join(max(each.name.split(", "), key=len) for each in missed if each.name),
        )


def describe(gap: Gap) -> str:
    places = first_names(gap.read.split(", "), _PLACES_IN_ACTIONS)
    if gap.read[:1].isdigit():
        return f"{gap.name}: no case runs {count(gap.size, 'line')}: {places}"
    if gap.is_reached:
        return f"{gap.name}: no case shows the effect of {places}"
    return f"{gap.name}: no call of this subcommand succeeds" + (f"; it has {places}" if places else "")


def actions(contract: Contract, coverage: Coverage) -> tuple[str, ...]:
    path = shell_word(contract.path)
    if not coverage.is_measured or coverage.unmeasured_cases:
        return (f"measure what the cases reach: owed coverage {path}",)
    if not coverage.deciding.total:
        return (f"give {contract.path} a `source:` with code that is in scope, or take out `cover:`",)
    rest = len(coverage.owed[_GAPS_IN_ACTIONS:])
    return (
        f"add cases for what none reaches, or let `owed explore {path} --grow` look for them",
        *(f"cover {describe(gap)}" for gap in coverage.owed[:_GAPS_IN_ACTIONS]),
        *[f"see {count(rest, 'more gap')}: owed coverage {path}"] * bool(rest),
    )
