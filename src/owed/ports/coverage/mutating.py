"""Varies the cases that were kept: with the source's constants, with each other, and as `explore` does."""

import codecs
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from random import Random
from typing import TypeVar

from msgspec.structs import replace

from owed.languages.coverage import Meter, source_of
from owed.ports.coverage.search import BATCH, Find, Search, works
from owed.ports.coverage.subcommand_calls import split
from owed.ports.documented.subcommands import Subcommand
from owed.ports.kinds.command.probes import CommandProbe, slots_of
from owed.ports.kinds.command.surface import point_of
from owed.ports.variation.probe import Probe, uses

_LITERAL = re.compile(r""""((?>(?:[^"\\\n]+|\\.)*))"|'((?>(?:[^'\\\n]+|\\.)*))'""")
_TOKEN = re.compile(rb'"(?>(?:[^"\\\n]+|\\.)*)"|[\w.+-]+|\S')
_FLAG = re.compile(r"--?[A-Za-z][\w-]*=?")
_T = TypeVar("_T")
_LONGEST_CONSTANT = 24
_LINES_AHEAD, _LINES_BEHIND = 2, 12
# What code tests for by a range or a pattern, and so holds no constant for.
_USUAL = (
    *(
        b"0",
        b"1",
        b"-1",
        b"1.5",
        b"1e3",
        b"2.5E-3",
        b"0x1F",
        b".5",
        b"a",
        b"A",
        b"0041",
        b" ",
        b"\n",
        b"\t",
        b"\x01",
    ),
    *(b"[]", b"{}", b'""', b"'a'", b"*", b"*.txt", b"[a-c]*", b"a|b", b"\\n", b"\\u00e9", b"\\ud83d\\ude00"),
    *("é".encode(), "😀".encode()),
)
_ODD_FILES = (
    "ln -s missing.txt dangling; ln -s . loop; mkfifo pipe",
    "mkdir -p one/two empty; echo a > one/two/a.sh; chmod +x one/two/a.sh; ln -s one link",
    "echo a > 'a b'; echo b > 'é<&>\"'; echo c > .hidden; seq 400 > 10.txt; seq 9 > 9.txt",
)


def constants_of(meter: Meter, names: Sequence[str]) -> Iterator[tuple[str, int, bytes]]:
    """The short strings and characters of each file, with their lines."""
    for name in names:
        for number, line in enumerate(source_of(meter.source, name).text.split("\n"), 1):
            for double, single in _LITERAL.findall(line[:500]):
                if (
                    0 < len(text := _unescaped(double or single)) <= _LONGEST_CONSTANT
                    and text.count(b" ") < 3
                ):
                    yield name, number, text


def _unescaped(text: str) -> bytes:
    def character(found: re.Match[str]) -> str:
        with suppress(UnicodeError), warnings.catch_warnings(action="ignore"):
            return codecs.decode(found[0], "unicode_escape")
        return found[0]

    return re.sub(r"\\(?:u\w{4}|x\w\w|[0-7]{1,3}|[ -~])", character, text).encode(errors="replace")


class Mutator:
    def __init__(self, search: Search, seeds: Sequence[Find], random: Random) -> None:
        self._search, self._seeds, self._random = search, seeds, random
        meter, files = search.original.meter, {each.place for each in search.points if each.kind == "line"}
        self._constants = list(constants_of(meter, sorted(files))) if meter else []
        self._all = list(dict.fromkeys([*(text for _, _, text in self._constants), *_USUAL]))
        self._near: list[tuple[bytes, int]] = []
        self._aimed: bytes | None = None
        """The constant that the next change is to use."""
        self._finds_then = -1
        self._missed = set(search.missed())
        self._uses: Counter[object] = Counter()

    def run(self, until: float) -> None:
        queues = [queue for each in self._seeds[:BATCH] for queue in each.probe.edge_cases(())[:1]]
        edges = (probe for probes in zip_longest(*queues) for probe in probes if probe)
        while self._search.spent < until:
            if self._finds_then != len(self._search.finds):
                self._missed = set(self._search.missed())
                self._finds_then, self._near = len(self._search.finds), self._next_to_missed()
            self._search.offer([*islice(edges, 2), *(self._varied() for _ in range(BATCH))])

    def _next_to_missed(self) -> list[tuple[bytes, int]]:
        """The constants that guard unreached code, each with the bit of a reached line above it."""
        missed, reached = set(), {}
        for bit, point in enumerate(self._search.points):
            if point.kind in ("line", "branch") and point in self._missed:
                missed.add((point.place, point.line))
            elif point.kind == "line":
                reached[point.place, point.line] = bit
        return [
            (text, above[0])
            for name, line, text in self._constants
            if any((name, line + more) in missed for more in range(_LINES_AHEAD + 1))
            and (
                above := [
                    reached[at] for less in range(_LINES_BEHIND) if (at := (name, line - less)) in reached
                ]
            )
        ]

    def _least_used(self, choices: Sequence[_T]) -> _T:
        chosen = min(self._random.choices(choices, k=3), key=self._uses.__getitem__)
        self._uses[chosen] += 1
        return chosen

    def _constant(self, fits: Callable[[bytes], object] = lambda _: True) -> bytes:
        aimed, self._aimed = self._aimed, None
        if aimed and fits(aimed):
            return aimed
        pool = self._random.choice((self._all, _USUAL))
        return self._least_used(list(filter(fits, pool)) or list(filter(fits, self._all)) or [b"a"])

    def _parent(self, bit: int | None = None) -> Find:
        """One that works gets further, and a small one is sooner changed at the place that matters."""
        finds = [*self._seeds, *self._search.finds]
        reaching = [each for each in finds if bit is not None and each.reach >> bit & 1]

        def cost(find: Find) -> int:
            return (self._uses[find.probe] + 8) * (1 if works(find.seen) else 5) * (find.probe.size() + 40)

        chosen = min(self._random.choices(reaching or finds, k=4), key=cost)
        self._uses[chosen.probe] += 1
        return chosen

    def _varied(self) -> Probe:
        random = self._random
        self._aimed, bit = (
            self._least_used(self._near) if self._near and random.random() < 0.5 else (None, None)
        )
        parent = self._parent(bit)
        if not isinstance(parent.probe, CommandProbe):
            return parent.probe.mutated((), random)
        command, lead, probe = split(parent.probe, self._search.commands)
        # A program that is given its input is mostly a reader of that. Any other is steered by its arguments.
        of_data = 12 if probe.stdin or any(name in probe.arguments for name, _ in probe.files) else 1
        changes = (self._in_data, self._in_arguments, self._around, self._spliced, self._as_explore_does)
        if self._aimed:
            is_flag = self._aimed.startswith(b"--") or (of_data == 1 and len(self._aimed) == 1)
            chosen = random.choices(changes[:3], (0, 1, 0) if is_flag else (of_data, 2, 1))
        else:
            chosen = random.choices(changes, (of_data, 2, 1, 4, 5), k=random.choice((1, 1, 2, 3)))
        for change in chosen:
            probe = change(probe, command)
        return replace(probe, arguments=(*lead, *probe.arguments))

    def _as_explore_does(self, probe: Probe, command: Subcommand) -> Probe:
        unshown = [flag for flag in command.flags if point_of(command, flag) in self._missed]
        return probe.mutated(self._random.choice((unshown or command.flags, command.flags)), self._random)

    def _in_data(self, probe: Probe, command: Subcommand) -> Probe:
        random = self._random
        slots = slots_of(command.flags, probe)
        slot = slots[0] if random.random() < 0.7 else random.choice(slots)
        data = slot.read(probe)
        start, end = random.choice([each.span() for each in _TOKEN.finditer(data)] or [(0, 0)])
        inside = random.randint(start, end)
        is_aimed, piece = self._aimed, self._constant()
        piece += self._constant() if random.random() < 0.25 else b""
        # A value is more often what a reader tells apart than the signs between values are.
        values = [each.span() for each in _TOKEN.finditer(data) if each[0][-1:].isalnum() or len(each[0]) > 1]
        first, last = random.choice(values or [(start, end)])
        escape = b"\\" * (random.random() < 0.5)
        changed = (
            data[:first] + piece + data[last:],
            data[:first] + piece + data[last:],
            data[:first] + piece + data[first:],
            data[:last] + piece + data[last:],
            data[: first + 1] + escape + piece + data[first + 1 :],
            data[:inside] + piece + data[inside:],
            data[:start] + piece + data[end:],
            data[:start] + data[end:],
            data[:inside] + piece * (random.random() < 0.3),
            data[:inside] + data[inside + 1 :],
            piece,
        )
        # A word that the code looks for mostly stands alone.
        ways = changed[:3] if is_aimed and len(piece) > 2 else changed[:7] if is_aimed else changed
        return slot.write(probe, random.choice(ways))

    def _word(self, probe: Probe) -> str:
        if probe.files and self._random.random() < 0.3:
            path = self._random.choice(probe.files)[0]
            return self._random.choice((path, path.partition("/")[0], path.rpartition("/")[2]))
        return os.fsdecode(self._constant(lambda text: b"\0" not in text))

    def _in_arguments(self, probe: Probe, command: Subcommand) -> Probe:
        random, words = self._random, probe.arguments
        places = [value for _, _, value in uses(words, command.flags) if value is not None]
        valued = [flag for flag in command.flags if flag.value]
        roll = random.random()
        if self._aimed and re.fullmatch(rb"--[\w-]+=?|[A-Za-z]", self._aimed):
            self._aimed, roll = self._aimed.rjust(2, b"-"), random.uniform(0.5, 0.7)
        if roll < 0.25 and places:
            at = random.choice(places)
            return replace(probe, arguments=(*words[:at], self._word(probe), *words[at + 1 :]))
        if roll < 0.5 and valued:
            return replace(
                probe, arguments=(random.choice(random.choice(valued).spellings), self._word(probe), *words)
            )
        if roll < 0.7:
            flag = os.fsdecode(self._constant(lambda text: _FLAG.fullmatch(os.fsdecode(text))))
            value = self._word(probe) if flag.endswith("=") or roll < 0.55 else None
            return replace(
                probe, arguments=(flag if value is None else f"{flag.rstrip('=')}={value}", *words)
            )
        at = random.randint(0, len(words))
        more = [self._word(probe)] * (roll < 0.85)
        return replace(probe, arguments=(*words[:at], *more, *words[at + (roll > 0.8) :]))

    def _around(self, probe: Probe, _: Subcommand) -> Probe:
        """In what the program finds by itself: variables, files of certain names, and odd kinds of file."""
        assert isinstance(probe, CommandProbe)
        roll = self._random.random()
        if roll < 0.3:
            name = os.fsdecode(
                self._constant(re.compile(rb"(?!PATH|HOME|TMPDIR|LD_)[A-Z][A-Z_]{2,}").fullmatch)
            )
            return replace(
                probe, variables=tuple(sorted({**dict(probe.variables), name: self._word(probe)}.items()))
            )
        if roll < 0.6:
            name = os.fsdecode(self._constant(re.compile(rb"(?:%s)?/?\w*\.\w+").fullmatch)).rpartition("/")[2]
            folder = self._random.choice([*probe.files, ("", b"")])[0].rpartition("/")
            content = f"{self._word(probe)}\n\t{self._word(probe)}\n".encode(errors="surrogateescape")
            return replace(
                probe, files=tuple({**dict(probe.files), "".join((*folder[:2], name)): content}.items())
            )
        setup = tuple(dict.fromkeys((*probe.setup.setup, self._random.choice(_ODD_FILES))))
        kept = tuple(
            word for word in probe.arguments if not any(name.startswith(word) for name, _ in probe.files)
        )
        return replace(
            probe, setup=replace(probe.setup, setup=setup), arguments=kept if roll < 0.9 else probe.arguments
        )

    def _spliced(self, probe: Probe, command: Subcommand) -> Probe:
        """With another case's flags or input. Its output too, since a program often reads what it writes."""
        other, roll = self._parent(), self._random.random()
        if not isinstance(other.probe, CommandProbe):
            return probe
        its_command, _, theirs = split(other.probe, self._search.commands)
        slot = slots_of(command.flags, probe)[0]
        if (roll < 0.4 or slot.kind == "argument") and its_command is command:
            places = {at for _, own, value in uses(theirs.arguments, command.flags) for at in (own, value)}
            flags = (word for at, word in enumerate(theirs.arguments) if at in places)
            return replace(probe, arguments=(*flags, *probe.arguments))
        if roll < 0.75 and other.seen.stdout:
            return slot.write(probe, other.seen.stdout[:400])
        ours, data = slot.read(probe), slots_of(its_command.flags, theirs)[0].read(theirs)
        return slot.write(
            probe, ours[: self._random.randint(0, len(ours))] + data[self._random.randint(0, len(data)) :]
        )
