"""A case as data that `explore` can vary and shrink. Each kind of case has a subclass of `Probe`."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import ClassVar, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Case
from owed.ports.model import Trial
from owed.ports.variation import json_tree
from owed.ports.variation.flags import Flag
from owed.ports.variation.json_tree import Node

_T = TypeVar("_T")
_MOST_PIECES = 16
_MOST_PLACES = 24


class Probe(Struct, frozen=True, kw_only=True):
    takes_flags: ClassVar[bool] = False

    arguments: tuple[str, ...] = ()
    stdin: bytes = b""
    files: tuple[tuple[str, bytes], ...] = ()
    """In the working directory. A name that ends in `/` is an empty folder."""
    scenario: str = ""
    """The name of the one that it grew from."""
    setup: Trial = Trial(cases=())
    """Its environment and time limit, and `Files:` if it does not write its own."""

    def cases(self, program: str) -> tuple[Case, ...]:
        """As a contract would hold them."""
        raise NotImplementedError

    def title(self, program: str) -> Sequence[str]:
        """The words that name a scenario made of it."""
        return (program, *self.arguments)

    def size(self) -> int:
        return sum(map(len, (*self.arguments, self.stdin, *(content for _, content in self.files))))

    def features(self) -> tuple[set[str], list[bytes]]:
        """Its traits apart from flags and data, and that data. Differences are grouped by both."""
        raise NotImplementedError

    def edge_cases(self, flags: Sequence[Flag]) -> list[Iterator["Probe"]]:
        """A queue for each place that holds data. Each probe in it changes one thing."""
        raise NotImplementedError

    def mutated(self, flags: Sequence[Flag], random: Random) -> "Probe":
        """With one random change."""
        raise NotImplementedError

    def lookalike(self, seeds: Sequence["Probe"], flags: Sequence[Flag], random: Random) -> "Probe":
        """With fresh data of the same shape."""
        raise NotImplementedError

    def shrunk(self) -> Iterator["Probe"]:
        """The largest cuts first. Each is itself or strictly simpler, so that shrinking ends."""
        raise NotImplementedError

    def misused(self, flags: Sequence[Flag]) -> Iterator["Probe"]:
        """Wrong command lines, and other ways to pass the same input. Only if it `takes_flags`."""
        raise NotImplementedError

    def with_flag(self, flag: Flag, flags: Sequence[Flag]) -> Iterator["Probe"]:
        """Uses of one flag, the likeliest first. Only if it `takes_flags`."""
        raise NotImplementedError


def trial_of(probe: Probe, program: str) -> Trial:
    return replace(probe.setup, cases=probe.cases(program))


def line_of(probe: Probe, program: str) -> str:
    return trial_of(probe, program).text


def simpler(probe: Probe) -> Iterator[Probe]:
    seen = {probe}
    for candidate in probe.shrunk():
        if candidate not in seen:
            seen.add(candidate)
            yield candidate


def smaller(content: bytes) -> Iterator[bytes]:
    if not content:
        return
    yield b""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", content)
    yield from map(b"".join, without_parts(lines))
    if values := json_tree.read(content):
        yield from (
            text for each in _pruned(values) if len(text := json_tree.write(each, content)) < len(content)
        )
    # The final newline stays for as long as it can, since to lack one is a trait of its own.
    body = content.removesuffix(b"\n")
    for rest in without_parts(body.decode(errors="surrogateescape")):
        yield "".join(rest).encode(errors="surrogateescape") + content[len(body) :]


def _pruned(values: json_tree.Values) -> Iterator[json_tree.Values]:
    places = sorted(json_tree.places(values), key=lambda place: len(place[0]))[:_MOST_PLACES]
    yield from ((node,) for _, node in places)
    yield from (json_tree.put(values, path) for path, _ in places)
    yield from (json_tree.put(values, path, Node(b"0")) for path, _ in places)


def without_parts(items: Sequence[_T]) -> Iterator[list[_T]]:
    """Without a half, then a quarter, and so on. Of a long sequence, small parts are cut only at the ends."""
    size = len(items)
    while size:
        size = (size + 1) // 2
        starts = range(0, len(items), size)
        for at in reversed(starts if len(starts) <= _MOST_PIECES else (0, len(items) - size)):
            yield [*items[:at], *items[at + size :]]
        if size == 1:
            return
