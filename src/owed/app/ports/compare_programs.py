"""Runs two programs on the same cases and compares them, with no contract and no recording."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from shutil import which
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from owed.evidence.records import Record, mint, plain
from owed.ports.capture import capture_all
from owed.ports.cases import make_program
from owed.ports.compare import TWO_RUNS, compare, overall, unless_unstable
from owed.ports.launcher import require_script, script_word
from owed.ports.model import DIMENSIONS, Capture, DimensionResult, Program, Status, Terms, Trial
from owed.ports.rerun import command_for

_ONLY_FAILURES = (
    "No case succeeded with the original, so only failures were compared. "
    "Check that its command works, and add a case that should succeed."
)


class Commands(Struct, frozen=True, kw_only=True):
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
    reproduce: Commands | None = None


class ProgramsOutcome(Struct, frozen=True, kw_only=True):
    status: Status
    program: str
    summary: dict[Status, int]
    cases: tuple[CaseOutcome, ...]
    warning: str | None = None
    """Why the sameness may mean less than it seems."""
    evidence_id: str | None = None


def program_here(line: str, name: str, serve: str | None = None, files: Path | None = None) -> Program:
    """Cases run elsewhere, but whoever types `build/wc` or `python3 wc.py` means the file that is here."""
    program = make_program(line, name=name, root=Path(), serve=serve)
    argv = list(program.argv)
    script = script_word(program)
    for index, word in enumerate(argv):
        is_path = "/" in word or (index and ("." in word or word == script))
        # `Path.is_file` would raise on a word too long for a name, such as a script after `-c`.
        if is_path and os.path.isfile(word):  # noqa: PTH113
            argv[index] = str(Path(word).absolute())
    program = replace(program, argv=tuple(argv))
    if script := script_word(program):
        require_script(script, files or Path())
    return program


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
        def report(done: int, total: int) -> None:
            progress(f"{label}: {done} of {total} cases")

        return list(capture_all([(program, trial) for trial in trials], jobs=jobs, progress=report))

    # The original runs before and after, so a clock that ticks in between shows as its own instability.
    rounds = run(original, "original"), run(rebuild, "rebuild"), run(original, "original again")
    cases = tuple(
        _outcome(original, rebuild, trial, terms, *captures)
        for trial, *captures in zip(trials, *rounds, strict=True)
    )
    statuses = [case.status for case in cases]
    only_failures = "unchanged" in statuses and not any(each.succeeded for each in rounds[0])
    return ProgramsOutcome(
        status=overall([*statuses, "unknown"] if only_failures else statuses),
        program=original.name,
        summary={status: statuses.count(status) for status in ("unchanged", "changed", "unknown")},
        cases=cases,
        warning=_ONLY_FAILURES if only_failures else None,
    )


def programs_record(original: Program, rebuild: Program, terms: Terms, outcome: ProgramsOutcome) -> Record:
    """What a claim can cite. A case that proves nothing leaves every dimension unknown."""
    void: list[Status] = ["unknown" for case in outcome.cases if case.reason]
    seen: dict[str, list[Status]] = {}
    for case in outcome.cases:
        for each in case.dimensions:
            seen.setdefault(each.dimension, [*void]).append(each.status)
    dimensions = {dimension: overall(statuses) for dimension, statuses in seen.items()}
    # `only_failures` tells a claim why this status is not enough.
    status = overall(case.status for case in outcome.cases)
    if len(terms.dimensions) == 1:
        dimensions[terms.dimensions[0]] = status
    cases = [replace(case, reproduce=None) for case in outcome.cases]
    limitations = [f"Only the cases given were run: {len(cases)}."]
    result = {"status": status, "dimensions": dimensions, "cases": plain(cases)}
    if outcome.warning:
        result["only_failures"] = True
        limitations.append(outcome.warning)
    if terms.dimensions != DIMENSIONS:
        limitations.append(f"Only these were compared: {', '.join(terms.dimensions)}.")
    if terms.format != "text":
        limitations.append(f"Output was compared as {terms.format}.")
    limitations += (f"Matches of `{mask}` were ignored." for mask in terms.masks)
    return mint(
        predicate_type="owed.program-comparison",
        operation="compare_programs",
        parameters=_encodable(
            {"left": _command(original), "right": _command(rebuild), "terms": plain(terms)}
        ),
        result=_encodable(result),
        authority="controlled-replay",
        confidence="derived",
        limitations=_encodable(limitations),
    )


def _command(program: Program) -> str:
    """In one spelling, so that a program compared with itself shows."""
    first, *rest = program.argv
    words = (which(first) or first, *rest)
    # Only folders are resolved: two virtual environments link to one interpreter.
    return shlex.join(
        str(Path(os.path.realpath(Path(word).parent), Path(word).name)) if word.startswith("/") else word
        for word in words
    )


def _encodable(value: Any) -> Any:
    """A name or a case that is not UTF-8 holds lone surrogates, which a record cannot."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    return [_encodable(item) for item in value] if isinstance(value, list) else value


def _outcome(
    original: Program,
    rebuild: Program,
    trial: Trial,
    terms: Terms,
    first: Capture,
    actual: Capture,
    second: Capture,
) -> CaseOutcome:
    case = trial.text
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
    from owed.ports.suggestions import suggest

    return CaseOutcome(
        case=case,
        status=status,
        dimensions=dimensions,
        suggestion=suggest(first, second, terms, by_path=False),
        reproduce=Commands(original=command_for(original, trial), rebuild=command_for(rebuild, trial)),
    )
