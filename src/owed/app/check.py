"""`owed check`: finds the base, the contracts and the project's settings, and then runs as the gate does."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.app.collect import collect
from owed.app.last_check import save_check
from owed.app.operations import conclude
from owed.app.plan import load, plan, silent
from owed.checks.base import approved_path, project_settings
from owed.checks.protocol import Job, Progress
from owed.contract import places
from owed.contract.load import find_contracts
from owed.model.facts import Unchecked
from owed.model.names import is_spec_file
from owed.model.options import Options
from owed.policy.report import Report
from owed.repo.git import GitError


def check(named: Sequence[Path], options: Options, progress: Progress = silent) -> Report:
    folder = options.code / "specs"
    options = replace(
        options, judges_change=True, base=options.base or default_base(options.code), is_attempt=False
    )
    contracts = load(folder if folder.is_dir() and find_contracts(folder) else None, named)
    job = plan(contracts, options, progress, named=named, folder=folder)
    held, notes = _not_in_hand(job), list[Unchecked]()
    if any(map(is_spec_file, job.tree.files)):
        from owed.checks.spec_files import for_check

        in_hand, others, notes = for_check(job)
        held |= {each.path for each in others}
        if in_hand or others:
            job = plan([*contracts, *in_hand, *others], options, progress, named=named, folder=folder)
    job, facts = collect(replace(job, project=project_settings(job), held=held))
    facts = replace(facts, found=(*facts.found, *notes))
    save_check(job, report := conclude(job, facts))
    return report


def _not_in_hand(job: Job) -> frozenset[Path]:
    named = {path.resolve() for path in job.named}
    tasks = (each for each, _ in job.linted if each.level == "task" and each.path.resolve() not in named)
    return frozenset(each.path for each in tasks if approved_path(job, each))


def default_base(code: Path) -> str:
    """The default branch. On that branch itself, only the work that is not committed is judged."""
    if not (repository := places.open_tree(code).repository):
        raise GitError(
            f"`owed check` compares with a commit, and {code.resolve()} is in no git repository. "
            "Run `git init`, and commit."
        )
    if not repository.commit("HEAD"):
        raise GitError(
            "`owed check` compares with a commit, and this repository has none. Make a first commit."
        )
    return repository.default_branch()
