"""`--refactor`: calls each changed function before and after, as the tests do and with variations of that.

Each side makes the calls from inside its own run of the same test, so a method gets a real object of its own
version, and nothing has to be carried between them.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from random import Random
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.checks.change.context import Context, OutOfTimeError
from owed.checks.change.refactor.functions import Function, Side, functions_to_compare
from owed.checks.change.refactor.outcomes import (
    Outcome,
    as_call,
    described,
    differing,
    is_reshaped,
    start_alike,
)
from owed.checks.change.refactor.sandboxed import run_sandboxed
from owed.checks.scratch import Copy
from owed.languages.protocol import language_for
from owed.languages.runners.matching import grouped
from owed.languages.syntax.model import spliced
from owed.languages.syntax.nodes import find, span_of
from owed.model.facts import Comparison, NoComparison
from owed.model.runners import runners_in
from owed.phrases import printable
from owed.ports.sandbox import obstacle
from owed.ports.variation.arguments import Edits, Variations, edited

_CALLS_REPEATED, _CALLS_VARIED = 60, 12
_VARIATIONS_OF_A_CALL = 240
_Plan = dict[str, dict[str, Edits]]
_Outcomes = dict[tuple[str, str], Outcome]


class _Line(Struct):
    key: str
    defaults: dict[str, Any] = {}
    lines: frozenset[int] = frozenset()
    number: str = ""
    outcome: Outcome = {}


def collect(context: Context) -> Iterator[Comparison]:
    if not context.job.options.refactor:
        return
    functions = functions_to_compare(context)
    by_language = grouped(
        (language_for(each.after.source.path).name, name) for name, each in functions.items()
    )
    for language, names in by_language.items():
        own, runners = (
            {name: functions[name] for name in names},
            set(runners_in(language)) & {*context.runners},
        )
        found: dict[str, Comparison] = {}
        why: NoComparison = "not-called"
        if not language_for(own[names[0]].after.source.path).recall:
            why = "language"
        elif obstacle(strict=True):
            why = "no-sandbox"
        else:
            try:
                for runner in sorted(runners):
                    found |= _Comparer(context, runner, {n: own[n] for n in own if n not in found}).compare()
            except OutOfTimeError:
                why = "out-of-time"
        for name, each in own.items():
            if name in found or each.is_changed:
                yield found.get(name) or _fact(each, obstacle=why)


def _fact(function: Function, **fields: Any) -> Comparison:
    definition = function.after.definition
    return Comparison(
        path=printable(definition.path), symbol=definition.symbol, line=definition.line, **fields
    )


class _Comparer:
    def __init__(self, context: Context, runner: str, functions: Mapping[str, Function]) -> None:
        self._context, self._functions = context, functions
        self._settings = replace(context.settings, runner=runner)
        self._tests = [name for name in context.passed if context.runner_of[name] == runner]
        self._given: dict[str, Any] = {}

    def compare(self) -> dict[str, Comparison]:
        if not self._functions or not (plan := self._plan()):
            return {}
        before, after = self._both(plan, seed=0)
        shared = [
            each for each in before if each in after and (each[0], "0") in before and (each[0], "0") in after
        ]
        shared = [each for each in shared if start_alike(before[each], after[each])]
        suspects = [each for each in shared if self._differs(each, before, after)]
        suspects.sort(key=lambda each: len(self._call(each, plan)))
        by_function = grouped((_name_in(each[0]), each) for each in suspects)
        again: _Plan = {}
        for key, number in (each for some in by_function.values() for each in some[:5]):
            again.setdefault(key, {})[number] = plan[key][number]
        repeats = self._both(again, seed=1) if again else ({}, {})
        found = {}
        for name, calls in grouped((_name_in(each[0]), each) for each in shared).items():
            found[name] = _fact(self._functions[name], calls=len(calls))
            for each in by_function.get(name, ()):
                if (repeats[0].get(each), repeats[1].get(each)) == (before[each], after[each]):
                    found[name] = self._difference(found[name], each, plan, before, after)
                    break
        return found

    def _differs(self, call: tuple[str, str], before: _Outcomes, after: _Outcomes) -> bool:
        """An error that the base does not raise on purpose marks an argument that it was not made for."""
        error, source = before[call].get("raises"), self._functions[_name_in(call[0])].before.code
        is_meant = not error or call[1] == "0" or re.search(rf"(?:raise|throw new) [\w.]*\b{error}\b", source)
        return bool(is_meant and differing(before[call], after[call]))

    def _difference(
        self, fact: Comparison, call: tuple[str, str], plan: _Plan, before: _Outcomes, after: _Outcomes
    ) -> Comparison:
        name, part = _name_in(call[0]), differing(before[call], after[call]) or ""
        own = (each for each in before if each[1] == "0" and each in after and _name_in(each[0]) == name)
        altered = (each for each in own if differing(before[each], after[each]))
        function = self._functions[name]
        # Its callers may have changed with it, or not mind a list that is now an iterator.
        if function.is_private and any(
            function.has_changed_caller or is_reshaped(before[each], after[each]) for each in altered
        ):
            return replace(fact, obstacle="new-role")
        shown = {"before": described(before[call], part), "after": described(after[call], part)}
        return replace(fact, call=self._call(call, plan), **shown)

    def _call(self, call: tuple[str, str], plan: _Plan) -> str:
        edits, passed = plan[call[0]][call[1]], json.loads(call[0])[2]
        given = reduce(lambda whole, edit: edited(whole, *edit), edits, self._given[call[0]])
        named = {*passed[1], *(path[1] for path, _ in edits if path[0] == 1)}
        given = [given[0], {name: each for name, each in given[1].items() if name in named}]
        return as_call(self._functions[_name_in(call[0])].after.definition.names[-1], given)

    def _plan(self) -> _Plan:
        lines = self._run(self._context.copy, "after", None, seed=0)
        self._given = {each.key: [json.loads(each.key)[2][0], each.defaults] for each in lines}
        plan: _Plan = {}
        for name, own in grouped((_name_in(each.key), each) for each in lines).items():
            function, keys = self._functions[name], _widest_first(own)
            is_public = not function.is_private and self._is_named_by_a_test(function)
            variations = Variations([self._given[key] for key in keys], function.hints, is_public=is_public)
            most = _VARIATIONS_OF_A_CALL * (3 if len(keys) < 4 else 1)
            for at, key in enumerate(keys[:_CALLS_REPEATED]):
                found = variations.of(self._given[key], most) if at < _CALLS_VARIED else [[]]
                plan[key] = {str(number): edits for number, edits in enumerate(found)}
        return plan

    def _is_named_by_a_test(self, function: Function) -> bool:
        """If not, only the project calls it, and may keep to a narrower range than a user would."""
        name = re.compile(rf"\b{re.escape(function.after.definition.names[-1])}\b")
        return any(map(name.search, self._test_texts))

    @cached_property
    def _test_texts(self) -> list[str]:
        records, sources = self._context.records, self._context.subjects.sources
        files = {records[each].file or "" for each in self._tests}
        return [sources[path].text for path in files.intersection(sources.paths)]

    def _both(self, plan: _Plan, seed: int) -> tuple[_Outcomes, _Outcomes]:
        before, after = (
            {(each.key, each.number): each.outcome for each in self._run(copy, side, plan, seed)}
            for copy, side in ((self._context.base, "before"), (self._context.copy, "after"))
        )
        return before, after

    def _run(self, copy: Copy, side: str, plan: _Plan | None, seed: int) -> Sequence[_Line]:
        context, folder = self._context, copy.scratch / "calls"
        context.spend("calling the changed functions, before and after")
        folder.mkdir(exist_ok=True)
        (folder / "plan").write_bytes(msgspec.json.encode(plan))
        (folder / "calls").write_text("")
        sides: dict[str, Side] = {name: getattr(each, side) for name, each in self._functions.items()}
        files = grouped((each.source.path, name) for name, each in sides.items())
        copy.apply({path: _wrapped({name: sides[name] for name in files[path]}, copy) for path in files})
        titles = tuple({json.loads(key)[1] for key in plan or ()})
        tests = None if plan is None else [name for name in self._tests if name.endswith(titles)]
        seconds = context.job.options.budget + 3 * sum(each.seconds for each in context.passed.values())
        recalls = (language_for(path).recall for path in files)
        run_sandboxed(
            copy, self._settings, tests, {each.seed_variable: str(seed) for each in recalls if each}, seconds
        )
        copy.restore()
        lines = []
        for line in (folder / "calls").read_bytes().splitlines():
            with suppress(msgspec.MsgspecError):
                lines.append(msgspec.json.decode(line, type=_Line))
        return lines


def _widest_first(calls: Sequence[_Line]) -> list[str]:
    """Those that run a line, and then those that take a path, that no earlier one does."""
    lines, paths, ranks = set[int](), set[frozenset[int]](), {}
    for each in Random(0).sample(calls, len(calls)):
        ranks[each.key] = each.lines <= lines, each.lines in paths
        lines |= each.lines
        paths.add(each.lines)
    return sorted(ranks, key=ranks.__getitem__)


def _name_in(key: str) -> str:
    return str(json.JSONDecoder().raw_decode(key, 1)[0])


def _wrapped(sides: Mapping[str, Side], copy: Copy) -> bytes:
    source = next(iter(sides.values())).source
    language, names = language_for(source.path), {each.definition.body: name for name, each in sides.items()}
    assert language.recall and language.mutation
    changes = [
        change
        for node in find(source.root, language.mutation.functions.split())
        if (body := node.field("body")) and span_of(body) in names
        for change in language.recall.wrap(source, node, names[span_of(body)])
    ]
    return language.recall.add_runtime(spliced(source.text, changes), copy.scratch / "calls").encode()
