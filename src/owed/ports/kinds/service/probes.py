"""How a service's requests are varied and shrunk: their order, methods, paths and bodies."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from owed.contract.actions import uncaptured
from owed.contract.values import parse_request
from owed.model.contract import Case
from owed.ports.variation.data import Renamer, mutated, of_input
from owed.ports.variation.probe import Flag, Probe, smaller, without_parts

_METHODS = ("GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS")
_VALUES = (
    "0", "999", "x", "", "-1", "01", "1.5", "%C3%A9", "a%20b", "a+b", "%FF", "%2F", "9" * 20, "a" * 300,
)  # fmt: skip
_MOST_REQUESTS = 12


class RequestParts(Struct, frozen=True):
    method: str
    path: str
    headers: tuple[tuple[str, str], ...] = ()
    """Only those written, without the `Content-Type` that a body implies."""
    body: bytes = b""

    @classmethod
    def read(cls, text: str) -> Self:
        request = parse_request(text)
        head = re.split(r"\n\s*\n", text, maxsplit=1)[0].rstrip()
        return cls(request.method, request.path, request.headers[: head.count("\n")], request.body)

    @property
    def text(self) -> str | None:
        """`None` if a contract could not hold it."""
        body = self.body.decode(errors="surrogateescape")
        if not body.replace("\n", "").replace("\t", "").isprintable() or body != body.strip():
            return None
        if "```" in body or body.startswith("HTTP/"):
            return None
        head = [f"{self.method} {self.path}", *(f"{name}: {value}" for name, value in self.headers)]
        if "\n" in body:
            return "\n".join([*head, "", body])
        return "\n".join([f"{head[0]} {body}".rstrip(), *head[1:]])


class RequestProbe(Probe, frozen=True, kw_only=True):
    requests: tuple[str, ...]
    """The text of each `Request:`."""
    captures: tuple[Case, ...] = ()
    """Those that give a value. They stay as they are, or nothing behind a login would be reached."""

    def cases(self, program: str) -> tuple[Case, ...]:
        left, cases = list(self.captures), []
        for text in self.requests:
            giving = next((case for case in left if case.text == text), None)
            cases.append(left.pop(left.index(giving)) if giving else Case("request", text, 0))
        return tuple(cases)

    def is_sound(self) -> bool:
        """Whether it captures each value that it uses, and shows none that it does not capture."""
        if not self.captures:
            return True
        cases, giving = self.cases(""), {case.text for case in self.captures}
        # With the captures behind, `${name}` counts even where none is left.
        return not uncaptured((*cases, *self.captures)) and all(
            case in self.captures for case in cases if case.text in giving
        )

    def title(self, program: str) -> Sequence[str]:
        return self.requests[-1].split()[:2]

    def size(self) -> int:
        return sum(map(len, self.requests))

    def features(self) -> tuple[set[str], list[bytes]]:
        messages = [RequestParts.read(text) for text in self.requests]
        texts = [text + b"\n" for each in messages for text in (os.fsencode(each.path), each.body) if text]
        return {f"{each.method} {re.split('[/?]', each.path + '/')[1]}" for each in messages}, texts

    def edge_cases(self, flags: Sequence[Flag]) -> list[Iterator[Probe]]:
        """The other requests stay, since they set up the state for this one, or show its effect."""

        def each_of(at: int, messages: Iterator[RequestParts]) -> Iterator[Probe]:
            return (_put(self, at, message) for message in messages)

        queues = [
            each_of(at, kind(RequestParts.read(text)))
            for at, text in enumerate(self.requests)
            for kind in (_bodies, _paths, _methods)
        ]
        return [*queues, _reordered(self)]

    def mutated(self, flags: Sequence[Flag], random: Random) -> Probe:
        at, roll = random.randrange(len(self.requests)), random.random()
        message = RequestParts.read(self.requests[at])
        if roll < 0.15:
            return random.choice([self, *_reordered(self)])
        if roll < 0.7 and message.body:
            return _put(self, at, replace(message, body=mutated(message.body, random).strip()))
        return _put(self, at, random.choice([*islice(_paths(message), 60), *_methods(message)]))

    def lookalike(self, seeds: Sequence[Probe], flags: Sequence[Flag], random: Random) -> Probe:
        """One renaming for all the requests, since a later one may ask for what an earlier one stored."""
        messages = [RequestParts.read(text) for text in self.requests]
        fixed = " ".join(f"{each.path.partition('?')[0]} {each.headers}" for each in messages)
        fixed += "".join(f" {action.name}" for case in self.captures for action in case.actions)
        renamer = Renamer(random, fixed.encode())

        def form(pairs: bytes) -> bytes:
            return re.sub(rb"(?<==)[^&]*", lambda value: renamer.words(value[0]), pairs)

        texts = []
        for message, text in zip(messages, self.requests, strict=True):
            body = form(message.body) if re.match(rb"\w+=", message.body) else renamer.input(message.body)
            path, mark, query = message.path.partition("?")
            fresh = replace(message, path=path + mark + form(query.encode()).decode(), body=body)
            texts.append(text if fresh == message else fresh.text or text)
        renamed = dict(zip(self.requests, texts, strict=True))
        captures = tuple(replace(case, text=renamed.get(case.text, case.text)) for case in self.captures)
        probe = replace(self, requests=tuple(texts), captures=captures)
        return probe if probe.is_sound() else self

    def shrunk(self) -> Iterator[Probe]:
        return filter(RequestProbe.is_sound, self._shrunk())

    def _shrunk(self) -> Iterator["RequestProbe"]:
        requests = self.requests
        for rest in (requests[-1:], *without_parts(requests)):
            if rest:
                yield replace(self, requests=tuple(rest))
        for at, text in enumerate(requests):
            for message in () if _gives(self, at) else _smaller_messages(RequestParts.read(text)):
                if (shorter := message.text) and len(shorter) < len(text):
                    yield replace(self, requests=(*requests[:at], shorter, *requests[at + 1 :]))


def _put(probe: RequestProbe, at: int, message: RequestParts) -> Probe:
    if (text := message.text) is None or _gives(probe, at):
        return probe
    varied = replace(probe, requests=(*probe.requests[:at], text, *probe.requests[at + 1 :]))
    return varied if varied.is_sound() else probe


def _gives(probe: RequestProbe, at: int) -> bool:
    return any(case.text == probe.requests[at] for case in probe.captures)


def _reordered(probe: RequestProbe) -> Iterator[Probe]:
    return filter(RequestProbe.is_sound, _orders(probe))


def _orders(probe: RequestProbe) -> Iterator[RequestProbe]:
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
        yield from (replace(message, body=body.strip()) for body in of_input(message.body))


def _smaller_messages(message: RequestParts) -> Iterator[RequestParts]:
    path, _, query = message.path.partition("?")
    for pairs in without_parts(query.split("&")):
        yield replace(message, path=f"{path}?{'&'.join(pairs)}" if pairs else path)
    yield from (replace(message, headers=tuple(rest)) for rest in without_parts(message.headers))
    yield from (replace(message, body=body) for body in smaller(message.body))
    if len(message.path) > 64:
        yield replace(message, path=message.path[: len(message.path) // 2])
