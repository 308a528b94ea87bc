"""Contracts as the approved revision has them."""

import os
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from owed.checks.base.revision import Revision, approved_revision
from owed.checks.protocol import Job
from owed.contract.load import Disk, load_contract
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.names import CONTRACT_SUFFIXES
from owed.repo.changes import relative
from owed.repo.git import GitError


def approved_contract(job: Job, contract: Contract) -> Contract | None:
    """Whole, with its parents of then, and under today's path. `None` if it is new, or was unreadable."""
    if not job.base or (path := approved_path(job, contract)) is None:
        return None
    found = load_approved(approved_revision(job), path)
    return replace(found, path=contract.path) if isinstance(found, Contract) else None


def approved_path(job: Job, contract: Contract) -> Path | None:
    """Where it was, which is elsewhere if git sees a rename, or it is now reached through a new link."""
    revision = approved_revision(job)
    if revision.is_file(contract.path):
        return contract.path if revision.covers(revision.real(contract.path)) else None
    real = contract.path.resolve()
    for path in (*approved_paths(job), real):
        if (
            os.path.realpath(path) == str(real)
            and revision.covers(revision.real(path))
            and revision.is_file(path)
        ):
            return path
    name = relative(real, job.tree.root)
    for change in job.changes.changes if job.changes else ():
        if change.path == name and change.old_path and change.old_path.endswith(CONTRACT_SUFFIXES):
            return job.tree.root / change.old_path
    return None


def approved_paths(job: Job) -> list[Path]:
    """All that was named like a contract, in the folders that this run draws on."""
    revision = approved_revision(job)
    trees = {job.tree.root / "specs", *([job.spec_folder.absolute()] if job.spec_folder else [])}
    paths = [contract.path.absolute() for contract in (*job.contracts, *job.supporting)]
    for path in paths:
        trees.update([folder for folder in path.parents if folder.name == "specs"][:1])
    seen: set[Path] = set()
    found = [path for folder in sorted(trees) for path in _contracts(revision, folder, seen)]
    for folder in sorted({path.parent for path in paths}):
        names = (name for name in revision.below(folder) if "/" not in name and name[0] != ".")
        found += (folder / name for name in names if name.endswith(CONTRACT_SUFFIXES))
    return list(dict.fromkeys(found))


def _contracts(revision: Revision, folder: Path, seen: set[Path]) -> Iterator[Path]:
    """As `guard` would have found them: through links, and not in hidden folders."""
    if (real := revision.real(folder)) in seen or not revision.covers(real):
        return
    seen.add(real)
    for name in revision.below(folder):
        if "/." in f"/{name}":
            continue
        if name.endswith(CONTRACT_SUFFIXES):
            yield folder / name
        elif revision.is_link(folder / name):
            yield from _contracts(revision, folder / name, seen)


class Amended(Disk):
    """The approved revision, but for some contracts, which a person has approved as they are now."""

    def __init__(self, revision: Revision, files: Collection[Path]) -> None:
        self._revision, self._files = revision, files

    def text(self, path: Path) -> str:
        return super().text(path) if self._revision.real(path) in self._files else self._revision.text(path)

    def is_file(self, path: Path) -> bool:
        return self._revision.real(path) in self._files or self._revision.is_file(path)

    def same(self, one: Path, other: Path) -> bool:
        return self._revision.same(one, other)

    def is_top(self, folder: Path) -> bool:
        return self._revision.is_top(folder)


def load_approved(revision: Disk, path: Path) -> Contract | OwedError:
    return _loaded(revision, path, Path.cwd())


@lru_cache(maxsize=4096)
def _loaded(revision: Disk, path: Path, _working_directory: Path) -> Contract | OwedError:
    try:
        return load_contract(path, revision)
    except GitError:
        raise
    except OwedError as error:
        return error
