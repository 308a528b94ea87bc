"""What the approved revision, the one that `--base` leads to, holds: its files and its contracts."""

import hashlib
import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.checks.protocol import Job
from owed.contract.load import Disk, decode_contract, load_contract
from owed.errors import OwedError
from owed.languages.files import is_vendored
from owed.languages.versions import Edits as Edits
from owed.languages.versions import text_of as text_of
from owed.model.contract import Contract, Settings
from owed.model.names import CONTRACT_SUFFIXES, is_archived, is_spec_file
from owed.repo.changes import relative
from owed.repo.committed import Committed
from owed.repo.git import GitError, Repository, is_checkout
from owed.repo.tree import Tree

if TYPE_CHECKING:
    from owed.checks.binding import Binder

SETTINGS_FILE = "project.spec.md"
_SAMPLES = re.compile(r"(?:^|/)(?:_*fixtures_*|test[_-]?data|node_modules|site-packages)/")
_LINK, _SUBMODULE = "120000", "160000"
_MOST_LINKS = 40


class Revision(Disk):
    """Links are followed as they were then. What lies outside the repository is read from the disk."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.top = repository.top
        self._entries: dict[str, tuple[str, str, Committed]] = {}
        self._places: list[str] = []
        self._tops = {str(self.top)}
        self._enter(repository, commit)

    def _enter(self, repository: Repository, commit: str) -> None:
        committed = Committed(repository.top, commit)
        for path, (mode, identifier) in repository.entries_in(commit).items():
            self._entries[f"{repository.top}/{path}"] = mode, identifier, committed
        self._places = sorted(self._entries)

    def _entry(self, place: str) -> tuple[str, str, Committed] | None:
        entry = self._entries.get(place)
        if entry and entry[0] == _SUBMODULE and place not in self._tops and is_checkout(Path(place)):
            submodule = Repository(Path(place))
            if not submodule.commit(entry[1]):
                raise GitError(
                    f"--base: the submodule {place} lacks its approved commit, {entry[1][:12]}. "
                    f"Run `git fetch origin {entry[1]}` in it."
                )
            self._tops.add(place)
            self._enter(submodule, entry[1])
        return entry

    def covers(self, place: Path | str) -> bool:
        return f"{place}/".startswith(f"{self.top}/")

    def real(self, path: Path) -> Path:
        place, left, links = "", list(reversed(str(path.absolute()).split("/"))), 0
        while left:
            name = left.pop()
            if name == "..":
                place = place.rpartition("/")[0]
            elif name not in ("", "."):
                if (target := self._target(f"{place}/{name}")) is None or links == _MOST_LINKS:
                    place = f"{place}/{name}"
                else:
                    links += 1
                    place = "" if target.startswith("/") else place
                    left += reversed(target.split("/"))
        return Path(place or "/")

    def _target(self, place: str) -> str | None:
        if not self.covers(place):
            return str(Path(place).readlink()) if os.path.islink(place) else None  # noqa: PTH114
        entry = self._entry(place)
        return os.fsdecode(self._blob(place)) if entry and entry[0] == _LINK else None

    def content(self, path: Path) -> bytes | None:
        place = self.real(path)
        if not self.is_file(place):
            return None
        return self._blob(str(place)) if self.covers(place) else place.read_bytes()

    def _blob(self, place: str) -> bytes:
        _, identifier, repository = self._entries[place]
        # Most files are on disk as they were, and hashing one is cheaper than starting git.
        with suppress(OSError):
            found = Path(place).read_bytes() if Path(place).is_file() else b""
            algorithm = "sha1" if len(identifier) == 40 else "sha256"
            if hashlib.new(algorithm, b"blob %d\0%s" % (len(found), found)).hexdigest() == identifier:
                return found
        if (content := repository.file(relative(place, repository.top))) is None:
            raise GitError(f"--base: git cannot read the approved version of {place}. Run `git fetch`.")
        return content

    def below(self, folder: Path) -> Iterator[str]:
        """The files and links in a folder and below it, relative to it."""
        prefix = f"{self.real(folder)}/"
        # `0` is the character after `/`.
        start, end = (bisect_left(self._places, bound) for bound in (prefix, f"{prefix[:-1]}0"))
        for place in self._places[start:end]:
            if self._entries[place][0] != _SUBMODULE:
                yield place.removeprefix(prefix)
            elif place not in self._tops:
                yield from (f"{place.removeprefix(prefix)}/{name}" for name in self.below(Path(place)))

    def copy(self, folder: Path, target: Path) -> None:
        """Lay a folder out as a checkout would."""
        real = self.real(folder)
        # A tree can be made to hold `..`, and files below a link.
        names = [name for name in self.below(real) if ".." not in name.split("/")]
        for name in sorted(names, key=lambda name: self.is_link(real / name)):
            place, file = f"{real}/{name}", target / name
            mode = self._entries[place][0]
            if file.parent.resolve().is_relative_to(target.resolve()) and not os.path.lexists(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                if mode == _LINK:
                    file.symlink_to(os.fsdecode(self._blob(place)))
                else:
                    file.write_bytes(self._blob(place))
                    file.chmod(int(mode, 8) & 0o777)

    def is_link(self, place: Path) -> bool:
        return self._target(str(self.real(place.parent) / place.name)) is not None

    def text(self, path: Path) -> str:
        if (content := self.content(path)) is None:
            raise OwedError("contract-not-found", f"{path}: the approved revision has no such contract.")
        return decode_contract(content, path)

    def is_file(self, path: Path) -> bool:
        place = self.real(path)
        if not self.covers(place):
            return super().is_file(place)
        return (entry := self._entries.get(str(place))) is not None and entry[0] not in (_LINK, _SUBMODULE)

    def same(self, one: Path, other: Path) -> bool:
        return self.real(one) == self.real(other)

    def is_top(self, folder: Path) -> bool:
        place = self.real(folder)
        return str(place) in self._tops if self.covers(place) else super().is_top(folder)


def approved_revision(job: Job) -> Revision:
    assert job.tree.repository and job.base
    return _revision(job.tree.repository, job.base)


_revision = lru_cache(maxsize=1)(Revision)


class Versions:
    """A file as it was approved, and as it is now. Paths are relative to the code root."""

    def __init__(self, job: Job) -> None:
        assert job.changes
        self.tree = job.tree
        self._job, self._changes = job, job.changes
        self._approved: Edits = {}

    @cached_property
    def changed(self) -> tuple[str, ...]:
        """The files that differ, with both names of a rename."""
        return tuple(path for path in self._changes.paths if not is_checkout(self.tree.root / path))

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The present path, by the approved one."""
        return {change.old_path: change.path for change in self._changes.changes if change.old_path}

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Every file of either revision."""
        return tuple(sorted({*self.tree.files, *self.changed}))

    def present(self, path: str) -> bytes | None:
        file = self.tree.root / path
        return self.tree.read(path) if file.is_file() else None

    def approved(self, path: str) -> bytes | None:
        if path not in self._changed:
            return self.present(path)
        if path not in self._approved:
            self._approved[path] = approved_revision(self._job).content(self.tree.root / path)
        return self._approved[path]

    @cached_property
    def _changed(self) -> frozenset[str]:
        return frozenset(self.changed)


def approved_contract(job: Job, contract: Contract) -> Contract | None:
    """Whole, with its parents of then, and under today's path. `None` if it is new, or was unreadable."""
    if not job.base or (path := approved_path(job, contract)) is None:
        return None
    found = load_approved(approved_revision(job), path)
    if isinstance(found, Contract) and found.origin:
        name = relative(path.resolve(), job.tree.root)
        found = approved_binder(job).bound(found, name, project_settings(job))
    return replace(found, path=contract.path) if isinstance(found, Contract) else None


def spec_file_paths(paths: Iterable[str]) -> list[str]:
    """Without samples and other people's files."""
    return [path for path in paths if is_spec_file(path) and not (_SAMPLES.search(path) or is_vendored(path))]


@lru_cache(maxsize=2**14)
def present(tree: Tree, path: str) -> Contract | OwedError:
    try:
        return load_contract(Path(os.path.relpath(tree.root / path)))
    except OwedError as error:
        return error


def approved_binder(job: Job) -> "Binder":
    return _binder(approved_revision(job), job.tree, frozenset(job.changes.paths if job.changes else ()))


@lru_cache(maxsize=1)
def _binder(revision: Revision, tree: Tree, changed: frozenset[str]) -> "Binder":
    from owed.checks.binding import Binder

    root, same = tree.root, set(tree.files) - changed
    paths = list(revision.below(root))

    def load() -> Iterator[Contract]:
        names = (each for each in spec_file_paths(paths) if not is_archived(each))
        found = (
            present(tree, each) if each in same else load_approved(revision, root / each) for each in names
        )
        return (each for each in found if isinstance(each, Contract))

    return Binder(
        paths, lambda path: tree.read(path) if path in same else revision.content(root / path), load
    )


def project_settings(job: Job) -> Settings:
    """Those of the base, since a change must not choose how it is tested."""
    file = job.options.code / "specs" / SETTINGS_FILE
    if job.options.allow_amendments or not job.base:
        return load_contract(file).settings if file.is_file() else Settings()
    if not (revision := approved_revision(job)).is_file(file):
        return Settings()
    if isinstance(found := load_approved(revision, file), OwedError):
        raise found
    return found.settings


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
