"""Which tests a selector means: whole segments of a test's id, never part of one.

A plugin loads this file in the project's interpreter, so it keeps to version 3.8's standard library.
"""

from __future__ import annotations

import re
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
    """Finds the selectors that cover a test, in time that does not grow with the plain selectors."""

    def __init__(self, selectors: Iterable[str]) -> None:
        self._plain = set(selectors)
        self._globs = [(selector, _glob(selector)) for selector in self._plain if "*" in selector]

    def covering(self, names: Iterable[str]) -> set[str]:
        """The selectors that equal, or as a glob match, one of a test's spellings."""
        spelled = set(names)
        found = self._plain & spelled
        found.update(selector for selector, glob in self._globs if any(map(glob.fullmatch, spelled)))
        return found


class Index(Generic[V]):
    """Values, usually queries, filed under their selectors."""

    def __init__(self, pairs: Iterable[tuple[str, V]]) -> None:
        self.by_selector = grouped(pairs)
        self._matcher = Matcher(self.by_selector)

    def covering(self, names: Iterable[str]) -> list[V]:
        return [value for selector in self._matcher.covering(names) for value in self.by_selector[selector]]


def _glob(selector: str) -> re.Pattern[str]:
    # Each middle piece is taken at its first place, through a lookahead, so that many stars stay linear.
    first, *middle, last = map(re.escape, selector.split("*"))
    pieces = "".join(f"(?=(?P<g{n}>.*?{piece}))(?P=g{n})" for n, piece in enumerate(middle))
    return re.compile(f"{first}{pieces}.*{last}", re.DOTALL)
