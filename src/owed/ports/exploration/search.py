"""Tries variations of a contract's cases on both programs, and keeps the smallest case of each difference."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Contract
from owed.ports.cases import terms_of
from owed.ports.exploration.grouping import Causes, Difference
from owed.ports.exploration.probing import Attempt, Prober, Side, TrialPool
from owed.ports.exploration.scope import Scope, scope_of
from owed.ports.exploration.stream import Variations
from owed.ports.exploration.symptoms import behaviour
from owed.ports.model import Program, Secret
from owed.ports.sandbox import Sandbox
from owed.ports.variation.flags import Flag, used_in
from owed.ports.variation.probe import Probe

# Fixed, so that what is tried next does not depend on how many run at once.
_ROUND = 24
_HANGS_OF_A_FLAG = 2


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
        while scope.seeds and (not search.tried or time.monotonic() < deadline):
            if not search.try_round(min(_ROUND, cases - search.tried) if cases else _ROUND):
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
