"""Builds each rebuild once, and runs the cases that have something to be compared with."""

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed import process
from owed.checks.case_run import case_run
from owed.checks.protocol import Job
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.facts import Replay, ScenarioRun
from owed.phrases import few_lines
from owed.ports.capture import build, capture_all
from owed.ports.cases import program_of
from owed.ports.compare import passes_when_idle
from owed.ports.expectations import Expectation
from owed.ports.launcher import script_word
from owed.ports.model import Capture, Program, Trial
from owed.ports.prebuilt import outdated
from owed.state.outputs import FAILING_CHARS, Outputs, shorten

if TYPE_CHECKING:
    from owed.ports.hiding import Hiding


def collect(job: Job) -> Iterator[ScenarioRun]:
    builds: dict[str, process.Finished] = {}
    with Outputs(job.tree.root) as outputs:
        for contract in job.contracts:
            scenarios = [scenario for scenario in contract.scenarios if scenario.cases]
            replays = _replays(job, contract, scenarios, builds, outputs) if scenarios else []
            for scenario, replay in zip(scenarios, replays, strict=True):
                due = _due(job, contract, scenario)
                yield ScenarioRun(
                    contract=contract.path,
                    scenario=scenario.name,
                    replay=replace(
                        replay,
                        deviates=any(each.deviates for each, _ in due),
                        total=len(due),
                        part=_part(job, contract, scenario),
                    ),
                    carried=replay.has_carried and all(each.passed or each.carried for each in replay.cases),
                )


def _part(job: Job, contract: Contract, scenario: Scenario) -> tuple[int, int]:
    return job.share.parts.get((contract.path, scenario.name), (0, 1)) if job.share else (0, 1)


def _due(job: Job, contract: Contract, scenario: Scenario) -> list[tuple[Expectation, bool]]:
    """This run's share of the cases, each with whether it is to be run."""
    first, step = _part(job, contract, scenario)
    carried = job.carried_cases.get((contract.path, scenario.name), ())
    return [
        (each, not each.lack and not (carried and each.key in carried))
        for each in job.originals.of(contract, scenario)[first::step]
    ]


def _replays(
    job: Job,
    contract: Contract,
    scenarios: Sequence[Scenario],
    builds: dict[str, process.Finished],
    outputs: Outputs,
) -> list[Replay]:
    program = program_of(contract.settings, "rebuild", job.tree.root, job.tree.env.get("PATH"))
    if program is None:
        return [Replay(obstacle="no-rebuild")] * len(scenarios)
    if command := contract.settings.build:
        built = builds[command] = builds.get(command) or build(command, job.tree, job.progress)
        if not built.ok:
            failed = Replay(
                obstacle="build-timeout" if built.timed_out else "build",
                detail=str(built.status),
                output=shorten(built.text, FAILING_CHARS, outputs),
                excerpt=few_lines(built.text),
            )
            return [failed] * len(scenarios)
    elif not job.tree.is_copy and (old := outdated(job.tree, contract, program)):
        return [Replay(obstacle="outdated", detail=old)] * len(scenarios)
    replays: list[Replay] = []
    hiding = None
    try:
        if job.is_wary:
            from owed.ports.hiding import plan

            hiding = plan(job.tree, contract, program, base=job.base, beside=job.contracts)
            if hiding.is_original:
                return [Replay(obstacle="is-original")] * len(scenarios)
        with closing(_replayed(job, contract, scenarios, program, outputs, hiding)) as replayed:
            for replay in replayed:
                replays.append(replay)
    except OwedError as error:
        stopped = Replay(
            obstacle="no-program" if _is_unwritten(program, job.tree.root) else "error", detail=error.message
        )
        replays += [stopped] * len(scenarios[len(replays) :])
    gaps, unconfined = (hiding.gaps, not hiding.sandbox) if hiding else ((), False)
    if any(each.lacks_calls for scenario in scenarios for each in job.originals.of(contract, scenario)):
        gaps += (
            f"{contract.path}: where a case makes several calls, its recording has only the last exit "
            "status; `owed record --all` adds the others",
        )
    return [replace(each, unchecked=gaps, no_sandbox=unconfined) for each in replays]


def _is_unwritten(program: Program, root: Path) -> bool:
    """Whether it, or its script, is a file that the project does not have."""
    files = (
        root / word
        for word in (program.argv[0], script_word(program), program.library and program.library.target)
        if word and "/" in word
    )
    return any(file.is_relative_to(root) and not os.path.exists(file) for file in files)  # noqa: PTH110


def _replayed(
    job: Job,
    contract: Contract,
    scenarios: Sequence[Scenario],
    program: Program,
    outputs: Outputs,
    hiding: "Hiding | None",
) -> Generator[Replay]:
    plan = [_due(job, contract, scenario) for scenario in scenarios]
    trials = [expectation.trial for due in plan for expectation, runs in due if runs]

    def progress(done: int, total: int) -> None:
        job.progress(f"replaying {contract.name}: {done:,} of {total:,}")

    captures = _captures(program, trials, hiding, job.options.jobs, progress)
    for due in plan:
        started = time.monotonic()
        cases = tuple(
            case_run(program, each, next(captures) if runs else None, outputs) for each, runs in due
        )
        idle = sum(
            passes_when_idle(each.wanted(each.recorded.first), each.terms)
            for (each, _), case in zip(due, cases, strict=True)
            if (each.terms.ignore or each.terms.normalize) and each.recorded and case.passed
        )
        yield Replay(cases=cases, program=program.name, seconds=time.monotonic() - started, idle=idle)


def _captures(
    program: Program,
    trials: Sequence[Trial],
    hiding: "Hiding | None",
    jobs: int | None,
    progress: Callable[[int, int], None],
) -> Iterator[Capture]:
    exempt, sandbox, lenient = (hiding.exempt, hiding.sandbox, hiding.lenient) if hiding else ((), None, None)
    runs = [(program, trial) for trial in trials if trial.cases not in exempt]
    captures = capture_all(runs, jobs=jobs, progress=progress, sandbox=sandbox)
    if not exempt:
        return captures
    # One group after the other, so that no more than `jobs` run at once.
    captures = iter(list(captures))
    others = capture_all(
        [(program, trial) for trial in trials if trial.cases in exempt], jobs=jobs, sandbox=lenient
    )
    return (next(others if trial.cases in exempt else captures) for trial in trials)
