"""Writes JSON in one layout, a value to a line, so that equal values give equal text."""

import json
import re
from collections.abc import Callable
from operator import itemgetter

_SPACE = re.compile(r"[ \t\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?(?:[eE](.+))?")
_MOST_PADDING = 40


class _Number(str):
    """Kept as text: a float would round it, and Python's `True` equals `1`."""


def laid_out(text: str, *, colon: str = ": ", numbers_as_written: bool = False) -> str | None:
    """`None` unless the text is one JSON value, or several with space between them."""
    if _SURROGATE.search(text):
        return None
    number = str if numbers_as_written else _plainest
    try:
        written = "".join(f"{_write(value, '', colon, number)}\n" for value in _values(text))
    except (ValueError, RecursionError):
        return None
    return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", written) or None


def _values(text: str) -> list[object]:
    # An object becomes a tuple of pairs, so that a doubled key is not lost.
    decoder = json.JSONDecoder(
        object_pairs_hook=tuple, parse_int=_Number, parse_float=_Number, parse_constant=_refuse
    )
    values = []
    position = _past_space(text, 0)
    while position < len(text):
        value, end = decoder.raw_decode(text, position)
        values.append(value)
        position = _past_space(text, end)
        if position == end < len(text):
            raise ValueError("two values touch")
    return values


def _past_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _write(value: object, indent: str, colon: str, number: Callable[[str], str]) -> str:
    if isinstance(value, _Number):
        return number(value)
    if isinstance(value, str):
        return json.encoder.encode_basestring(value)
    inner = indent + "  "
    if isinstance(value, list):
        opening, closing = "[]"
        items = [_write(item, inner, colon, number) for item in value]
    elif isinstance(value, tuple):
        opening, closing = "{}"
        items = [
            json.encoder.encode_basestring(key) + colon + _write(item, inner, colon, number)
            for key, item in sorted(value, key=itemgetter(0))
        ]
    else:
        return "null" if value is None else str(value).lower()
    if not items:
        return opening + closing
    return f"{opening}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{closing}"


def _plainest(number: str) -> str:
    """One spelling for each value, with every digit kept: `1.50e1` is `15`."""
    if number.isdigit() and len(number) <= _MOST_PADDING:
        return number
    parts = _NUMBER.fullmatch(number)
    assert parts
    sign, whole, fraction, power = parts.groups("")
    padded = (whole + fraction).lstrip("0")
    digits = padded.rstrip("0")
    if not digits:
        return "0"
    exponent = int(power or 0) - len(fraction) + len(padded) - len(digits)
    if 0 <= exponent <= _MOST_PADDING:
        return sign + digits + "0" * exponent
    if -_MOST_PADDING <= exponent < 0:
        digits = digits.rjust(1 - exponent, "0")
        return f"{sign}{digits[:exponent]}.{digits[exponent:]}"
    return f"{sign}{digits}e{exponent}"
