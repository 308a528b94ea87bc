"""The rules of the retry loop: know when to stop, and mend the code instead of the contract."""

from owed.checks.protocol import Job
from owed.policy.judgement import Run
from owed.state.evidence_file import evidence_path
from owed.state.files import STATE_FOLDER

FOLDER = "discipline"


def assess(job: Job, run: Run, *, counted: bool) -> Run:
    """Adds the `[discipline]` checks, `escalate` and the remarks. Unless `counted`, nothing is written."""
    if not (
        any(result.verdict == "fail" for result in run.results)
        or any((job.tree.root / STATE_FOLDER / FOLDER).glob("*.json"))
        or any(evidence_path(each.path).exists() for contract in job.contracts for each in contract.lineage)
    ):
        return run
    from owed.checks.attempts.assessment import assessed

    return assessed(job, run, counted=counted)
