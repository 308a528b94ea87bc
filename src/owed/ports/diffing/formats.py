"""What `Mask:` and `Format:` leave of two outputs."""

import json
import re
from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from owed.ports.diffing.masks import decoded, masked
from owed.ports.model import Terms

# In a message, these stand for the names of the two sides. A program's own text is escaped, so has neither.
EXPECTED, ACTUAL = "\x01", "\x02"

_SPACING = re.compile(r"[ \t\r\f\v]+")

_SPACE = re.compile(r"[ \t\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?(?:[eE](.+))?")
_MOST_PADDING = 40


class Unlike(NamedTuple):
    """Two texts that differ, as they were compared."""

    expected: str
    actual: str
    note: str = ""


def unlike(expected: bytes, actual: bytes, terms: Terms) -> Unlike | None:
    """`None` if they are the same under the terms."""
    if expected == actual:
        return None
    printed = decoded(expected), decoded(actual)
    left, right = (masked(text, terms.masks) for text in printed)
    if left == right:
        return None
    if terms.format == "json":
        return _unlike_json(printed, Unlike(left, right), terms.masks)
    if terms.format == "text":
        return Unlike(left, right)
    if "\0" in left or "\0" in right:
        return Unlike(left, right, "compared as bytes, since it holds NUL")
    if terms.format == "lines":
        left, right = _sorted_lines(left), _sorted_lines(right)
        return None if left == right else Unlike(left, right, "lines sorted")
    left, right = _single_spaced(left), _single_spaced(right)
    same = left.replace("\n", " ") == right.replace("\n", " ")
    return None if same else Unlike(left, right, "spacing ignored")


def normal_form(text: str, terms: Terms) -> str:
    """Texts with one normal form are the same under the terms. It pairs off many texts at once."""
    if terms.format == "json":
        text = laid_out(text) or text
    text = masked(text, terms.masks)
    if terms.format in ("text", "json") or "\0" in text:
        return text
    return _sorted_lines(text) if terms.format == "lines" else _single_spaced(text).replace("\n", " ")


def _sorted_lines(text: str) -> str:
    ending = "\n" if text.endswith("\n") else ""
    return "\n".join(sorted(text.removesuffix("\n").split("\n"))) + ending


def _single_spaced(text: str) -> str:
    lines = (line.strip(" ") for line in _SPACING.sub(" ", text).split("\n"))
    return "".join(f"{line}\n" for line in lines if line)


def _unlike_json(printed: tuple[str, str], as_text: Unlike, masks: tuple[str, ...]) -> Unlike | None:
    left, right = map(laid_out, printed)
    if left is None or right is None:
        which = "neither is" if left == right else f"the {EXPECTED if left is None else ACTUAL}'s is not"
        return as_text._replace(note=f"compared as bytes, since {which} JSON")
    left, right = masked(left, masks), masked(right, masks)
    if left == right:
        return None
    # A mask was written for the text that its author saw, which may be spelt otherwise than ours.
    for colon, as_written in ((":", False), (": ", True), (":", True)) if masks else ():
        one, other = (laid_out(text, colon=colon, numbers_as_written=as_written) for text in printed)
        if one and other and masked(one, masks) == masked(other, masks):
            return None
    return Unlike(left, right, "as JSON, keys sorted")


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
