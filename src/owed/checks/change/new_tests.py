"""Whether each new or edited test can fail: on broken code, or on the base's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from owed.checks.challenge.alterations import Alteration
from owed.checks.challenge.new_tests import NewTests
from owed.checks.challenge.reading import Reading, asserts_something
from owed.checks.challenge.runner import AlterationRunner, Proof
from owed.checks.change.context import Context, OutOfTimeError, selector_of
from owed.checks.change.definitions import code_of
from owed.checks.change.suites import LAYER
from owed.languages.files import is_test_side, role_of
from owed.languages.protocol import language_for
from owed.languages.runners.matching import grouped
from owed.languages.syntax.declared_tests import DeclaredTest
from owed.languages.syntax.model import Edit
from owed.languages.versions import Edits, text_of
from owed.model.contract import Selector
from owed.model.facts import BreakageUnnoticed, Fact, IdleTest, Record, TestRun, Unchecked, worst
from owed.phrases import first_names, printable

_Tests = Mapping[DeclaredTest, Sequence[str]]
_MISSING_NAME = re.compile(r"AttributeError|ImportError|NameError|ModuleNotFound|is not (?:a \w+|defined)")
_KNOWS_OF_STUB = re.compile(r"(?i)implement|todo|mock|patch|spy|stub")


def collect(context: Context) -> Iterator[Fact]:
    shadowed = _shadowed(context)
    yield from (IdleTest(name=each.name, location=_location(each), why="shadowed") for each in shadowed)
    absent = [test for test, names in context.new_tests.items() if not names and test not in shadowed]
    files = {each.file for each in context.records.values() if each.outcome != "broken"}
    # The title of a test may be computed, and then it runs under another.
    if names := [printable(each.name) for each in absent if each.path in files and each.name.isidentifier()]:
        yield Unchecked(layer=LAYER, reason=f"new tests that their runner left out: {first_names(names, 3)}")
    ran = {
        test: [name for name in names if name in context.passed] for test, names in context.new_tests.items()
    }
    tests = {
        test: names
        for test, names in ran.items()
        if names and test not in shadowed and language_for(test.path).mutation
    }
    readings = {
        test: context.reader.read_tests([[test]])
        if _is_in_a_program(context, names)
        else _reading(context, names[0])
        for test, names in tests.items()
    }
    for test in [test for test in tests if _accepts_a_stub(context, test, readings[test])]:
        yield IdleTest(name=tests.pop(test)[0], location=_location(test), why="stub")
    # Only a program's result is known, and it fails if any of its tests does.
    crowded = [
        test
        for test, names in tests.items()
        if len(context.reader.find(names[0])) > 1 and _is_in_a_program(context, names)
    ]
    tests = {
        test: names for test, names in tests.items() if _is_in_doubt(context, test, names, readings[test])
    }
    yield from _in_one_program(context, [test for test in crowded if test in tests], readings)
    tests = {test: names for test, names in tests.items() if test not in crowded}
    green: list[DeclaredTest] = []
    try:
        green = _green_at_base(context, tests, readings)
        tests = {test: tests[test] for test in green}
        yield from _challenge(context, tests, readings)
    except OutOfTimeError:
        for test, names in tests.items():
            is_empty = test in green and readings[test].no_assertion
            yield IdleTest(
                name=names[0], location=_location(test), why="no-assertion" if is_empty else "out-of-time"
            )


def _accepts_a_stub(context: Context, test: DeclaredTest, reading: Reading) -> bool:
    """It calls a function that can only say it is not written, and passes without expecting that."""
    code, probes = context.reader.code_of(test), language_for(test.path).probes
    if not probes or _KNOWS_OF_STUB.search(code.replace(test.name, "", 1)):
        return False
    named = (each.definition for each in context.subjects.named(reading.words, reading.family))
    for name, alike in grouped((each.names[-1], each) for each in named).items():
        only = alike[0]
        is_called = len(alike) == len(only.names) == 1 and re.search(rf"\b{re.escape(name)}\(", test.body)
        body = code_of(context.subjects.sources[only.path], only.body) if is_called and only.body else ""
        if re.fullmatch(probes.stub, body.strip(" \t\r\n{}"), re.DOTALL):
            return True
    return False


def _is_in_a_program(context: Context, names: Sequence[str]) -> bool:
    return bool(context.records[names[0]].sources)


def _in_one_program(
    context: Context, tests: Sequence[DeclaredTest], readings: Mapping[DeclaredTest, Reading]
) -> Iterator[Fact]:
    for test in tests:
        if readings[test].no_assertion:
            yield IdleTest(name=test.name, location=_location(test), why="no-assertion")
        else:
            reason = "it has assertions, but its runner gives one result for all the tests of its program"
            yield Unchecked(layer=LAYER, reason=f"whether `{test.name}` can fail: {reason}")


def _location(test: DeclaredTest) -> str:
    return f"{printable(test.path)}:{test.line}"


def _shadowed(context: Context) -> list[DeclaredTest]:
    """Tests that never run because a later one has their name, where the base had no such pair."""

    def hidden(tests: Sequence[DeclaredTest]) -> list[DeclaredTest]:
        namesakes = grouped(((each.path, each.names), each) for each in tests)
        return [
            each
            for alike in namesakes.values()
            for each in alike[:-1]
            if each.content != alike[-1].content
            and not context.subjects.sources[each.path].grammar.titled_tests
            and not context.subjects.sources[each.path].grammar.overloads
        ]

    present = [each for each in context.tests_then if each.path in context.subjects.sources.paths]
    old = {each.content for each in hidden(present)}
    idle = (test for test, names in context.new_tests.items() if not names and _is_replaced(context, test))
    return [
        each
        for each in dict.fromkeys((*hidden(context.tests_now), *idle))
        if each.content not in old and not _is_alternative(context, each)
    ]


def _is_replaced(context: Context, test: DeclaredTest) -> bool:
    """Whether a later class has the name of its own."""
    source = context.subjects.sources[test.path]
    later = (each for each in source.definitions if each.span.start >= test.span.end)
    return source.grammar.indented and any(each.names == test.names[:-1] for each in later)


def _is_alternative(context: Context, test: DeclaredTest) -> bool:
    """One of two in the branches of an `if`, or under different `cfg`s."""
    text = context.subjects.sources[test.path].text
    indent = test.span.start - text.rfind("\n", 0, test.span.start) - 1
    return "cfg" in test.text or "\n#if" in text or indent > 4 * (len(test.names) - 1)


def _reading(context: Context, name: str) -> Reading:
    return context.reader.read(TestRun(selector=Selector(name), runners=(), records=(context.records[name],)))


def _is_in_doubt(context: Context, test: DeclaredTest, names: Sequence[str], reading: Reading) -> bool:
    if not reading.no_assertion:
        return context.noticing.isdisjoint(names)
    family, mutation = language_for(test.path).name, language_for(test.path).mutation
    is_new = all(each.names != test.names for each in context.tests_then)
    if is_new and mutation and re.match(mutation.needs_no_assertion, test.text):
        return False
    # One that never had an assertion is no weaker for an edit.
    return not any(
        each.names == test.names and not asserts_something(each.text, family) for each in context.tests_then
    )


def _green_at_base(
    context: Context, tests: _Tests, readings: Mapping[DeclaredTest, Reading]
) -> list[DeclaredTest]:
    """Those that show nothing by failing on the base's code."""
    if not tests or not (edits := _base_code(context)):
        return list(tests)
    context.spend("running the new tests on the base's code")
    context.copy.apply(edits)
    found = context.run([name for names in tests.values() for name in names], context.copy)
    changed = {name for each in context.subjects.changed for name in each.definition.names}

    def is_red(test: DeclaredTest, record: Record) -> bool:
        if record.outcome == "failed" and not _MISSING_NAME.search(record.reason):
            return True
        # That new code is missing shows only that it is called: all that a test without assertions claims.
        calls_it = readings[test].no_assertion and not changed.isdisjoint(readings[test].words)
        return record.cause == "timeout" or (record.outcome in ("failed", "broken") and calls_it)

    return [
        test
        for test, names in tests.items()
        if not any(found[name] and is_red(test, worst(found[name])) for name in names)
    ]


def _base_code(context: Context) -> Edits:
    """What turns the copy into the base's code under the new tests."""
    versions, edits = context.versions, Edits()
    for path in versions.changed:
        if not (is_test_side(path) or path.startswith("../")):
            then, now, inline = (
                versions.approved(path),
                versions.present(path),
                language_for(path).inline_tests,
            )
            edits[path] = (
                inline.restore(text_of(now), text_of(then)).encode() if inline and now and then else then
            )
    return (
        edits if any(role_of(path) != "other" or not path.endswith((".md", ".rst")) for path in edits) else {}
    )


def _challenge(context: Context, tests: _Tests, readings: Mapping[DeclaredTest, Reading]) -> Iterator[Fact]:
    by_selector = {selector_of(test, names): test for test, names in tests.items()}
    proofs = [
        Proof(contract, scenario, readings[by_selector[scenario.name]])
        for runner, own in grouped(
            (context.runner_of[tests[test][0]], each) for each, test in by_selector.items()
        ).items()
        for contract, scenario in context.as_scenarios(own, runner)
    ]
    if not proofs:
        return
    context.copy.restore()
    runner = AlterationRunner(
        context.copy, context.subjects, lambda _: context.spend("seeing whether the new tests can fail")
    )
    failing = runner.failing_clean(proofs)
    sound = [each for each in proofs if each not in failing]
    for proof, reason in failing.items():
        yield Unchecked(
            layer=LAYER,
            reason=f"whether `{proof.scenario.name}` can fail: in a copy of the project, {reason}",
        )
    by_name = {proof.scenario.name: proof for proof in sound}
    for fact in list(NewTests(runner, sound).facts(sound)):
        if isinstance(fact, Unchecked):
            yield Unchecked(layer=LAYER, reason=fact.reason)
        elif isinstance(fact, BreakageUnnoticed):
            name, test = fact.scenario, by_selector[fact.scenario]
            if fact.no_assertion or not _noticed_nothing_before(context, runner, test, by_name[name]):
                why: Literal["no-assertion", "unnoticed"] = (
                    "no-assertion" if fact.no_assertion else "unnoticed"
                )
                yield IdleTest(name=name, location=_location(test), why=why, diff=fact.diff)
            else:
                reason = "it notices no broken code, but neither did it before the edit"
                yield Unchecked(layer=LAYER, reason=f"whether `{name}` can fail: {reason}")


def _noticed_nothing_before(
    context: Context, runner: AlterationRunner, test: DeclaredTest, proof: Proof
) -> bool:
    """A test of an old bug may fail on nothing but that bug, and to tidy it does not weaken it."""
    then = [each for each in context.tests_then if (each.path, each.names) == (test.path, test.names)]
    if len(then) != 1:
        return False
    undone = test.path, Edit(test.span, then[0].text)
    return all(
        runner.run(Alteration(each.kind, (*each.edits, undone)), [proof]) == ["unnoticed"]
        for each in proof.met("unnoticed")
    )
