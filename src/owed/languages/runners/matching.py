"""Which tests a selector means: whole segments of a test's id, never part of one.

A plugin loads this file in the project's interpreter, so it keeps to version 3.8's standard library.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def spellings(segments: Sequence[str], joiners: Sequence[str]) -> Iterator[str]:
    """Every run of whole segments. `joiners[i]` goes between segments `i` and `i + 1`.

    A run that ends early names a folder, module, class or suite, and so covers the test too.
    """
    for first, name in enumerate(segments):
        yield name
        for following in range(first + 1, len(segments)):
            name += joiners[following - 1] + segments[following]
            yield name


def path_tails(path: str) -> list[str]:
    """The path, and what is left of it without each leading folder."""
    parts = path.split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


class Matcher:
    """Finds the selectors that cover a test, in time that does not grow with their number."""

    def __init__(self, selectors: Iterable[str]) -> None:
        self._plain = set(selectors)
        globs = [selector.split("*") for selector in self._plain if "*" in selector]
        uses = Counter(piece for pieces in globs for piece in pieces)
        # A glob is tried only on the tests that hold its rarest piece.
        self._globs = grouped(
            (min(pieces, key=lambda piece: (not piece, uses[piece], -len(piece))), pieces) for pieces in globs
        )
        self._sizes = set(map(len, self._globs))

    def covering(self, names: Iterable[str]) -> set[str]:
        """The selectors that equal, or as a glob match, one of a test's spellings."""
        spelled = set(names)
        found = self._plain & spelled
        for piece in self._pieces_in(spelled) if self._globs else ():
            holding = [name for name in spelled if piece in name]
            found.update(
                "*".join(glob) for glob in self._globs[piece] if any(_fits(glob, n) for n in holding)
            )
        return found

    def _pieces_in(self, names: Iterable[str]) -> Iterable[str]:
        text = ""
        for name in sorted(names, key=len, reverse=True):
            text += "" if name in text else name
        if len(self._globs) < len(text) * len(self._sizes):
            return [piece for piece in self._globs if piece in text]
        return self._globs.keys() & {text[at : at + size] for size in self._sizes for at in range(len(text))}


class Index(Generic[V]):
    """Values, usually queries, filed under their selectors."""

    def __init__(self, pairs: Iterable[tuple[str, V]]) -> None:
        self.by_selector = grouped(pairs)
        self._matcher = Matcher(self.by_selector)

    def covering(self, names: Iterable[str]) -> list[V]:
        return [value for selector in self._matcher.covering(names) for value in self.by_selector[selector]]


def _fits(pieces: Sequence[str], name: str) -> bool:
    at = len(pieces[0])
    for piece in pieces[1:-1]:
        at = name.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return name.startswith(pieces[0]) and name.endswith(pieces[-1], at)
