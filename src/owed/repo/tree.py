"""The project's own files."""

import os
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from pathlib import Path

from owed.errors import OwedError
from owed.process import Finished
from owed.repo.byproducts import Caches
from owed.repo.git import GitError, Repository, find_repository, is_checkout

MOST_FILES = 500_000


class Tree:
    """The files below a code root, listed once however many layers ask."""

    is_copy = False
    """In a scratch copy, files are altered on purpose, and their dates say nothing."""

    def __init__(self, root: Path, env: Mapping[str, str] = os.environ) -> None:
        self.root = root.resolve()
        self.env = env
        """The environment in which its tests, builds and programs run."""
        self.builds: dict[str | None, tuple[int, Finished]] = {}
        """The last build of the project, and of each package, with a hash of what it was made from."""
        self._blobs: dict[str, str] = {}
        self._links: set[str] = set()

    def with_variables(self, variables: Mapping[str, str]) -> "Tree":
        """The same files, with more in the environment."""
        other = copy(self)
        other.env = {**self.env, **variables}
        return other

    @cached_property
    def repository(self) -> Repository | None:
        return find_repository(self.root)

    @cached_property
    def files(self) -> tuple[str, ...]:
        """Sorted paths, relative to the root, with `/` between their parts.

        These are the files on disk that git tracks or does not ignore, those of submodules included, less
        the untracked caches of tools. A link counts if it leads to a file.
        """
        try:
            found = self._ask(self.repository) if self.repository else self._walk()
        except GitError:
            # Without git's help the list is longer, never shorter.
            found = self._walk()
        self._refuse_too_many(len(found))
        return tuple(sorted(found))

    @property
    def links(self) -> list[str]:
        """The links that `files` leaves out: those that lead to a folder, or nowhere."""
        _ = self.files
        return sorted(self._links)

    @cached_property
    def whole(self) -> "Tree":
        """That of the whole repository."""
        return Tree(self.repository.top) if self.repository and self.repository.top != self.root else self

    @property
    def blobs(self) -> Mapping[str, str]:
        """Mode and blob id of those `files` that git has compared with its index and found unchanged."""
        return self._blobs if self.files else {}

    def read(self, path: str) -> bytes:
        """The content of one of `files`."""
        try:
            return (self.root / path).read_bytes()
        except OSError as error:
            message = f"cannot read {self.root / path}: {error.strerror}. Make it readable, or remove it."
            raise OwedError("unreadable-file", message) from error

    def _ask(self, repository: Repository) -> list[str]:
        caches = Caches(self.root)
        listing = repository.listing(self.root)
        blobs = listing.unchanged
        doubtful = listing.doubtful.union(path for path in listing.untracked if not caches.covers(path))
        self._refuse_too_many(len(blobs) + len(doubtful))
        found = list(blobs)
        for path in doubtful:
            place = f"{self.root}/{path}"
            if os.path.isfile(place):  # noqa: PTH113 - a Path for each of many thousand files is slow
                found.append(path)
            elif Path(place).is_symlink():
                self._links.add(path)
            elif path != "." and is_checkout(Path(place)):
                nested = Tree(Path(place))
                self._links.update(f"{path}/{name}" for name in nested.links)
                inner = (f"{path}/{name}" for name in nested.files)
                found += [name for name in inner if name not in blobs and name not in doubtful]
        self._blobs = blobs
        return found

    def _walk(self) -> set[str]:
        caches = Caches(self.root)
        found, folders = set(), [""]
        while folders:
            prefix = folders.pop()
            for entry in self._entries(prefix):
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if not caches.covers_folder(path):
                        folders.append(f"{path}/")
                elif caches.covers(path):
                    continue
                elif _leads_to_a_file(entry):
                    found.add(path)
                elif entry.is_symlink():
                    self._links.add(path)
            self._refuse_too_many(len(found))
        return found

    def _refuse_too_many(self, count: int) -> None:
        if count > MOST_FILES:
            raise OwedError(
                "input-too-large",
                f"{self.root} holds over {MOST_FILES:,} files, the limit. "
                "Check `--code`, and have git ignore what is not source.",
            )

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(self.root / folder))
        except OSError as error:
            message = f"cannot list {self.root / folder}: {error.strerror}. Check `--code` and its rights."
            raise OwedError("unreadable-file", message) from error


def _leads_to_a_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()
    except OSError:
        return False
