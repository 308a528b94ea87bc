"""A capture as JSON, exactly. Recordings hold this form, so every later release must read it.

Bytes are a string where they are UTF-8. Other text is `{"escaped": "caf%E9"}`, and data with a NUL in it is
`{"base64": "..."}`. A field that holds its default is left out.
"""

import binascii
import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from owed.errors import OwedError
from owed.model.contract import Dimension
from owed.ports.model import Capture, FileChange, Response

Data = str | dict[Literal["escaped", "base64"], str]

_NEEDS_ESCAPE = re.compile("[%\udc80-\udcff]")
_ESCAPE = re.compile(rb"%([0-9A-F]{2})")


class _Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class _File(_Stored, frozen=True):
    path: Data
    change: Literal["made", "changed", "removed"]
    kind: Literal["file", "folder", "link", "other"]
    mode: Annotated[str, Meta(pattern="^[0-7]{1,7}$")] = "0"
    content: Data = ""
    same_as: Data = ""
    modified: str = ""


class _Response(_Stored, frozen=True):
    status: int | None
    headers: tuple[tuple[Data, Data], ...] = ()
    body: Data = ""


class _Capture(_Stored, frozen=True):
    exit: int | None = None
    signal: str | None = None
    stdout: Data = ""
    stderr: Data = ""
    files: tuple[_File, ...] = ()
    processes: tuple[Data, ...] = ()
    responses: tuple[_Response, ...] = ()
    timed_out: bool = False
    cut: tuple[Dimension, ...] = ()
    started: bool = True
    trouble: Data = ""


def to_json(capture: Capture) -> dict[str, Any]:
    stored = _Capture(
        exit=capture.exit,
        signal=capture.signal,
        stdout=_data(capture.stdout),
        stderr=_data(capture.stderr),
        files=tuple(
            _File(
                _text_data(file.path),
                file.change,
                file.kind,
                f"{file.mode:o}" if file.mode else "0",
                _data(file.content),
                _text_data(file.same_as),
                file.modified,
            )
            for file in capture.files
        ),
        processes=tuple(map(_text_data, capture.processes)),
        responses=tuple(
            _Response(
                response.status,
                tuple((_text_data(name), _text_data(value)) for name, value in response.headers),
                _data(response.body),
            )
            for response in capture.responses
        ),
        timed_out=capture.timed_out,
        cut=capture.cut,
        started=capture.started,
        trouble=_text_data(capture.trouble),
    )
    return msgspec.json.decode(msgspec.json.encode(stored), type=dict[str, Any])


def from_json(raw: object) -> Capture:
    try:
        return parse_capture(raw)
    except (ValueError, msgspec.ValidationError) as error:
        raise OwedError("invalid-capture", f"the capture is not valid: {error}. Capture it again") from None


def parse_capture(raw: object) -> Capture:
    """For a caller that words the error itself."""
    stored = msgspec.convert(raw, _Capture)
    return Capture(
        exit=stored.exit,
        signal=stored.signal,
        stdout=_bytes(stored.stdout),
        stderr=_bytes(stored.stderr),
        files=tuple(map(_file, stored.files)),
        processes=tuple(map(_text, stored.processes)),
        responses=tuple(map(_response, stored.responses)),
        timed_out=stored.timed_out,
        cut=stored.cut,
        started=stored.started,
        trouble=_text(stored.trouble),
    )


def _text_data(text: str) -> Data:
    """A name from the system may hold bytes that are not UTF-8."""
    return _data(text.encode(errors="surrogateescape"))


def _data(content: bytes) -> Data:
    try:
        return content.decode()
    except UnicodeDecodeError:
        if b"\0" in content:
            return {"base64": binascii.b2a_base64(content, newline=False).decode()}
        text = content.decode(errors="surrogateescape")
        return {"escaped": _NEEDS_ESCAPE.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", text)}


def _bytes(data: Data) -> bytes:
    if isinstance(data, str):
        return data.encode()
    if len(data) != 1:
        raise ValueError("bytes are a string, or an object with either `escaped` or `base64`")
    if "base64" in data:
        return binascii.a2b_base64(data["base64"], strict_mode=True)
    return _ESCAPE.sub(lambda match: binascii.a2b_hex(match[1]), data["escaped"].encode())


def _text(data: Data) -> str:
    return data if isinstance(data, str) else _bytes(data).decode(errors="surrogateescape")


def _file(file: _File) -> FileChange:
    return FileChange(
        path=_text(file.path),
        change=file.change,
        kind=file.kind,
        mode=int(file.mode, 8),
        content=_bytes(file.content),
        same_as=_text(file.same_as),
        modified=file.modified,
    )


def _response(response: _Response) -> Response:
    headers = tuple((_text(name), _text(value)) for name, value in response.headers)
    return Response(status=response.status, headers=headers, body=_bytes(response.body))
