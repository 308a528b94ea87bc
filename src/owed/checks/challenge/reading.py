"""What a scenario's tests seem to do, from their text. It guides the runs and weighs what they leave open."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from owed.checks.challenge.assertions import asserts_something
from owed.checks.challenge.subjects import Subjects, family_of
from owed.languages.files import holds_tests, is_test_side
from owed.languages.protocol import language_for
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import Span
from owed.model.facts import TestRun

_WORD = re.compile(r"[\w$]+")
_HELPER_DEPTH = 3


class Reading(Struct, frozen=True, kw_only=True):
    """All is empty for a test that cannot be found, as when a macro makes it."""

    location: str = ""
    family: str | None = None
    paths: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()
    """The names in the tests, and in the helpers and fixtures that they name."""
    hollow: bool = False
    """They have no assertion that could fail."""


class Reader:
    def __init__(self, subjects: Subjects) -> None:
        self._sources = subjects.sources

    def read(self, run: TestRun | None) -> Reading:
        found = [self._find(record.name) for record in (run.records if run else ())]
        tests = list(dict.fromkeys(test for each in found for test in each))
        if not tests:
            return Reading()
        texts = [text for test in tests for text in self._with_helpers(test)]
        family = family_of(tests[0].path)
        return Reading(
            location=f"{tests[0].path}:{tests[0].line}",
            family=family,
            paths=tuple(dict.fromkeys(test.path for test in tests)),
            words=frozenset(
                word for text in texts for word in _WORD.findall(self._code(*text, strings=False))
            ),
            hollow=all(found) and not any(asserts_something(self._code(*text), family) for text in texts),
        )

    def _find(self, name: str) -> list[DeclaredTest]:
        """Of the tests of that name, those whose file and scopes agree best with the rest of it."""
        words = set(_WORD.findall(name))
        paths = [path for path in self._paths if name.startswith(path)] or self._paths
        alike = [
            test
            for path in paths
            for test in declared_tests(path, self._sources[path].text)
            if test.is_named_by(name)
        ]

        def agreement(test: DeclaredTest) -> int:
            return len(words.intersection(_WORD.findall(" ".join((test.path, *test.names)))))

        best = max(map(agreement, alike), default=0)
        return [test for test in alike if agreement(test) == best]

    def _with_helpers(self, test: DeclaredTest) -> Sequence[tuple[str, Span]]:
        texts = latest = [(test.path, test.span)]
        for _ in range(_HELPER_DEPTH):
            words = {word for text in latest for word in _WORD.findall(self._code(*text, strings=False))}
            latest = []
            for word in sorted(words - {test.name}):
                alike = [
                    each for each in self._helpers.get(word, ()) if family_of(each[0]) == family_of(test.path)
                ]
                near = [each for each in alike if each[0] == test.path] or alike
                latest += [each for each in near if each not in texts]
            texts = texts + latest
        return texts

    def _code(self, path: str, span: Span, *, strings: bool = True) -> str:
        """Without comments, except for a test that states its output in one."""
        source = self._sources[path]
        text = source.text[span.start : span.end]
        if (mutation := language_for(path).mutation) and mutation.states_output(text):
            return f"{text}\nverify(output)"
        for blank in (*source.comment_spans, *(() if strings else source.string_spans)):
            if span.start <= blank.start < span.end:
                start, end = blank.start - span.start, blank.end - span.start
                text = text[:start] + " " * (end - start) + text[end:]
        return text

    @cached_property
    def _paths(self) -> list[str]:
        return [path for path in self._sources.tree.files if family_of(path) and holds_tests(path)]

    @cached_property
    def _helpers(self) -> dict[str, list[tuple[str, Span]]]:
        """What the test side defines beside its tests, tables of cases included."""
        index: dict[str, list[tuple[str, Span]]] = {}
        for path in self._paths:
            source, whole = self._sources[path], is_test_side(path)
            tests = [test.span for test in declared_tests(path, source.text)]
            for found in source.definitions:
                start, end = found.span.start, found.span.end
                on_test_side = whole or any(span.start <= start < span.end for span in source.test_spans)
                if on_test_side and not any(span.start < end and start < span.end for span in tests):
                    index.setdefault(found.names[-1], []).append((path, found.span))
        return index
