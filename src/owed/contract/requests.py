"""The text of a `Request:` case, read into the parts of an HTTP request."""

import re

from msgspec import Struct

from owed.errors import OwedError

_FIRST_LINE = re.compile(r"([A-Z]+) +(/\S*)(?:[ \t]+HTTP/1\.1(?=\s*$))?[ \t]*(.*)")
_HEADER = re.compile(r"([-!#$%&'*+.^_`|~0-9A-Za-z]+):([^\x00-\x08\x0a-\x1f\x7f]*)")
_NOT_FOR_A_PATH = re.compile(r"[^!-~]")


class Request(Struct, frozen=True):
    method: str
    path: str
    """With its query. It always starts with `/`, and never chooses the host."""
    headers: tuple[tuple[str, str], ...]
    """As written, and a `Content-Type` for a body that has none."""
    body: bytes


def parse_request(text: str) -> Request:
    first, *lines = text.split("\n")
    if not (start := _FIRST_LINE.fullmatch(first)):
        raise _bad("Start with a method and a path, such as `GET /items`.")
    method, path, body = start.groups()
    gap = next((index for index, line in enumerate(lines) if not line.strip()), len(lines))
    headers = [_header(line) for line in lines[:gap]]
    if below := "\n".join(lines[gap + 1 :]):
        if body:
            raise _bad("It has a body after the path and another below. Keep one of them.")
        body = below
    if body and not any(name.lower() == "content-type" for name, _ in headers):
        is_json = body.lstrip().startswith(("{", "["))
        headers.append(("Content-Type", f"application/{'json' if is_json else 'x-www-form-urlencoded'}"))
    return Request(method, _NOT_FOR_A_PATH.sub(_escape, path), tuple(headers), _bytes(body))


def _header(line: str) -> tuple[str, str]:
    if not (header := _HEADER.fullmatch(line)):
        raise _bad(f"{line!r} is no header. Write `Name: value`, and put an empty line before a body.")
    return header[1], header[2].strip()


def _escape(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in _bytes(character[0]))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _bad(advice: str) -> OwedError:
    return OwedError("bad-request", advice)
