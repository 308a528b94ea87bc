"""`owed check`: finds the base, the contracts and the project's settings, and then runs as the gate does."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.app.collect import collect
from owed.app.last_check import save_check
from owed.app.operations import conclude
from owed.app.plan import load, plan, silent
from owed.checks.base import approved_path, approved_revision, load_approved
from owed.checks.protocol import Job, Progress
from owed.contract import places
from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from owed.model.contract import Settings
from owed.model.options import Options
from owed.policy.report import Report
from owed.repo.git import GitError

SETTINGS_FILE = "project.spec.md"


def check(named: Sequence[Path], options: Options, progress: Progress = silent) -> Report:
    folder = options.code / "specs"
    options = replace(
        options, judges_change=True, base=options.base or default_base(options.code), is_attempt=False
    )
    contracts = load(folder if folder.is_dir() and find_contracts(folder) else None, named)
    job = plan(contracts, options, progress, named=named, folder=folder)
    project = _settings(job, folder / SETTINGS_FILE)
    job, facts = collect(replace(job, project=project, held=_not_in_hand(job)))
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


def _settings(job: Job, file: Path) -> Settings:
    """Those of the base, since a change must not choose how it is tested."""
    if job.options.allow_amendments:
        return load_contract(file).settings if file.is_file() else Settings()
    if not (revision := approved_revision(job)).is_file(file):
        return Settings()
    if isinstance(found := load_approved(revision, file), OwedError):
        raise found
    return found.settings
