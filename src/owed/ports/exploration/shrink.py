"""Smaller forms of a probe. Each is strictly simpler, so taking them over and over comes to an end."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from owed.ports.exploration import json_tree
from owed.ports.exploration.json_tree import Node
from owed.ports.exploration.probe import Probe
from owed.ports.exploration.request_parts import RequestParts

_T = TypeVar("_T")
_MOST_PIECES = 16
_MOST_PLACES = 24


def simpler(probe: Probe) -> Iterator[Probe]:
    """The boldest first."""
    seen = {probe}
    for candidate in _of_service(probe) if probe.requests else _of_command(probe):
        if candidate not in seen:
            seen.add(candidate)
            yield candidate


def _of_command(probe: Probe) -> Iterator[Probe]:
    words = probe.arguments
    yield replace(probe, stdin=b"", stdin_is_file=False)
    yield replace(probe, files=tuple(file for file in probe.files if any(file[0] in word for word in words)))
    for width in (len(words), 1, 2, 3):
        for at in range(len(words) - width + 1):
            yield replace(probe, arguments=(*words[:at], *words[at + width :]))
    for files in _without_parts(probe.files):
        yield replace(probe, files=tuple(files))
    for name, content in probe.files:
        if name in words and not probe.stdin:
            others = tuple(file for file in probe.files if file[0] != name)
            yield replace(probe, arguments=tuple(w for w in words if w != name), files=others, stdin=content)
    yield replace(probe, stdin_is_file=False)
    yield replace(probe, variables=())
    for content in _smaller(probe.stdin):
        yield replace(probe, stdin=content)
    for at, (name, whole) in enumerate(probe.files):
        for content in _smaller(whole):
            yield replace(probe, files=(*probe.files[:at], (name, content), *probe.files[at + 1 :]))
    for at, word in enumerate(words):
        if word not in dict(probe.files):
            for shorter in _shorter_words(word):
                yield replace(probe, arguments=(*words[:at], shorter, *words[at + 1 :]))


def _shorter_words(word: str) -> Iterator[str]:
    """A flag stays a flag, and an operand an operand, or one finding would turn into another."""
    if re.fullmatch(r"-[A-Za-z]{2,}", word):
        yield from (word[:at] + word[at + 1 :] for at in range(1, len(word)))
    elif len(word) > 24 and not word.startswith("-"):
        texts = map(os.fsdecode, _smaller(os.fsencode(word)))
        yield from (text for text in texts if text and not text.startswith(("-", "/")))


def _of_service(probe: Probe) -> Iterator[Probe]:
    requests = probe.requests
    for rest in (requests[-1:], *_without_parts(requests)):
        if rest:
            yield replace(probe, requests=tuple(rest))
    for at, text in enumerate(requests):
        for message in _smaller_messages(RequestParts.read(text)):
            if (shorter := message.text) and len(shorter) < len(text):
                yield replace(probe, requests=(*requests[:at], shorter, *requests[at + 1 :]))


def _smaller_messages(message: RequestParts) -> Iterator[RequestParts]:
    path, _, query = message.path.partition("?")
    for pairs in _without_parts(query.split("&")):
        yield replace(message, path=f"{path}?{'&'.join(pairs)}" if pairs else path)
    yield from (replace(message, headers=tuple(rest)) for rest in _without_parts(message.headers))
    yield from (replace(message, body=body) for body in _smaller(message.body))
    if len(message.path) > 64:
        yield replace(message, path=message.path[: len(message.path) // 2])


def _smaller(content: bytes) -> Iterator[bytes]:
    if not content:
        return
    yield b""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", content)
    yield from map(b"".join, _without_parts(lines))
    if values := json_tree.read(content):
        yield from (
            text for each in _pruned(values) if len(text := json_tree.write(each, content)) < len(content)
        )
    # The final newline stays for as long as it can, since to lack one is an oddity of its own.
    body = content.removesuffix(b"\n")
    for rest in _without_parts(body.decode(errors="surrogateescape")):
        yield "".join(rest).encode(errors="surrogateescape") + content[len(body) :]


def _pruned(values: json_tree.Values) -> Iterator[json_tree.Values]:
    places = sorted(json_tree.places(values), key=lambda place: len(place[0]))[:_MOST_PLACES]
    yield from ((node,) for _, node in places)
    yield from (json_tree.put(values, path) for path, _ in places)
    yield from (json_tree.put(values, path, Node(b"0")) for path, _ in places)


def _without_parts(items: Sequence[_T]) -> Iterator[list[_T]]:
    """Without a half, then a quarter, and so on. Of a long sequence, only the ends are nibbled finely."""
    size = len(items)
    while size:
        size = (size + 1) // 2
        starts = range(0, len(items), size)
        for at in reversed(starts if len(starts) <= _MOST_PIECES else (0, len(items) - size)):
            yield [*items[:at], *items[at + size :]]
        if size == 1:
            return
