"""Runs batches of trials whose arguments nobody chose."""

import math
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from owed.errors import OwedError
from owed.ports.capture import capture_all
from owed.ports.model import Capture, Program, Run, Trial
from owed.ports.sandbox import for_guessing


def runner(
    *, sandboxed: bool, jobs: int | None, progress: Callable[[str], None], seconds: float = math.inf
) -> Run:
    """Once `seconds` have passed, it raises an error."""
    sandbox, started = for_guessing(sandboxed), time.monotonic()

    def time_left() -> float:
        if (left := started + seconds - time.monotonic()) <= 0:
            raise OwedError("timed-out", f"it takes over {seconds:g} seconds")
        return left

    def run(program: Program, trials: Sequence[Trial]) -> list[Capture]:
        def tell(done: int, total: int) -> None:
            time_left()
            progress(f"{program.name}: run {done:,} of {total:,}")

        runs = [(program, replace(each, timeout=min(each.timeout, time_left()))) for each in trials]
        captures = list(capture_all(runs, jobs=jobs, sandbox=sandbox, progress=tell))
        time_left()  # A run that was cut short must not count.
        return captures

    return run
