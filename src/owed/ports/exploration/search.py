"""Tries variations of a contract's cases on both programs, and keeps the smallest case of each difference."""

import math
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, cycle, islice
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Contract
from owed.model.facts import Secret
from owed.ports.cases import terms_of
from owed.ports.exploration.grouping import Causes, Difference, behaviour
from owed.ports.exploration.probing import Attempt, Prober, Side, TrialPool
from owed.ports.exploration.scope import Scope, scope_of
from owed.ports.model import Program
from owed.ports.sandbox import Sandbox
from owed.ports.variation.probe import Flag, Probe, line_of, used_in

# Fixed, so that what is tried next does not depend on how many run at once.
_ROUND = 24
_HANGS_OF_A_FLAG = 2

_PLANNED_FIRST = 300
_MOST_MISSES = 300
_LARGEST_PARENT = 12_000
# A line is one argument of the shell, and Linux allows 128 KiB for that.
_LONGEST_LINE = 100_000
_ABOUT_ITSELF = re.compile(
    r"(?:show|print|display|output)s? (?:\w+[ '])*?(?:help|usage|version)\b(?! sort)|this help", re.IGNORECASE
)


class Exploration(Struct, frozen=True, kw_only=True):
    differences: tuple[Difference, ...]
    cases: int
    flags: tuple[Flag, ...]
    """All that the original documents."""
    uncovered_flags: tuple[str, ...] = ()
    """Those of the original that are in scope, and that no case of the contract uses."""
    inconclusive: int = 0
    """Of `cases`, those that prove nothing: the original hung, flooded or disagreed with itself."""
    not_checked: tuple[str, ...] = ()
    running_seconds: float = 0.0
    """Spent waiting for the two programs and their sandbox."""


def explore(
    contract: Contract,
    original: Program,
    rebuild: Program,
    *,
    cases: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    narrow: bool = False,
    sandboxed: bool = True,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
    hidden: tuple[tuple[str, Secret], ...] = (),
) -> Exploration:
    """Stops after `cases` or `seconds`, or when no variation is left. The rebuild cannot see `hidden`."""
    started = time.monotonic()
    deadline = started + seconds if seconds else math.inf
    progress(f"exploring {contract.name}: reading its cases")
    sandboxes: dict[Side, Sandbox] = {
        "original": Sandbox(strict=True, shared=True),
        "rebuild": Sandbox(strict=True, shared=True, hidden=hidden),
    }
    with TrialPool(
        {"original": original, "rebuild": rebuild}, sandboxes if sandboxed else None, jobs
    ) as pool:
        scope = scope_of(contract, original, pool, sandboxed=sandboxed, narrow=narrow)
        terms = {scenario.name: terms_of(contract, scenario) for scenario in contract.scenarios}
        prober = Prober(pool, original.name, terms)
        prober.calibrate(scope.seeds)
        endings = None
        if narrow:
            scope, endings = _agreeing_seeds(scope, prober)
        # So far it has done nothing but run the programs.
        pool.seconds = time.monotonic() - started
        variations = Variations(scope.seeds, scope.open_flags, seed, narrow=narrow)
        causes = Causes(prober, scope, original.name, narrow=narrow, deadline=deadline)
        search = _Search(scope, variations, prober, causes, endings)
        began = time.monotonic()
        while scope.seeds and (size := _next_round(search, began, deadline)):
            if not search.try_round(min(size, cases - search.tried) if cases else size):
                break
            progress(f"exploring {contract.name}: {search.tried:,} cases, {len(causes)} differences")
        return Exploration(
            differences=causes.differences(),
            cases=search.tried - search.out_of_bounds,
            flags=scope.flags,
            uncovered_flags=scope.uncovered_flags,
            inconclusive=search.inconclusive + causes.withdrawn,
            not_checked=(*scope.not_checked, *search.gaps()),
            running_seconds=pool.seconds,
        )


def _next_round(search: "_Search", began: float, deadline: float) -> int:
    """As many cases as are likely to fit in the time that is left."""
    if deadline == math.inf:
        return _ROUND
    if (now := time.monotonic()) >= deadline or not search.tried:
        # However short the time, one case is compared.
        return int(search.inconclusive >= search.tried and search.tried < _ROUND)
    fitting = search.tried * (deadline - now) / max(now - began, 1e-6)
    return min(_ROUND, 2 * search.tried, math.ceil(fitting / 2))


def _agreeing_seeds(scope: Scope, prober: Prober) -> tuple[Scope, set[object]]:
    """The calls on which the programs agree, and how those end. A case may filter out a difference."""
    attempts = prober.try_on_both(scope.seeds)
    agreed = [each for each in attempts if not each.differs]
    gaps = dict.fromkeys(
        f"a call in `{each.probe.scenario}` was not varied: outside its case's shell line, it differs already"
        for each in attempts
        if each.differs
    )
    seeds = tuple(attempt.probe for attempt in agreed)
    return replace(scope, seeds=seeds, not_checked=(*scope.not_checked, *gaps)), set(map(_ending, agreed))


def _ending(attempt: Attempt) -> object:
    return (
        attempt.probe.scenario,
        attempt.original.exit,
        tuple(each.status for each in attempt.original.responses),
    )


class Variations:
    """New probes, in an order that `seed` fixes: the likeliest mistakes first, then random changes."""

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


class _Search:
    def __init__(
        self,
        scope: Scope,
        variations: Variations,
        prober: Prober,
        causes: Causes,
        endings: set[object] | None,
    ) -> None:
        """With `endings`, an input on which the original ends in another way is out of bounds."""
        self._allowed_endings = endings
        self._scope, self._variations, self._prober, self._causes = scope, variations, prober, causes
        self._behaviours: set[object] = set()
        self._hangs: Counter[Flag] = Counter()
        self._successes: Counter[Flag] = Counter()
        self._has_succeeded = False
        self.tried = self.inconclusive = self.out_of_bounds = 0

    def try_round(self, size: int) -> bool:
        """False if there was nothing left to try."""
        offered = islice(iter(self._variations.next, None), 200 * size)
        probes = list(islice(filter(self._is_worth_trying, offered), size))
        attempts = self._prober.confirm(self._prober.try_on_both(probes))
        for attempt in attempts:
            self._learn(attempt)
        allowed = self._allowed_endings
        fair = [attempt for attempt in attempts if allowed is None or _ending(attempt) in allowed]
        self._causes.add([attempt for attempt in fair if attempt.differs])
        self.out_of_bounds += len(attempts) - len(fair)
        self.tried += len(attempts)
        self.inconclusive += sum(attempt.comparison.status == "unknown" for attempt in fair)
        return bool(attempts)

    def gaps(self) -> Iterator[str]:
        for name in sorted(flag.spellings[0] for flag in self._hangs if self._is_endless(flag)):
            yield f"`{name}` was given up, because with it the original hangs or floods"
        if self.tried and not self._has_succeeded:
            yield "the original succeeded in none of the variations, so only failures were compared"

    def _is_worth_trying(self, probe: Probe) -> bool:
        flags = used_in(probe.arguments, self._scope.flags)
        return self._scope.allows(probe, flags) and not any(map(self._is_endless, flags))

    def _is_endless(self, flag: Flag) -> bool:
        return self._hangs[flag] >= _HANGS_OF_A_FLAG + self._successes[flag]

    def _learn(self, attempt: Attempt) -> None:
        flags = used_in(attempt.probe.arguments, self._scope.flags)
        if not attempt.original.is_whole:
            self._hangs.update(flags - self._scope.used_flags)
            return
        self._has_succeeded |= attempt.original.succeeded
        if attempt.original.exit == 0:
            self._successes.update(flags)
        if attempt.comparison.status != "unknown" and (seen := behaviour(attempt)) not in self._behaviours:
            self._behaviours.add(seen)
            self._variations.favour(attempt.probe)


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
