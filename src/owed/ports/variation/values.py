"""Other values for a library's arguments, aimed at what languages do differently. They are tagged JSON."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from random import Random
from typing import Any

from owed.ports.variation.arguments import Path, numbers_near, texts_near
from owed.ports.variation.probe import without_parts

_EXACT = 2**53
_MOST_ITEMS = 6
_INTEGERS = (-7, 7, 255, 256, 2**31 - 1, 2**31, -(2**31) - 1, 2**32, _EXACT - 1)
_FRACTIONS = (0.5, -0.5, 2.5, -2.5, 1.005, 0.1, 1e21, 1e-7)
_UNREAL = [{"$": "float", "text": text} for text in ("NaN", "Infinity")]
# Each is a digit, a letter, a space or a line's end in one language, and not in another.
_PIECES = (
    "\n",
    " ",
    "\U0001f600",
    "٣",
    "ß",
    "İ",
    "é",
    "\t",
    "\r",
    "\u00a0",
    "\ufeff",
    "\x1f",
    "\u2028",
    "\uff5e",
)
_MARKS = ("\0", "\\", "$&", "_", "-", "+", ".", "*", "0", "A")
_NUMERALS = ("0", "01", "10", "-1", "1e3", "0x1F", "1_0", "1.5", "٣", "2147483648", str(_EXACT + 1), "9" * 22)
_OF_EACH_TYPE: tuple[Any, ...] = (None, "1", 1, True, [], {})
_TOKEN = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)
_TRAITS = {
    "not ASCII": r"[^\x00-\x7f]",
    "beyond 16 bits": r"[\U00010000-\U0010ffff]",
    "a line's end": r"[\n\r]",
    "a control character": r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]",
    "space at an end": r"^\s|\s$",
    "a long number": r"\d{16}",
    "a leading zero": r"(?<!\d)0\d",
}


def type_of(value: Any) -> str:
    if isinstance(value, dict):
        return "number" if value.get("$") in ("int", "float", "decimal") else str(value.get("$", "map"))
    return "number" if type(value) in (int, float) else type(value).__name__


def length_of(value: Any) -> int | None:
    """As C counts it."""
    if type_of(value) == "bytes":
        return len(value["hex"]) // 2
    if isinstance(value, str):
        return len(value.encode(errors="replace"))
    return len(value) if isinstance(value, list) else None


def places(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Of a list of arguments, each one and its first parts. A variable stays as it is."""
    if path and type_of(value) != "variable":
        yield path, value
    if isinstance(value, list):
        for at, each in enumerate(value[:_MOST_ITEMS] if path else value):
            yield from places(each, (*path, at))
    elif isinstance(value, dict) and "$" not in value:
        for key in list(value)[:_MOST_ITEMS]:
            yield from places(value[key], (*path, key))


def traits(value: Any) -> Iterator[str]:
    """What is odd about it."""
    if value in ("", [], {}):
        yield "empty"
    elif isinstance(value, str):
        yield from (name for name, pattern in _TRAITS.items() if re.search(pattern, value))
    elif type(value) in (int, float):
        odd = {"negative": value < 0, "zero": not value, "fraction": value % 1, "large": abs(value) >= 2**31}
        yield from (name for name, holds in odd.items() if holds)
    elif type_of(value) == "number":
        yield "large" if value["$"] == "int" else "no finite number"


def edges(value: Any) -> Iterator[Any]:
    """Those of its own type come first."""
    yield from _same_type(value)
    yield from (each for each in _OF_EACH_TYPE if type_of(each) != type_of(value))


def _same_type(value: Any) -> Iterator[Any]:
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        far = (*_FRACTIONS, *_UNREAL, *_INTEGERS) if isinstance(value, float) else _INTEGERS
        yield from _mixed([*numbers_near(value, (), is_signed=True)], far)
    elif isinstance(value, str):
        runs = list(re.finditer(r"\d+", value))
        yield from _mixed(
            [each for piece in (*_PIECES, *_MARKS) for each in (value + piece, piece + value)],
            [
                value[: run.start()] + new + value[run.end() :]
                for new in _NUMERALS
                for run in runs[:1] + runs[1:][-1:]
            ],
            list(texts_near(value, (), ())),
        )
    elif isinstance(value, list):
        yield from ([], value[:1], value[::-1], value * 2, value[1:], value[:-1])
        # These sort differently as text, by UTF-16, and by locale.
        for more in ([10, 9, -1], ["\uff5e", "\U0001f600"], ["a", "B", "10", "9"]):
            if all(type_of(each) == type_of(more[0]) for each in value):
                yield value + more
    elif type_of(value) == "bytes":
        own = value["hex"]
        yield from (
            {"$": "bytes", "hex": each} for each in ("", own[2:], own * 2, f"{own}00", f"ff{own}", own * 99)
        )
    elif isinstance(value, dict) and "$" not in value:
        yield from smaller(value)
        yield from (
            {**value, key: each} for key in ("1", "__proto__", "") for each in list(value.values())[:1]
        )


def _mixed(*queues: Sequence[Any]) -> Iterator[Any]:
    return (each for row in zip_longest(*queues) for each in row if each is not None)


def mutated(value: Any, seen: Sequence[Any], random: Random) -> Any:
    alike = [each for each in seen if type_of(each) == type_of(value)] or [value]
    if (chance := random.random()) < 0.15:
        return random.choice(alike)
    if isinstance(value, str) and chance < 0.75:
        tokens, theirs = _TOKEN.findall(value), _TOKEN.findall(random.choice(alike))
        at, start = random.randint(0, len(tokens)), random.randint(0, len(theirs))
        new = random.choice(
            (theirs[start : start + random.randint(0, 4)], [random.choice(_PIECES + _MARKS + _NUMERALS)])
        )
        return "".join([*tokens[:at], *new, *tokens[at + random.randint(0, 1) :]])
    return lookalike(value, random) if chance > 0.9 else random.choice([*_same_type(value)] or [value])


def lookalike(value: Any, random: Random) -> Any:
    """Other data of the same shape and sign."""
    if type(value) in (int, float):
        return value + random.randint(0, 9) * ((value > 0) - (value < 0))
    if type_of(value) == "bytes" and (size := length_of(value)):
        at = 2 * random.randrange(size)
        return {
            "$": "bytes",
            "hex": f"{value['hex'][:at]}{random.randrange(128):02x}{value['hex'][at + 2 :]}",
        }
    if isinstance(value, str):
        if re.search("[1-9]", value):
            return re.sub("[1-9]", lambda old: random.choice((old[0], str(random.randint(1, 9)))), value)
        return re.sub("[a-z]", lambda old: random.choice((old[0], old[0], random.choice("aeknz"))), value)
    return random.sample(value, len(value)) if isinstance(value, list) else value


def smaller(value: Any) -> Iterator[Any]:
    """Of the same type, the largest cuts first."""
    if isinstance(value, str):
        for parts in (value.splitlines(keepends=True), _TOKEN.findall(value), value):
            yield from map("".join, without_parts(parts))
        yield from (value[: run.start()] + "1" + value[run.end() :] for run in re.finditer(r"\d+", value))
    elif isinstance(value, list):
        yield from without_parts(value)
    elif type(value) in (int, float):
        sign = -1 if value < 0 else 1
        yield from (
            sign,
            sign * 2,
            abs(value),
            int(value),
            sign * (abs(value) // 2),
            sign * (abs(value) % 10),
        )
    elif type_of(value) == "bytes":
        yield from (
            {"$": "bytes", "hex": bytes(each).hex()} for each in without_parts(bytes.fromhex(value["hex"]))
        )
    elif isinstance(value, dict) and "$" not in value:
        yield from map(dict, without_parts(list(value.items())))
