"""Definitions that a change renamed, moved or removed, and the base's tests in the new names."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property

from owed.checks.base import Versions
from owed.languages.files import holds_tests, is_test_side, module_name
from owed.languages.registry import language_of
from owed.languages.syntax.model import Definition, Import, Span, spliced
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.source import Source, span_at
from owed.languages.versions import Edits, text_of

_LEAST_LIKENESS = 0.6
_MOST_PAIRS = 2500
_WORD = re.compile(r"[\w$]+")


class Renames:
    """A guess from the text. It only lets an old test start, and that test must then pass."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        paths = [path for path in versions.changed if language_of(path) and not is_test_side(path)]
        self._then, self._now = (
            [each for path in paths for each in _outer_definitions(Source(path, text_of(read(path))))]
            for read in (versions.approved, versions.present)
        )

    @cached_property
    def gone(self) -> set[str]:
        """The names that no changed file defines any more."""
        return {each.names[-1] for each in self._then} - {each.names[-1] for each in self._now}

    @cached_property
    def names(self) -> dict[str, str]:
        """The new name by the old."""
        known = {each.names[-1] for each in self._then}
        lost = [each for each in self._then if each.names[-1] in self.gone]
        added = [each for each in self._now if each.names[-1] not in known]
        pairs = [
            (_likeness(old, new), old.names[-1], new.names[-1])
            for old in (lost if len(lost) * len(added) <= _MOST_PAIRS else ())
            for new in added
            if (old.kind, len(old.names)) == (new.kind, len(new.names))
        ]
        found: dict[str, str] = {}
        for likeness, old, new in sorted(pairs, reverse=True):
            if likeness >= _LEAST_LIKENESS and old not in found and new not in found.values():
                found[old] = new
        return found

    @cached_property
    def _homes(self) -> dict[str, str]:
        """For each name that is new to its file, or a module that is, the module's name."""
        then = {(each.path, each.names) for each in self._then}
        now = {(each.path, each.names) for each in self._now}
        left = {self.names.get(names[-1], names[-1]) for _, names in then - now}
        homes = {names[0]: module_name(path) for path, names in now - then if names[0] in left}
        return homes | {each: each for each in homes.values()}

    def followed(self, edits: Edits) -> Edits:
        """The same files of tests, with the names and the imports that the code has now."""
        return {
            path: self._followed(path, content) if content and holds_tests(path) else content
            for path, content in edits.items()
        }

    def _followed(self, path: str, content: bytes) -> bytes:
        source = Source(path, text_of(content))
        text = spliced(source.text, self._renamings(source))
        present = Source(path, text_of(self._versions.present(self._versions.renamed.get(path, path))))
        text = spliced(text, self._new_imports(Source(path, text), present))
        return content if text == source.text else text.encode()

    def _renamings(self, source: Source) -> Iterator[tuple[Span, str]]:
        for word in _WORD.finditer(source.text):
            if word[0] in self.names and not re.match(r"[\w.]* import\b|\.[cm]?[jt]sx?\b", _rest(word)):
                # In a string it is a name only as part of a path, as when it is patched.
                is_text = span_at(source.string_spans, word.start()) and word.string[word.start() - 1] != "."
                if not is_text:
                    yield Span(*word.span()), self.names[word[0]]

    def _new_imports(self, old: Source, present: Source) -> Iterator[tuple[Span, str]]:
        """A statement gives way only if each name in it means what it did, or follows its definition."""
        statements = imports_in(present)
        now = {name: (span, each) for span, some in statements.items() for name, each in some.items()}
        for span, bound in imports_in(old).items():
            kept = {name: now[name] for name in bound if name in now}
            differing = [(name, *kept[name]) for name in kept if kept[name][1] != bound[name]]
            if differing and all(self._follows(bound[name], new) for name, _, new in differing):
                texts = (present.text[one.start : one.end] for one, _ in kept.values())
                yield span, "; ".join(dict.fromkeys(texts))

    def _follows(self, old: Import, new: Import) -> bool:
        words = _WORD.findall(" ".join((new.module, *new.names)))
        homes = {self._homes.get(name) for name in old.names[-1:] or words}
        return old.names[-1:] == new.names[-1:] and not homes.isdisjoint(words)


def imports_in(source: Source) -> dict[Span, Mapping[str, Import]]:
    """What each statement binds."""
    readers = source.grammar.imports
    nodes = find(source.root, readers) if readers and source.text else []
    return {span_of(node): bound for node in nodes if (bound := dict(readers[node.kind()](node)))}


def _rest(word: re.Match[str]) -> str:
    return word.string[word.end() : word.end() + 200]


def _outer_definitions(source: Source) -> list[Definition]:
    """Those that a test can name."""
    if not source.text:
        return []
    functions = {each.names for each in source.definitions if each.kind == "function"}
    return [
        each
        for each in source.definitions
        if each.names[:-1] not in functions and not span_at(source.test_spans, each.span.start)
    ]


def _likeness(old: Definition, new: Definition) -> float:
    one, other = (
        [word for word in re.findall(r"\w+|\S", each.text) if word != each.names[-1]] for each in (old, new)
    )
    matcher = SequenceMatcher(None, one, other)
    return matcher.ratio() if matcher.quick_ratio() >= _LEAST_LIKENESS else 0.0
