"""Tries probes on the original, and keeps the smallest ones that reach something new and can be recorded."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from owed.model.coverage import Point
from owed.ports.compare import compare
from owed.ports.coverage.measuring import Bits
from owed.ports.documented.subcommands import Subcommand, called
from owed.ports.exploration.drafting.calls import identity, is_recordable, shown, small
from owed.ports.exploration.probing import TrialPool
from owed.ports.kinds.command.surface import point_of, without_each_flag
from owed.ports.model import DEFAULT_TIMEOUT_SECONDS, Capture, Program, Terms
from owed.ports.sandbox import Sandbox
from owed.ports.variation.probe import Probe, line_of, simpler, trial_of

BATCH = 12
_TIMEOUT_SECONDS = 3.0
_LONGEST_LINE = 1500
_LONGEST_OUTPUT = 60_000
_TRIES_OF_A_FLAG = 40
_TRIES_TO_SHRINK = 4
_LAST_CHECKS = 6


class Find(Struct, frozen=True):
    probe: Probe
    seen: Capture
    reach: int
    """A bit for each point, and another for reaching it in a call that works: a failure hides its results."""


def works(seen: Capture) -> bool:
    """It succeeded, and a program that does nothing would not pass for it."""
    return seen.succeeded and bool(seen.stdout or seen.stderr or seen.files or seen.responses)


class Budget(Struct, frozen=True, kw_only=True):
    seconds: float | None = None
    cases: int | None = None


class Search:
    """A context manager. `points` are all that there are, and `known` those that need no case."""

    def __init__(
        self,
        original: Program,
        commands: Sequence[Subcommand],
        points: Sequence[Point],
        known: Iterable[Point],
        *,
        terms: Mapping[str, Terms],
        allows: Callable[[Probe], bool],
        budget: Budget,
        sandboxed: bool,
        jobs: int | None,
        progress: Callable[["Search"], None],
    ) -> None:
        self.original, self.commands, self.points = original, commands, points
        self._terms, self._allows, self._budget, self._progress = terms, allows, budget, progress
        self._bits, self._sandboxed, self._jobs = Bits(points), sandboxed, jobs
        self._known = self.reached = self._both(self._bits.of(known))
        self._tried: set[Probe] = set()
        self._flag_tries: Counter[Point] = Counter()
        # A run as another user shows whether a word such as "root" is this one's name.
        self._identity, self._exits = identity(of_user=not sandboxed), ExitStack()
        self.finds: list[Find] = []
        self.runs = 0
        self.unstable_paths: set[str] = set()
        """Hidden files, such as an index, that the original writes differently each time."""

    def __enter__(self) -> Self:
        def pool(program: Program, *, as_other_user: bool) -> TrialPool:
            sandbox = Sandbox(strict=True, shared=True, as_other_user=as_other_user)
            made = TrialPool(
                {"original": program}, {"original": sandbox} if self._sandboxed else None, self._jobs
            )
            return self._exits.enter_context(made)

        self._pool = pool(self.original, as_other_user=False)
        self._elsewhere = pool(replace(self.original, meter=None), as_other_user=True)
        self._started = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @property
    def spent(self) -> float:
        """The share of the budget."""
        if self._budget.seconds:
            return (time.monotonic() - self._started) / self._budget.seconds
        return self.runs / (self._budget.cases or 1)

    def missed(self) -> list[Point]:
        bits = f"{self.reached:b}"[::-1].ljust(len(self.points), "0")
        return [point for point, bit in zip(self.points, bits, strict=False) if bit == "0"]

    def offer(self, probes: Iterable[Probe]) -> list[Find]:
        """Runs those that are allowed and new. Gives what each did, if that could be recorded."""
        fresh = [each for each in dict.fromkeys(probes) if each not in self._tried and self._fits(each)]
        self._tried.update(fresh)
        # So that a search with nothing left to try still ends.
        self.runs += not fresh
        results = self.evaluated(fresh, ~self.reached)
        new, promised = [], self.reached
        for each in sorted(results, key=lambda each: each.probe.size()):
            if each.reach & ~promised:
                new.append(each)
                promised |= each.reach
        for each in self.stable(new):
            self.finds.append(each)
            self.reached |= each.reach
        self._progress(self)
        return results

    def chosen(self) -> list[Find]:
        """Few that reach all that was found, shrunk while the budget lasts, in the order of their worth."""
        picked = self._cover(self.finds)
        order = sorted(range(len(picked)), key=lambda at: -picked[at].probe.size())
        smaller = {at: simpler(picked[at].probe) for at in order}
        shrunk = list(picked)
        while smaller and self.spent < 1:
            for at in list(smaller):
                others = self._joined(shrunk[:at] + shrunk[at + 1 :])
                needed = shrunk[at].reach & ~others
                if self.spent >= 1 or not (tries := list(islice(smaller[at], _TRIES_TO_SHRINK))):
                    del smaller[at]
                    continue
                fitting = self.evaluated(list(filter(self._fits, tries)), needed)
                for each in [each for each in fitting if each.reach & needed == needed][:1]:
                    if self.stable([each]):
                        shrunk[at], smaller[at] = each, simpler(each.probe)
                self._progress(self)
        # What depends on the second, or on chance, gets more occasions to show it.
        time.sleep(1 if shrunk else 0)
        for _ in range(_LAST_CHECKS):
            shrunk = self.stable(shrunk)
        return self._cover(shrunk)

    def ignored(self, find: Find) -> tuple[str, ...]:
        """With `Setup:`, a call may or may not refresh such a file."""
        touched = {file.path for file in find.seen.files}
        return tuple(
            sorted(path for path in self.unstable_paths if find.probe.setup.setup or path in touched)
        )

    def _both(self, bits: int) -> int:
        return bits | bits << len(self.points)

    def _joined(self, finds: Iterable[Find]) -> int:
        reached = self._known
        for each in finds:
            reached |= each.reach
        return reached

    def _cover(self, finds: Sequence[Find]) -> list[Find]:
        picked: list[Find] = []
        missing = self._joined(finds) & ~self._known
        while missing:
            best = max(finds, key=lambda each: ((each.reach & missing).bit_count(), -each.probe.size()))
            picked.append(best)
            missing &= ~best.reach
        for each in picked[::-1]:
            if not each.reach & ~self._joined(other for other in picked if other is not each):
                picked.remove(each)
        return picked

    def _fits(self, probe: Probe) -> bool:
        return len(line_of(probe, self.original.name)) <= _LONGEST_LINE and self._allows(probe)

    def _run(self, probes: Sequence[Probe], pool: TrialPool) -> list[Capture]:
        self.runs += len(probes)
        trials = (trial_of(probe, self.original.name) for probe in probes)
        # A scenario that states its time limit needs it.
        limited = [
            replace(each, timeout=_TIMEOUT_SECONDS) if each.timeout == DEFAULT_TIMEOUT_SECONDS else each
            for each in trials
        ]
        return [small(each, _LONGEST_OUTPUT) for each in pool.run("original", limited)]

    def evaluated(self, probes: Sequence[Probe], wanted: int) -> list[Find]:
        """A flag's effect costs a run without it, and is looked for only if it is `wanted`."""
        pairs = zip(probes, self._run(probes, self._pool), strict=True)
        ran = {probe: seen for probe, seen in pairs if is_recordable(seen) and not seen.signal}
        points = {probe: list(seen.points) for probe, seen in ran.items()}
        trials: list[tuple[Probe, Point, Probe]] = []
        for probe, seen in ran.items():
            if probe.takes_flags and seen.exit == 0 and not {"--help", "-h"} & set(probe.arguments[1:]):
                chain = called(probe.arguments, self.commands)
                points[probe] += (point_of(command) for command, _ in chain[1:])
                for point, words in without_each_flag(probe.arguments, chain):
                    is_due = wanted >= 0 or self._flag_tries[point] < _TRIES_OF_A_FLAG
                    if is_due and self._both(self._bits.of([point])) & wanted:
                        self._flag_tries[point] += 1
                        trials.append((probe, point, replace(probe, arguments=words)))
        plain = list(dict.fromkeys(without for _, _, without in trials))
        without_flag = dict(zip(plain, self._run(plain, self._pool), strict=True))
        for probe, point, without in trials:
            if self._status(probe, ran[probe], without_flag[without]) == "changed":
                points[probe].append(point)
        reach = {probe: self._bits.of(its) for probe, its in points.items()}
        return [
            Find(probe, replace(seen, points=()), self._both(reach[probe]) if works(seen) else reach[probe])
            for probe, seen in ran.items()
        ]

    def _status(self, probe: Probe, one: Capture, other: Capture) -> str:
        terms = self._terms[probe.scenario]
        return compare(one, other, replace(terms, ignore=(*terms.ignore, *self.unstable_paths))).status

    def stable(self, finds: Sequence[Find]) -> list[Find]:
        """Those that do the same as another user on another disk, and show nothing of this day or machine."""
        again = self._run([each.probe for each in finds], self._elsewhere)
        if again and all(each.trouble for each in again):
            # Some systems allow a sandbox, but no change of user within it.
            again, self._identity = self._run([each.probe for each in finds], self._pool), identity()
        kept = []
        for find, second in zip(finds, again, strict=True):
            others = {file.path: file for file in second.files}
            unlike = [file.path for file in find.seen.files if others.get(file.path, file) != file]
            if len(unlike) == 1 and unlike[0].startswith(".") and "/" in unlike[0]:
                self.unstable_paths.update(unlike)
            files = tuple(file for file in find.seen.files if file.path not in self.unstable_paths)
            seen = replace(find.seen, files=files)
            if works(seen) == works(find.seen) and not self._identity.search(shown(seen)):
                kept += [find] * (self._status(find.probe, seen, second) == "unchanged")
        return kept
