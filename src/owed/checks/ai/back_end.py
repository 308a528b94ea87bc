"""`--ai-command`: one request on a program's standard input, one decision on its output."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from owed import process
from owed.checks.ai.reading import find_decision
from owed.checks.ai.request import Request, with_files
from owed.checks.protocol import Job
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.decision import AiFailure, Decision
from owed.phrases import count, few_lines

_TIMEOUT_SECONDS = 300.0
# The wait is for a service, so the number of cores says nothing.
_AT_ONCE = 4
_OUTPUT_BYTES = 2**20


def consult(job: Job, contract: Contract, requests: Sequence[Request]) -> list[Decision | AiFailure]:
    timeouts = {scenario.name: scenario.timeout for scenario in contract.scenarios}

    def ask(request: Request) -> Decision | AiFailure:
        seconds = timeouts[request.scenario_name] or contract.settings.timeout or _TIMEOUT_SECONDS
        return _ask(job.options.ai_command or "", with_files(request, job.tree), seconds)

    job.progress(f"asking the back end about {count(len(requests), 'scenario')}")
    with ThreadPoolExecutor(job.options.jobs or _AT_ONCE) as pool:
        try:
            return list(pool.map(ask, requests))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            process.end_all()
            raise


def _ask(command: str, request: Request, seconds: float) -> Decision | AiFailure:
    question = msgspec.json.encode(request) + b"\n"
    try:
        finished = process.run(
            ["/bin/sh", "-c", command], cwd=Path(), timeout=seconds, stdin=question, limit=_OUTPUT_BYTES
        )
    except process.CannotStartError as error:
        return AiFailure(f"the back end failed: {error.message}")
    said = few_lines(finished.text)
    if finished.timed_out:
        return AiFailure(f"the back end did not finish in {seconds:g}s", said, timed_out=True)
    if finished.status:
        ending = f"status {finished.status}" if finished.status > 0 else f"signal {-finished.status}"
        return AiFailure(f"the back end ended with {ending}", said)
    if len(finished.stdout) > _OUTPUT_BYTES:
        return AiFailure(f"the back end printed more than {_OUTPUT_BYTES >> 20} MiB", said)
    try:
        return find_decision(finished.stdout.decode(errors="replace"), request.scenario_name)
    except OwedError as error:
        return AiFailure(f"the back end's answer is no decision: {error.message}", said)
