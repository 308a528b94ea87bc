"""What `Mask:` and `Format:` leave of two outputs. A mask that would never finish is stopped."""

import json
import re
import signal
import sys
import threading
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from owed.ports.model import Terms

MASKED = "\ud800"
"""Stands for a match. No bytes decode to it, so no program can print it."""

_SECONDS = 2.0
_SECONDS_PER_CHARACTER = 1e-6
_SECONDS_ONCE_STOPPED = 0.1
_LARGEST_IN_PROCESS = 32_768
_CHILD = """
import marshal, re, signal, sys
pattern, text, masked, seconds = marshal.loads(sys.stdin.buffer.read())
signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
text = re.sub(pattern, lambda match: match[0] and masked, text, flags=re.MULTILINE)
sys.stdout.buffer.write(marshal.dumps(text))
"""

# A thousand cases that share one endless mask must not each wait for it in full.
_stopped: set[str] = set()


class TermError(Exception):
    """A term of the comparison could not be applied, so the result is unknown."""


class EndlessMaskError(TermError):
    def __init__(self, pattern: str) -> None:
        super().__init__(
            f"the mask `{pattern}` took too long and was stopped. Simplify it: a repeat inside a repeat, "
            "as in `(a+)+`, is the usual cause"
        )


def decoded(content: bytes) -> str:
    """Loses nothing: a byte that is not UTF-8 becomes a character of its own."""
    return content.decode(errors="surrogateescape")


def masked(text: str, patterns: tuple[str, ...]) -> str:
    for pattern in patterns:
        seconds = _SECONDS_ONCE_STOPPED if pattern in _stopped else _SECONDS
        seconds += len(text) * _SECONDS_PER_CHARACTER
        # Only the main thread gets signals, and on a long text `re` looks for them too seldom.
        here = len(text) <= _LARGEST_IN_PROCESS and threading.current_thread() is threading.main_thread()
        try:
            text = (_mask_here if here else _mask_in_child)(pattern, text, seconds)
        except TimeoutError:
            _stopped.add(pattern)
            raise EndlessMaskError(pattern) from None
    return text


def _mask_here(pattern: str, text: str, seconds: float) -> str:
    """The limit is on processor time, so that a busy machine changes no verdict."""
    compiled = re.compile(pattern, re.MULTILINE)
    if signal.getsignal(signal.SIGVTALRM) is not _time_is_up:
        signal.signal(signal.SIGVTALRM, _time_is_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        return compiled.sub(lambda match: match[0] and MASKED, text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _time_is_up(_number: int, _frame: object) -> None:
    raise TimeoutError


def _mask_in_child(pattern: str, text: str, seconds: float) -> str:
    import marshal

    from owed import process

    finished = process.run(
        [sys.executable, "-I", "-S", "-c", _CHILD],
        cwd=Path("/"),
        timeout=30 * _SECONDS + 10 * seconds,
        stdin=marshal.dumps((pattern, text, MASKED, seconds)),
        limit=None,
        keeper=False,
    )
    if finished.status != 0:
        raise TimeoutError
    return str(marshal.loads(finished.stdout))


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
