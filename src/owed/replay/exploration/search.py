"""Tries variations of a contract's cases on both programs, and keeps the smallest case of each difference."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from msgspec.structs import replace

from owed.contract.model import Contract
from owed.replay.cases import terms_of
from owed.replay.exploration.arena import Arena, Side
from owed.replay.exploration.duel import Bout, Duel, runs_away
from owed.replay.exploration.findings import Difference, Exploration
from owed.replay.exploration.flags import Flag, used_in
from owed.replay.exploration.grouping import Causes
from owed.replay.exploration.probe import Probe
from owed.replay.exploration.scope import Scope, scope_of
from owed.replay.exploration.symptoms import behaviour
from owed.replay.exploration.vary import Variations
from owed.replay.model import Program, Secret
from owed.replay.sandbox import Sandbox

__all__ = ["Difference", "Exploration", "explore"]

# Fixed, so that what is tried next does not depend on how many run at once.
_ROUND = 24
_RUNAWAYS_OF_A_FLAG = 2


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
    with Arena({"original": original, "rebuild": rebuild}, sandboxes if sandboxed else None, jobs) as arena:
        scope = scope_of(contract, original, arena, sandboxed=sandboxed, narrow=narrow)
        terms = {scenario.name: terms_of(contract, scenario) for scenario in contract.scenarios}
        duel = Duel(arena, original.name, terms)
        duel.calibrate(scope.seeds)
        endings = None
        if narrow:
            scope, endings = _common_ground(scope, duel)
        # So far it has done nothing but run the programs.
        arena.seconds = time.monotonic() - started
        variations = Variations(scope.seeds, scope.open_flags, seed, narrow=narrow)
        causes = Causes(duel, scope, original.name, narrow=narrow, deadline=deadline)
        search = _Search(scope, variations, duel, causes, endings)
        while scope.seeds and (not search.tried or time.monotonic() < deadline):
            if not search.play(min(_ROUND, cases - search.tried) if cases else _ROUND):
                break
            progress(f"exploring {contract.name}: {search.tried:,} cases, {len(causes)} differences")
        return Exploration(
            differences=causes.differences(),
            cases=search.tried - search.strayed,
            uncovered_flags=scope.uncovered_flags,
            inconclusive=search.inconclusive + causes.withdrawn,
            not_checked=(*scope.not_checked, *search.given_up()),
            running_seconds=arena.seconds,
        )


def _common_ground(scope: Scope, duel: Duel) -> tuple[Scope, set[object]]:
    """The calls on which the programs agree, and how those end. A case may filter out a difference."""
    bouts = duel.fight(scope.seeds)
    agreed = [bout for bout in bouts if not bout.differs]
    gaps = dict.fromkeys(
        f"a call in `{bout.probe.scenario}` was not varied: outside its case's shell line, it differs already"
        for bout in bouts
        if bout.differs
    )
    seeds = tuple(bout.probe for bout in agreed)
    return replace(scope, seeds=seeds, not_checked=(*scope.not_checked, *gaps)), set(map(_ending, agreed))


def _ending(bout: Bout) -> object:
    return bout.probe.scenario, bout.original.exit, tuple(each.status for each in bout.original.responses)


class _Search:
    def __init__(
        self, scope: Scope, variations: Variations, duel: Duel, causes: Causes, endings: set[object] | None
    ) -> None:
        """With `endings`, an input on which the original ends in another way is out of bounds."""
        self._allowed_endings = endings
        self._scope, self._variations, self._duel, self._causes = scope, variations, duel, causes
        self._behaviours: set[object] = set()
        self._runaways: Counter[Flag] = Counter()
        self._endings: Counter[Flag] = Counter()
        self.tried = self.inconclusive = self.strayed = 0

    def play(self, size: int) -> bool:
        """False if there was nothing left to try."""
        offered = islice(iter(self._variations.next, None), 200 * size)
        probes = list(islice(filter(self._is_worth_trying, offered), size))
        bouts = self._duel.confirm(self._duel.fight(probes))
        for bout in bouts:
            self._learn(bout)
        allowed = self._allowed_endings
        fair = [bout for bout in bouts if allowed is None or _ending(bout) in allowed]
        self._causes.add([bout for bout in fair if bout.differs])
        self.strayed += len(bouts) - len(fair)
        self.tried += len(bouts)
        self.inconclusive += sum(bout.comparison.status == "unknown" for bout in fair)
        return bool(bouts)

    def given_up(self) -> Sequence[str]:
        names = sorted(flag.spellings[0] for flag in self._runaways if self._is_endless(flag))
        return [f"`{name}` was given up, because with it the original hangs or floods" for name in names]

    def _is_worth_trying(self, probe: Probe) -> bool:
        flags = used_in(probe.arguments, self._scope.flags)
        return self._scope.allows(probe, flags) and not any(map(self._is_endless, flags))

    def _is_endless(self, flag: Flag) -> bool:
        return self._runaways[flag] >= _RUNAWAYS_OF_A_FLAG + self._endings[flag]

    def _learn(self, bout: Bout) -> None:
        flags = used_in(bout.probe.arguments, self._scope.flags)
        if runs_away(bout.original):
            self._runaways.update(flags - self._scope.used_flags)
            return
        if bout.original.exit == 0:
            self._endings.update(flags)
        if bout.comparison.status != "unknown" and (seen := behaviour(bout)) not in self._behaviours:
            self._behaviours.add(seen)
            self._variations.favour(bout.probe)
