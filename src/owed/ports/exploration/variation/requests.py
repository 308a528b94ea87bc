"""Variations of a service's requests: their methods, paths and bodies."""

import re
from collections.abc import Iterator
from itertools import islice
from random import Random

from msgspec.structs import replace

from owed.ports.exploration.probe import Probe
from owed.ports.exploration.request_parts import RequestParts
from owed.ports.exploration.variation import edges

_METHODS = ("GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS")
_VALUES = (
    "0",
    "999",
    "x",
    "",
    "-1",
    "01",
    "1.5",
    "%C3%A9",
    "a%20b",
    "a+b",
    "%FF",
    "%2F",
    "9" * 20,
    "a" * 300,
)
_MOST_REQUESTS = 12


def with_odd_requests(seed: Probe) -> list[Iterator[Probe]]:
    """The other requests stay, since they make the state that one needs, or show the state that it made."""

    def each_of(at: int, messages: Iterator[RequestParts]) -> Iterator[Probe]:
        return (_put(seed, at, message) for message in messages)

    queues = [
        each_of(at, kind(RequestParts.read(text)))
        for at, text in enumerate(seed.requests)
        for kind in (_bodies, _paths, _methods)
    ]
    return [*queues, _reordered(seed)]


def mutated(probe: Probe, random: Random) -> Probe:
    at, roll = random.randrange(len(probe.requests)), random.random()
    message = RequestParts.read(probe.requests[at])
    if roll < 0.15:
        return random.choice([probe, *_reordered(probe)])
    if roll < 0.7 and message.body:
        return _put(probe, at, replace(message, body=edges.mutated(message.body, random).strip()))
    return _put(probe, at, random.choice([*islice(_paths(message), 60), *_methods(message)]))


def _put(probe: Probe, at: int, message: RequestParts) -> Probe:
    if (text := message.text) is None:
        return probe
    return replace(probe, requests=(*probe.requests[:at], text, *probe.requests[at + 1 :]))


def _reordered(probe: Probe) -> Iterator[Probe]:
    texts = probe.requests
    for at in range(min(len(texts), _MOST_REQUESTS)):
        if len(texts) < _MOST_REQUESTS:
            yield replace(probe, requests=(*texts[: at + 1], *texts[at:]))
        if len(texts) > 1:
            yield replace(probe, requests=(*texts[:at], *texts[at + 1 :]))
    yield replace(probe, requests=texts[::-1])


def _methods(message: RequestParts) -> Iterator[RequestParts]:
    for method in _METHODS:
        yield replace(message, method=method, body=message.body if method.startswith("P") else b"")
    for at in range(len(message.headers)):
        yield replace(message, headers=(*message.headers[:at], *message.headers[at + 1 :]))
    if message.body and not message.headers:
        yield replace(message, headers=(("Content-Type", "text/plain"),))


def _paths(message: RequestParts) -> Iterator[RequestParts]:
    path, mark, query = message.path.partition("?")
    folder = path.rpartition("/")[0]
    others = (f"{path}/", path.upper(), f"{path.rstrip('/')}/1", folder or "/", "/", f"/{path}")
    yield from (replace(message, path=other + mark + query) for other in others)
    yield from (replace(message, path=other) for other in (path, f"{path}?{query}{'&' * bool(query)}x=1"))
    for value in _VALUES:
        yield replace(message, path=f"{folder}/{value}{mark}{query}")
        yield from (replace(message, path=f"{path}?{other}") for other in _forms(query, value))
    if query:
        yield replace(message, path=f"{message.path}&{query}2")


def _forms(form: str, value: str) -> Iterator[str]:
    return (
        form[: found.start()] + value + form[found.end() :] for found in re.finditer(r"(?<==)[^&]*", form)
    )


def _bodies(message: RequestParts) -> Iterator[RequestParts]:
    if re.match(rb"\w+=", message.body):
        form = message.body.decode(errors="replace")
        yield from (
            replace(message, body=other.encode()) for value in _VALUES for other in _forms(form, value)
        )
    if message.body:
        yield from (replace(message, body=body.strip()) for body in edges.of_input(message.body))
