"""Runs two programs on the same cases and compares them, with no contract and no recording."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from owed.replay.by_hand import command_for
from owed.replay.capture import capture_all
from owed.replay.compare import TWO_RUNS, compare, overall, unless_unstable
from owed.replay.model import Capture, DimensionResult, Program, Status, Terms, Trial


class ByHand(Struct, frozen=True, kw_only=True):
    original: str
    rebuild: str


class CaseOutcome(Struct, frozen=True, kw_only=True):
    case: str
    """The shell line, or the requests, one to a line."""
    status: Status
    dimensions: tuple[DimensionResult, ...]
    reason: str | None = None
    """Why the case as a whole proves nothing."""
    suggestion: str | None = None
    """The contract line that settles an unstable original."""
    reproduce: ByHand | None = None


class ProgramsOutcome(Struct, frozen=True, kw_only=True):
    status: Status
    program: str
    summary: dict[Status, int]
    cases: tuple[CaseOutcome, ...]


def compare_programs(
    original: Program,
    rebuild: Program,
    trials: Sequence[Trial],
    terms: Terms,
    *,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> ProgramsOutcome:
    def run(program: Program, label: str) -> list[Capture]:
        def tell(done: int, total: int) -> None:
            progress(f"{label}: {done} of {total} cases")

        return list(capture_all([(program, trial) for trial in trials], jobs=jobs, progress=tell))

    # The original runs before and after, so a clock that ticks in between shows as its own instability.
    rounds = run(original, "original"), run(rebuild, "rebuild"), run(original, "original again")
    cases = tuple(
        _outcome(original, rebuild, trial, terms, *captures)
        for trial, *captures in zip(trials, *rounds, strict=True)
    )
    statuses = [case.status for case in cases]
    return ProgramsOutcome(
        status=overall(statuses),
        program=original.name,
        summary={status: statuses.count(status) for status in ("unchanged", "changed", "unknown")},
        cases=cases,
    )


def _outcome(
    original: Program,
    rebuild: Program,
    trial: Trial,
    terms: Terms,
    first: Capture,
    actual: Capture,
    second: Capture,
) -> CaseOutcome:
    case = "\n".join(case.text for case in trial.cases)
    if second.timed_out or second.trouble:
        first, second = second, first
    against = compare(first, actual, terms)
    if not first.started or (not actual.started and against.status == "unchanged"):
        reason = f"the case never starts `{original.name}`. Call it by that name, or give --program NAME"
        return CaseOutcome(case=case, status="unknown", dimensions=(), reason=reason)
    if not against.dimensions:
        reason = "none of the dimensions in --compare applies to this case"
        return CaseOutcome(case=case, status="unknown", dimensions=(), reason=reason)
    itself = compare(first, second, terms, sides=TWO_RUNS)
    settled = unless_unstable(against, itself)
    status, dimensions = settled.status, settled.dimensions
    if status == "unchanged":
        return CaseOutcome(case=case, status=status, dimensions=dimensions)
    from owed.replay.settling import suggest

    return CaseOutcome(
        case=case,
        status=status,
        dimensions=dimensions,
        suggestion=suggest(first, second, terms),
        reproduce=ByHand(original=command_for(original, trial), rebuild=command_for(rebuild, trial)),
    )
