"""Whether two outcomes of a call differ in a way that a caller can rely on, and how to show them."""

import json
import math
from typing import Any

Outcome = dict[str, Any]
_LONGEST = 200


def differing(before: Outcome, after: Outcome) -> str | None:
    """The part that differs. An error matches one of its type, whatever its message."""
    parts = ("raises", "returns", "prints", "leaves")
    return next((each for each in parts if not _is_same(before.get(each), after.get(each))), None)


def start_alike(before: Outcome, after: Outcome) -> bool:
    """The same call in the same test may still get another object on each side."""
    return _is_same(before.get("finds"), after.get("finds"))


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        if "$" not in one or one["$"] != other.get("$"):
            return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
        # A refactor may change how an object keeps its private state.
        has_new_shape = is_reshaped(one, other)
        shared = (key for key in one.keys() & other.keys() if not (has_new_shape and key.startswith("_")))
        return all(_is_same(one[key], other[key]) for key in shared)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if float in (type(one), type(other)) and {type(one), type(other)} <= {int, float}:
        return math.isclose(one, other, rel_tol=1e-12)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def is_reshaped(one: Any, other: Any) -> bool:
    """Whether they differ in their types or fields, at any depth."""
    if isinstance(one, dict) and isinstance(other, dict):
        if one.get("$") != other.get("$") or ("$" in one and one.keys() != other.keys()):
            return True
        return any(is_reshaped(one[key], other[key]) for key in one.keys() & other.keys())
    if isinstance(one, list) and isinstance(other, list):
        return any(map(is_reshaped, one, other))
    return type(one) is not type(other)


def described(outcome: Outcome, part: str) -> str:
    if "raises" in outcome:
        return f"raises {outcome['raises']}"
    if part == "leaves":
        return f"leaves its arguments as {written(outcome[part])}"
    return (
        f"prints {written(outcome[part])}" if part == "prints" else f"returns {written(outcome['returns'])}"
    )


def as_call(name: str, given: Any) -> str:
    named = (f"{key}={written(each)}" for key, each in given[1].items())
    return f"{name}({', '.join([*map(written, given[0]), *named])})"


def written(value: Any) -> str:
    if isinstance(value, dict) and "$" in value:
        rest = {key: each for key, each in value.items() if key != "$"}
        inside = f" {written(rest.get('items', rest.get('wraps', rest)))}" if rest else ""
        text = rest.get("text") or f"<{value['$']}{inside}>"
    elif isinstance(value, list):
        text = f"[{', '.join(map(written, value))}]"
    else:
        text = json.dumps(value, ensure_ascii=False)
    return str(text) if len(str(text)) <= _LONGEST else f"{str(text)[:_LONGEST]}..."
