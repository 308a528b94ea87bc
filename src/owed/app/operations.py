"""What the commands that run the gate do: plan, collect, decide, save."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.app.collect import collect
from owed.app.plan import load, plan, silent
from owed.app.save import read_saved, save
from owed.checks.protocol import Job, Progress
from owed.model.options import Options
from owed.model.plan import Facts
from owed.policy.decide import decide
from owed.policy.report import Report
from owed.state.store import Store


def lifecycle(spec: Path, options: Options, progress: Progress = silent) -> Report:
    return conclude(*collect(plan(load(None, [spec]), options, progress, named=[spec])))


def guard(folder: Path, named: Sequence[Path], options: Options, progress: Progress = silent) -> Report:
    """Every contract under `folder`, and the `named` ones, whose own forbidden paths then bind."""
    return conclude(*collect(plan(load(folder, named), options, progress, named=named, folder=folder)))


def revisit(spec: Path, options: Options, progress: Progress = silent, *, saves: bool = False) -> Report:
    """As `lifecycle`, running only what is not known for this very tree. It is no new attempt."""
    options = replace(options, ai_decisions=options.ai_decisions or ())
    return conclude(
        *collect(plan(load(None, [spec]), options, progress, named=[spec], revisit=True, read_only=not saves))
    )


def conclude(job: Job, facts: Facts) -> Report:
    report = decide(job, facts)
    replayed = (each for part in report.contracts for each in part.scenarios if each.layer == "replay")
    if job.base and job.alone and not job.revisit and any(each.verdict == "fail" for each in replayed):
        from owed.app.survey import with_candidates

        report = with_candidates(job, report)
    return report if job.store.read_only else save(job, facts, report)


def last_options(spec: Path, code: Path) -> Options | None:
    """Those of the latest `lifecycle`, so that the commands which follow it agree with it."""
    return Options.from_flags(read_saved(Store(code), code, spec).lifecycle_flags, code)
