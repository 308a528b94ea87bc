"""The project's own files, and one digest of them that is the same wherever they lie."""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES
from owed.process import Finished
from owed.repo.byproducts import Caches
from owed.repo.git import GitError, Repository, find_repository, is_checkout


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
        return tuple(sorted(found))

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
        found = list(blobs)
        for path in doubtful:
            place = f"{self.root}/{path}"
            if os.path.isfile(place):  # noqa: PTH113 - a Path for each of many thousand files is slow
                found.append(path)
            elif path != "." and is_checkout(Path(place)) and not Path(place).is_symlink():
                inner = (f"{path}/{name}" for name in Tree(Path(place)).files)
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
                elif not caches.covers(path) and _leads_to_a_file(entry):
                    found.add(path)
        return found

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


_LEFT_OUT = r"(?:^|/)(?:\.owed/|\.agent-spec/|allowed_signers$)"
_CONVERSION = rb"\s(?:filter=|ident\b|working-tree-encoding=|eol=crlf)"
_SHA1_BLOB = len("100644 ") + 40
_MOST_FILES_TO_STAT = 5000


class Fingerprint(Struct, frozen=True):
    digest: str
    entries: Mapping[str, str]
    """Mode and blob id, by path."""

    def only_adds_to(self, earlier: "Fingerprint") -> bool:
        """Whether every file of `earlier` is still here, unchanged."""
        return earlier.entries.items() <= self.entries.items()


def fingerprint(tree: Tree, *, without: Collection[str] = ()) -> Fingerprint:
    """Contracts, evidence and the gate's own state do not count. `without` holds paths as in `tree.files`."""
    root, known = str(tree.root), _trusted_blobs(tree)
    entries = {
        path: known.get(path) or _entry(f"{root}/{path}")
        for path in tree.files
        if not path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES)
        # The substrings spare most paths the slower pattern.
        and not (("owed" in path or ".agent-spec" in path) and re.search(_LEFT_OUT, path))
        # Python rewrites its bytecode as the tests run, even where it was committed by mistake.
        and not ("__pycache__/" in path and path.endswith(".pyc"))
        and path not in without
    }
    return of_entries(entries)


def of_entries(entries: Mapping[str, str]) -> Fingerprint:
    """`entries` are in the order of their paths."""
    listing = "\0".join((*entries, *entries.values()))
    return Fingerprint(hashlib.sha256(os.fsencode(listing)).hexdigest(), entries)


def _trusted_blobs(tree: Tree) -> Mapping[str, str]:
    """The ids in git's index, where they are those of the bytes on disk."""
    blobs = tree.blobs
    if len(next(iter(blobs.values()), "")) != _SHA1_BLOB:
        return {}
    attributes = [path for path in tree.files if path.endswith(".gitattributes")]
    if any(re.search(_CONVERSION, tree.read(path)) for path in attributes):
        return {}
    if len(blobs) > _MOST_FILES_TO_STAT:
        return blobs
    return {path: blob for path, blob in blobs.items() if _has_its_own_date(f"{tree.root}/{path}")}


def _has_its_own_date(place: str) -> bool:
    """Git compares whole seconds, so it can miss an edit to a file whose date was set back."""
    try:
        status = os.lstat(place)
    except OSError:
        return False
    return status.st_mtime_ns == status.st_ctime_ns


def _entry(place: str) -> str:
    """What git's index would hold for a file. A link has its target too."""
    try:
        with open(place, "rb") as file:  # noqa: PTH123 - a Path for each of many thousand files is slow
            status = os.fstat(file.fileno())
            blob = hashlib.sha1(b"blob %d\0" % status.st_size, usedforsecurity=False)
            while block := file.read(2**18):
                blob.update(block)
        entry = f"{'100755' if status.st_mode & stat.S_IXUSR else '100644'} {blob.hexdigest()}"
        return f"{entry} {os.readlink(place)}" if os.path.islink(place) else entry  # noqa: PTH114, PTH115
    except FileNotFoundError:
        return "gone"
    except OSError as error:
        message = f"cannot read {place}: {error.strerror}. Make it readable, or have git ignore it."
        raise OwedError("unreadable-file", message) from error
