"""What a contract says, without where it says it: moving or reformatting an item leaves its essence alone."""

from msgspec import Struct

_LAYOUT = frozenset({"line", "end_line", "inherits_line", "path", "sections", "unread", "lint_acks"})


def essence(item: object) -> object:
    """Plain JSON. Fields at their default are left out, so that a field added later changes no digest."""
    if isinstance(item, tuple):
        return [essence(member) for member in item]
    if not isinstance(item, Struct):
        return item
    names = item.__struct_fields__
    defaults = dict(zip(reversed(names), reversed(item.__struct_defaults__), strict=False))
    values = ((name, getattr(item, name)) for name in names if name not in _LAYOUT)
    return {name: essence(value) for name, value in values if name not in defaults or value != defaults[name]}
