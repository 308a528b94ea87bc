"""One HTTP request and its answer, on a socket that is already connected.

Nothing here can open a connection, so no proxy, redirect or `Host` header can lead elsewhere.
"""

import http.client
import io
import socket
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from owed.contract.values import Request
from owed.ports.model import Response

NO_ANSWER = Response(status=None)

_ABOUT_TIME = ("date", "age", "expires", "last-modified", "server-timing", "x-response-time", "x-runtime")
_ABOUT_TRANSPORT = ("connection", "keep-alive", "content-length", "transfer-encoding", "trailer", "alt-svc")
# An ETag is opaque, and most servers make it from a file's time or inode. Accept-Ranges is only advice:
# a request with `Range` shows what is true.
_ABOUT_THE_SOFTWARE = ("server", "x-powered-by", "etag", "accept-ranges")
_IGNORED_HEADERS = frozenset(_ABOUT_TIME + _ABOUT_TRANSPORT + _ABOUT_THE_SOFTWARE)
_HEADER_LIMIT = 2**18


class Answer(Struct, frozen=True):
    response: Response
    """As much as arrived."""
    fault: Literal["late", "long", "broken", "lacking"] | None = None
    reason: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    """All, also those that are not compared."""


def exchange(
    connection: socket.socket, request: Request, *, host: str, deadline: float, limit: int
) -> Answer:
    # A service may answer and hang up before it has read everything.
    with suppress(OSError):
        connection.settimeout(_time_left(deadline))
        connection.sendall(_encode(request, host))
    try:
        reply = _read_head(_Incoming(connection, deadline), request.method)
    except TimeoutError:
        return Answer(NO_ANSWER, "late", "got no answer in time")
    except ConnectionError:
        return Answer(NO_ANSWER, "broken", "got no answer: the service closed the connection")
    except (OSError, http.client.HTTPException) as error:
        return Answer(NO_ANSWER, "broken", f"got an answer that is not HTTP: {str(error)[:80]!r}")
    return replace(_read_body(reply, limit), headers=tuple(reply.getheaders()))


def _encode(request: Request, host: str) -> bytes:
    written = {name.lower() for name, _ in request.headers}
    defaults = [("Host", host), ("Accept", "*/*"), ("Connection", "close")]
    if "transfer-encoding" not in written and (request.body or request.method in ("POST", "PUT", "PATCH")):
        defaults.append(("Content-Length", str(len(request.body))))
    headers = [header for header in defaults if header[0].lower() not in written] + list(request.headers)
    lines = [f"{request.method} {request.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers)]
    return "\r\n".join([*lines, "", ""]).encode(errors="surrogateescape") + request.body


def _time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


class _Incoming(io.RawIOBase):
    """A socket's own timeout starts anew with each byte, so a slow drip would never reach it."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection, self._deadline = connection, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.settimeout(_time_left(self._deadline))
        return self._connection.recv_into(buffer)


class _Shared(io.BufferedReader):
    """Stands in for the socket, and stays open from an interim answer to the final one."""

    def makefile(self, _mode: str) -> "_Shared":
        return self

    def close(self) -> None:
        pass


def _read_head(incoming: _Incoming, method: str) -> http.client.HTTPResponse:
    stream = cast(socket.socket, _Shared(incoming))
    while True:
        reply = http.client.HTTPResponse(stream, method=method)
        reply.begin()
        if sum(len(name) + len(value) for name, value in reply.getheaders()) > _HEADER_LIMIT:
            raise http.client.HTTPException(f"more than {_HEADER_LIMIT} bytes of headers")
        # The parser takes all that follows a bad line for a body, where nothing would compare it.
        if unread := reply.headers.get_payload():
            raise http.client.HTTPException(f"a bad header: {unread}")
        if reply.status >= 200 or reply.status == http.client.SWITCHING_PROTOCOLS:
            return reply


def _read_body(reply: http.client.HTTPResponse, limit: int) -> Answer:
    headers, body = _behaviour(reply.getheaders()), bytearray()

    def so_far() -> Response:
        return Response(status=reply.status, headers=headers, body=bytes(body[:limit]))

    try:
        while len(body) <= limit and (chunk := reply.read1(1 << 16)):
            body += chunk
        if len(body) <= limit and reply.length:
            raise http.client.IncompleteRead(b"")
        if 0 < len(body) <= limit and ("content-encoding", "gzip") in headers:
            body[:] = _unzip(bytes(body), limit)
    except TimeoutError:
        return Answer(so_far(), "late", "got an answer that did not end in time")
    except (OSError, ValueError, http.client.HTTPException):
        return Answer(so_far(), "broken", "got an answer that broke off")
    except zlib.error:
        return Answer(so_far(), "broken", "got a body that is not the gzip that it claims to be")
    return Answer(so_far(), "long", "got a body past the limit") if len(body) > limit else Answer(so_far())


def _unzip(packed: bytes, limit: int) -> bytes:
    """Compressors differ, and gzip holds a time. Stops one byte past the limit."""
    plain = b""
    while packed and len(plain) <= limit:
        member = zlib.decompressobj(wbits=31)
        plain += member.decompress(packed, limit + 1 - len(plain))
        if not member.eof and len(plain) <= limit:
            raise zlib.error
        packed = member.unused_data
    return plain


def _behaviour(headers: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    named = ((name.lower(), " ".join(map(str.strip, value.split("\r\n")))) for name, value in headers)
    kept = (
        (name, _media_type(value) if name == "content-type" else value)
        for name, value in named
        if name not in _IGNORED_HEADERS
    )
    # By name only: the order of a repeated header's values has a meaning.
    return tuple(sorted(kept, key=lambda header: header[0]))


def _media_type(value: str) -> str:
    """One spelling for those that HTTP defines as equal."""
    kind, *parameters = (part.strip() for part in value.split(";"))
    spelled = (p.lower().replace('"', "") if p.lower().startswith("charset=") else p for p in parameters)
    return "; ".join([kind.lower(), *spelled])
