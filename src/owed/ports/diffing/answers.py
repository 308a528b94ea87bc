"""Compares the answers to two calls by what their values mean, whatever language gave them."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from owed.model.contract import Dimension
from owed.ports.diffing.display import common_ends
from owed.ports.diffing.formats import ACTUAL, EXPECTED, TermError, masked
from owed.ports.model import Capture, Terms

_LONGEST, _CONTEXT = 200, 16
_ABSENT = {"$": "absent"}


class _Unlike(NamedTuple):
    path: str
    expected: Any
    actual: Any


def differences(dimension: Dimension, expected: Capture, actual: Capture, terms: Terms) -> list[str]:
    """At most one statement. Raises a `TermError` if only a value that cannot be represented could differ."""
    old, new = _answers(expected, actual)
    if dimension == "message":
        texts = [str(each.get("message", "")) for each in (old, new)]
        if "raises" not in old or "raises" not in new or len({masked(x, terms.masks) for x in texts}) == 1:
            return []
        return [f"the {EXPECTED} says {_shown(texts[0])}, the {ACTUAL} {_shown(texts[1])}"]
    if dimension == "result" and not ("returns" in old and "returns" in new):
        both_raise = "raises" in old and "raises" in new
        return [] if both_raise else [f"the {EXPECTED} {_did(old)}, the {ACTUAL} {_did(new)}"]
    if not (found := _first(dimension, old, new, terms)):
        return []
    was, now = _around_the_difference(found.expected, found.actual)
    if dimension == "result":
        place = f"at `{_shown(found.path)[1:-1]}`, " if found.path else ""
        return [f"{place}the {EXPECTED} returns {was}, the {ACTUAL} {now}"]
    if found.path:
        return [f"the {EXPECTED} leaves {was} in `arguments{_shown(found.path)[1:-1]}`, the {ACTUAL} {now}"]
    side, changed = (EXPECTED, was) if "arguments" in old else (ACTUAL, now)
    return [f"only the {side} changes its arguments, to {changed}"]


def cause_of(dimension: Dimension, expected: Capture, actual: Capture, terms: Terms) -> str:
    """In words that calls with the same fault are likely to share."""
    old, new = _answers(expected, actual)
    name = f"`{old.get('function')}`"
    if dimension != "result":
        return f"{name} {'has another message' if dimension == 'message' else 'leaves other arguments'}"
    if "raises" in new:
        return f"{name} raises {_error(new)}"
    if "raises" in old:
        return f"{name} returns where it should raise"
    found = _first(dimension, old, new, terms)
    was, now = (_sort(found.expected), _sort(found.actual)) if found else ("value", "value")
    if "absent" in (was, now):
        return f"{name} returns {'less' if now == 'absent' else 'more'}"
    return f"{name} returns another {was}" if was == now else f"{name} returns {now} for {was}"


def _answers(*captures: Capture) -> list[dict[str, Any]]:
    return [json.loads(each.stdout or b"{}") for each in captures]


def _first(dimension: Dimension, old: dict[str, Any], new: dict[str, Any], terms: Terms) -> _Unlike | None:
    key = "returns" if dimension == "result" else "arguments"
    if key not in old and key not in new:
        return None
    # An object that is kept is judged by the calls that follow. One that is passed was judged before.
    walk = _Walk(terms, is_lenient=bool(old.get("kept")) or key == "arguments")
    try:
        found = next(walk.unlike(old.get(key, _ABSENT), new.get(key, _ABSENT), ""), None)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError):
        raise TermError("a driver gave a value that is none of the protocol's forms") from None
    if walk.unknown and not found:
        raise TermError(
            f"{walk.unknown} cannot be represented. Keep it with `v = ...`, and call what shows it"
        )
    return found


class _Walk:
    def __init__(self, terms: Terms, *, is_lenient: bool) -> None:
        self._terms, self._is_lenient = terms, is_lenient
        self.unknown = ""

    def unlike(self, old: Any, new: Any, path: str) -> Iterator[_Unlike]:
        sorts = _sort(old), _sort(new)
        if "unknown" in sorts:
            self.unknown = _shown((old if sorts[0] == "unknown" else new).get("text"))
        elif "object" in sorts and {*sorts} <= {"object", "map"}:
            yield from self._objects(old, new, path)
        elif sorts[0] != sorts[1]:
            yield _Unlike(path, old, new)
        elif sorts[0] == "list":
            for at in range(max(len(old), len(new))):
                pair = [each[at] if at < len(each) else _ABSENT for each in (old, new)]
                yield from self.unlike(pair[0], pair[1], f"{path}[{at}]")
        elif sorts[0] == "map" and "$" not in old and "$" not in new:
            for key in old | new:
                yield from self.unlike(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}.{key}")
        elif not self._is_same(sorts[0], old, new):
            yield _Unlike(path, old, new)

    def _objects(self, old: Any, new: Any, path: str) -> Iterator[_Unlike]:
        """The rebuild's may have more fields."""
        olds, news = (each["fields"] if _sort(each) == "object" else each for each in (old, new))
        others = {_folded(key): value for key, value in news.items()}
        if not (olds or self._is_lenient):
            self.unknown = f"an object with no public field ({_shown(old.get('class'))})"
        for key, value in olds.items():
            if _folded(key) in others or not (self._is_lenient and _sort(old) == "object"):
                before = self.unknown
                yield from self.unlike(
                    value, news.get(key, others.get(_folded(key), _ABSENT)), f"{path}.{key}"
                )
                self.unknown = before if self._is_lenient else self.unknown

    def _is_same(self, sort: str, old: Any, new: Any) -> bool:
        match sort:
            case "number":
                return _is_close(_number(old), _number(new), self._terms.tolerance)
            case "string":
                return masked(old, self._terms.masks) == masked(new, self._terms.masks)
            case "date":
                return _moment(old["text"]) == _moment(new["text"])
            case "bytes":
                return bytes.fromhex(old["hex"]) == bytes.fromhex(new["hex"])
            case "set" | "map":
                return self._pair_off(_items(old), _items(new))
        return bool(old == new)

    def _pair_off(self, olds: list[Any], news: list[Any]) -> bool:
        for old in olds:
            partners = (at for at, new in enumerate(news) if not any(self.unlike(old, new, "")))
            if (at := next(partners, None)) is None:
                return False
            del news[at]
        return not news


def _items(value: dict[str, Any]) -> list[Any]:
    """Sorted, so that most find their partner at once."""
    return sorted(value["items"] if "$" in value else map(list, value.items()), key=repr)


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _sort(value: Any) -> str:
    if isinstance(value, dict):
        tag = value.get("$", "map")
        if tag in ("int", "float", "decimal"):
            return "number"
        return tag if tag in ("map", "set", "bytes", "date", "object", "absent") else "unknown"
    sorts = {bool: "boolean", int: "number", float: "number", str: "string", list: "list"}
    return sorts.get(type(value), "null")


def _number(value: Any) -> Decimal:
    """A float with a fraction is taken as it is written, so that it can equal a decimal."""
    if isinstance(value, dict):
        return Decimal(value["text"])
    return Decimal(value if value == int(value) else repr(value))


def _is_close(old: Decimal, new: Decimal, tolerance: float) -> bool:
    if old.is_nan() or new.is_nan():
        return old.is_nan() and new.is_nan()
    if old == new or not (tolerance and math.isfinite(old) and math.isfinite(new)):
        return old == new
    return abs(old - new) <= Decimal(repr(tolerance)) * max(Decimal(1), abs(old))


def _moment(text: str) -> object:
    with suppress(ValueError):
        if re.match(r"\d\d:", text):
            return time.fromisoformat(text)
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return text


def _error(answer: dict[str, Any]) -> str:
    return _shown(str(answer["raises"]))[1:-1]


def _did(answer: dict[str, Any]) -> str:
    if "raises" in answer:
        return f"raises {_error(answer)}" + (
            f" ({_shown(answer['message'])})" if answer.get("message") else ""
        )
    return f"returns {_shown(answer.get('returns'))}"


def _around_the_difference(old: Any, new: Any) -> tuple[str, str]:
    """Long texts and bytes are shown from just before where they part."""
    texts = [each["hex"] if _sort(each) == "bytes" else each for each in (old, new)]
    if _sort(old) == _sort(new) and all(isinstance(each, str) for each in texts):
        start = max(0, common_ends(texts[0], texts[1])[0] - _CONTEXT) // 2 * 2
        width = _CONTEXT * 3 if _sort(old) == "bytes" else _LONGEST // 2
        if max(map(len, texts)) > width:
            was, now = (
                "..." * bool(start)
                + _shown(each[start : start + width])
                + "..." * (len(each) > start + width)
                for each in texts
            )
            return (f"the bytes {was}", now) if _sort(old) == "bytes" else (was, now)
    return _shown(old), _shown(new)


def _shown(value: Any) -> str:
    if value == _ABSENT:
        return "nothing"
    if isinstance(value, dict) and value.get("$") in ("int", "float", "decimal", "date"):
        text = json.dumps(str(value.get("text")))[1:-1]
    elif not (text := json.dumps(value, ensure_ascii=False)).isprintable():
        text = json.dumps(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}... ({len(text):,} characters)"
