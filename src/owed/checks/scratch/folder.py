"""Makes the folder that holds a copy: its place, its files and its git history."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from owed.errors import OwedError
from owed.languages.toolchain import Toolchain, Where, toolchains
from owed.repo.committed import Committed
from owed.repo.git import GitError, Repository, is_checkout
from owed.repo.relocation import Relocation, children, delete


@contextmanager
def claim(project: Path) -> Iterator[Path]:
    """An empty folder that no other run uses. What a killed run left is cleared away."""
    with _private_folder(project) as copies:
        for number in count():
            # The same in every run, because build caches go by path.
            name = f"{sha256(os.fsencode(project)).hexdigest()[:8]}-{number}"
            with _locked(copies / name) as is_ours:
                if not is_ours:
                    continue
                _delete_abandoned(copies)
                try:
                    for left in (copies / name).iterdir():
                        delete(left)
                    yield copies / name
                finally:
                    with suppress(OSError):
                        delete(copies / name)
                return


@contextmanager
def _private_folder(project: Path) -> Iterator[Path]:
    folders = (Path(each).resolve() for each in (tempfile.gettempdir(), "/tmp", "/var/tmp"))
    temporary = next((each for each in folders if not each.is_relative_to(project)), None)
    if temporary is None:
        raise OwedError("no-copy", f"there is no temporary folder outside {project}: set TMPDIR to one")
    copies = temporary / f"owed-copies-{os.getuid()}"
    with suppress(FileExistsError):
        copies.mkdir(mode=0o700)
    status = copies.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
        yield copies
    else:
        with tempfile.TemporaryDirectory(prefix="owed-copies-", dir=temporary) as private:
            yield Path(private)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    folder.mkdir(exist_ok=True)
    try:
        handle = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Its last holder may have removed it just before the lock was had.
            is_ours = os.path.samestat(os.fstat(handle), folder.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        yield is_ours
    finally:
        os.close(handle)


def _delete_abandoned(copies: Path) -> None:
    for folder in copies.iterdir():
        with suppress(OSError), _locked(folder) as is_abandoned:
            if is_abandoned:
                delete(folder)


_STATE = frozenset({".git", ".jj", ".hg", ".owed"})
CACHES = {name for each in toolchains() for name in each.caches}
# Toolchains, downloads and caches that go by content. CI often keeps them inside the checkout.
SHARED_VARIABLES = {"HOME", "TMPDIR", "XDG_CACHE_HOME"}.union(
    *(each.shared_variables for each in toolchains())
)
_LOCK_FILES = {name for each in toolchains() for name in each.lock_files}
_FILES_WITH_PATHS = {name for each in toolchains() for name in each.files_with_paths}
_MOST_IGNORED_BYTES = 2**30
_MOST_IGNORED_FILES = 50_000


class Filler:
    """`own` are the files that git does not ignore, relative to the top."""

    def __init__(self, moved: Relocation, own: Collection[str]) -> None:
        self._moved, self._own = moved, own
        self._own_folders = {""}
        for path in own:
            while (path := path.rpartition("/")[0]) not in self._own_folders:
                self._own_folders.add(path)
        self._shared = {Path(value) for name in SHARED_VARIABLES if (value := os.environ.get(name))}
        self.left_out: list[str] = []
        """What git ignores and is too large to copy."""

    def fill(self) -> None:
        top = self._moved.top
        self._moved.of(top).mkdir(parents=True)
        self._folder(top, "")
        for folder in top.parents:
            self._link_neighbours(folder)

    def _folder(self, folder: Path, prefix: str) -> None:
        copy = self._moved.of(folder)
        is_own = prefix.rstrip("/") in self._own_folders
        for source in children(folder):
            name = source.name
            path = prefix + name
            if path in self._own and not source.is_symlink():
                # With a new time, nothing that was built from an earlier state can pass for fresh.
                shutil.copy(source, copy / name)
            elif path in self._own_folders and not source.is_symlink() and not _manager(source, "own"):
                (copy / name).mkdir()
                self._folder(source, f"{path}/")
            elif name not in _STATE and name not in CACHES:
                # A test could not read what is forbidden, or gone by now, either.
                with suppress(PermissionError, FileNotFoundError):
                    self._ignored(source, copy / name, path, measure=is_own)

    def _ignored(self, source: Path, copy: Path, path: str, *, measure: bool) -> None:
        if toolchain := _manager(source, "ignored"):
            toolchain.mirror(source, copy, self._moved)
        elif source.is_symlink():
            self._moved.link(source, copy)
        elif source in self._shared:
            copy.symlink_to(source)
        elif measure and _is_too_large(source):
            self.left_out.append(path)
        elif source.is_dir():
            if not (is_checkout(source) and _is_worktree(source)):
                copy.mkdir()
                self._folder(source, f"{path}/")
        elif source.is_file():
            if source.name.startswith(".env") or source.name in _FILES_WITH_PATHS:
                self._moved.file(source, copy)
            else:
                shutil.copy2(source, copy)

    def _link_neighbours(self, folder: Path) -> None:
        """A folder above the repository may hold a workspace, settings, or dependencies named by path."""
        mirror = self._moved.of(folder)
        for source in children(folder):
            copy = mirror / source.name
            if source.name in _STATE or source.name.startswith("owed-") or os.path.lexists(copy):
                continue
            with suppress(PermissionError, FileNotFoundError):
                if toolchain := _manager(source, "above"):
                    toolchain.mirror(source, copy, self._moved)
                elif source.name in _LOCK_FILES and source.is_file():
                    shutil.copy(source, copy)
                elif source.is_symlink():
                    copy.symlink_to(self._moved.text(os.path.realpath(source)))
                else:
                    copy.symlink_to(source)


def _manager(folder: Path, where: Where) -> Toolchain | None:
    return (
        next((each for each in toolchains() if each.manages(folder, where)), None)
        if folder.is_dir()
        else None
    )


def _is_worktree(folder: Path) -> bool:
    return (folder / ".git").is_file() and b"/worktrees/" in (folder / ".git").read_bytes()


def _is_too_large(place: Path) -> bool:
    size, files = place.lstat().st_size, 0
    for folder, inner, names in os.walk(place):
        inner[:] = (
            name for name in inner if name not in _STATE and not _manager(Path(folder, name), "ignored")
        )
        files += len(names)
        size += sum(os.lstat(f"{folder}/{name}").st_size for name in names)
        if size > _MOST_IGNORED_BYTES or files > _MOST_IGNORED_FILES:
            return True
    return size > _MOST_IGNORED_BYTES


_BORROWED = ("objects", "index", "shallow", "info/exclude")


class Checkout(Repository):
    def share_history(self, copy: Path) -> None:
        """Tests and builds that ask git for the top or the version get the answer that they get in place."""
        asked = [word for name in _BORROWED for word in ("--git-path", name)]
        algorithm, *places = os.fsdecode(self._run("rev-parse", "--show-object-format", *asked)).splitlines()
        objects, *files = (self.top / place for place in places)
        git = copy / ".git"
        for folder in ("objects/info", "refs", "info"):
            (git / folder).mkdir(parents=True)
        (git / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        extension = "" if algorithm == "sha1" else f"[extensions]\nobjectformat = {algorithm}\n"
        (git / "config").write_text(f"[core]\nrepositoryformatversion = {int(bool(extension))}\n{extension}")
        refs = self._run("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        (git / "packed-refs").write_bytes(refs)
        head = f"ref: {self.branch}" if self.branch else self.head()
        (git / "HEAD").write_text(f"{head}\n")
        for name, file in zip(_BORROWED[1:], files, strict=True):
            with suppress(FileNotFoundError):
                shutil.copyfile(file, git / name)
        for shared in files[0].parent.glob("sharedindex.*"):
            shutil.copyfile(shared, git / shared.name)

    def rewind(self, commit: str, moved: Relocation, own: set[str]) -> Iterator[Path]:
        """Turn the copy of the working tree into one of `commit`. Yields the files that come back."""
        copy = Checkout(moved.of(self.top))
        if not self.commit(commit):
            raise GitError(f"{self.top} lacks the commit {commit[:12]}: run `git fetch` there")
        if not is_checkout(copy.top):
            copy.top.mkdir(parents=True, exist_ok=True)
            self.share_history(copy.top)
        differences = self.differences(commit, staged=False)
        added = [each.path for each in differences if each.letter in "ARCT"]
        prefix = self.top.relative_to(moved.top)
        untracked = [path for path in self.untracked() if path.endswith("/") or str(prefix / path) in own]
        for path in (*added, *untracked):
            _remove(copy.top, path)
        earlier = [each for each in differences if each.letter not in "AC"]
        files = [each.old_path for each in earlier if not each.is_submodule]
        (copy.top / ".git/HEAD").write_text(f"{commit}\n")
        copy._run("-c", "core.fsmonitor=false", "read-tree", commit)
        Committed(self.top, commit).write(files, copy.top)
        for path in files:
            if (link := copy.top / path).is_symlink():
                target = moved.text(str(link.readlink()))
                link.unlink()
                link.symlink_to(target)
            yield self.top / path
        for module in (each for each in earlier if each.is_submodule):
            if not is_checkout(self.top / module.old_path):
                raise GitError(f"the submodule {module.old_path} of {commit[:12]} is not checked out here")
            yield from Checkout(self.top / module.old_path).rewind(module.old_id, moved, own)


def _remove(top: Path, path: str) -> None:
    """With the folders that it leaves empty, which could be imported as packages."""
    place = top / path
    if place.parent.resolve().is_relative_to(top):
        delete(place)
        with suppress(OSError):
            while (place := place.parent) != top:
                place.rmdir()
