"""RFC 8785 canonical JSON, and the digest over it.

msgspec's sorted output is canonical except for floats, huge integers, unpaired surrogates and the order of
keys beyond U+FFFF. A guard looks for those in the encoded bytes, and only then is the value walked in Python.
The `rfc8785` package alone takes 13 times as long on the records of benchmarks/bench_ledger.py.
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
_RANKS = str.maketrans(
    {mark: chr(rank) for rank, mark in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789")}
)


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


def read_number(spelling: str) -> float:
    """JSON has one kind of number, so `1.0` serves wherever `1` does."""
    if not math.isfinite(number := float(spelling)):
        raise ValueError("no finite number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def shallow_digest(value: dict[str, object]) -> str:
    """The digest of decoded JSON that must keep within `MAX_DEPTH`."""
    encoded = canonical(value)
    if encoded.count(b"[") + encoded.count(b"{") > MAX_DEPTH and nests_too_deep(encoded):
        raise _too_deep()
    return sha256(encoded).hexdigest()


def nests_too_deep(content: bytes) -> bool:
    """Measured on the brackets alone: a walk over the value would cost more than decoding it."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    skeleton = content.translate(_ONE_KIND_OF_BRACKET, _NO_MARKS).replace(b'""', b"")
    brackets = b"".join(skeleton.split(b'"')[::2])
    for _ in range(MAX_DEPTH):
        outer = brackets.replace(b"[]", b"")
        if len(outer) == len(brackets):
            # What is left is unbalanced, and a syntax error says more about that.
            return False
        brackets = outer
    return b"[]" in brackets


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
    """`rfc8785` writes only the numbers, since it refuses the surrogates of a non-UTF-8 file name."""
    if isinstance(value, str):
        from json.encoder import encode_basestring

        return encode_basestring(value)
    if value is None or isinstance(value, bool):
        return _sorted_json(value).decode()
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
    import rfc8785

    try:
        return rfc8785.dumps(float(value)).decode()
    except (OverflowError, rfc8785.FloatDomainError):
        message = "a number is NaN or beyond the range of a double; write it as a string"
        raise OwedError("invalid-json", message) from None


def _too_deep() -> OwedError:
    return OwedError("too-deep", f"lists and objects nest more than {MAX_DEPTH} deep; flatten the value")


def collation_key(text: str) -> tuple[str, str]:
    """REA's sort order, which some digests depend on: punctuation, digits, letters in either case."""
    return text.lower().translate(_RANKS), text.swapcase()
