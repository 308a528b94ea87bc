"""RFC 8785 canonical JSON, and the digest over it.

msgspec's sorted output is canonical except for floats, huge integers, unpaired surrogates and the order of
keys beyond U+FFFF. A guard looks for those in the encoded bytes, and only then is the value walked in Python.
"""

import math
import re
from hashlib import sha256

import msgspec

from owed.errors import OwedError

MAX_DEPTH = 200
"""How deep the lists and objects of a record may nest. Far below the interpreter's own, varying, limit."""

_sorted_json = msgspec.json.Encoder(order="sorted").encode
_packed = msgspec.msgpack.Encoder().encode
_FLOAT, _UINT64, _INT64 = 0xCB, 0xCF, 0xD3
_NOT_FINITE = rb"\xcb[\x7f\xff][\xf0-\xff]"
_FLOAT_OR_HUGE = rb"[:,\[][-0-9](?:[0-9]*[.e][-+.e0-9]+|[0-9]{15,})[,\]}]"
_ONE_KIND_OF_BRACKET = bytes.maketrans(b"{}", b"[]")
_NO_MARKS = bytes(range(256)).translate(None, b'[]{}"')
_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x20)} | {
    ord(character): f"\\{letter}" for character, letter in zip('"\\\b\t\n\f\r', '"\\btnfr', strict=True)
}


def canonical(value: object) -> bytes:
    """Takes plain JSON values, tuples and Structs."""
    try:
        encoded = _sorted_json(value)
        if _is_canonical(encoded, _packed(value)):
            return encoded
    except (TypeError, ValueError, OverflowError, RecursionError):
        pass  # The exact path either copes or names the cause.
    try:
        text = _exact(value)
    except RecursionError:
        raise _too_deep() from None
    # Joins the halves of any surrogate pair, so that only unpaired ones are escaped.
    joined = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return joined.encode("utf-8", "backslashreplace")


def digest(value: object) -> str:
    return sha256(canonical(value)).hexdigest()


def shallow_digest(value: dict[str, object]) -> str:
    """The digest of decoded JSON that must keep within `MAX_DEPTH`."""
    encoded = canonical(value)
    if len(encoded) > 2 * MAX_DEPTH and _nests_too_deep(encoded):
        raise _too_deep()
    return sha256(encoded).hexdigest()


def _nests_too_deep(encoded: bytes) -> bool:
    """Keeps the brackets that stand outside strings, and takes off the innermost pairs level by level."""
    unescaped = encoded.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in encoded else encoded
    marks = unescaped.translate(_ONE_KIND_OF_BRACKET, _NO_MARKS).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def _is_canonical(encoded: bytes, packed: bytes) -> bool:
    """May say no in vain, as when a string looks like a number, but never says yes wrongly.

    MessagePack marks each float and wide integer with one byte, which is far cheaper to look for than their
    digits. It also shows a NaN, which msgspec's JSON hides as `null`.
    """
    if (_FLOAT in packed or _UINT64 in packed or _INT64 in packed) and (
        encoded[0] not in b'[{"' or re.search(_NOT_FINITE, packed) or re.search(_FLOAT_OR_HUGE, encoded)
    ):
        return False
    # Code points and UTF-16 units sort alike unless U+E000..U+FFFF meets a character beyond it.
    return not ((0xEE in encoded or 0xEF in encoded) and re.search(rb"[\xf0-\xf4]", encoded))


def _exact(value: object) -> str:
    if isinstance(value, str):
        return f'"{value.translate(_ESCAPES)}"'
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, list | tuple):
        return f"[{','.join([_exact(item) for item in value])}]"
    if isinstance(value, dict):
        members = [f"{_exact(key)}:{_exact(value[key])}" for key in sorted(value, key=_code_units)]
        return f"{{{','.join(members)}}}"
    if isinstance(value, msgspec.Struct):
        return _exact(msgspec.to_builtins(value))
    raise OwedError(
        "invalid-json", f"a {type(value).__name__} is not a JSON value; use a string, list or object"
    )


def _code_units(key: object) -> bytes:
    if not isinstance(key, str):
        raise OwedError("invalid-json", f"the key {key!r} is not a string; JSON has no other keys")
    return key.encode("utf-16-be", "surrogatepass")


def _number(value: float) -> str:
    """The nearest double as ECMAScript prints it. `repr` has the same digits in another layout."""
    try:
        double = float(value)
    except OverflowError:
        double = math.inf
    if not math.isfinite(double):
        raise OwedError(
            "invalid-json", "a number is NaN or beyond the range of a double; write it as a string"
        )
    if double == 0:
        return "0"
    sign = "-" if double < 0 else ""
    mantissa, _, exponent = repr(abs(double)).partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    point = len(digits) - len(fraction) + int(exponent or 0)
    digits = digits.rstrip("0")
    if len(digits) <= point <= 21:
        return sign + digits.ljust(point, "0")
    if 0 < point <= 21:
        return f"{sign}{digits[:point]}.{digits[point:]}"
    if -6 < point <= 0:
        return f"{sign}0.{'0' * -point}{digits}"
    return f"{sign}{digits[0]}{'.' if digits[1:] else ''}{digits[1:]}e{point - 1:+d}"


def _too_deep() -> OwedError:
    return OwedError("too-deep", f"lists and objects nest more than {MAX_DEPTH} deep; flatten the value")
