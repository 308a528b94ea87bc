"""Builds each rebuild once, and runs the cases that have something to be compared with."""

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from owed import process
from owed.checks import case_verdicts
from owed.checks.protocol import Finding, Job
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.results import Cause, NotChecked, Result, TestOutput, scenario_result
from owed.phrases import few_lines
from owed.ports.capture import build, capture_all
from owed.ports.cases import program_of
from owed.ports.launcher import script_word
from owed.ports.model import Capture, Program, Trial
from owed.state.outputs import Outputs
from owed.state.shortening import FAILING_CHARS, shorten

if TYPE_CHECKING:
    from owed.ports.hiding import Hiding

LAYER = case_verdicts.LAYER


def replay(job: Job, contracts: Sequence[Contract]) -> Iterator[Finding]:
    builds: dict[str, process.Finished] = {}
    with Outputs(job.tree.root) as outputs:
        for contract in contracts:
            scenarios = [scenario for scenario in contract.scenarios if scenario.cases]
            results, gaps = _judge(job, contract, scenarios, builds, outputs)
            yield from (Finding(contract, NotChecked(LAYER, gap), each) for gap in gaps for each in scenarios)
            for scenario, result in zip(scenarios, results, strict=True):
                yield Finding(contract, result, scenario)
                if any(expectation.deviates for expectation in job.originals.of(contract, scenario)):
                    reason = (
                        f"`{scenario.name}` is a deliberate deviation: its contract overrules the original"
                    )
                    yield Finding(contract, NotChecked(LAYER, reason), scenario)


def _judge(
    job: Job,
    contract: Contract,
    scenarios: Sequence[Scenario],
    builds: dict[str, process.Finished],
    outputs: Outputs,
) -> tuple[list[Result], tuple[str, ...]]:
    """Also gives what was not checked."""
    program = program_of(contract.settings, "rebuild", job.tree.root, job.tree.env.get("PATH"))
    if program is None:
        reason = "the contract does not say what program its cases try"
        action = f"add `rebuild: COMMAND` to the front matter of {contract.path}"
        return [
            scenario_result(LAYER, scenario, "skip", reason=reason, next=action) for scenario in scenarios
        ], ()
    if command := contract.settings.build:
        if command not in builds:
            builds[command] = build(command, job.tree, job.progress)
        if not builds[command].ok:
            return list(_unbuilt(scenarios, command, builds[command], outputs)), ()
    results: list[Result] = []
    hiding = None
    try:
        if scenarios and (job.base or job.options.challenge):
            from owed.ports.hiding import plan

            hiding = plan(job.tree, contract, program, base=job.base, beside=job.contracts)
            if hiding.is_original:
                return _refused(contract, scenarios), ()
        with closing(_replayed(job, contract, scenarios, program, outputs, hiding)) as replayed:
            for result in replayed:
                results.append(result)
    except OwedError as error:
        action = f"make `{contract.settings.rebuild}` runnable, or mend {contract.path}"
        cause: Cause | None = "no-program" if _is_unwritten(program, job.tree.root) else None
        results += (
            scenario_result(LAYER, scenario, "uncertain", reason=error.message, cause=cause, next=action)
            for scenario in scenarios[len(results) :]
        )
    return results, hiding.gaps if hiding else ()


def _is_unwritten(program: Program, root: Path) -> bool:
    """Whether it, or its script, is a file that the project does not have."""
    files = (root / word for word in (program.argv[0], script_word(program)) if word and "/" in word)
    return any(file.is_relative_to(root) and not os.path.exists(file) for file in files)  # noqa: PTH110


def _refused(contract: Contract, scenarios: Sequence[Scenario]) -> list[Result]:
    reason = f"the rebuild `{contract.settings.rebuild}` is the original, or a copy of it"
    return [
        scenario_result(LAYER, scenario, "fail", reason=reason, next=case_verdicts.OWN_WORK)
        for scenario in scenarios
    ]


def _replayed(
    job: Job,
    contract: Contract,
    scenarios: Sequence[Scenario],
    program: Program,
    outputs: Outputs,
    hiding: "Hiding | None",
) -> Generator[Result]:
    trials = [
        expectation.trial
        for scenario in scenarios
        for expectation in job.originals.of(contract, scenario)
        if not expectation.lack
    ]

    def progress(done: int, total: int) -> None:
        job.progress(f"replaying {contract.name}: {done:,} of {total:,}")

    captures = _captures(program, trials, hiding, job.options.jobs, progress)
    for scenario in scenarios:
        started = time.monotonic()
        tried = [
            (expectation, None if expectation.lack else next(captures))
            for expectation in job.originals.of(contract, scenario)
        ]
        yield case_verdicts.judge(contract, scenario, program, tried, outputs, time.monotonic() - started)


def _captures(
    program: Program,
    trials: Sequence[Trial],
    hiding: "Hiding | None",
    jobs: int | None,
    progress: Callable[[int, int], None],
) -> Iterator[Capture]:
    exempt, sandbox, lenient = (hiding.exempt, hiding.sandbox, hiding.lenient) if hiding else ((), None, None)
    runs = [(program, trial) for trial in trials if trial not in exempt]
    captures = capture_all(runs, jobs=jobs, progress=progress, sandbox=sandbox)
    if not exempt:
        return captures
    # One group after the other, so that no more than `jobs` run at once.
    captures = iter(list(captures))
    others = capture_all(
        [(program, trial) for trial in trials if trial in exempt], jobs=jobs, sandbox=lenient
    )
    return (next(others if trial in exempt else captures) for trial in trials)


def _unbuilt(
    scenarios: Sequence[Scenario], command: str, built: process.Finished, outputs: Outputs
) -> Iterator[Result]:
    shown = shorten(built.text, FAILING_CHARS, outputs)
    evidence = TestOutput(
        test_name=command,
        stdout=shown.text,
        passed=False,
        omitted_chars=shown.omitted_chars,
        output_id=shown.output_id,
    )
    ending = "did not finish" if built.timed_out else f"exited with {built.status}"
    for scenario in scenarios:
        yield scenario_result(
            LAYER,
            scenario,
            "uncertain",
            reason=f"the build {ending}, so no case ran",
            cause=None if built.timed_out else "build",
            excerpt=few_lines(built.text),
            next=f"make the build pass: {command}",
            evidence=[evidence],
        )
