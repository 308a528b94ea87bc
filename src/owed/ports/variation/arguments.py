"""Variations of the arguments that a function really got. Each keeps its type, and its sign if need be."""

import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, zip_longest
from random import Random
from typing import Any

Path = tuple[int | str, ...]
Edits = list[tuple[Path, Any]]

_LARGEST, _LONGEST = 10**15, 300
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


class Variations:
    """`constants` are those of the function's code, before and after. `altered` ones are on one side only."""

    def __init__(
        self,
        calls: Sequence[Any],
        constants: Collection[float | str],
        altered: Collection[float | str],
        *,
        is_public: bool,
    ) -> None:
        self._seen: dict[Path, list[Any]] = {}
        for path, value in chain.from_iterable(map(leaves, calls)):
            self._seen.setdefault(path[:2], []).append(value)
        self._numbers = sorted(each for each in constants if not isinstance(each, str) and each < _LARGEST)
        self._words = sorted(each for each in constants if isinstance(each, str) and 0 < len(each) <= 12)
        self._first = {each + step for each in self._numbers if each in altered for step in (-1, 0, 1)}
        self._is_public = is_public

    def of(self, call: Any, most: int) -> list[Edits]:
        """The call itself, then one edit at a time, then pairs."""
        chance = Random(json.dumps(call))
        columns = [
            [(path, each) for each in self._near(path, value) if each != value]
            for path, value in leaves(call)
        ]
        for column in columns:
            rest = chance.sample(column[6:], len(column[6:]))
            column[6:] = sorted(
                rest, key=lambda each: isinstance(each[1], dict) or each[1] not in self._first
            )
        singles = [each for row in zip_longest(*columns) for each in row if each]
        pairs = (chance.sample(singles, 2) for _ in range(most if len(singles) > 1 else 0))
        apart = [each for each in pairs if each[0][0][:2] != each[1][0][:2]]
        return [[], *([each] for each in singles[: most * 2 // 3]), *apart][:most]

    def _near(self, path: Path, value: Any) -> Sequence[Any]:
        others = self._seen.get(path[:2], ())
        if value is None:
            return [each for each in others if len(path) == 2 and isinstance(each, (int, float, str))][:20]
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
