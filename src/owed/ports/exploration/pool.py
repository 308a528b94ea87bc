"""Runs many small batches of trials. Its sandboxes last, since starting one costs as much as twenty cases."""

import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from queue import LifoQueue
from typing import Literal, Self

from owed.errors import OwedError
from owed.ports.capture import capture_all, cores
from owed.ports.launcher import install
from owed.ports.model import Capture, Program, Trial
from owed.ports.sandbox import Sandbox
from owed.ports.sandbox.outside import SandboxedRunner
from owed.ports.workspace import remove

Side = Literal["original", "rebuild"]


class TrialPool:
    """A context manager. Without `sandboxes`, the programs run with the caller's rights."""

    def __init__(
        self, programs: Mapping[Side, Program], sandboxes: Mapping[Side, Sandbox] | None, jobs: int | None
    ) -> None:
        self._programs, self._sandboxes, self._jobs = programs, sandboxes, jobs or cores()
        self._numbers = count()
        self._runners: list[SandboxedRunner] = []
        self._free: LifoQueue[dict[Side, SandboxedRunner]] = LifoQueue()
        # A sandbox ends with the thread that started it, and these last as long as the pool.
        self._threads = ThreadPoolExecutor(self._jobs)
        self.seconds = 0.0

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix="owed-")).resolve()
        try:
            self._launchers = {
                side: install(program, self._folder / f"p{number:04}")
                for number, (side, program) in enumerate(self._programs.items())
            }
        except BaseException:
            remove(os.fspath(self._folder))
            raise
        for _ in range(self._jobs):
            pair = {
                side: SandboxedRunner(sandbox, self._folder, [self._launchers[side]])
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
        remove(os.fspath(self._folder))

    def run(self, side: Side, trials: Sequence[Trial]) -> list[Capture]:
        started = time.monotonic()
        if self._sandboxes:
            captures = list(self._threads.map(lambda trial: self._confined(side, trial), trials))
        else:
            captures = list(capture_all([(self._programs[side], each) for each in trials], jobs=self._jobs))
        self.seconds += time.monotonic() - started
        return captures

    def _confined(self, side: Side, trial: Trial) -> Capture:
        pair = self._free.get()
        try:
            return pair[side].capture(
                self._launchers[side], trial, f"{self._folder}/{next(self._numbers):07}"
            )
        except OwedError as error:
            # Guessed arguments can make a program such as `kill` end its own sandbox.
            if error.code != "case-lost":
                raise
            return Capture(trouble="its sandbox ended early")
        finally:
            self._free.put(pair)
