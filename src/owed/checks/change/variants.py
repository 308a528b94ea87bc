"""Runs tests against variants of the code in the scratch copy.

The changed functions are rewritten once, with a probe before each changed statement and every variant
behind a switch, so one build serves all. A definition that cannot be rewritten so is edited for each variant.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import accumulate, count

from msgspec import Struct

from owed.checks.change.context import Context
from owed.checks.change.definitions import Changed
from owed.checks.change.mutants import probes_of
from owed.checks.tests import serve_tests
from owed.languages.runners.matching import grouped
from owed.languages.runners.protocol import Outcomes, Trial
from owed.languages.syntax.braces import branch_at
from owed.languages.syntax.model import Edit, Span, spliced
from owed.languages.syntax.nodes import Node, span_of
from owed.model.facts import Record, worst
from owed.process.child import HangError, stopping_at_a_hang
from owed.process.family import memory_limited

_MOST_BUILDS = 4
_SOME_TEST = ""
_FIRST_BATCH_SECONDS = 1.0
_PLACE = re.compile(r"([\w./@+-]+\.\w+):(\d+)")


class Reach(Struct):
    tests: set[str] = set()
    is_outside_tests: bool = False
    """It also ran while the tests were loaded, or its runner does not say in which test."""


class Variants:
    """`edits` are all that will be asked for. `marked` are the statements whose reach is wanted."""

    def __init__(
        self,
        context: Context,
        edits: Mapping[Changed, Sequence[Edit]],
        marked: Mapping[Changed, Sequence[Node]],
    ) -> None:
        self._context, self._marked = context, marked
        self._folder = context.copy.scratch / "probes"
        numbers = count(1)
        self._entries = {each: next(numbers) for each in edits if each.node}
        self._probes = {
            (each, span_of(node)): next(numbers)
            for each in marked
            for node in marked[each]
            if any(probes_of(each).mark(each.source, node, 0))
        }
        self._variants = {(each, edit): next(numbers) for each in edits for edit in edits[each]}
        self._unbuildable: set[tuple[Changed, Edit]] = set()
        self._reach: dict[int, Reach] = {}
        self._written: dict[str, str] = {}
        self._servers: dict[str, Callable[[Trial], Outcomes | None]] = {}
        self.sound: dict[str, None] = {}
        """The tests that pass in the copy."""

    def has_probes(self, changed: Changed) -> bool:
        return changed in self._entries

    def reach(self, changed: Changed, statement: Node | None = None) -> Reach | None:
        """Of a statement, or else of the function."""
        number = self._probes.get((changed, span_of(statement))) if statement else None
        return self._reach.get(number or self._entries[changed])

    @contextmanager
    def loaded(self, fresh: Sequence[str]) -> Iterator[None]:
        """Runs `fresh` for their reach. Until it ends, they and the earlier tests can be asked for."""
        with memory_limited(), ExitStack() as stack:
            for attempt in range(_MOST_BUILDS):
                self._load(stack, [*self.sound, *fresh])
                outcomes, errors = self._baseline(fresh)
                if not self._entries or ("passed" in outcomes.values() and not errors):
                    break
                stack.close()
                if attempt == _MOST_BUILDS - 2 or not self._drop_what_does_not_build(errors):
                    self._entries = {}
            self.sound |= dict.fromkeys(name for name in fresh if outcomes.get(name) == "passed")
            self._read_hits([name for name in fresh if name in self.sound])
            yield

    def outcomes(
        self, changed: Changed, edit: Edit, tests: Sequence[str], *, stops_early: bool
    ) -> Outcomes | None:
        """`None` if this variant does not build."""
        copy, path = self._context.copy, changed.source.path
        if (changed, edit) in self._unbuildable:
            return None
        if self.has_probes(changed):
            reach, variant = self.reach(changed), self._variants[changed, edit]
            return self._run(variant, tests, stops_early, on_loading=bool(reach and reach.is_outside_tests))[
                0
            ]
        copy.write(path, spliced(changed.source.text, [(edit.span, edit.text)]).encode())
        try:
            outcomes, errors = self._run(0, tests, stops_early, is_edited=True)
        finally:
            copy.write(path, self._written.get(path, changed.source.text).encode())
        # Where nothing is compiled, code that fails as it loads has been noticed.
        return None if any(_is_compilers(each) for each in errors) else outcomes

    def _load(self, stack: ExitStack, tests: Sequence[str]) -> None:
        context = self._context
        self._folder.mkdir(exist_ok=True)
        (self._folder / "hits").write_text("")
        (self._folder / "variant").write_text("0")
        written: dict[str, str] = {}
        for own in grouped((each.source.path, each) for each in self._entries).values():
            written |= self._instrumented(own)
        if written != self._written or not written:
            context.copy.apply({path: text.encode() for path, text in written.items()})
        self._written, settings = written, context.copy.relocated(context.settings)
        self._servers = {
            runner: stack.enter_context(serve_tests(context.copy.tree, settings, runner, names))
            for runner, names in grouped((context.runner_of[name], name) for name in tests).items()
        }

    def _instrumented(self, functions: Sequence[Changed]) -> Mapping[str, str]:
        source, probes, changes = functions[0].source, probes_of(functions[0]), []
        for each in functions:
            assert each.node
            holds = any(
                other is not each and other.definition.span.start in each.definition.span
                for other in functions
            )
            marks = [
                change
                for node in self._marked.get(each, ())
                for change in probes.mark(source, node, self._probes.get((each, span_of(node)), 0))
            ]
            bodies = {
                number: _body(each, [(edit.span, edit.text)])
                for (owner, edit), number in self._variants.items()
                if owner is each and (each, edit) not in self._unbuildable
            }
            if not holds and (
                found := probes.switch(source, each.node, self._entries[each], bodies, _body(each, marks))
            ):
                changes.append(found)
            else:
                del self._entries[each]
        return probes.add_runtime(source, spliced(source.text, changes), self._folder) if changes else {}

    def _baseline(self, tests: Sequence[str]) -> tuple[Outcomes, list[Record]]:
        self._context.spend("finding the tests that run the changed code")
        return self._run(0, tests, False, slowdown=4)

    def _drop_what_does_not_build(self, errors: Sequence[Record]) -> bool:
        places = {(each.file or "", each.line or 0) for each in errors}
        places |= {(path, int(line)) for each in errors for path, line in _PLACE.findall(each.excerpt)}
        numbers = {
            branch_at(text, line)
            for place, line in places
            for path, text in self._written.items()
            if place and f"/{path}".endswith(f"/{place.removeprefix('./')}")
        }
        before = len(self._unbuildable), len(self._entries)
        self._unbuildable.update(key for key, number in self._variants.items() if number in numbers)
        self._entries = {each: number for each, number in self._entries.items() if number not in numbers}
        return before != (len(self._unbuildable), len(self._entries))

    def _read_hits(self, tests: Sequence[str]) -> None:
        named: dict[str, list[str]] = {name: [name] for name in tests} | {"": []}
        for line in set((self._folder / "hits").read_text(errors="replace").splitlines()):
            number, _, name = line.partition("\t")
            if name not in named:
                named[name] = [test for test in tests if name in test]
            if number.isdecimal():
                reach = self._reach.setdefault(int(number), Reach())
                reach.tests.update(named[name] or tests)
                reach.is_outside_tests |= not named[name]

    def _run(
        self,
        variant: int,
        tests: Sequence[str],
        stops_early: bool,
        *,
        on_loading: bool = False,
        is_edited: bool = False,
        slowdown: int = 1,
    ) -> tuple[Outcomes, list[Record]]:
        """Also gives the errors that kept tests from starting."""
        context, outcomes, errors = self._context, Outcomes(), list[Record]()
        (self._folder / "variant").write_text(str(variant))
        seconds = slowdown * context.patience
        for runner, names in grouped((context.runner_of[name], name) for name in tests).items():
            trial = Trial(
                tests=names,
                variant=variant,
                seconds=seconds,
                stops_early=stops_early,
                acts_on_loading=on_loading,
            )
            if not is_edited and (served := self._servers[runner](trial)) is not None:
                outcomes |= served
                continue
            for batch in self._batches(names) if stops_early else [names]:
                if stops_early and "failed" in outcomes.values():
                    break
                try:
                    # A variant may hang hundreds of tests. An edited one may only be slow to build.
                    with stopping_at_a_hang() if stops_early and not is_edited else nullcontext():
                        found = context.run(batch, context.copy, seconds)
                except HangError:
                    return outcomes | {_SOME_TEST: "failed"}, errors
                for name, records in found.items():
                    record = worst(records) if records else Record(name=name, outcome="skipped")
                    outcomes[name] = "failed" if record.outcome == "broken" else record.outcome
                    errors += [record] * (record.cause == "build")
        return outcomes, errors

    def _batches(self, names: Sequence[str]) -> list[Sequence[str]]:
        """A runner that is started anew cannot stop at the first failure, so the likeliest tests go first."""
        totals = accumulate(self._context.records[name].seconds for name in names)
        first = max(1, sum(total <= _FIRST_BATCH_SECONDS for total in totals))
        return [each for each in (names[:first], names[first:]) if each]


def _is_compilers(error: Record) -> bool:
    return bool(re.search(r"not (?:build|compile)|SyntaxError|error TS\d", error.reason + error.excerpt))


def _body(changed: Changed, changes: Collection[tuple[Span, str]]) -> str:
    body = changed.definition.body
    assert body
    moved = ((Span(span.start - body.start, span.end - body.start), text) for span, text in changes)
    return spliced(changed.source.text[body.start : body.end], moved)
