"""Gives one probe to both programs, and says whether they differ."""

import time
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from owed.replay.compare import TWO_RUNS, compare
from owed.replay.exploration.arena import Arena, Side
from owed.replay.exploration.probe import Probe, trial_of
from owed.replay.model import Capture, Comparison, Terms, Trial

_LEAST_PATIENCE: dict[Side, float] = {"original": 0.5, "rebuild": 1.0}
_TIMES_THE_USUAL = 10
_REMEMBERED_BYTES = 20_000
_REMEMBERED_BOUTS = 5_000
_UNKNOWN = Comparison("unknown", ())


class Bout(Struct, frozen=True):
    probe: Probe
    original: Capture
    rebuild: Capture = Capture()
    comparison: Comparison = _UNKNOWN

    @property
    def differs(self) -> bool:
        return self.comparison.status == "changed"


def runs_away(capture: Capture) -> bool:
    return capture.timed_out or bool(capture.cut or capture.trouble)


class Duel:
    def __init__(self, arena: Arena, name: str, terms: Mapping[str, Terms]) -> None:
        """`terms` goes by the scenario's name."""
        self._arena, self._name, self._terms = arena, name, terms
        self._patience: dict[tuple[Side, str], float] = {}
        self._remembered: dict[Probe, Bout] = {}
        self.has_wavered = False
        """Whether the original was ever seen to disagree with itself."""

    def terms(self, probe: Probe) -> Terms:
        return self._terms[probe.scenario]

    def calibrate(self, seeds: Sequence[Probe]) -> None:
        """A variation gets a few times as long as its scenario takes, so that one that hangs costs little."""
        for side in _LEAST_PATIENCE:
            # The first run also starts a sandbox.
            self._arena.run(side, [trial_of(probe, self._name) for probe in seeds[:1]])
        for probe in {seed.scenario: seed for seed in seeds}.values():
            for side, least in _LEAST_PATIENCE.items():
                started = time.monotonic()
                self._arena.run(side, [trial_of(probe, self._name)])
                self._patience[side, probe.scenario] = least + _TIMES_THE_USUAL * (time.monotonic() - started)

    def fight(self, probes: Sequence[Probe]) -> list[Bout]:
        """The original runs once, so a difference is not yet to be believed."""
        bouts = {probe: self._remembered[probe] for probe in probes if probe in self._remembered}
        fresh = [probe for probe in dict.fromkeys(probes) if probe not in bouts]
        bouts |= {
            probe: Bout(probe, seen) for probe, seen in zip(fresh, self._run("original", fresh), strict=True)
        }
        sound = [p for p in fresh if bouts[p].original.started and not runs_away(bouts[p].original)]
        for probe, seen in zip(sound, self._run("rebuild", sound), strict=True):
            bouts[probe] = self._judged(bouts[probe], seen)
        if len(self._remembered) > _REMEMBERED_BOUTS:
            self._remembered.clear()
        self._remembered |= {
            probe: bouts[probe] for probe in fresh if _size(bouts[probe]) < _REMEMBERED_BYTES
        }
        return [bouts[probe] for probe in probes]

    def confirm(self, bouts: Sequence[Bout], times: int = 1) -> list[Bout]:
        """Runs the original again where they differ, and withdraws what it does not repeat."""
        again = iter(
            self._run("original", [bout.probe for bout in bouts if bout.differs for _ in range(times)])
        )
        return [
            self._withdrawn(bout, [next(again) for _ in range(times)]) if bout.differs else bout
            for bout in bouts
        ]

    def wait_out(self, bout: Bout) -> Bout:
        """Gives the rebuild all the time that the contract allows, since slow is not different."""
        started = time.monotonic()
        (seen,) = self._arena.run("rebuild", [trial_of(bout.probe, self._name)])
        if not seen.timed_out:
            key: tuple[Side, str] = ("rebuild", bout.probe.scenario)
            self._patience[key] = max(self._patience[key], 2 * (time.monotonic() - started))
        self._remembered.pop(bout.probe, None)
        return self._judged(bout, seen)

    def _judged(self, bout: Bout, rebuild: Capture) -> Bout:
        return replace(
            bout, rebuild=rebuild, comparison=compare(bout.original, rebuild, self.terms(bout.probe))
        )

    def _withdrawn(self, bout: Bout, repeats: Sequence[Capture]) -> Bout:
        for repeat in repeats:
            if runs_away(repeat):
                return replace(bout, comparison=_UNKNOWN)
            if repeat != bout.original:
                itself = compare(bout.original, repeat, self.terms(bout.probe), sides=TWO_RUNS)
                # A case in which any part varies could never be recorded, nor matched.
                if itself.status != "unchanged":
                    self.has_wavered = True
                    return replace(bout, comparison=_UNKNOWN)
        return bout

    def _run(self, side: Side, probes: Sequence[Probe]) -> list[Capture]:
        return self._arena.run(side, [self._trial(side, probe) for probe in probes])

    def _trial(self, side: Side, probe: Probe) -> Trial:
        trial = trial_of(probe, self._name)
        return replace(trial, timeout=min(trial.timeout, self._patience[side, probe.scenario]))


def _size(bout: Bout) -> int:
    return sum(
        len(seen.stdout) + len(seen.stderr) + sum(len(file.content) for file in seen.files)
        for seen in (bout.original, bout.rebuild)
    )
