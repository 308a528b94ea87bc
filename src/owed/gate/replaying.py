"""Builds each rebuild once, and runs the cases that have something to be compared with."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from owed import process
from owed.contract.model import Contract, Scenario
from owed.errors import OwedError
from owed.gate import case_verdicts
from owed.gate.layers.protocol import Finding, Job
from owed.gate.results import NotChecked, Result, TestOutput, scenario_result
from owed.gate.shortening import FAILING_CHARS, few_lines, shorten
from owed.replay.capture import capture_all
from owed.replay.cases import program_of
from owed.replay.model import Program
from owed.runners.protocol import BUILD_SECONDS
from owed.store.outputs import Outputs

LAYER = case_verdicts.LAYER


def replay(job: Job, contracts: Sequence[Contract]) -> Iterator[Finding]:
    builds: dict[str, process.Finished] = {}
    with Outputs(job.tree.root) as outputs:
        for contract in contracts:
            scenarios = [scenario for scenario in contract.scenarios if scenario.cases]
            for scenario, result in zip(
                scenarios, _judge(job, contract, scenarios, builds, outputs), strict=True
            ):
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
) -> list[Result]:
    program = program_of(contract.settings, "rebuild", job.tree.root)
    if program is None:
        reason = "the contract does not say what program its cases try"
        action = f"add `rebuild: COMMAND` to the front matter of {contract.path}"
        return [
            scenario_result(LAYER, scenario, "skip", reason=reason, next=action) for scenario in scenarios
        ]
    if command := contract.settings.build:
        if command not in builds:
            job.progress(f"building: {command}")
            builds[command] = process.run(["sh", "-c", command], cwd=job.tree.root, timeout=BUILD_SECONDS)
        if not builds[command].ok:
            return list(_unbuilt(scenarios, command, builds[command], outputs))
    results: list[Result] = []
    try:
        with closing(_replayed(job, contract, scenarios, program, outputs)) as replayed:
            for result in replayed:
                results.append(result)
    except OwedError as error:
        action = f"make `{contract.settings.rebuild}` runnable, or mend {contract.path}"
        results += (
            scenario_result(LAYER, scenario, "uncertain", reason=error.message, next=action)
            for scenario in scenarios[len(results) :]
        )
    return results


def _replayed(
    job: Job, contract: Contract, scenarios: Sequence[Scenario], program: Program, outputs: Outputs
) -> Generator[Result]:
    runs = [
        (program, expectation.trial)
        for scenario in scenarios
        for expectation in job.originals.of(contract, scenario)
        if not expectation.lack
    ]

    def progress(done: int, total: int) -> None:
        job.progress(f"replaying {contract.name}: {done:,} of {total:,}")

    captures = capture_all(runs, jobs=job.options.jobs, progress=progress)
    for scenario in scenarios:
        started = time.monotonic()
        tried = [
            (expectation, None if expectation.lack else next(captures))
            for expectation in job.originals.of(contract, scenario)
        ]
        yield case_verdicts.judge(contract, scenario, program, tried, outputs, time.monotonic() - started)


def _unbuilt(
    scenarios: Sequence[Scenario], command: str, build: process.Finished, outputs: Outputs
) -> Iterator[Result]:
    shown = shorten(build.text, FAILING_CHARS, outputs)
    evidence = TestOutput(
        test_name=command,
        stdout=shown.text,
        passed=False,
        omitted_chars=shown.omitted_chars,
        output_id=shown.output_id,
    )
    ending = "did not finish" if build.timed_out else f"exited with {build.status}"
    for scenario in scenarios:
        yield scenario_result(
            LAYER,
            scenario,
            "uncertain",
            reason=f"the build {ending}, so no case ran",
            excerpt=few_lines(build.text),
            next=f"make the build pass: {command}",
            evidence=[evidence],
        )
