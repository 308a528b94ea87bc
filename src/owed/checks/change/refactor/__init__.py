"""`--refactor`: calls each changed function before and after, as the tests do and with variations of that.

Each side makes the calls from inside its own run of the same test, so a method gets a real object of its own
version, and nothing has to be carried between them.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.checks.change.context import Context, OutOfTimeError
from owed.checks.change.definitions import changed_definitions
from owed.checks.change.literals import Value, literals_in
from owed.checks.change.refactor.outcomes import Outcome, as_call, described, differing, start_alike
from owed.checks.change.refactor.sandboxed import run_sandboxed
from owed.checks.scratch import Copy
from owed.languages.protocol import language_for
from owed.languages.runners.matching import grouped
from owed.languages.syntax.model import Definition, spliced
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.source import Source
from owed.languages.versions import text_of
from owed.model.facts import Comparison, NoComparison
from owed.model.runners import runners_in
from owed.phrases import printable
from owed.ports.sandbox import obstacle
from owed.ports.variation.arguments import Edits, Variations, computed_in, edited

_CALLS_OF_A_FUNCTION = 12
_VARIATIONS_OF_A_CALL = 240
_Plan = dict[str, dict[str, Edits]]
_Outcomes = dict[tuple[str, str], Outcome]


class _Side(Struct, frozen=True, dict=True):
    source: Source
    definition: Definition

    @cached_property
    def parts(self) -> list[Definition]:
        """Itself, and the functions and values beside it that it names."""
        named = set(re.findall(r"[\w$]+", self.definition.text))
        beside = (each for each in self.source.definitions if each.kind != "type")
        return [self.definition, *(each for each in beside if each.names[-1] in named)]

    @cached_property
    def code(self) -> str:
        return "\n".join(each.text for each in self.parts)

    @property
    def constants(self) -> set[Value]:
        literals = literals_in(self.source, [each.span for each in self.parts])
        return {*(each.value for each in literals), *computed_in(self.code)}


class _Function(Struct, frozen=True):
    before: _Side
    after: _Side
    is_changed: bool
    """If not, it uses something that changed."""

    @property
    def is_private(self) -> bool:
        recall = language_for(self.after.source.path).recall
        return bool(recall and recall.is_private(self.after.definition))


class _Line(Struct):
    key: str
    defaults: dict[str, Any] = {}
    number: str = ""
    outcome: Outcome = {}


def collect(context: Context) -> Iterator[Comparison]:
    if not context.job.options.refactor:
        return
    functions = _functions(context)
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


def _fact(function: _Function, **fields: Any) -> Comparison:
    definition = function.after.definition
    return Comparison(
        path=printable(definition.path), symbol=definition.symbol, line=definition.line, **fields
    )


def _functions(context: Context) -> dict[str, _Function]:
    """Those that both sides have, and that changed or name something that did."""
    versions, changed = context.versions, changed_definitions(context)
    sources = (Source(path, text_of(versions.approved(path))) for path in versions.changed)
    renamed = context.renames.names
    then = grouped(
        (tuple(renamed.get(name, name) for name in each.names), _Side(one, each))
        for one in sources
        if one.text
        for each in one.definitions
        if each.body
    )
    own, words = {each.definition for each in changed}, {each.definition.names[-1] for each in changed}
    found = {}
    for source in dict.fromkeys(each.source for each in changed):
        for each in source.definitions:
            alike = then.get(each.names, [])
            alike = [side for side in alike if side.source.path == source.path] or alike
            is_touched = each in own or not words.isdisjoint(re.findall(r"[\w$]+", each.text))
            if each.kind == "function" and each.body and alike and is_touched:
                # Overloads come before what implements them, and a setter after its getter.
                found[f"{source.path}::{each.symbol}"] = _Function(
                    alike[-1], _Side(source, each), each in own
                )
    return found


class _Comparer:
    def __init__(self, context: Context, runner: str, functions: Mapping[str, _Function]) -> None:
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
        if self._functions[name].is_private and any(differing(before[each], after[each]) for each in own):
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
        for name, keys in grouped((_name_in(key), key) for key in self._given).items():
            function = self._functions[name]
            constants = function.before.constants | function.after.constants
            variations = Variations(
                [self._given[key] for key in keys],
                constants,
                function.before.constants ^ function.after.constants,
                is_public=not function.is_private and self._is_named_by_a_test(function),
            )
            most = min(len(keys), _CALLS_OF_A_FUNCTION)
            for key in (keys[turn * len(keys) // most] for turn in range(most)):
                found = variations.of(self._given[key], _VARIATIONS_OF_A_CALL * (3 if most < 4 else 1))
                plan[key] = {str(number): edits for number, edits in enumerate(found)}
        return plan

    def _is_named_by_a_test(self, function: _Function) -> bool:
        """If not, only the project calls it, and may keep to a narrower range than a user would."""
        context, name = self._context, re.compile(rf"\b{re.escape(function.after.definition.names[-1])}\b")
        files = {context.records[each].file or "" for each in self._tests} & {*context.subjects.sources.paths}
        return any(name.search(context.subjects.sources[path].text) for path in files)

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
        sides: dict[str, _Side] = {name: getattr(each, side) for name, each in self._functions.items()}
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


def _name_in(key: str) -> str:
    return str(json.JSONDecoder().raw_decode(key, 1)[0])


def _wrapped(sides: Mapping[str, _Side], copy: Copy) -> bytes:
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
