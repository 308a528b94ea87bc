"""Resolving `path::symbol` against the files of a tree."""

import posixpath
import re
from collections.abc import Iterable

from owed.languages.syntax.model import Definition, Resolution
from owed.languages.syntax.source import Source, span_at
from owed.repo.tree import Tree
from owed.state.decoding import decode


class Sources:
    """A tree's files as source, each parsed at most once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.paths = frozenset(tree.files)
        self._read: dict[str, Source] = {}

    def __getitem__(self, path: str) -> Source:
        if path not in self._read:
            self._read[path] = Source(path, decode(self.tree.read(path)))
        return self._read[path]


def resolve(sources: Sources, reference: str) -> Resolution:
    """`path`, `path::symbol` or `path::Class::method`, with the path relative to the code root."""
    written, separator, symbol = (part.strip() for part in reference.partition("::"))
    path = posixpath.normpath(written)
    if path not in sources.paths:
        name = posixpath.basename(path)
        similar = [file for file in sources.tree.files if posixpath.basename(file) == name][:3]
        similar = similar or nearest(path, (file for file in sources.paths if file[:2] == path[:2]))
        suggestions = tuple(file + separator + symbol for file in similar)
        return Resolution("missing", reason=f"the project has no file {written}", nearest=suggestions)
    if not separator:
        return Resolution("found")
    return resolve_in(sources[path], symbol)


def resolve_in(source: Source, symbol: str) -> Resolution:
    path = source.path
    if not source.has_outline:
        return Resolution("unknown", reason=f"definitions cannot be read in the language of {path}")
    names = tuple(name.strip() for name in re.split(r"::|\.", symbol.removesuffix("()")))
    if names[-1] == "operator":
        names = (*names[:-1], "operator()")
    matches = [found for found in source.definitions if found.names == names] or [
        found for found in source.definitions if _omits_namespaces(names, found)
    ]
    if matches:
        return Resolution.among(matches)
    if unreadable := unreadable_mention(source, names[-1]):
        return unreadable
    known = [found.symbol for found in source.definitions]
    suggestions = tuple(f"{path}::{name}" for name in nearest("::".join(names), known))
    return Resolution("missing", reason=f"{path} does not define {symbol}", nearest=suggestions)


def _omits_namespaces(names: tuple[str, ...], found: Definition) -> bool:
    return any(found.names[count + 1 :] == names for count in range(found.namespaces))


def unreadable_mention(source: Source, name: str) -> Resolution | None:
    """A name that was not found may yet be defined where the file could not be read."""
    for mention in re.finditer(rf"\b{re.escape(name)}\b", source.text) if name else ():
        at = mention.start()
        if span_at(source.unreadable_spans, at) and not source.is_comment_or_string(at):
            place = f"{source.path}:{source.line_at(at)}"
            return Resolution(
                "unknown", reason=f"{name} is in a macro or in code that does not parse, at {place}"
            )
    return None


def nearest(wanted: str, known: Iterable[str]) -> list[str]:
    """Up to three names: the same one in another scope first, then those spelt alike."""
    from difflib import get_close_matches

    names = list(dict.fromkeys(known))
    last = wanted.rpartition("::")[2].lower()
    moved = [name for name in names if name.rpartition("::")[2].lower() == last]
    moved.sort(key=lambda name: name.rpartition("::")[2] != wanted.rpartition("::")[2])
    return list(dict.fromkeys(moved + get_close_matches(wanted, names)))[:3]
