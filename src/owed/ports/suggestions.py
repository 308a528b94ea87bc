"""Suggests the line that would settle what differs between two runs of the original."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from owed.model.contract import Dimension, OutputFormat
from owed.ports.compare import compare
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


def suggest(first: Capture, second: Capture, terms: Terms) -> str | None:
    """A `Format:`, `Mask:` or `Compare:` line that was tried and works, or `None`."""
    results = compare(first, second, terms).dimensions
    unstable = [result.dimension for result in results if result.status == "changed"]
    if not unstable:
        return None
    stable = tuple(result.dimension for result in results if result.status == "unchanged")
    for line, settled in _candidates(first, second, terms, unstable, stable):
        if _agree(first, second, settled, unstable):
            return line
    return None


def _agree(first: Capture, second: Capture, terms: Terms, unstable: list[Dimension]) -> bool:
    # Asked first, because a candidate that fails should not cost a diff.
    with suppress(TermError):
        if any(mismatches(name, first, second, terms) for name in unstable if name in terms.dimensions):
            return False
    return compare(first, second, terms).status == "unchanged"


def _candidates(
    first: Capture, second: Capture, terms: Terms, unstable: list[Dimension], stable: tuple[Dimension, ...]
) -> Iterator[tuple[str, Terms]]:
    if terms.format == "text":
        for name in _NARROWEST_FIRST:
            yield f"Format: {name}", replace(terms, format=name)
    try:
        mask = mask_for(_unlike_texts(first, second, terms, unstable))
    except TermError:
        mask = None
    if mask:
        yield f"Mask: {mask}", replace(terms, masks=(*terms.masks, mask))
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
        for _, texts in mismatches(dimension, first, second, terms):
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
