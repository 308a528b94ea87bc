"""The files that a contract's cases rest on: their fixtures, and an original kept in the repository."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from owed.checks.base.revision import approved_revision
from owed.checks.protocol import Job
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.ports.cases import program_of
from owed.repo.byproducts import is_made_by_a_run
from owed.repo.changes import relative


def fixture_folders(contract: Contract) -> list[Path]:
    names = dict.fromkeys(each.files for each in contract.scenarios if each.cases and each.files)
    return [contract.path.parent / name for name in names]


def fixture_departures(job: Job, then: Contract) -> Iterator[str]:
    """A new file may serve a new case. What it does to an approved one shows in the recording."""
    for folder in fixture_folders(then):
        yield from (f"- fixture: {path} ({how})" for path, how in touched(job, folder) if how != "added")


def original_departures(job: Job, then: Contract) -> Iterator[str]:
    rebuild = _places(job, then, "rebuild")
    for place in _places(job, then, "original"):
        # A folder that both sides are given, such as `./`, is neither's own.
        if not (place.is_dir() and any(each.is_relative_to(place) for each in (*rebuild, job.tree.root))):
            yield from (f"- original: {path} ({how})" for path, how in touched(job, place))


def touched(job: Job, place: Path) -> Iterator[tuple[str, str]]:
    """The changes at or below a path, where the approved revision has something there."""
    revision, root = approved_revision(job), job.tree.root
    real = revision.real(place)
    if not revision.covers(real) or not (revision.is_file(real) or any(revision.below(real))):
        return
    if real != Path(os.path.realpath(place)):
        yield relative(real, root), "a link now leads elsewhere"
    prefix = f"{real}/"
    for change in job.changes.changes if job.changes else ():
        for path in change.paths if change.status != "named" else ():
            file = os.path.normpath(f"{root}/{path}")
            if f"{file}/".startswith(prefix) and not (
                change.status == "added" and is_made_by_a_run(Path(file))
            ):
                moved_in = change.old_path and path == change.path and not revision.is_file(Path(file))
                yield path, "added" if moved_in else change.status


def _places(job: Job, contract: Contract, side: Literal["original", "rebuild"]) -> list[Path]:
    try:
        program = program_of(contract.settings, side, job.tree.root)
    except OwedError:
        return []
    return [Path(word) for word in program.argv if word.startswith("/")] if program else []
