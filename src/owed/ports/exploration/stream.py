"""The stream of new probes: the likeliest mistakes first, then random stacks of changes."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, cycle, islice
from random import Random

from msgspec.structs import replace

from owed.ports.variation.flags import Flag, used_in
from owed.ports.variation.probe import Probe, line_of

_PLANNED_FIRST = 300
_MOST_MISSES = 300
_LARGEST_PARENT = 12_000
# A line is one argument of the shell, and Linux allows 128 KiB for that.
_LONGEST_LINE = 100_000
_ABOUT_ITSELF = re.compile(
    r"(?:show|print|display|output)s? (?:\w+[ '])*?(?:help|usage|version)\b(?! sort)|this help", re.IGNORECASE
)


class Variations:
    """The same seeds, flags, `seed` and calls of `favour` give the same probes."""

    def __init__(
        self, seeds: Sequence[Probe], flags: Iterable[Flag], seed: int, *, narrow: bool = False
    ) -> None:
        self._seeds, self._random = list(seeds), Random(seed)
        known = sorted(flags, key=lambda flag: flag.spellings)
        used = {flag for each in seeds for flag in used_in(each.arguments, known)}
        self._flags = [flag for flag in known if flag in used or not _may_only_print_help(flag)]
        self._favourites: list[Probe] = []
        self._seen = {replace(each, scenario="") for each in seeds}
        self._stream = iter(()) if not seeds else self._narrow(known) if narrow else self._wide()

    def next(self) -> Probe | None:
        """`None` once nothing new turns up."""
        for probe in islice(self._stream, _MOST_MISSES + 10 * len(self._seeds)):
            key = replace(probe, scenario="")
            if key not in self._seen and _fits(probe):
                self._seen.add(key)
                return probe
        return None

    def favour(self, probe: Probe) -> None:
        """It made the original do something new, so later stacks may start from it. Narrow ones never do."""
        if probe.size() <= _LARGEST_PARENT:
            self._favourites.append(probe)

    def _narrow(self, flags: Sequence[Flag]) -> Iterator[Probe]:
        # Shuffled, so that a budget smaller than the number of cases may reach any of them.
        shuffled = self._random.sample(self._seeds, len(self._seeds))
        return (each.lookalike(self._seeds, flags, self._random) for each in cycle(shuffled))

    def _wide(self) -> Iterator[Probe]:
        for number, probe in enumerate(self._planned()):
            yield probe
            if number >= _PLANNED_FIRST:
                yield self._stacked()
        yield from (self._stacked() for _ in count())

    def _planned(self) -> Iterator[Probe]:
        commands = [each for each in self._seeds if each.takes_flags]
        data = [_in_turn(each.edge_cases(self._flags)) for each in self._seeds]
        plainest = sorted(commands, key=lambda each: (not (each.stdin or each.files), len(each.arguments)))
        flagged = _in_turn(self._with_flag(plainest, flag) for flag in self._flags)
        # Flags get two turns in four, since there are many and each needs several inputs.
        return _in_turn(
            [_staggered(data), flagged, _staggered(each.misused(self._flags) for each in commands), flagged]
        )

    def _with_flag(self, seeds: Sequence[Probe], flag: Flag) -> Iterator[Probe]:
        for seed in seeds[:3]:
            yield from seed.with_flag(flag, self._flags)

    def _stacked(self) -> Probe:
        random = self._random
        probe = random.choice(self._favourites if self._favourites and random.random() < 0.6 else self._seeds)
        for _ in range(random.choice((1, 2, 2, 3, 3, 4, 5))):
            probe = probe.mutated(self._flags, random)
            if probe.size() > _LARGEST_PARENT:
                break
        return probe


def _may_only_print_help(flag: Flag) -> bool:
    if {"help", "version", "usage"} & {spelling.lstrip("-") for spelling in flag.spellings}:
        return True
    return not flag.value and bool(_ABOUT_ITSELF.match(flag.description))


def _fits(probe: Probe) -> bool:
    return probe.size() < _LONGEST_LINE // 5 or len(line_of(probe, "program").encode()) < _LONGEST_LINE


def _in_turn(queues: Iterable[Iterator[Probe]]) -> Iterator[Probe]:
    waiting = deque(queues)
    while waiting:
        queue = waiting.popleft()
        if (probe := next(queue, None)) is not None:
            yield probe
            waiting.append(queue)


def _staggered(queues: Iterable[Iterator[Probe]]) -> Iterator[Probe]:
    """The first case gets every other turn, so that its later edges are reached among many cases."""
    every = list(queues)
    return _in_turn([*every[:1], _in_turn(every[1:])])
