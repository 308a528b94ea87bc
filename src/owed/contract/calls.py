"""`Call:` cases: a function's name and its arguments, which are JSON values or variables."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from owed.contract.mistakes import LineError
from owed.model.contract import CALL_DIMENSIONS, Scenario

NAME = r"(?:[^\W\d]|\$)[\w$]*"
START = re.compile(rf"(?:({NAME}) *= *)?(?:new +)?({NAME}(?:\.{NAME})*) *(\(|$)")
_ARGUMENT = re.compile(rf"\s*(?:({NAME}) *=\s*)?(?:(?!(?:true|false|null|NaN|Infinity)\b)({NAME}))?")
_SEPARATOR = re.compile(r"\s*(?:,\s*|$)")
_EXACT = 2**53
_DEEPEST = 100
_LARGEST_BUFFER = 2**20
_TEXTS = {
    "int": r"-?\d{1,4000}",
    "float": r"NaN|-?Infinity",
    "decimal": r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,4})?",
    "date": r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d{3}|\.\d{6})?(?:Z|[-+]\d\d:\d\d)?)?",
}


class Call(NamedTuple):
    """Its values are as the protocol has them, and shared: do not change them."""

    name: str
    """With dots between its parts. The first may be a variable."""
    args: list[Any] | None
    """`None` where it only reads a value."""
    named: dict[str, Any]
    keep: str | None
    """The variable that takes the result."""

    @property
    def variables(self) -> list[str]:
        """Those among its arguments."""
        given = (*(self.args or ()), *self.named.values())
        return [each["name"] for each in given if type(each) is dict and each.get("$") == "variable"]

    def __str__(self) -> str:
        given = [*map(written, self.args or ()), *(f"{k}={written(v)}" for k, v in self.named.items())]
        call = self.name if self.args is None else f"{self.name}({', '.join(given)})"
        return f"{self.keep} = {call}" if self.keep else call


def written(value: Any) -> str:
    """On one line, and with nothing that Markdown would take for its own."""
    if isinstance(value, dict) and value.get("$") in ("variable", "int", "float"):
        return str(value.get("name") or value["text"])
    text = json.dumps(value, ensure_ascii=False)
    text = text if text.isprintable() else json.dumps(value)
    return text.replace("`", "\\u0060").replace("<!--", "\\u003c!--")


def _integer(text: str) -> Any:
    return number if abs(number := int(text)) < _EXACT else {"$": "int", "text": text}


def _float(text: str) -> float:
    if abs(number := float(text)) == float("inf"):
        raise ValueError(f"{text} is too large for a float")
    return number


def _tagged(value: dict[str, Any]) -> dict[str, Any]:
    match value:
        case {"$": "bytes", "text": str(text)}:
            return {"$": "bytes", "hex": text.encode().hex()}
        case {"$": "bytes", "size": int(size)} if 0 <= size <= _LARGEST_BUFFER:
            return {"$": "bytes", "hex": "00" * size}
        case {"$": "bytes", "hex": str(text)}:
            return {"$": "bytes", "hex": bytes.fromhex(text).hex()}
        case {"$": str(tag), "text": str(text)} if tag in _TEXTS and re.fullmatch(_TEXTS[tag], text):
            return value
        case {"$": "set", "items": list()}:
            return value
        case {"$": "map", "items": list(items)} if all(type(x) is list and len(x) == 2 for x in items):
            return value
        case {"$": _}:
            raise ValueError("an object with the key `$` must be one of the tagged forms in the manual")
    return value


_DECODER = json.JSONDecoder(
    parse_int=_integer,
    parse_float=_float,
    parse_constant=lambda text: {"$": "float", "text": text},
    object_hook=_tagged,
)


def parse_value(text: str) -> Any:
    """Raises a `ValueError` that says what is wrong."""
    try:
        value = _DECODER.decode(text)
        if len(text) > 2 * _DEEPEST and _depth(value) > _DEEPEST:
            raise RecursionError
    except RecursionError:
        raise ValueError(f"it nests more than {_DEEPEST} deep") from None
    return value


def _depth(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)


@lru_cache(maxsize=2**16)
def parse_call(text: str) -> Call:
    """Raises a `ValueError` that says what is wrong."""
    start = START.match(text)
    if not start or (start[3] and not text.endswith(")")):
        raise ValueError("it is no call")
    if not start[3]:
        return Call(start[2], None, {}, start[1])
    inside = text[start.end() : -1].strip()
    try:
        return Call(start[2], parse_value(f"[{inside}]"), {}, start[1])
    except json.JSONDecodeError:
        given = list(_arguments(inside))
    named = {key: value for key, value in given if key}
    if not all(key for key, _ in given[len(given) - len(named) :]) or len(named) < sum(
        bool(k) for k, _ in given
    ):
        raise ValueError("named arguments come last, and each once")
    return Call(start[2], [value for key, value in given if not key], named, start[1])


def _arguments(text: str) -> Iterator[tuple[str | None, Any]]:
    at = 0
    while at < len(text):
        head = _ARGUMENT.match(text, at)
        assert head
        try:
            end = head.end() if head[2] else _DECODER.raw_decode(text, head.end())[1]
        except (json.JSONDecodeError, RecursionError):
            end = -1
        if end < 0 or not (separator := _SEPARATOR.match(text, end)):
            raise ValueError("an argument is neither JSON nor a variable")
        yield head[1], {"$": "variable", "name": head[2]} if head[2] else parse_value(text[head.end() : end])
        at = separator.end()


def chains(calls: Sequence[Call]) -> Iterator[list[int]]:
    """For each call, the places of all that made or touched its variables, and then its own."""
    history: dict[str, list[int]] = {}
    for place, call in enumerate(calls):
        used = (
            [history[n] for n in (call.name.partition(".")[0], *call.variables) if n in history]
            if history
            else []
        )
        chain = [*sorted({each for earlier in used for each in earlier}), place]
        if used:
            # One variable may be a part of another.
            history |= {name: chain for name, own in history.items() if any(own is each for each in used)}
        if call.keep:
            history[call.keep] = chain
        yield chain


def renamed(name: str, names: Sequence[tuple[str, str]]) -> str:
    """What `names:` calls a function of the original. A plain name goes before one with `*`."""
    for old, new in sorted(names, key=lambda pair: "*" in pair[0]):
        start, star, end = old.partition("*")
        if name == old or (star and name.startswith(start) and name.endswith(end)):
            return new.replace("*", name.removeprefix(start).removesuffix(end))
    return name


def check(scenario: Scenario) -> None:
    """Refuses what would have no effect, or no meaning."""
    calls = [case for case in scenario.cases if case.via == "call"]
    foreign = [name for name in scenario.compare or () if (name in CALL_DIMENSIONS) != bool(calls)]
    if foreign:
        raise LineError(scenario.line, f"this scenario's cases have no `{foreign[0]}` to compare. Remove it.")
    if not calls:
        return
    idle = {
        "`Run:` or `Request:`": len(calls) < len(scenario.cases),
        "`Each:`": scenario.each,
        "`Setup:`": scenario.setup,
        "`Signal:`": scenario.signal,
        "`Terminal:`": scenario.terminal,
        "`Normalize:`": scenario.normalize,
        "`Ignore:` or a path": scenario.ignore or scenario.by_path,
    }
    if field := next((name for name, value in idle.items() if value), None):
        raise LineError(scenario.line, f"a scenario with `Call:` cannot have {field}. Remove one of the two.")
    known = set()
    for case in calls:
        call = parse_call(case.text)
        if unset := [name for name in call.variables if name not in known]:
            raise LineError(
                case.line,
                f"no call above sets `{unset[0]}`. Add `Call: {unset[0]} = ...`, or write JSON: "
                'true, false, null, "text".',
            )
        known.add(call.keep)
        if case.exit not in (None, 0, 1) or (case.exit and case.expect is not None):
            raise LineError(case.line, "below a call, write `Exit: 1` if it raises, or `Expect:` its value.")
        try:
            parse_value(case.expect or "null")
        except ValueError as error:
            raise LineError(case.line, f"this call's `Expect:` must be a JSON value: {error}.") from None
