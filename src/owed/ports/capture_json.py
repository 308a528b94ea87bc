"""A capture as JSON, exactly. Recordings hold this form, so every later release must read it.

Bytes are a string where they are UTF-8. Other text is `{"escaped": "caf%E9"}`, and data with a NUL in it is
`{"base64": "..."}`. A field that holds its default is left out. In a recording, long content is
`{"sha256": "..."}`, and stands once in a record of its own.
"""

import binascii
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from owed.errors import OwedError
from owed.ports.model import Capture

_BYTES = ("stdout", "stderr", "content", "body")
_MODE = Annotated[str, Meta(pattern="^[0-7]{1,7}$")]
_DEEPEST = 5
# By size alone: were it by how many cases share it, a new case would change the lines of others.
_SHORTEST_APART = 1024
_NEEDS_ESCAPE = re.compile("[%\udc80-\udcff]")
_ESCAPE = re.compile(rb"%([0-9A-F]{2})")


class MissingContentError(ValueError):
    pass


def to_json(capture: Capture, apart: dict[str, bytes] | None = None) -> dict[str, Any]:
    """With `apart`, long content goes there, under its digest."""
    stored: dict[str, Any] = _encoded(replace(capture, reached=()), "", apart)
    return stored


def from_json(raw: object, apart: Mapping[str, bytes] | None = None) -> Capture:
    try:
        return parse_capture(raw, apart)
    except (ValueError, msgspec.ValidationError) as error:
        raise OwedError("invalid-capture", f"the capture is not valid: {error}. Capture it again") from None


def parse_capture(raw: object, apart: Mapping[str, bytes] | None = None) -> Capture:
    """For a caller that words the error itself."""
    capture = msgspec.convert(_decoded(raw, apart or {}), Capture)
    if capture.reached:
        raise ValueError("`reached` is never stored")
    return capture


def _encoded(value: Any, name: str, apart: dict[str, bytes] | None) -> Any:
    if isinstance(value, Struct):
        # Fields with a default come last, in the order of `__struct_defaults__`.
        defaults = dict(zip(value.__struct_fields__[::-1], value.__struct_defaults__[::-1], strict=False))
        fields = asdict(value).items()
        return {key: _encoded(each, key, apart) for key, each in fields if each != defaults.get(key, ...)}
    if isinstance(value, tuple):
        return [_encoded(each, "", apart) for each in value]
    if apart is not None and name in _BYTES and len(value) >= _SHORTEST_APART:
        apart[digest := sha256(value).hexdigest()] = value
        return {"sha256": digest}
    if isinstance(value, str):  # A name from the system may hold bytes that are not UTF-8.
        value = value.encode(errors="surrogateescape")
    return bytes_as_json(value) if isinstance(value, bytes) else f"{value:o}" if name == "mode" else value


def _decoded(raw: Any, apart: Mapping[str, bytes], name: str = "", depth: int = 0) -> Any:
    """The form that `msgspec` checks against `Capture`."""
    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    if name == "mode":
        return int(msgspec.convert(raw, _MODE), 8)
    if name in _BYTES:
        if not (isinstance(raw, dict) and raw.keys() == {"sha256"}):
            return bytes_from(raw)
        if (content := apart.get(str(raw["sha256"]))) is None:
            raise MissingContentError("it cites content that is not in the recording")
        return content
    if isinstance(raw, list | tuple):
        return [_decoded(each, apart, "", depth + 1) for each in raw]
    if not isinstance(raw, dict):
        return raw
    if "escaped" in raw or "base64" in raw:
        return bytes_from(raw).decode(errors="surrogateescape")
    return {key: _decoded(each, apart, key, depth + 1) for key, each in raw.items()}


def bytes_from(raw: object) -> bytes:
    match raw:
        case str():
            return raw.encode()
        case {"base64": str(text), **rest} if not rest:
            return binascii.a2b_base64(text, strict_mode=True)
        case {"escaped": str(text), **rest} if not rest:
            return _ESCAPE.sub(lambda match: binascii.a2b_hex(match[1]), text.encode())
    raise ValueError("bytes are a string, or an object with either `escaped` or `base64`")


def bytes_as_json(content: bytes) -> str | dict[str, str]:
    try:
        return content.decode()
    except UnicodeDecodeError:
        if b"\0" in content:
            return {"base64": binascii.b2a_base64(content, newline=False).decode()}
        text = content.decode(errors="surrogateescape")
        return {"escaped": _NEEDS_ESCAPE.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", text)}
