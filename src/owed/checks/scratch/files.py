"""Fills the copy: the project's files, the ignored ones that tests may need, and what lies around them."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from owed.languages.toolchain import Toolchain, Where, toolchains
from owed.repo.git import is_checkout
from owed.repo.relocation import Relocation, children

_STATE = frozenset({".git", ".jj", ".hg", ".owed"})
CACHES = {name for each in toolchains() for name in each.caches}
# Toolchains, downloads and caches that go by content. CI often keeps them inside the checkout.
SHARED_VARIABLES = {"HOME", "TMPDIR", "XDG_CACHE_HOME"}.union(
    *(each.shared_variables for each in toolchains())
)
_LOCK_FILES = {name for each in toolchains() for name in each.lock_files}
_FILES_WITH_PATHS = {"CMakeCache.txt"}.union(*(each.files_with_paths for each in toolchains()))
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
