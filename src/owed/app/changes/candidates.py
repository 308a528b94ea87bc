"""Where to look first when a replay fails and a base is known."""

from msgspec.structs import replace

from owed.checks.protocol import Job
from owed.errors import OwedError
from owed.model.results import NotChecked
from owed.policy.judgement import Judgement


def with_candidates(job: Job, judgement: Judgement) -> Judgement:
    """A hint only: it never moves a verdict, and trouble in finding it does not stop the run."""
    if not (
        job.changes and any(each.layer == "replay" and each.verdict == "fail" for each in judgement.scenarios)
    ):
        return judgement
    from owed.app.changes.survey import survey

    job.progress("looking for what changed since the base")
    try:
        return replace(judgement, candidates=survey(judgement, job.tree, job.changes).candidates)
    except OwedError as error:
        note = NotChecked("changes", f"no candidates could be named: {error.message}")
        return replace(judgement, not_checked=(*judgement.not_checked, note))
