"""What a contract says, without where it says it: moving or reformatting an item leaves its essence alone."""

from functools import cache, lru_cache

from msgspec import NODEFAULT, Struct

from owed.model.contract import Scenario, Settings

_LAYOUT = frozenset({"line", "end_line", "inherits_line", "path", "sections", "unread", "lint_acks"})
_LAYOUT |= {"ticked", "is_bound", "why_unbound", "comment"}


def essence(item: object) -> object:
    """Plain JSON, shared. Fields at their default are left out, so a new field changes no digest."""
    if isinstance(item, tuple):
        return [essence(member) for member in item]
    if isinstance(item, Scenario | Settings):
        return _remembered(item)
    return _of_struct(item) if isinstance(item, Struct) else item


def _of_struct(item: Struct) -> dict[str, object]:
    return {
        name: value if isinstance(value, str) else essence(value)
        for name, default in _meaningful_fields(type(item))
        if (value := getattr(item, name)) != default
    }


# One run digests each scenario for its claim, for resume and for the history.
_remembered = lru_cache(maxsize=2**15)(_of_struct)


@cache
def _meaningful_fields(kind: type[Struct]) -> tuple[tuple[str, object], ...]:
    names = kind.__struct_fields__
    defaults = dict(zip(reversed(names), reversed(kind.__struct_defaults__), strict=False))
    return tuple((name, defaults.get(name, NODEFAULT)) for name in names if name not in _LAYOUT)
