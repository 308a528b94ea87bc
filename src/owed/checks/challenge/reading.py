"""What a scenario's tests seem to do, from their text. It guides the runs and weighs what they leave open."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from owed.checks.challenge.alterations import Subjects, family_of
from owed.languages.files import holds_tests, is_test_side
from owed.languages.protocol import language_for, language_named
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import Edit, Span, spliced
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.stubs import split
from owed.model.facts import TestRun

_STRING = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
_CHECKING = r"\w*(?:[aA]ssert|[eE]xpect|[vV]erify|[rR]equire(?!\()|[sS]napshot)\w*"
_LITERAL = re.compile(r"(?:[\s()!=<>+*-]|\d|\b(?:[tT]rue|[fF]alse|None|null|undefined|not|is|s\d+)\b)*")
_COMPARISON = re.compile(r"[=!]==?|[<>]=|\bis\b")
_BINDING = re.compile(r"(?:^|[;{])\s*(?:let |const |var )?(\w+) :?= ([^;\n]+)", re.MULTILINE)
_BARE_CALL = re.compile(rf"^\s*(?:await )?(?!{_CHECKING}|t\.|test\b|it\b)[\w.]+\(", re.MULTILINE)


def asserts_something(code: str, family: str | None) -> bool:
    """Whether it holds an assertion that could fail. What cannot be read counts as one."""
    if not (mutation := language_named(family).mutation):
        return True
    numbers: dict[str, int] = {}
    code = _STRING.sub(lambda string: f"s{numbers.setdefault(string[0], len(numbers))}", code)
    # Where no statement acts in between, a name is as good as what it was given.
    bindings = _BINDING.findall(code)
    known = {} if _BARE_CALL.search(code) or len(dict(bindings)) < len(bindings) else dict(bindings)
    return not all(
        _is_trivial(operands, known)
        for operands in _operands(code, mutation.assertion.replace("CHECKING", _CHECKING))
    )


def _operands(code: str, assertion: str) -> Iterator[list[str]]:
    """For each assertion, what it looks at. Nothing, where that cannot be read."""
    matchers: set[int] = set()
    for match in re.finditer(assertion, code):
        rest = code[match.end() :]
        if match.start() in matchers or re.search(r"\b(?:def|fn|func|function) $", code[: match.start()]):
            continue
        # A mock holds what it compares its arguments with.
        if rest.startswith("(") and not re.match(r"assert_(?:called|awaited|any|has)", match[0]):
            given, after = _arguments(rest)
            if matcher := re.match(r"\.to\w+(?=\()", after):
                matchers.add(len(code) - len(after) + 1)
                given += _arguments(after[matcher.end() :])[0]
            given = [each for each in given if each != "t"]
            compares = matcher or re.search(r"(?i)eq|is$|same", match[0])
            yield given[:2] if compares else _sides(given[0]) if given else []
        elif match[0] in ("assert", "if"):
            line = re.split(r"\n| \{", rest, maxsplit=1)[0] if match[0] == "if" else rest.partition("\n")[0]
            yield _sides(split(line)[0]) if line.strip(" (,") else []
        else:
            yield []


def _arguments(text: str) -> tuple[list[str], str]:
    depth = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if not depth:
            return split(text[1:at]), text[at + 1 :]
    return [], ""


def _sides(condition: str) -> list[str]:
    return _COMPARISON.split(condition)


def _is_trivial(operands: list[str], known: dict[str, str]) -> bool:
    values = ["".join(known.get(each.strip(), each).split()) for each in operands]
    if len(values) == 2 and values[0] == values[1]:
        return True
    return bool(values) and all(_LITERAL.fullmatch(each) for each in operands)


_WORD = re.compile(r"[\w$]+")
_HELPER_DEPTH = 3
_ONLY_LOGS = re.compile(r"\bif\b.*(?:!=|not |!\w).*[:{]\s*[\w.]*(?:[lL]og|[pP]rint)\w*!?\(")
_ASSERTION_LINE = re.compile(r"(?m)^([ \t]+)(?:self\.|await )?(?:assert\w*|expect)\b")


class Reading(Struct, frozen=True, kw_only=True):
    """All is empty for a test that cannot be found, as when a macro makes it."""

    location: str = ""
    family: str | None = None
    paths: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()
    """The names in the tests, and in the helpers and fixtures that they name."""
    no_assertion: bool = False
    """They have no assertion that could fail."""
    failing: tuple[tuple[str, Edit], ...] = ()
    """The edits, each with its path, that fail a test as soon as it gets to an assertion."""


class Reader:
    def __init__(self, subjects: Subjects) -> None:
        self._sources = subjects.sources
        self.programs: dict[str, tuple[str, ...]] = {}
        """The sources of each test that is a whole program."""

    def read(self, run: TestRun | None) -> Reading:
        records = run.records if run else ()
        self.programs |= {each.name: each.sources for each in records if each.sources}
        return self.read_tests([self.find(record.name) for record in records])

    def read_tests(self, found: Sequence[Sequence[DeclaredTest]]) -> Reading:
        """For each test that ran, those that it may be."""
        tests = list(dict.fromkeys(test for each in found for test in each))
        if not tests:
            return Reading()
        texts = [text for test in tests for text in self.with_helpers(test)]
        family = family_of(tests[0].path)
        asserts = any(asserts_something(self._effective(*text), family) for text in texts)
        return Reading(
            location=f"{tests[0].path}:{tests[0].line}",
            family=family,
            paths=tuple(dict.fromkeys(test.path for test in tests)),
            words=frozenset(
                word for text in texts for word in _WORD.findall(self._code(*text, strings=False))
            ),
            no_assertion=all(found) and (not asserts or all(map(self._drops_its_checks, tests))),
            failing=tuple(edit for test in tests for edit in self._failing(test)),
        )

    def _drops_its_checks(self, test: DeclaredTest) -> bool:
        """What its helpers assert about their set-up does not make up for that."""
        family = family_of(test.path)
        if asserts_something(self._effective(test.path, test.span), family):
            return False
        code = self._code(test.path, test.span)
        return bool(_ONLY_LOGS.search(code)) or asserts_something(code, family)

    def _failing(self, test: DeclaredTest) -> Iterator[tuple[str, Edit]]:
        if (mutation := language_for(test.path).mutation) and mutation.failing_statement:
            for line in _ASSERTION_LINE.finditer(self._code(test.path, test.span)):
                at = test.span.start + line.start()
                yield test.path, Edit(Span(at, at), f"{line[1]}{mutation.failing_statement}\n")

    def code_of(self, test: DeclaredTest) -> str:
        """With that of the helpers and marks that it names."""
        return "\n".join(self._code(*text) for text in self.with_helpers(test))

    def find(self, name: str) -> list[DeclaredTest]:
        """Of the tests of that name, those whose file and scopes agree best with the rest of it."""
        words = set(_WORD.findall(name))
        program = [path for path in self.programs.get(name, ()) if path in self._paths]
        paths = program or [path for path in self._paths if name.startswith(path)] or self._paths
        alike = [
            test
            for path in paths
            for test in declared_tests(path, self._sources[path].text)
            if test.is_named_by(name)
        ]

        def agreement(test: DeclaredTest) -> int:
            return len(words.intersection(_WORD.findall(" ".join((test.path, *test.names)))))

        best = max(map(agreement, alike), default=0)
        within = (test for path in program for test in declared_tests(path, self._sources[path].text))
        # A program may have the name of one of its several tests.
        is_one = alike and (
            not program or [*self.programs.values()].count(self.programs[name]) > 1 or len(alike[0].names) > 1
        )
        return [test for test in alike if agreement(test) == best] if is_one else list(within)

    def with_helpers(self, test: DeclaredTest) -> Sequence[tuple[str, Span]]:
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

    def _effective(self, path: str, span: Span) -> str:
        """Without the blocks whose failures go nowhere."""
        code, mutation = self._code(path, span), language_for(path).mutation
        if not (mutation and re.search(r"\b(?:except|catch)\b", code) and mutation.swallowing):
            return code
        blocks = (span_of(each) for each in find(self._sources[path].root, ["try_statement"]))
        inside = [
            Span(each.start - span.start, each.end - span.start) for each in blocks if each.start in span
        ]
        dropped = (each for each in inside if re.fullmatch(mutation.swallowing, code[each.start : each.end]))
        return spliced(code, ((each, "") for each in dropped))

    def _code(self, path: str, span: Span, *, strings: bool = True) -> str:
        """Without comments, except for a test whose check may be in one."""
        source = self._sources[path]
        text = source.text[span.start : span.end]
        if (mutation := language_for(path).mutation) and mutation.has_implicit_check(text):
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
