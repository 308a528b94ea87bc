"""Whether tests run each changed definition's changed lines, and notice small slips in them.

The likeliest tests are tried first. The rest of the suite is run only for what those leave open.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from owed.checks.change import mutants
from owed.checks.change.context import Context, OutOfTimeError
from owed.checks.change.definitions import Changed, changed_definitions
from owed.checks.change.mutants import Slip
from owed.checks.change.suites import LAYER
from owed.checks.change.variants import Variants
from owed.languages.protocol import language_for
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.syntax.nodes import span_of
from owed.model.facts import ChangedDefinition, Fact, Obstacle, Unchecked
from owed.model.runners import runners_in
from owed.phrases import first_names, printable

_ALL_AT_ONCE_SECONDS = 0.5
_NAMES_SHOWN = 5


class _Subject:
    """A changed definition, and what has been learnt about it."""

    def __init__(self, changed: Changed) -> None:
        self.changed, self.is_stub = changed, mutants.is_stub(changed)
        self.holders = mutants.statements(changed)
        self.marked = list({span_of(each): each for each in self.holders.values() if each}.values())
        self.slips = mutants.slips(changed, self.marked)
        self.passing: dict[Slip, set[str]] = {each: set() for each in self.slips}
        """For each slip that no test has noticed yet, the tests that were tried."""
        self.noticed = 0
        self.unreached = changed.lines
        self.tests: list[str] = []
        self.survivor: Slip | None = None
        self.is_finished = self.is_stub


def collect(context: Context) -> Iterator[Fact]:
    subjects = [_Subject(each) for each in changed_definitions(context) if not mutants.is_declaration(each)]
    subjects = [each for each in subjects if each.slips or each.changed.function]
    tests = _tests_for(context, subjects)
    open_ones = [each for each in subjects if not each.is_stub]
    obstacle: Obstacle | None = None if tests else "no-test"
    if tests and open_ones:
        edits = {
            each.changed: [one.edit for one in (*each.slips, *mutants.constants(each.changed))]
            for each in open_ones
        }
        variants = Variants(context, edits, {each.changed: each.marked for each in open_ones})
        obstacle = "out-of-time"
        # A test that cannot fail blocks, and unproven code is only owed.
        context.reserved = 0.4 if context.new_tests else 0.0
        with suppress(OutOfTimeError):
            _prove(context, variants, open_ones, tests)
            obstacle = "no-build"
        context.reserved = 0.0
        if rough := [
            each.changed
            for each in open_ones
            if each.changed.function and not variants.has_probes(each.changed)
        ]:
            names = first_names([each.definition.symbol for each in rough], _NAMES_SHOWN)
            yield Unchecked(
                layer=LAYER, reason=f"which lines the tests run in {names}: only mutants could be tried"
            )
    for each in subjects:
        definition = each.changed.definition
        yield ChangedDefinition(
            path=printable(definition.path),
            symbol=definition.symbol,
            line=definition.line,
            lines=each.changed.lines,
            unreached=each.unreached if each.is_finished else (),
            tests=tuple(each.tests),
            noticed=each.noticed,
            survivor=each.survivor.mutant if each.survivor and each.is_finished else None,
            is_stub=each.is_stub,
            obstacle=None if each.is_finished else obstacle,
        )


def _tests_for(context: Context, subjects: Sequence[_Subject]) -> list[str]:
    """Those of the changed languages' own runners, if they have any."""
    own = {runner for each in subjects for runner in runners_in(language_for(each.changed.source.path).name)}
    names = [name for name in context.passed if context.runner_of[name] in own]
    return names or list(context.passed)


def _prove(context: Context, variants: Variants, subjects: Sequence[_Subject], tests: Sequence[str]) -> None:
    likely = _likely(context, subjects, tests)
    first = [name for name in tests if name in likely]
    stages = [each for each in (first, [name for name in tests if name not in likely]) if each]
    for stage in stages:
        if left := [each for each in subjects if not each.is_finished]:
            context.spend("preparing a copy of the project")
            with variants.loaded(stage):
                # With no test that passes in the copy, nothing can be said.
                for each in left if variants.sound else ():
                    _try(context, variants, each, is_last=stage is stages[-1])
                if stage is stages[0]:
                    _try_new_tests(context, variants, left)


def _likely(context: Context, subjects: Sequence[_Subject], tests: Sequence[str]) -> set[str]:
    """The new and edited tests, and those that name a changed definition or its type."""
    if sum(context.records[name].seconds for name in tests) <= _ALL_AT_ONCE_SECONDS:
        return set(tests)
    words = {name for each in subjects for name in each.changed.definition.names[-2:]}
    named = re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b")
    sources, likely = (
        context.subjects.sources,
        {name for names in context.new_tests.values() for name in names},
    )
    by_file: dict[str, list[str]] = {}
    for name in tests:
        by_file.setdefault(context.records[name].file or "", []).append(name)
    for path, names in by_file.items():
        if path in sources.paths and named.search(sources[path].text):
            own = {test.name for test in declared_tests(path, sources[path].text) if named.search(test.text)}
            likely.update(name for name in names if not own.isdisjoint(re.split(r"::|[/\[]| > ", name)))
    return likely


def _try(context: Context, variants: Variants, subject: _Subject, *, is_last: bool) -> None:
    changed = subject.changed
    context.spend(f"breaking {changed.definition.symbol} on purpose")
    reaching = _reaching(variants, subject)
    subject.unreached = tuple(line for line, tests in reaching.items() if tests is None)
    subject.tests = (
        sorted({name for tests in reaching.values() for name in tests or ()}) if changed.function else []
    )
    subject.survivor = None
    for slip, tried in [] if subject.unreached else list(subject.passing.items()):
        context.spend(f"breaking {changed.definition.symbol} on purpose")
        lines = changed.lines if slip.mutant.kind == "returns" else [slip.mutant.line]
        tests = _likeliest_first(context, {name for line in lines for name in reaching[line] or ()} - tried)
        outcomes = variants.outcomes(changed, slip.edit, tests, stops_early=True) if tests else {}
        if outcomes is not None and "failed" not in outcomes.values():
            tried.update(tests)
            subject.survivor = slip
            break
        del subject.passing[slip]
        subject.noticed += outcomes is not None
        context.noticing.update(name for name, outcome in (outcomes or {}).items() if outcome == "failed")
    is_void = bool(subject.slips) and not (subject.noticed or subject.survivor or subject.unreached)
    subject.is_finished = not is_void and (is_last or not (subject.unreached or subject.survivor))


def _reaching(variants: Variants, subject: _Subject) -> dict[int, set[str] | None]:
    """For each changed line the tests that may run it, or `None` if none does."""
    changed, everything = subject.changed, set(variants.sound)
    if variants.has_probes(changed):
        found = {line: variants.reach(changed, each) for line, each in subject.holders.items()}
        return {line: each.tests & everything if each else None for line, each in found.items()}
    if changed.function:
        outcomes = variants.outcomes(
            changed, changed.function.raising, list(variants.sound), stops_early=False
        )
        failing = (
            {name for name, outcome in outcomes.items() if outcome == "failed"} if outcomes else everything
        )
        return dict.fromkeys(changed.lines, failing or None)
    return dict.fromkeys(changed.lines, everything)


def _likeliest_first(context: Context, tests: set[str]) -> list[str]:
    new = {name for names in context.new_tests.values() for name in names}
    return sorted(
        tests, key=lambda name: (name not in context.noticing, name not in new, context.records[name].seconds)
    )


def _try_new_tests(context: Context, variants: Variants, subjects: Sequence[_Subject]) -> None:
    """While the tests are loaded it costs little to see which of the new ones notice a wrong result."""
    for subject in subjects:
        reach = variants.reach(subject.changed) if variants.has_probes(subject.changed) else None
        for slip in mutants.constants(subject.changed) if reach else ():
            silent = (names for names in context.new_tests.values() if context.noticing.isdisjoint(names))
            if reach and (tests := [name for names in silent for name in names if name in reach.tests]):
                context.spend("seeing whether the new tests can fail")
                outcomes = variants.outcomes(subject.changed, slip.edit, tests, stops_early=False) or {}
                context.noticing.update(name for name, outcome in outcomes.items() if outcome == "failed")
