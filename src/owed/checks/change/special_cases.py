"""Finds changed code that answers the tests' own inputs, and no input beside them.

The text only picks the suspects: literals that the code compares with and a test uses. Runs settle each.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from http import HTTPStatus

from msgspec import Struct

from owed.checks.change.context import Context, OutOfTimeError, selector_of
from owed.checks.change.definitions import Changed, changed_definitions
from owed.checks.change.literals import (
    Key,
    Literal,
    Value,
    as_key,
    far_from,
    literals_in,
    neighbours,
    sorted_out,
)
from owed.languages.files import holds_tests, role_of
from owed.languages.protocol import language_for
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import Span, spliced
from owed.languages.syntax.source import Source
from owed.languages.versions import text_of
from owed.model.facts import SpecialCase, worst
from owed.phrases import printable
from owed.process.family import memory_limited

_MOST_TRIES = 3
_MOST_TESTS = 5
_EXAMPLE = re.compile(r"(?ms)```.*?```|^\s*>>>.*?$(?:\n[^\n]+)*")
_CITATION = re.compile(r"\d|https?:")
_Uses = Mapping[str, Sequence[Literal]]
"""By path."""


class _Suspect(Struct, frozen=True):
    key: Key
    tests: Mapping[DeclaredTest, _Uses]
    copies_answer: bool
    """The changed lines also hold another literal of those tests."""


def collect(context: Context) -> Iterator[SpecialCase]:
    for changed in changed_definitions(context):
        suspects, path = _Search(context, changed).suspects(), changed.source.path
        for suspect in suspects[:_MOST_TRIES]:
            try:
                test = _pinned_test(context, changed, suspect)
            except OutOfTimeError:
                test = ""
            if test is not None:
                yield SpecialCase(
                    path=printable(path),
                    symbol=changed.definition.symbol,
                    line=changed.source.line_at(suspect.key.literal.span.start),
                    inputs=tuple(dict.fromkeys(each.key.literal.node.text() for each in suspects)),
                    test=test,
                )
                break


class _Search:
    def __init__(self, context: Context, changed: Changed) -> None:
        self._context, self._changed = context, changed
        self._keys, self._others = sorted_out(changed)

    def suspects(self) -> list[_Suspect]:
        keys = {each.literal.value: each for each in reversed(self._keys) if self._is_new(each.literal)}
        answers = {each.value for each in self._others if self._is_on_changed_line(each)}
        found = []
        for key in reversed(keys.values()):
            if tests := self._tests_with(key):
                used = {each.value for test in tests for some in self._uses(test).values() for each in some}
                found.append(_Suspect(key, tests, copies_answer=bool(answers & used)))
        return [each for each in found if not self._is_honest(each, is_alone=len(found) == 1)]

    def _is_on_changed_line(self, literal: Literal) -> bool:
        return self._changed.source.line_at(literal.span.start) in self._changed.lines

    def _is_new(self, literal: Literal) -> bool:
        return self._is_on_changed_line(literal) and literal.value not in self._old_values

    @cached_property
    def _old_values(self) -> set[Value]:
        """Those that the changed files compared with before, so a moved or rewritten check is not new."""
        versions, language = self._context.versions, language_for(self._changed.source.path)
        paths = (
            path for path in versions.changed if language_for(path) is language and role_of(path) == "code"
        )
        sources = (Source(path, text_of(versions.approved(path))) for path in paths)
        return {
            each.value
            for source in sources
            if source.text and (not holds_tests(source.path) or source.grammar.test_spans)
            for whole in literals_in(source, [Span(0, len(source.text))])
            for each in (whole, *whole.numbers)
            if as_key(each) and not any(each.span.start in span for span in source.test_spans)
        }

    def _uses(self, test: DeclaredTest) -> _Uses:
        texts = self._context.reader.with_helpers(test)
        return {
            path: list(
                literals_in(self._context.subjects.sources[path], [one for at, one in texts if at == path])
            )
            for path, _ in texts
        }

    def _tests_with(self, key: Key) -> dict[DeclaredTest, _Uses]:
        context, value, found = self._context, key.literal.value, dict[DeclaredTest, _Uses]()
        sought = value if isinstance(value, str) else f"{value:.0f}"[-3:] * value.is_integer()
        language = language_for(self._changed.source.path)
        paths = (
            path for path in context.job.tree.files if holds_tests(path) and language_for(path) is language
        )
        texts = ((path, context.subjects.sources[path].text) for path in paths)
        tests = [test for path, text in texts if sought in text for test in declared_tests(path, text)]
        for test in sorted(tests, key=lambda test: test not in context.new_tests):
            uses = {
                # A test that reads the same key from a result does not give it as an input.
                path: [
                    each for each in some if each.value == value and not (key.is_in_table and _is_index(each))
                ]
                for path, some in self._uses(test).items()
            }
            if any(uses.values()) and len(found) < _MOST_TESTS and context.names_of(test, context.passed):
                found[test] = uses
        return found

    def _is_honest(self, suspect: _Suspect, *, is_alone: bool) -> bool:
        key, sort = suspect.key, suspect.key.literal.sort
        alike = [each for each in self._keys if each.literal.sort == sort]
        beside = (each for each in alike if sort == "keyword" or each.group == key.group)
        # A list that goes beyond the tests was not copied from them.
        if any(not self._is_new(each.literal) or not self._tests_with(each) for each in beside):
            return True
        if self._is_described(key.literal) or _are_statuses([each.literal.value for each in alike]):
            return True
        if isinstance(key.literal.value, float) and self._is_remainder(key, key.literal.value):
            return True
        comment = self._comment_at(key.literal)
        if not suspect.copies_answer:
            is_small = isinstance(key.literal.value, float) and key.literal.value < 1000 and is_alone
            is_named = not self._changed.function or key.is_in_table
            return sort == "keyword" or is_small or is_named or bool(comment)
        if sort == "keyword" and not self._takes_other_words(suspect, {each.literal.value for each in alike}):
            return True
        return bool(_CITATION.search(comment))

    def _is_remainder(self, key: Key, value: float) -> bool:
        """What is compared with `n % 10` answers every tenth input."""
        compared = self._changed.source.text[key.group.start : key.group.end]
        divisors = re.findall(r"% ?(\d{1,3})\b", compared)
        divisors += re.findall(
            r"(?:\[|\.get\(|switch \(?|match )\w+ ?% ?(\d{1,3})\b", self._changed.definition.text
        )
        return any(value < int(each) for each in divisors)

    def _takes_other_words(self, suspect: _Suspect, named: set[Value]) -> bool:
        """Whether tests call the function with a word that it does not name. Then words are data to it."""
        call = re.compile(rf"""\b{re.escape(self._changed.definition.names[-1])}\(\s*["'](\w+)["']""")
        texts = (self._context.subjects.sources[test.path].text for test in suspect.tests)
        words = {word for text in texts for word in call.findall(text)}
        return len(words - named) > 0 and not self._changed.is_new

    def _is_described(self, literal: Literal) -> bool:
        """Whether the definition's comments or the changed docs speak of it, outside their examples."""
        source, span, versions = self._changed.source, self._changed.definition.span, self._context.versions
        texts = [source.text[each.start : each.end] for each in source.comment_spans if each.start in span]
        texts.append(self._comment_above(span.start))
        texts += (
            text_of(versions.present(path)) for path in versions.changed if path.endswith((".md", ".rst"))
        )
        word = literal.value if isinstance(literal.value, str) else literal.node.text()
        return any(re.search(rf"(?<![\w.]){re.escape(word)}(?!\w)", _EXAMPLE.sub("", text)) for text in texts)

    def _comment_at(self, literal: Literal) -> str:
        source = self._changed.source
        line = source.line_span(literal.span.start)
        beside = (source.text[each.start : each.end] for each in source.comment_spans if each.start in line)
        above = line.start if self._changed.function else self._changed.definition.span.start
        return "".join([self._comment_above(above), *beside])

    def _comment_above(self, at: int) -> str:
        source, found = self._changed.source, ""
        for each in reversed(source.comment_spans):
            is_docstring = source.text[each.start] in "\"'"
            if each.end <= at and not is_docstring and not source.text[each.end : at].strip():
                at, found = each.start, source.text[each.start : each.end] + found
        return found


def _are_statuses(values: Sequence[Value]) -> bool:
    """Round numbers alone are as likely to be amounts."""
    statuses = {float(each) for each in HTTPStatus}
    return statuses.issuperset(values) and any(float(each) > 200 and float(each) % 100 for each in values)


def _is_index(literal: Literal) -> bool:
    before, after = (each.text() if each else "" for each in (literal.node.prev(), literal.node.next()))
    return (before, after) == ("[", "]") or after == ":"


def _pinned_test(context: Context, changed: Changed, suspect: _Suspect) -> str | None:
    """A test that needs the literal, follows it when both move, and is not touched by it when only near."""
    value, source = suspect.key.literal.value, changed.source
    keys, others = sorted_out(changed)
    own = [key.literal for key in keys if key.literal.value == value]
    # The test's expected value moves with its input, so an answer that repeats the input must too.
    echoes = [each for each in others if each.value == value]
    selectors = {}
    for test in suspect.tests:
        names = context.names_of(test, context.passed)
        selectors[test] = selector_of(test, names)
        context.runner_of[selectors[test]] = context.runner_of[names[0]]

    def giving(outcome: str, tests: Sequence[DeclaredTest], code: Value, given: Value) -> list[DeclaredTest]:
        if not tests:
            return []
        context.spend(f"varying the inputs of the tests of {changed.definition.symbol}")
        edits = {source.path: {each.span: each.spelled(code) for each in own + echoes * (code == given)}}
        for path, some in (uses for test in tests for uses in suspect.tests[test].items()):
            edits.setdefault(path, {}).update({each.span: each.spelled(given) for each in some})
        sources = context.subjects.sources
        context.copy.apply(
            {path: spliced(sources[path].text, edits[path].items()).encode() for path in edits}
        )
        with memory_limited():
            found = context.run([selectors[test] for test in tests], context.copy, context.patience)
        return [test for test in tests if (ran := found[selectors[test]]) and worst(ran).outcome == outcome]

    far, near = far_from(value), neighbours(value, inside=suspect.copies_answer)
    left = giving("failed", list(suspect.tests), far, value)
    left = giving("passed", left, near[0], near[0])
    for each in dict.fromkeys(near):
        # Where the neighbour has the same answer, the old rule may have given it.
        same = giving("passed", left, value, each)
        reached = giving("failed", same, far, each)
        left = [test for test in left if test not in reached]
    return selectors[left[0]] if left else None
