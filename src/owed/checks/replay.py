"""Replays the cases against the rebuild. It never runs the original."""

from collections.abc import Iterator

from owed.checks.protocol import Finding, Job


def check(job: Job) -> Iterator[Finding]:
    ported = [
        contract for contract in job.contracts if any(scenario.cases for scenario in contract.scenarios)
    ]
    if ported:
        from owed.checks.replaying import replay

        yield from replay(job, ported)
