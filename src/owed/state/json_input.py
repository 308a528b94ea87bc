"""The one reader for JSON that a user hands in. It forgives the encoding, and nothing that is ambiguous."""

import codecs
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from owed.errors import OwedError
from owed.state.decoding import encoding_of, read_number
from owed.state.files import read_within
from owed.state.json_faults import decode_carefully

STANDARD_INPUT = "-"
MAX_BYTES = 512 * 2**20
MAX_DEPTH = 200

_ONE_KIND_OF_BRACKET = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)).difference(b'"[]{}'))


def name_of(source: str | Path) -> str:
    return "standard input" if source == STANDARD_INPUT else str(source)


def read_json(source: str | Path) -> object:
    """The value in a file, or for the string `-` on standard input."""
    return decode_json(_content(source), name_of(source))


@contextmanager
def naming(source: str | Path) -> Iterator[None]:
    """Adds the file to the errors of code that sees only the decoded value."""
    try:
        yield
    except OwedError as error:
        error.message = f"{name_of(source)}: {error.message}"
        raise


def decode_json(content: bytes, name: str) -> object:
    content = _as_utf8(content, name)
    if _is_too_deep(content):
        raise OwedError("invalid-json", f"{name} nests more than {MAX_DEPTH} lists and objects. Flatten it.")
    try:
        value = msgspec.json.Decoder(float_hook=read_number).decode(content)
        if _lost_no_key(content, value):
            return value
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass
    return decode_carefully(content, name)


def _content(source: str | Path) -> bytes:
    try:
        if source != STANDARD_INPUT:
            with Path(source).open("rb") as file:
                content = read_within(file, MAX_BYTES)
        else:
            content = read_within(sys.stdin.buffer, MAX_BYTES) if sys.stdin else b""
    except OSError as error:
        if str(source).lstrip().startswith("{"):
            message = (
                "this is JSON, not the name of a file. Save it, or pipe it in and write `-` for the file."
            )
        else:
            message = f"cannot read {name_of(source)}: {error.strerror}. Name a JSON file, or `-` for a pipe."
        raise OwedError("unreadable-file", message) from error
    if content is None:
        message = f"{name_of(source)} is over {MAX_BYTES >> 20} MiB, the limit for JSON input. Split it."
        raise OwedError("input-too-large", message)
    return content


def _as_utf8(content: bytes, name: str) -> bytes:
    if (encoding := encoding_of(content)) != "utf-8":
        try:
            content = content.decode(encoding).encode()
        except UnicodeError as error:
            message = f"{name} is binary, or {encoding.upper()} that is damaged. Save the JSON as UTF-8."
            raise OwedError("invalid-json", message) from error
    return content.removeprefix(codecs.BOM_UTF8)


def _is_too_deep(content: bytes) -> bool:
    """Measured on the brackets alone: a walk over the value would cost more than decoding it."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    skeleton = content.translate(_ONE_KIND_OF_BRACKET, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(skeleton.split(b'"')[::2])
    for _ in range(MAX_DEPTH):
        outer = brackets.replace(b"[]", b"")
        if len(outer) == len(brackets):
            # What is left is unbalanced, and a syntax error says more about that.
            return False
        brackets = outer
    return b"[]" in brackets


def _lost_no_key(content: bytes, value: object) -> bool:
    """The fast decoder keeps the last of two equal keys. Each key that it drops takes a colon with it."""
    escaped = b"\\" in content and (b"\\u003a" in content or b"\\u003A" in content)
    return not escaped and msgspec.json.encode(value).count(b":") == content.count(b":")
