"""Scenarios and rules: collected field by field, then checked against each other and frozen."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from owed.contract import calls
from owed.contract.actions import read_action, uncaptured
from owed.contract.keywords import ACTIONS, tidy
from owed.contract.mistakes import LineError, did_you_mean, quote
from owed.contract.values import CASE_KINDS, DIMENSIONS, Fields, Value, unquoted, unticked
from owed.errors import OwedError
from owed.evidence.levels import LEVELS
from owed.model.contract import (
    CALL_DIMENSIONS,
    Case,
    Mode,
    OutputFormat,
    PathTerm,
    Review,
    Rule,
    Scenario,
    Selector,
    Step,
    StepKind,
)

_DETAILS = ("package", "level", "test double", "targets")
_REPEATABLE = frozenset({"env", "mask", "tags", "review", "mode", "kind", "test", "filter", *_DETAILS[1:]})
_REPEATABLE |= {"format", "each", "setup", "ignore", "normalize"}
_FORMATS: tuple[OutputFormat, ...] = get_args(OutputFormat)
_REVIEWS: tuple[Review, ...] = get_args(Review)
_MODES: tuple[Mode, ...] = get_args(Mode)
_DOUBLED = "Keep one of them, or, if a new scenario starts between them, check its `Scenario:` line."
_MOST_COMMAS_IN_A_NAME = 12


class StepBuilder(Struct):
    kind: StepKind
    line: int
    pieces: list[str]
    rows: list[tuple[str, ...]]
    block: str | None = None

    def add_row(self, text: str) -> None:
        cells = tuple(tidy(cell) for cell in text.removeprefix("|").removesuffix("|").split("|"))
        if any(cells):
            self.rows.append(cells)

    def finish(self) -> Step:
        text = " ".join(self.pieces).strip()
        if not text and not self.rows and self.block is None:
            raise LineError(self.line, "this step says nothing. Finish it, or remove the line.")
        quoted = text.replace("“", '"').replace("”", '"').split('"')[1:-1:2]
        params = tuple(filter(None, quoted))
        return Step(self.kind, text, self.line, params, tuple(self.rows), self.block)


class ScenarioBuilder:
    def __init__(self, heading: Value, rule: str | None, depth: int) -> None:
        self.name = tidy(heading.raw)
        if not self.name:
            raise heading.refuse("Write the scenario's name after the colon.")
        self.line = self.end_line = heading.line
        self.depth = depth
        self.steps: list[StepBuilder] = []
        self._rule = rule
        self._fields = Fields(_REPEATABLE)
        self._cases: list[Case] = []
        self._steps_above: dict[str, int] = {}

    def add(self, key: str, value: Value) -> None:
        if key in ("run", "request", "expect"):
            if not value.raw or (value.raw.startswith("```") and unticked(value.raw) == value.raw):
                raise value.refuse(
                    "Write its value on the same line, or in a fenced block on the lines below."
                )
            self.add_block(key, value, f"{unticked(value.raw)}\n")
        elif key == "call":
            try:
                calls.parse_call(text := unticked(value.raw))
            except ValueError as error:
                raise value.refuse(f'Write it as in `f("a", [1], key=true)` or `v = f()`: {error}.') from None
            self._cases.append(Case("call", text, value.line))
        elif key in ACTIONS:
            action = read_action(key, value, self._cases[-1] if self._cases else None)
            self._cases[-1] = replace(self._cases[-1], actions=(*self._cases[-1].actions, action))
        elif key == "exit":
            self._cases[-1] = replace(self._case_above(key, value), exit=value.integer(0, 599))
        else:
            # Steps between two of a field are the sign of a lost `Scenario:` line.
            is_apart = self._steps_above.setdefault(key, len(self.steps)) < len(self.steps)
            earlier = self._fields.get(key)
            if earlier and is_apart and key not in ("env", "mask") and earlier.raw != value.raw:
                message = f"`{value.label}:` is already given on line {earlier.line}. {_DOUBLED}"
                raise LineError(value.line, message)
            self._fields.add(key, value, _DOUBLED)

    def add_block(self, key: str, value: Value, content: str) -> None:
        if key == "expect":
            self._cases[-1] = replace(self._case_above(key, value), expect=content)
        elif not content.strip():
            raise value.refuse("Fill the block below it, or remove both.")
        elif key == "run":
            self._cases.append(Case("run", content.removesuffix("\n"), value.line))
        else:
            from owed.contract.values import parse_request

            try:
                parse_request(content.removesuffix("\n"))
            except OwedError as error:
                first_line = Value(value.label, content.partition("\n")[0], value.line)
                raise first_line.refuse(error.message) from None
            self._cases.append(Case("request", content.removesuffix("\n"), value.line))

    def _case_above(self, key: str, value: Value) -> Case:
        if not self._cases:
            raise LineError(
                value.line, f"`{value.label}:` belongs to a case. Put it below a `Run:` or `Request:`."
            )
        case = self._cases[-1]
        if (case.expect if key == "expect" else case.exit) is not None:
            raise LineError(
                value.line,
                f"`{value.label}:` is already given for the case on line {case.line}. Keep one of them; "
                "output of several lines goes in a fenced block.",
            )
        return case

    def finish(self, names: Collection[str]) -> list[Scenario]:
        """Each further test becomes a scenario that this one depends on, so that all must pass."""
        if mistake := uncaptured(self._cases):
            raise mistake
        selectors = self._selectors()
        whole = self._scenario(names, selectors[0] if selectors else None)
        calls.check(whole)
        further = [
            replace(whole, name=f"{self.name} [{each.filter}]", selector=each, cases=(), review="auto")
            for each in selectors[1:]
        ]
        return [replace(whole, depends_on=whole.depends_on + tuple(each.name for each in further)), *further]

    def _scenario(self, names: Collection[str], selector: Selector | None) -> Scenario:
        fields = self._fields
        signal, terminal, depends = fields.get("signal"), fields.get("terminal"), fields.get("depends")
        by_path: list[PathTerm] = []

        def general(key: Literal["format", "mask", "normalize"], read: Callable[[Value], str]) -> list[Value]:
            parts = [value.for_path(needs_ticks=key != "format") for value in fields.every(key)]
            by_path.extend(PathTerm(key, read(value), path) for value, path in parts if path)
            return [value for value, path in parts if not path]

        formats = Fields()
        for value in general("format", lambda value: value.choice(_FORMATS)):
            formats.add("format", value, _DOUBLED)
        return Scenario(
            name=self.name,
            line=self.line,
            end_line=self.end_line,
            rule=self._rule,
            steps=tuple(step.finish() for step in self.steps),
            tags=fields.items("tags"),
            review=fields.choice("review", _REVIEWS) or "auto",
            mode=fields.choice("mode", _MODES) or "standard",
            depends_on=_prerequisites(depends, names) if depends else (),
            selector=selector,
            kind=fields.choice("kind", CASE_KINDS) or "positive",
            cases=tuple(self._cases),
            files=fields.text("files"),
            env=fields.variables("env"),
            compare=fields.choices("compare", DIMENSIONS + CALL_DIMENSIONS),
            masks=tuple(value.pattern() for value in general("mask", Value.pattern)),
            format=formats.choice("format", _FORMATS) or "text",
            signal=signal.signal() if signal else None,
            terminal=terminal.terminal() if terminal else None,
            timeout=fields.duration("timeout"),
            each=tuple(glob for value in fields.every("each") for glob in value.globs()),
            setup=tuple(value.shell_line() for value in fields.every("setup")),
            ignore=tuple(glob for value in fields.every("ignore") for glob in value.globs()),
            normalize=tuple(value.shell_line() for value in general("normalize", Value.shell_line)),
            by_path=tuple(by_path),
            tolerance=given.tolerance() if (given := fields.get("tolerance")) else 0.0,
        )

    def _selectors(self) -> list[Selector]:
        fields = self._fields
        tests, blocks = [each for each in fields.every("test") if each.raw], fields.every("filter")
        if tests and blocks:
            raise LineError(blocks[0].line, f"the test is already named on line {tests[0].line}. {_DOUBLED}")
        if named := dict.fromkeys(each.text() for each in tests or blocks):
            return [Selector(name, *map(fields.text, _DETAILS)) for name in named]
        if orphan := next(filter(None, map(fields.get, ("test", *_DETAILS))), None):
            raise LineError(
                orphan.line,
                f"`{orphan.label}:` comes with no test. Write `Test: NAME`, or add `Filter: NAME`.",
            )
        return []


def _prerequisites(value: Value, names: Collection[str]) -> tuple[str, ...]:
    """A comma may part two names or stand in one, so the longest run that is a name wins.

    A name that is no scenario's stays: lint points it out, and the scenario is skipped.
    """
    text = tidy(value.raw)
    if text in names:
        return (text,)
    found = _split_names(text, names)
    if text.startswith("[") and text.endswith("]") and not all(name in names for name in found):
        found = _split_names(text[1:-1], names)
    return tuple(dict.fromkeys(found))


def _split_names(text: str, names: Collection[str]) -> list[str]:
    pieces = re.split("([,，、])", text)
    found, start = [], 0
    while start < len(pieces):
        for end in range(min(len(pieces), start + 2 * _MOST_COMMAS_IN_A_NAME + 1), start, -2):
            written = "".join(pieces[start:end]).strip()
            name = written if written in names else unquoted(written)
            if name in names:
                break
        if name:
            found.append(name)
        start = end + 1
    return found


class RuleBuilder:
    def __init__(self, rule_id: str, name: str, line: int) -> None:
        self.id, self.name, self.line = rule_id, name, line
        self.fields = Fields()

    def finish(self, rule_ids: Collection[str], question_labels: Collection[str]) -> Rule:
        fields = self.fields
        version, required = fields.get("version"), fields.choice("required", ("yes", "no", "true", "false"))
        # A name with a dot is an obligation of another contract, which one file cannot know.
        own_needs = [need for need in fields.items("needs") if "." not in need]
        self._refuse_unknown("needs", own_needs, rule_ids, "rule of this contract")
        self._refuse_unknown(
            "unknowns", fields.items("unknowns"), question_labels, "label under `## Questions`"
        )
        return Rule(
            id=self.id,
            name=self.name,
            line=self.line,
            owner=fields.text("owner"),
            requires=fields.choices("requires", CASE_KINDS),
            types=self._types(),
            needs=fields.items("needs"),
            unknowns=fields.items("unknowns"),
            authority=fields.choice("authority", LEVELS),
            version=version.integer(1, 1_000_000) if version else None,
            required=required in ("yes", "true") if required else None,
        )

    def _types(self) -> tuple[str, ...] | Literal["required"] | None:
        value = self.fields.get("types")
        if not value:
            return None
        if value.text().lower() in ("required", "必需"):
            return "required"
        if not value.items() or not all("::" in item for item in value.items()):
            raise value.refuse("Write `required`, or a list such as `src/a.py::Options, src/a.py::Counts`.")
        return value.items()

    def _refuse_unknown(self, key: str, names: Iterable[str], known: Collection[str], what: str) -> None:
        for name in names:
            if name not in known:
                value = self.fields.every(key)[0]
                advice = did_you_mean(name, known) or " Add it, or remove the name."
                raise LineError(
                    value.line, f"`{value.label}:` names {quote(name)}, which is no {what}.{advice}"
                )


def unique(what: str, named_lines: Iterable[tuple[str, int]]) -> Collection[str]:
    """Results are reported by name, so two of one name would hide each other."""
    lines: dict[str, int] = {}
    for name, line in named_lines:
        if name in lines:
            raise LineError(
                line, f"the {what} {quote(name)} is already used on line {lines[name]}. Rename one."
            )
        lines[name] = line
    return lines.keys()
