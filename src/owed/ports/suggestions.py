"""Suggests the line that would settle what differs between two runs of the original."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Literal

from msgspec.structs import replace

from owed.model.contract import Dimension, OutputFormat, PathTerm
from owed.ports.compare import compare, passes_when_idle
from owed.ports.diffing.filters import compared_files
from owed.ports.diffing.formats import MASKED, TermError
from owed.ports.diffing.mismatches import masked_path, mismatches
from owed.ports.model import MAIN_DIMENSIONS, Capture, Terms

_NARROWEST_FIRST: tuple[OutputFormat, ...] = ("json", "words", "lines")

_DAY = "[A-Z][a-z]{2}"
_CLOCK = r"\d\d:\d\d:\d\d"
_FRACTION = r"(?:[.,]\d+)?"
# These say what they are, and need no words around them. The longest come first.
_SHAPES = (
    rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}{_FRACTION}",
    rf"\d{{4}}/\d\d/\d\d {_CLOCK}{_FRACTION}",
    rf"{_DAY}, \d\d? {_DAY} \d{{4}} {_CLOCK}",
    rf"{_DAY} {_DAY} +\d\d? {_CLOCK}(?: [A-Z]+)? \d{{4}}",
    rf"\d\d/{_DAY}/\d{{4}}[: ]{_CLOCK}",
    rf"{_DAY} +\d\d? {_CLOCK}{_FRACTION}",
    rf"{_CLOCK}{_FRACTION}",
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"0x[0-9a-f]{6,}",
)
_NUMBER = r"\d+(?:\.\d+)?"
_TOKEN = re.compile("|".join((*_SHAPES, rf"{_NUMBER}(?=(?:[nuµm]?s)?\b)", r"\w+", " +", ".")))
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
_SHORTEST_RANDOM_NAME = 6
_LONGEST_CONTEXT = 5
_LONGEST_LINE = 100_000
_LONGEST_MASK = 240
_MOST_LINES = 2000
_MOST_GLOBS = 10


def suggest(first: Capture, second: Capture, terms: Terms, *, by_path: bool = True) -> str | None:
    """The narrowest line that was tried and works, and that leaves something to compare. Or `None`."""
    results = compare(first, second, terms).dimensions
    unstable = [result.dimension for result in results if result.status == "changed"]
    if not unstable:
        return None
    stable = tuple(result.dimension for result in results if result.status == "unchanged")
    for line, settled in _candidates(first, second, terms, unstable, stable, by_path=by_path):
        if _agree(first, second, settled, unstable) and not passes_when_idle(first, settled):
            return line
    return None


def for_files(expected: Capture, actual: Capture, terms: Terms, *, keep: str | None) -> str | None:
    """An `Ignore:` for the files in which a rebuild differs, if other files are left to be compared."""
    with suppress(TermError):
        paths = _unlike_paths(expected, actual, terms)
        if keep not in paths and (globs := _globs_for(paths, expected, actual, terms)):
            settled = replace(terms, ignore=(*terms.ignore, *globs))
            # A file that only the rebuild makes takes nothing from what it must do.
            is_extra = paths.isdisjoint(file.path for file in expected.files)
            is_left = is_extra or any(file.kind == "file" for file in compared_files(expected.files, settled))
            if is_left and not passes_when_idle(expected, settled):
                return f"Ignore: {', '.join(globs)}"
    return None


def _unlike_paths(one: Capture, other: Capture, terms: Terms) -> set[str]:
    return {each.path for each in mismatches("files", one, other, terms) if each.path}


def _globs_for(paths: set[str], one: Capture, other: Capture, terms: Terms) -> list[str]:
    """Each path, or the highest folder above it in which no file is alike. Empty if that takes too many."""
    files = compared_files(one.files + other.files, terms)
    alike = {file.path for file in files if file.path not in paths and file.kind != "folder"}
    mixed = {str(folder) for path in alike for folder in PurePosixPath(path).parents} | {
        ".",
        "$HOME",
        "$TMPDIR",
    }
    found: dict[str, list[str]] = {}
    for path in sorted(paths):
        above = map(str, reversed(PurePosixPath(path).parents))
        found.setdefault(next((folder for folder in above if folder not in mixed), path), []).append(path)
    globs = [own[0] if len(own) == 1 else top for top, own in found.items()]
    if len(globs) > _MOST_GLOBS or not all(re.fullmatch(r"[\w$./@+=-]+", each) for each in globs):
        return []
    # A lone name would match at any depth.
    deeper = {part for path in alike for part in path.split("/")[1:]}
    return [f"./{each}" if each in deeper else each for each in globs]


def _agree(first: Capture, second: Capture, terms: Terms, unstable: list[Dimension]) -> bool:
    # Asked first, because a candidate that fails should not cost a diff.
    with suppress(TermError):
        if any(mismatches(name, first, second, terms) for name in unstable if name in terms.dimensions):
            return False
    return compare(first, second, terms).status == "unchanged"


def _candidates(
    first: Capture,
    second: Capture,
    terms: Terms,
    unstable: list[Dimension],
    stable: tuple[Dimension, ...],
    *,
    by_path: bool,
) -> Iterator[tuple[str, Terms]]:
    paths = _unlike_paths(first, second, terms) if by_path and unstable == ["files"] else set()
    lasting = paths & {file.path for file in first.files} & {file.path for file in second.files}
    only = _globs_for(paths, first, second, terms) if len(paths) == 1 and lasting else []

    def narrowed(field: Literal["format", "mask"], value: str) -> Iterator[tuple[str, Terms]]:
        for term in (PathTerm(field, value, path) for path in only):
            yield str(term), replace(terms, by_path=(*terms.by_path, term))

    if terms.format == "text":
        for name in _NARROWEST_FIRST:
            yield from narrowed("format", name)
            yield f"Format: {name}", replace(terms, format=name)
    try:
        mask = mask_for(_unlike_texts(first, second, terms, unstable))
    except TermError:
        mask = None
    if mask:
        yield from narrowed("mask", mask)
        yield f"Mask: {mask}", replace(terms, masks=(*terms.masks, mask))
    # A name that only one run had will not come again, so its folder has to go.
    wider = lasting | {str(PurePosixPath(path).parent) for path in paths - lasting}
    if wider.isdisjoint((".", "$HOME", "$TMPDIR")) and (
        globs := _globs_for(paths | wider, first, second, terms)
    ):
        yield f"Ignore: {', '.join(globs)}", replace(terms, ignore=(*terms.ignore, *globs))
    if MAIN_DIMENSIONS.intersection(stable):
        yield f"Compare: {', '.join(stable)}", replace(terms, dimensions=stable)


def _unlike_texts(
    first: Capture, second: Capture, terms: Terms, unstable: list[Dimension]
) -> Iterator[tuple[str, str]]:
    if terms.format != "json":
        # A mask meets the text as it was printed, before it is sorted or respaced.
        terms = replace(terms, format="text")
    if "files" in unstable:
        olds, news = ({masked_path(file, terms): file for file in side.files} for side in (first, second))
        renamed = dict(zip(sorted(news.keys() - olds), sorted(olds.keys() - news), strict=False))
        yield from renamed.items()
        files = (
            replace(file, path=olds[renamed.get(name, name)].path)
            for name, file in news.items()
            if name in olds or name in renamed
        )
        second = replace(second, files=tuple(files))
    for dimension in unstable:
        for _, texts, _ in mismatches(dimension, first, second, terms):
            if texts:
                yield texts.expected, texts.actual


def mask_for(pairs: Iterable[tuple[str, str]]) -> str | None:
    """`None` if something varies that is no time, number or random name, or too much does."""
    patterns: dict[str, None] = {}
    for one, other in pairs:
        examined = 0
        olds, news = one.split("\n"), other.split("\n")
        if len(olds) != len(news):
            return None
        for old, new in zip(olds, news, strict=True):
            if old == new:
                continue
            if (examined := examined + 1) > _MOST_LINES:
                break
            found = _for_line(old, new) if len(old) <= _LONGEST_LINE else None
            patterns.update(dict.fromkeys(found or ()))
            if found is None or sum(map(len, patterns)) > _LONGEST_MASK:
                return None
    # The first alternative that matches wins, so a longer one must come before its own start.
    return "|".join(sorted(patterns, key=len, reverse=True)) or None


def _for_line(old: str, new: str) -> list[str] | None:
    olds, news = _TOKEN.findall(old), _TOKEN.findall(new)
    if len(olds) != len(news):
        return None
    pieces = list(map(_piece, olds, news))
    if None in pieces:
        return None
    spans: list[tuple[int, int]] = []
    for index, (one, other) in enumerate(zip(olds, news, strict=True)):
        if one != other:
            start, stop = (index, index + 1) if pieces[index] in _SHAPES else _with_context(olds, news, index)
            if spans and start < spans[-1][1]:
                earlier = spans.pop()
                start, stop = min(start, earlier[0]), max(stop, earlier[1])
            spans.append((start, stop))
    bounded = ["^", *filter(None, pieces), "$"]
    return [_written(bounded[start + 1 : stop + 1]) for start, stop in spans]


def _with_context(olds: list[str], news: list[str], index: int) -> tuple[int, int]:
    """Reaches to the nearest stable word, or to the line's ends, which are at -1 and past the last token."""

    def is_label(place: int) -> bool:
        return olds[place] == news[place] and olds[place][0].isalpha() and not _shape(olds[place])

    before = range(index - 1, max(index - _LONGEST_CONTEXT, 0) - 1, -1)
    after = range(index + 1, min(index + 1 + _LONGEST_CONTEXT, len(olds)))
    if (label := next(filter(is_label, before), None)) is not None:
        return label, index + 1
    start = -1 if index <= _LONGEST_CONTEXT else index - _LONGEST_CONTEXT
    if (label := next(filter(is_label, after), None)) is not None:
        return start, label + 1
    return start, after.stop + (after.stop == len(olds))


def _shape(token: str) -> str | None:
    return next((shape for shape in _SHAPES if re.fullmatch(shape, token)), None) if len(token) > 7 else None


def _piece(one: str, other: str) -> str | None:
    if (shape := _shape(one)) and shape == _shape(other):
        return shape
    if one.isspace() and other.isspace() and one[0] == other[0] == " ":
        # Padding changes with the width of the number beside it.
        return " " if one == other == " " else " +"
    if one == other:
        return _literal(one)
    if re.fullmatch(_NUMBER, one) and re.fullmatch(_NUMBER, other):
        return _NUMBER if "." in one + other else r"\d+"
    if len(one) != len(other) or len(one) < _SHORTEST_RANDOM_NAME or not re.fullmatch(r"\w+", one + other):
        return None
    if re.fullmatch("[0-9a-f]+", one + other):
        return f"[0-9a-f]{{{len(one)}}}"
    # Two random names may start alike by chance, so only a start that looks chosen is kept.
    stems = [re.findall("^(?:tmp|[a-z]{3,}_)", name) for name in (one, other)]
    stem = "".join(stems[0]) if stems[0] == stems[1] else ""
    return rf"{stem}\w{{{len(one) - len(stem)}}}"


def _literal(token: str) -> str:
    if token == MASKED:
        return "."
    if token.isprintable() and token != "`":
        return _SPECIAL.sub(r"\\\g<0>", token)
    return "".join(r"\x60" if letter == "`" else ascii(letter)[1:-1] for letter in token)


def _written(pieces: list[str]) -> str:
    """A contract drops the spaces at the ends of a line."""
    return re.sub("^ | $", "[ ]", "".join(pieces))
