"""Variations of the arguments that a function really got. Each keeps its type, and its sign if need be."""

import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, zip_longest
from random import Random
from typing import Any

from msgspec import Struct

Path = tuple[int | str, ...]
Edits = list[tuple[Path, Any]]

_LARGEST, _LONGEST = 10**15, 300
_ESCAPE = re.compile(r"""\\(?:[nrt\\'"]|[0-3][0-7]{0,2}|x[0-9a-fA-F]{2})""")
_TEXTS = ("", " ", "A", "é", "0", "a b", "a\n")


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """All that can be varied in `[positional, named]`: plain data, and what objects wrap."""
    if isinstance(value, dict):
        for key in value.keys() & {"wraps"} if "$" in value else value:
            yield from leaves(value[key], (*path, key))
        return
    if len(path) > 1:
        yield path, value
    if isinstance(value, list):
        for at, each in enumerate(value if len(path) < 2 else value[:4]):
            yield from leaves(each, (*path, at))


class Hints(Struct, frozen=True, kw_only=True):
    """What a function's code, before and after, says of its arguments."""

    constants: Collection[float | str]
    altered: Collection[float | str]
    """The constants on the lines that differ."""
    numeric: Collection[str]
    """The names that it declares or compares as numbers."""


class Variations:
    def __init__(self, calls: Sequence[Any], hints: Hints, *, is_public: bool) -> None:
        self._seen: dict[Path, list[Any]] = {}
        for path, value in chain.from_iterable(map(leaves, calls)):
            self._seen.setdefault(_role(path), []).append(value)
        self._numbers = sorted(
            each for each in hints.constants if not isinstance(each, str) and each < _LARGEST
        )
        words = {_unescaped(each) for each in hints.constants if isinstance(each, str)}
        self._words = sorted(each for each in words if 0 < len(each) <= 12)
        self._first = {
            *(each + step for each in self._numbers if each in hints.altered for step in (-1, 0, 1)),
            *(_unescaped(each) for each in hints.altered if isinstance(each, str)),
        }
        self._numeric, self._is_public = hints.numeric, is_public

    def of(self, call: Any, most: int) -> list[Edits]:
        """The call itself, then one edit at a time, then pairs."""
        chance = Random(json.dumps(call))
        columns = [
            [(path, each) for each in self._near(path, value) if each != value]
            for path, value in leaves(call)
        ]
        for column in columns:
            column[6:] = chance.sample(column[6:], len(column[6:]))
        singles = [each for row in zip_longest(*columns) for each in row if each]
        first = [each for each in singles if not isinstance(each[1], dict) and each[1] in self._first]
        first = chance.sample(first, min(len(first), most // 4))
        singles = first + [each for each in singles if each not in first]
        pairs = (chance.sample(singles, 2) for _ in range(most if len(singles) > 1 else 0))
        apart = [each for each in pairs if each[0][0][:2] != each[1][0][:2]]
        return [[], *([each] for each in singles[: most * 2 // 3]), *apart][:most]

    def _near(self, path: Path, value: Any) -> Sequence[Any]:
        others = self._seen.get(_role(path), ())
        if value is None:
            guesses = numbers_near(2, self._numbers, is_signed=False) if path[-1] in self._numeric else ()
            plain = (each for each in others if _role(path) == path and isinstance(each, (int, float, str)))
            return list(dict.fromkeys([*islice(plain, 20), *guesses]))
        seen = [each for each in others if type(each) is type(value)]
        if isinstance(value, bool):
            return [not value]
        if isinstance(value, list):
            at = list(range(len(value)))
            takes = [[], at[:1], at[:-1], at[::-1], at[:1] + at, at + at[-1:], at[1:], at * 2]
            takes += ((at * length)[:length] for length in _lengths(self._numbers))
            return [{"$take": each} for each in takes]
        if isinstance(value, str):
            return list(dict.fromkeys([*texts_near(value, self._words, self._numbers), *seen[:20]]))
        near = numbers_near(value, self._numbers, is_signed=self._is_public or min(seen, default=0) < 0)
        return list(dict.fromkeys([*near, *seen[:20]]))


def _role(path: Path) -> Path:
    """The items of a list have one role."""
    return (*path[:2], *(each for each in path[2:] if isinstance(each, str)))


def _unescaped(word: str) -> str:
    return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), word)


def numbers_near(value: float, numbers: Sequence[float], *, is_signed: bool) -> Iterator[float]:
    near = [0, 1, value + 1, value - 1, -value, -1, 2, value * 2, value * 10 + 5, value // 2]
    near += (sign * each + step for each in numbers for step in (0, -1, 1) for sign in (1, -1))
    if isinstance(value, float):
        near += [0.5, 2.5, value + 0.5, value / 3, *(each - 0.01 for each in numbers)]
    return (type(value)(each) for each in near if abs(each) < _LARGEST and (is_signed or each >= 0))


def texts_near(value: str, words: Sequence[str], numbers: Sequence[float]) -> Iterator[str]:
    yield from ("", value.swapcase(), f" {value} ", value[:-1], value[1:], value * 2, value[:1], *_TEXTS)
    for word in (*words, *sorted(set(re.findall(r"\W", value)))):
        yield from (
            word,
            value + word,
            word + value,
            value.replace(word, "", 1),
            value.replace(word, word * 2),
        )
    if digits := re.search(r"\d{1,12}", value):
        own = int(digits[0])
        # Further in, a number may be a precision or a width, where a large one shows only rounding.
        near = numbers_near(own, numbers, is_signed=True) if digits.start() < 2 else (0, own + 1, own - 1)
        yield from (value.replace(digits[0], str(number), 1) for number in near)
    for run in list(re.finditer(r"\d+", value))[-8:]:
        yield f"{value[: run.end()]}7{value[run.end() :]}"
    yield from ((value * length)[:length] for length in _lengths(numbers))


def _lengths(numbers: Sequence[float]) -> list[int]:
    return sorted({int(each) + step for each in numbers if 1 < each < _LONGEST for step in (-1, 0, 1)})


def computed_in(code: str) -> Iterator[float]:
    """The values of `24 * 60`, `10**6` and `1 << 8`, which are as much constants as their parts."""
    for product in re.findall(r"\b\d{1,9}(?: ?\* ?\d{1,9}\b)+", code):
        yield math.prod(map(float, product.split("*")))
    for base, power in re.findall(r"\b(\d{1,4}) ?\*\* ?(\d\d?)\b", code):
        yield min(int(base) ** int(power), _LARGEST)
    yield from (2.0 ** int(each) for each in re.findall(r"\b1 ?<< ?(\d\d?)\b", code))


def edited(whole: Any, path: Path, value: Any) -> Any:
    if not path:
        return [whole[at] for at in value["$take"]] if isinstance(value, dict) and "$take" in value else value
    if isinstance(whole, dict):
        return {**whole, path[0]: edited(whole.get(path[0]), path[1:], value)}
    return [edited(each, path[1:], value) if at == path[0] else each for at, each in enumerate(whole)]
