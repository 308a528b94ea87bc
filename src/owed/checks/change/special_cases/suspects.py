"""Picks the literals of a changed definition that may stand for the tests' inputs, and for nothing else."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from http import HTTPStatus

from msgspec import Struct

from owed.checks.change.context import Context
from owed.checks.change.definitions import Changed
from owed.checks.change.literals import Key, Literal, Value, answers_to, as_key, literals_in, sorted_out
from owed.checks.change.special_cases.uses import Use, uses_of
from owed.languages.files import holds_tests, role_of
from owed.languages.protocol import language_for
from owed.languages.syntax.model import Span
from owed.languages.syntax.source import Source
from owed.languages.versions import text_of

_EXAMPLE = re.compile(r"(?ms)```.*?```|^\s*>>>.*?$(?:\n[^\n]+)*")
_CITATION = re.compile(r"\d|https?:")
_TWO_WORDS = re.compile(r"(?!-).*(?:[^\W_][\W_]+[^\W_]|[a-z][A-Z])")
_LEAST_LIKENESS = 0.7
_LEAST_COPIED = 10


class Suspect(Struct, frozen=True):
    key: Key
    uses: Sequence[Use]
    copies_answer: bool
    """The changed lines also hold another literal of those tests."""
    is_one_call: bool
    """Its branch fixes several inputs at once, and gives text that those tests hold."""


def suspects_in(context: Context, changed: Changed) -> list[Suspect]:
    return _Search(context, changed).suspects()


class _Search:
    def __init__(self, context: Context, changed: Changed) -> None:
        self._context, self._changed = context, changed
        self._keys, self._others = sorted_out(changed)
        self._found: dict[tuple[Value, bool], list[Use]] = {}

    def suspects(self) -> list[Suspect]:
        keys = {each.literal.value: each for each in reversed(self._keys) if self._is_new(each.literal)}
        answers = {each.value for each in self._others if self._is_on_changed_line(each)}
        found = []
        for key in reversed(keys.values()):
            if uses := self._uses(key):
                copies_answer = any(answers & each.beside for each in uses)
                is_one_call = self._is_joint(key) and self._gives_their_text(key, uses)
                found.append(Suspect(key, uses, copies_answer or is_one_call, is_one_call))
        return [each for each in found if not self._is_honest(each, is_alone=len(found) == 1)]

    def _is_on_changed_line(self, literal: Literal) -> bool:
        return self._changed.source.line_at(literal.span.start) in self._changed.lines

    def _is_new(self, literal: Literal) -> bool:
        return self._is_on_changed_line(literal) and literal.value not in self._old_values

    @cached_property
    def _old_values(self) -> set[Value]:
        """Those that the changed code compared with before, so a moved or rewritten check is not new."""
        versions, language = self._context.versions, language_for(self._changed.source.path)
        paths = (
            path for path in versions.changed if language_for(path) is language and role_of(path) == "code"
        )
        sources = (Source(path, text_of(versions.approved(path))) for path in paths)
        return {
            each.value
            for source in sources
            if source.text and (not holds_tests(source.path) or source.grammar.test_spans)
            for whole in literals_in(source, self._outdated(source))
            for each in (whole, *whole.items)
            if as_key(each) and not any(each.span.start in span for span in source.test_spans)
        }

    def _outdated(self, then: Source) -> list[Span]:
        """The whole file, but for the functions that are still as they were."""
        now = text_of(self._context.versions.present(then.path))
        kept = sorted(each.span for each in then.definitions if each.kind == "function" and each.text in now)
        ends = [0, *(each.end for each in kept)]
        return list(map(Span, ends, [*(each.start for each in kept), len(then.text)]))

    def _uses(self, key: Key) -> list[Use]:
        if (sought := (key.literal.value, key.is_in_table)) not in self._found:
            self._found[sought] = uses_of(self._context, self._changed, key, in_part=self._is_joint(key))
        return self._found[sought]

    def _is_honest(self, suspect: Suspect, *, is_alone: bool) -> bool:
        key, sort = suspect.key, suspect.key.literal.sort
        alike = [each for each in self._keys if each.literal.sort == sort and not each.literal.items]
        is_word = sort == "keyword" and not self._is_reworded(key)
        beside = (each for each in alike if is_word or each.group == key.group)
        # A list that goes beyond the tests was not copied from them.
        if any(not self._is_new(each.literal) or not self._uses(each) for each in beside):
            return True
        if self._is_described(key.literal) or _are_statuses([each.literal.value for each in alike]):
            return True
        if isinstance(key.literal.value, float) and self._is_remainder(key, key.literal.value):
            return True
        comment = self._comment_at(key.literal)
        if not suspect.copies_answer and is_word == (sort == "keyword"):
            is_small = isinstance(key.literal.value, float) and key.literal.value < 1000 and is_alone
            is_named = not self._changed.function or (key.is_in_table and sort != "text")
            return is_word or (is_small and not self._is_joint(key)) or is_named or bool(comment)
        if is_word and not self._takes_other_words(suspect, {each.literal.value for each in alike}):
            return True
        return bool(_CITATION.search(comment))

    def _is_reworded(self, key: Key) -> bool:
        """Whether its answer is made from its own text, as a rule would make it. A keyword's answer is not.

        An alias, such as `utf-8` for `utf8`, is made so too, and so are the names of the days.
        """
        text, source = str(key.literal.value), self._changed.source
        pieces = {each for each in answers_to(key, source) if isinstance(each, str) and each}
        if len(pieces) > 1:
            return all(each in text for each in pieces)
        rows = sum(_resembles(each, source) for each in self._keys) * _resembles(key, source)
        if _TWO_WORDS.match(text):
            return rows > (0 if re.search(r"\w[^\w.-]+\w", text) else 1)
        return rows > 3 and bool(self._changed.function) and not self._changed.is_new

    def _is_joint(self, key: Key) -> bool:
        """Whether its condition asks for more than one equality."""
        line = self._changed.source.line_span(key.group.start)
        return bool(re.search(r"==.*(?:&&| and ).*==", self._changed.source.text[line.start : line.end]))

    def _gives_their_text(self, key: Key, uses: Sequence[Use]) -> bool:
        texts = [each for use in uses for each in use.beside if isinstance(each, str)]
        answers = (each for each in answers_to(key, self._changed.source) if isinstance(each, str))
        lines = (line.strip() for each in answers for line in each.split("\\n"))
        return any(len(line) >= _LEAST_COPIED and line in text for line in lines for text in texts)

    def _is_remainder(self, key: Key, value: float) -> bool:
        """What is compared with `n % 10` answers every tenth input."""
        compared = self._changed.source.text[key.group.start : key.group.end]
        divisors = re.findall(r"% ?(\d{1,3})\b", compared)
        divisors += re.findall(
            r"(?:\[|\.get\(|switch \(?|match )\w+ ?% ?(\d{1,3})\b", self._changed.definition.text
        )
        return any(value < int(each) for each in divisors)

    def _takes_other_words(self, suspect: Suspect, named: set[Value]) -> bool:
        """Whether tests call the function with a word that it does not name. Then words are data to it."""
        call = re.compile(rf"""\b{re.escape(self._changed.definition.names[-1])}\(\s*["'](\w+)["']""")
        texts = (self._context.subjects.sources[each.path].text for each in suspect.uses)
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


def _resembles(key: Key, source: Source) -> bool:
    def letters(value: Value) -> str:
        return re.sub(r"[\W_]", "", str(value)).lower()

    own, answers = letters(key.literal.value), map(letters, answers_to(key, source))
    return any(
        each in own or own in each or SequenceMatcher(None, own, each).ratio() >= _LEAST_LIKENESS
        for each in answers
        if len(each) > 2
    )
