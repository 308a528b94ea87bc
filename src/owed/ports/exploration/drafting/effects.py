"""Finds calls that work, and for each flag, calls in which it changes what the original does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from owed.ports.exploration.drafting import samples
from owed.ports.exploration.drafting.calls import Call, CallLog
from owed.ports.variation.probe import Flag, values_for

_T = TypeVar("_T")
_INPUTS = (*samples.TEXTS.values(), *samples.ODD_TEXTS)
# Most flags show in the first few tries, so only the others pay for more.
_ROUNDS_ALONE = (4, 14, 30)
_ROUNDS_IN_PAIRS = (12, 30, 50)
_MOST_VALUES = 12
_NAME = "x"


class Try(Struct, frozen=True):
    """A flag, set before a call that is also run without it."""

    flag: Flag
    value: tuple[str, ...] | None
    without: Call

    @property
    def call(self) -> Call:
        return self.spelt(self.flag.spellings[0])

    def spelt(self, spelling: str) -> Call:
        if self.value is None:
            return self.without.after(spelling)
        if self.flag.value == "optional":
            long = next((each for each in (spelling, *self.flag.spellings) if each.startswith("--")), None)
            return self.without.after(f"{long}={self.value[0]}" if long else spelling + self.value[0])
        return self.without.after(spelling, *self.value)


def is_about_itself(flag: Flag) -> bool:
    return not {"--help", "--version", "--usage"}.isdisjoint(flag.spellings)


def choices_of(flag: Flag) -> Sequence[str]:
    """Failing a proper list, the words after a colon or in braces. Those that are no values just fail."""
    listed = re.search(r"(?:: |=\{)(.*)", flag.description)
    words = re.findall(r"(?<![\w(-])[a-z][a-z-]+", listed[1]) if listed and flag.value else []
    return flag.choices or words[:6]


class Effects:
    def __init__(self, seen: CallLog, flags: Sequence[Flag]) -> None:
        self._seen = seen
        self.tried: dict[Flag, list[Try]] = {flag: [] for flag in flags}
        self.plain = self._plain_calls()
        """Those that work with no flag, the most unlike first."""
        # A flag may be what makes a call legal, as with `cut -f 1` and `tr -d a`.
        failing = [call for call in _openings() if seen.fails(call)]
        if self.plain and not any(call.stdin for call in self.plain):
            failing = list(dict.fromkeys(replace(call, stdin=b"") for call in failing))
        failing.sort(key=lambda call: call.uses_files or call.stdin == _INPUTS[1])
        calls = [*self.plain[:16], *failing[:8], *self.plain[16:]]
        self._search({flag: _tries(flag, calls) for flag in flags}, _ROUNDS_ALONE)
        self._widen(flags)
        lonely = [flag for flag in flags if not self._is_settled(flag)]
        partners = [self.shown(flag) for flag in flags if not is_about_itself(flag)]
        # Beside `sort -R`, any flag would seem to make a difference.
        stable = seen.stable(each.call for shown in partners if lonely for each in shown[:3])
        partners = [shown for shown in partners if shown and all(each.call in stable for each in shown[:3])]
        self._search({flag: _in_pairs(flag, partners) for flag in lonely}, _ROUNDS_IN_PAIRS)
        self._widen(lonely)

    def shown(self, flag: Flag) -> list[Try]:
        """Where the flag made a difference, and the call worked."""
        seen = self._seen
        found = [each for each in self._differing(flag) if seen.works(each.call)]
        # `tr -d .` is legal where `tr .` is not, but shows nothing unless there is a dot to delete.
        found = [each for each in found if seen.works(each.without) or not self._copies(each.call)]
        return sorted(found, key=lambda each: not seen.works(each.without))

    def refusals(self, flag: Flag) -> list[Try]:
        """Where it turned success into failure because of the data, as `sort -c` does."""
        seen = self._seen
        legal = {_form(each.call) for each in self.tried[flag] if seen.succeeds(each.call)}
        return [
            each
            for each in self._differing(flag)
            if seen.fails(each.call) and seen.succeeds(each.without) and _form(each.call) in legal
        ]

    def _copies(self, call: Call) -> bool:
        inputs = (call.stdin, *map(samples.TEXTS.get, call.operands))
        return not self._seen[call].files and self._seen[call].stdout in inputs

    def _differing(self, flag: Flag) -> list[Try]:
        return [each for each in self.tried[flag] if self._seen[each.call] != self._seen[each.without]]

    def _plain_calls(self) -> list[Call]:
        seen = self._seen
        seen.run(_openings())
        working = [call for call in _openings() if seen.succeeds(call)]
        seen.run(replace(call, stdin=b"") for call in working)
        seen.run(replace(call, bare=True) for call in working if call.uses_files)
        shapes: dict[tuple[str, ...], list[Call]] = {}
        for call in working:
            unfed = replace(call, stdin=b"")
            # A file's name that is taken as a mere word would mislead the reader.
            if not call.uses_files or seen[replace(call, bare=True)] != seen[call]:
                least = unfed if seen[unfed] == seen[call] else call
                shapes.setdefault(call.operands, [least, *_with_other_data(least)])
        seen.run(call for calls in shapes.values() for call in calls)
        distinct: dict[object, Call] = {}
        for call in _diagonally([list(filter(seen.works, calls)) for calls in shapes.values()]):
            distinct.setdefault((seen[call], call.uses_files, len(call.operands)), call)
        return list(distinct.values())

    def _search(self, queues: dict[Flag, Iterator[Try]], rounds: Sequence[int]) -> None:
        for size in rounds:
            wanting = [flag for flag in queues if not self._is_settled(flag)]
            self._try(each for flag in wanting for each in islice(queues[flag], size))
            self._try(each for flag in wanting if not self._is_settled(flag) for each in self._leads(flag))

    def _leads(self, flag: Flag) -> list[Try]:
        """A call that the flag made legal, on other data."""
        seen = self._seen
        legal = [each for each in self.tried[flag] if seen.succeeds(each.call) and seen.fails(each.without)]
        return [replace(each, without=call) for each in legal[:1] for call in _with_other_data(each.without)]

    def _is_settled(self, flag: Flag) -> bool:
        endless = any(self._seen[each.call].timed_out for each in self.tried[flag])
        return endless or bool(self.shown(flag) or self.refusals(flag))

    def _widen(self, flags: Sequence[Flag]) -> None:
        """One example is easily met by accident, so each flag that showed gets other values and data."""
        tries = []
        for flag in flags:
            if (shown := self.shown(flag)) and not is_about_itself(flag):
                first = shown[0]
                values = _values(flag, first.without)[: max(3, len(choices_of(flag)) + 1)]
                tries += [replace(first, value=value) for value in values]
                others = [*_from_a_file(first.without), *reversed(_with_other_data(first.without))]
                others = others or [replace(first.without, operands=paths) for paths in samples.PATHS]
                tries += [replace(first, without=call) for call in others[:4]]
        self._try(tries)

    def _try(self, tries: Iterable[Try]) -> None:
        fresh = [each for each in dict.fromkeys(tries) if each not in self.tried[each.flag]]
        self._seen.run(call for each in fresh for call in (each.call, each.without))
        for each in fresh:
            self.tried[each.flag].append(each)


def _form(call: Call) -> object:
    return call.options, len(call.operands)


def _openings() -> list[Call]:
    return [Call((), operands, text) for operands in samples.OPERANDS for text in _INPUTS[:2]]


def _with_other_data(call: Call) -> list[Call]:
    if call.stdin:
        return [replace(call, stdin=text) for text in _INPUTS if text != call.stdin]
    if not (given := next((word for word in call.operands if word in samples.TEXTS), None)):
        return []
    return [
        replace(call, operands=tuple(name if word == given else word for word in call.operands))
        for name in samples.TEXTS
        if name not in call.operands
    ]


def _from_a_file(call: Call) -> list[Call]:
    names = [name for name, text in samples.TEXTS.items() if text == call.stdin]
    return [replace(call, operands=(*call.operands, name), stdin=b"") for name in names]


def _tries(flag: Flag, calls: Sequence[Call]) -> Iterator[Try]:
    if calls and len(flag.hint.split()) == 2:
        # It binds a name, which shows only where an operand mentions it.
        calls = [replace(calls[0], operands=(f"${_NAME}",)), *calls]
    values = _values(flag, calls[0]) if calls else []
    return _diagonally([[Try(flag, value, call) for call in calls] for value in values])


def _in_pairs(flag: Flag, partners: Sequence[Sequence[Try]]) -> Iterator[Try]:
    """`partners` has, for each flag, where it showed. Those that take a value tend to matter most."""
    named = set(re.findall(r"--?[\w-]+", flag.description))
    ranked = sorted(
        partners,
        key=lambda shown: (named.isdisjoint(shown[0].flag.spellings), shown[0].value is None),
    )
    rows = []
    for shown in ranked:
        by_value = {each.value: each.call for each in reversed(shown)}
        rows.append([*reversed(by_value.values()), *_with_other_data(shown[0].call)])
    firsts = [row[0] for row in rows]
    yield from (Try(flag, _values(flag, call)[0], call) for call in firsts)
    calls = list(_diagonally(rows))
    likeliest = [Try(flag, _values(flag, call)[0], call) for call in calls]
    for pair in zip(likeliest, _tries(flag, calls), strict=False):
        yield from pair


def _values(flag: Flag, call: Call) -> list[tuple[str, ...] | None]:
    if flag.value is None:
        return [None]
    if len(flag.hint.split()) == 2:
        return [(_NAME, word) for word in ("1", "data.json", samples.FILE)]
    lists = [samples.LIST_OF_NAMES] if "NUL" in flag.description else []
    offered = [*choices_of(flag), *lists, *values_for(flag)[:4], *samples.VALUES]
    words = [word for word in dict.fromkeys(offered) if re.fullmatch(r"(?!/|-$|.*\.\.)[ -~]{1,24}", word)]
    values: list[tuple[str, ...] | None] = [(word,) for word in words[:_MOST_VALUES]]
    return [None, *values] if flag.value == "optional" else values


def _diagonally(rows: Sequence[Sequence[_T]]) -> Iterator[_T]:
    """Early items of early rows first, so that a short budget reaches into both."""
    shifted = [[*[None] * number, *row] for number, row in enumerate(rows)]
    return (item for column in zip_longest(*shifted) for item in column if item is not None)
