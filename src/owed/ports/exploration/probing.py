"""Runs many small batches of trials, and says whether two programs differ on a probe."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from queue import LifoQueue
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.ports.capture import capture_all, cores, installed
from owed.ports.compare import TWO_RUNS, compare
from owed.ports.library.serving import Server
from owed.ports.model import Capture, Comparison, Program, Terms, Trial
from owed.ports.sandbox import Sandbox
from owed.ports.sandbox.outside import SandboxedRunner
from owed.ports.variation.probe import Probe, trial_of

Side = Literal["original", "rebuild"]

_LEAST_SECONDS: dict[Side, float] = {"original": 0.5, "rebuild": 1.0}
_TIMES_THE_USUAL = 10
_REMEMBERED_BYTES = 20_000
_REMEMBERED_ATTEMPTS = 5_000
_UNKNOWN = Comparison("unknown", ())


class TrialPool:
    """A context manager. Its sandboxes are reused, since starting one costs as much as twenty cases."""

    def __init__(
        self, programs: Mapping[Side, Program], sandboxes: Mapping[Side, Sandbox] | None, jobs: int | None
    ) -> None:
        self._programs, self._sandboxes, self._jobs = programs, sandboxes, jobs or cores()
        self._numbers, self._exits = count(), ExitStack()
        self._runners: list[SandboxedRunner] = []
        self._free: LifoQueue[dict[Side, SandboxedRunner]] = LifoQueue()
        # A sandbox ends with the thread that started it, and these last as long as the pool.
        self._threads = ThreadPoolExecutor(self._jobs)
        self.seconds = 0.0

    def __enter__(self) -> Self:
        self._folder, self._launchers = self._exits.enter_context(installed(self._programs.values()))
        self._servers = {
            side: self._exits.enter_context(closing(Server(program, (self._sandboxes or {}).get(side))))
            for side, program in self._programs.items()
            if program.library
        }
        for _ in range(self._jobs):
            pair = {
                side: SandboxedRunner(sandbox, self._folder, [self._launchers[self._programs[side]]])
                for side, sandbox in (self._sandboxes or {}).items()
            }
            self._runners += pair.values()
            self._free.put(pair)
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for runner in self._runners:
            runner.close()
        self._threads.shutdown()
        self._exits.close()

    def run(self, side: Side, trials: Sequence[Trial]) -> list[Capture]:
        started = time.monotonic()
        if server := self._servers.get(side):
            captures = server.run(trials)
        elif self._sandboxes:
            captures = list(self._threads.map(lambda trial: self._confined(side, trial), trials))
        else:
            captures = list(capture_all([(self._programs[side], each) for each in trials], jobs=self._jobs))
        self.seconds += time.monotonic() - started
        return captures

    def _confined(self, side: Side, trial: Trial) -> Capture:
        pair = self._free.get()
        try:
            return pair[side].capture(
                self._launchers[self._programs[side]], trial, f"{self._folder}/{next(self._numbers):07}"
            )
        except OwedError as error:
            # Guessed arguments can make a program such as `kill` end its own sandbox.
            if error.code != "case-lost":
                raise
            return Capture(trouble="its sandbox ended early")
        finally:
            self._free.put(pair)


class Attempt(Struct, frozen=True):
    """What the two programs did with one probe."""

    probe: Probe
    original: Capture
    rebuild: Capture = Capture()
    comparison: Comparison = _UNKNOWN

    @property
    def differs(self) -> bool:
        return self.comparison.status == "changed"


class Prober:
    def __init__(self, pool: TrialPool, name: str, terms: Mapping[str, Terms]) -> None:
        """`terms` goes by the scenario's name."""
        self._pool, self._name, self._terms = pool, name, terms
        self._time_limits: dict[tuple[Side, str], float] = {}
        self._untimed: dict[str, Probe] = {}
        self._remembered: dict[Probe, Attempt] = {}
        self.original_is_unstable = False
        """Whether the original was ever seen to disagree with itself."""

    def calibrate(self, seeds: Sequence[Probe]) -> None:
        """A variation gets a few times as long as its scenario takes, so that one that hangs costs little."""
        for side in _LEAST_SECONDS:
            # The first run also starts a sandbox.
            self._pool.run(side, [trial_of(probe, self._name) for probe in seeds[:1]])
        self._untimed = {seed.scenario: seed for seed in seeds}

    def _time_limit(self, side: Side, scenario: str) -> float:
        """A scenario is timed when its turn comes, since a short search may never get to it."""
        if probe := self._untimed.pop(scenario, None):
            for each, least in _LEAST_SECONDS.items():
                started = time.monotonic()
                self._pool.run(each, [trial_of(probe, self._name)])
                self._time_limits[each, scenario] = least + _TIMES_THE_USUAL * (time.monotonic() - started)
        return self._time_limits[side, scenario]

    def try_on_both(self, probes: Sequence[Probe]) -> list[Attempt]:
        """The original runs once, so a difference is not yet to be believed."""
        attempts = {probe: self._remembered[probe] for probe in probes if probe in self._remembered}
        fresh = [probe for probe in dict.fromkeys(probes) if probe not in attempts]
        attempts |= {
            probe: Attempt(probe, seen)
            for probe, seen in zip(fresh, self._run("original", fresh), strict=True)
        }
        sound = [p for p in fresh if attempts[p].original.started and attempts[p].original.is_whole]
        for probe, seen in zip(sound, self._run("rebuild", sound), strict=True):
            attempts[probe] = self._judged(attempts[probe], seen)
        if len(self._remembered) > _REMEMBERED_ATTEMPTS:
            self._remembered.clear()
        self._remembered |= {
            probe: attempts[probe] for probe in fresh if _size(attempts[probe]) < _REMEMBERED_BYTES
        }
        return [attempts[probe] for probe in probes]

    def confirm(self, attempts: Sequence[Attempt], times: int = 1) -> list[Attempt]:
        """Runs the original again where they differ, and withdraws what it does not repeat."""
        again = iter(
            self._run(
                "original", [attempt.probe for attempt in attempts if attempt.differs for _ in range(times)]
            )
        )
        return [
            self._withdrawn(attempt, [next(again) for _ in range(times)]) if attempt.differs else attempt
            for attempt in attempts
        ]

    def retry_with_full_timeout(self, attempt: Attempt) -> Attempt:
        """Gives the rebuild all the time that the contract allows, since slow is not different."""
        started = time.monotonic()
        (seen,) = self._pool.run("rebuild", [trial_of(attempt.probe, self._name)])
        if not seen.timed_out:
            key: tuple[Side, str] = ("rebuild", attempt.probe.scenario)
            self._time_limits[key] = max(self._time_limits[key], 2 * (time.monotonic() - started))
        self._remembered.pop(attempt.probe, None)
        return self._judged(attempt, seen)

    def _judged(self, attempt: Attempt, rebuild: Capture) -> Attempt:
        rebuild = rebuild.without(rebuild.cut)
        comparison = compare(attempt.original, rebuild, self._terms[attempt.probe.scenario])
        # The original ran to its end within the limits, so a rebuild that went past them did something else.
        if comparison.status == "unknown" and (
            floods := [each for each in comparison.dimensions if each.dimension in rebuild.cut]
        ):
            comparison = Comparison("changed", (replace(floods[0], status="changed"),))
        return replace(attempt, rebuild=rebuild, comparison=comparison)

    def _withdrawn(self, attempt: Attempt, repeats: Sequence[Capture]) -> Attempt:
        for repeat in repeats:
            if not repeat.is_whole:
                return replace(attempt, comparison=_UNKNOWN)
            if repeat != attempt.original:
                itself = compare(
                    attempt.original, repeat, self._terms[attempt.probe.scenario], sides=TWO_RUNS
                )
                # A case in which any part varies could never be recorded, nor matched.
                if itself.status != "unchanged":
                    self.original_is_unstable = True
                    return replace(attempt, comparison=_UNKNOWN)
        return attempt

    def _run(self, side: Side, probes: Sequence[Probe]) -> list[Capture]:
        return self._pool.run(side, [self._trial(side, probe) for probe in probes])

    def _trial(self, side: Side, probe: Probe) -> Trial:
        trial = trial_of(probe, self._name)
        return replace(trial, timeout=min(trial.timeout, self._time_limit(side, probe.scenario)))


def _size(attempt: Attempt) -> int:
    return sum(
        len(seen.stdout) + len(seen.stderr) + sum(len(file.content) for file in seen.files)
        for seen in (attempt.original, attempt.rebuild)
    )
