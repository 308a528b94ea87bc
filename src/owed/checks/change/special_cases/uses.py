"""Where the tests spell a value that changed code compares with, and which tests read it there."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from owed.checks.change.context import Context, selector_of
from owed.checks.change.definitions import Changed
from owed.checks.change.literals import Key, Literal, Value, literals_in
from owed.languages.files import holds_tests, is_test_side
from owed.languages.protocol import language_for
from owed.languages.runners.matching import grouped
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import Span
from owed.languages.syntax.source import Source

_MOST_TESTS = 5
_LINES_OF_A_ROW = 4


class Use(Struct, frozen=True):
    path: str
    literals: Sequence[Literal]
    selectors: Sequence[str]
    beside: set[Value]
    """The other literals of the same test, or of the same row of a table."""


def uses_of(context: Context, changed: Changed, key: Key, *, in_part: bool) -> list[Use]:
    """With `in_part`, a text that holds the key counts too, since a helper gets pieces of the input."""
    value, language = key.literal.value, language_for(changed.source.path)
    sought = value.strip() if isinstance(value, str) else f"{value:.0f}"[-3:] * value.is_integer()

    def spells(each: Literal) -> bool:
        if each.value != value:
            return in_part and key.literal.sort == "text" and sought in str(each.value)
        # A test that reads the same key from a result does not give it as an input.
        return not (key.is_in_table and _is_index(each))

    paths = [
        path
        for path in context.job.tree.files
        if language_for(path) is language and (holds_tests(path) or is_test_side(path))
    ]
    places: dict[tuple[str, DeclaredTest | None], list[Literal]] = {}
    for source in (each for path in paths if sought in (each := context.subjects.sources[path]).text):
        tests, literals = _read(context, source.path)
        places |= grouped(
            ((source.path, next((one for one in tests if each.span.start in one.span), None)), each)
            for each in filter(spells, literals)
        )
    name = re.compile(rf"\b{re.escape(changed.definition.names[-1])}\b")

    def rank(place: tuple[str, DeclaredTest | None]) -> tuple[bool, bool]:
        path, test = place
        is_new = test in context.new_tests if test else path in context.versions.changed
        return not name.search(test.text if test else context.subjects.sources[path].text), not is_new

    found: list[Use] = []
    for path, test in sorted(places, key=rank):
        if len(found) < _MOST_TESTS and (selectors := _readers(context, path, test, name, paths)):
            source, literals = context.subjects.sources[path], places[path, test]
            beside = {
                each.value for each in _read(context, path)[1] if _is_beside(source, each, test, literals)
            }
            found.append(Use(path, [each for each in literals if each.value == value], selectors, beside))
    return found


@lru_cache(maxsize=32)
def _read(context: Context, path: str) -> tuple[Sequence[DeclaredTest], Sequence[Literal]]:
    source = context.subjects.sources[path]
    spans = [Span(0, len(source.text))] if is_test_side(path) else source.test_spans
    return declared_tests(path, source.text), list(literals_in(source, spans))


def _is_beside(source: Source, other: Literal, test: DeclaredTest | None, own: Sequence[Literal]) -> bool:
    if test:
        return other.span.start in test.span
    line = source.line_at(other.span.start)
    return any(abs(line - source.line_at(each.span.start)) <= _LINES_OF_A_ROW for each in own)


def _readers(
    context: Context, path: str, test: DeclaredTest | None, name: re.Pattern[str], paths: Sequence[str]
) -> list[str]:
    """A table or a helper outside any test is taken to serve the tests that name the changed definition."""
    if test:
        return list(_selectors(context, path, [test]))
    naming = (each for each in paths if name.search(context.subjects.sources[each].text))
    found: list[str] = []
    for home in [path] if any(each.file == path for each in context.passed.values()) else naming:
        tests = _read(context, home)[0]
        found += _selectors(context, home, [each for each in tests if name.search(each.text)] or tests)
    return found


def _selectors(context: Context, path: str, tests: Sequence[DeclaredTest]) -> Iterator[str]:
    """None may hold an input. A title often does, so titled tests are run by their file."""
    if titled := next((each for each in context.passed if each.startswith(f"{path} > ")), None):
        context.runner_of[path] = context.runner_of[titled]
        yield path
        return
    for test in tests:
        if names := context.names_of(test, context.passed):
            selector = selector_of(test, names)
            context.runner_of[selector] = context.runner_of[names[0]]
            yield selector


def _is_index(literal: Literal) -> bool:
    before, after = (each.text() if each else "" for each in (literal.node.prev(), literal.node.next()))
    return (before, after) == ("[", "]") or after == ":"
