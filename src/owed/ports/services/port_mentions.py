"""Keeps a service's port, which differs in every run, out of its capture."""

import os
import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from owed.ports.model import Capture, Response

_PLACEHOLDER = b"<port>"
_AFTER_A_HOST = rb"((?:127\.0\.0\.1|0\.0\.0\.0|localhost|\[::1?\])(?::|%3[Aa]))"

_Rewrite = Callable[[bytes], bytes]


def hide_certain(capture: Capture, port: int) -> Capture:
    """Where it follows a host, and wherever it is in the reason for trouble."""
    pattern = re.compile(_AFTER_A_HOST + rb"%d(?!\d)" % port)
    hidden = _rewrite(capture, partial(pattern.sub, rb"\1" + _PLACEHOLDER))
    return replace(hidden, trouble=_bare(port).sub(_PLACEHOLDER, capture.trouble.encode()).decode())


def hide_all(capture: Capture, port: int) -> Capture:
    return _rewrite(capture, partial(_bare(port).sub, _PLACEHOLDER))


def count(capture: Capture, port: int) -> int:
    found = 0

    def tally(content: bytes) -> bytes:
        nonlocal found
        found += sum(1 for _ in _bare(port).finditer(content))
        return content

    _rewrite(capture, tally)
    return found


def rewrite_response(response: Response, rewrite: _Rewrite) -> Response:
    headers = ((name, rewrite(value.encode()).decode()) for name, value in response.headers)
    return replace(response, headers=tuple(headers), body=rewrite(response.body))


def _bare(port: int) -> re.Pattern[bytes]:
    # The number comes first, so that the search can skip to it.
    return re.compile(rb"%d(?<!\d%d)(?!\d)" % (port, port))


def _rewrite(capture: Capture, rewrite: _Rewrite) -> Capture:
    def renamed(path: str) -> str:
        return os.fsdecode(rewrite(os.fsencode(path)))

    files = (
        replace(file, path=renamed(file.path), same_as=renamed(file.same_as), content=rewrite(file.content))
        for file in capture.files
    )
    return replace(
        capture,
        files=tuple(files),
        responses=tuple(rewrite_response(response, rewrite) for response in capture.responses),
    )
