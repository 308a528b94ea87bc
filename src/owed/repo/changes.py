"""The change set: which files the work under judgement touched, and by how many lines."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from owed.errors import UsageError
from owed.repo import jj
from owed.repo.byproducts import Caches
from owed.repo.git import Difference, GitError, Repository, is_checkout
from owed.repo.tree import Tree

Scope = Literal["none", "staged", "worktree", "jj"]
Status = Literal["added", "modified", "deleted", "renamed", "named"]
Lines = tuple[int, int]

_GIT_STATUS: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}
_JJ_STATUS: dict[str, Status] = {
    "added": "added",
    "copied": "added",
    "removed": "deleted",
    "renamed": "renamed",
}


class Change(Struct, frozen=True):
    """Paths are relative to the code root; one outside it starts with `../`."""

    path: str
    status: Status
    """`named` is a `--change` path in which no difference can be seen."""
    old_path: str | None = None
    lines: Callable[[], Lines] = lambda: (0, 0)
    """Counts the lines added and deleted, which few contracts ask for."""

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.old_path, self.path) if self.old_path else (self.path,)


class ChangeSet(Struct, frozen=True):
    changes: tuple[Change, ...]
    origin: str
    """The option that it comes from, for a person to read."""
    base: str | None = None
    """The merge base of `--base` and HEAD, which is the approved revision."""

    @property
    def paths(self) -> tuple[str, ...]:
        """Every path touched, sorted, with both names of a rename."""
        return tuple(sorted({path for change in self.changes for path in change.paths}))


def find_changes(tree: Tree, *, paths: Sequence[str], scope: Scope, base: str | None) -> ChangeSet | None:
    """`base` and `paths` each overrule `scope`. Given both, `paths` can only add to what git sees."""
    if base is not None:
        if not tree.repository:
            raise GitError(f"--base needs git, and no repository tracks {tree.root}. Use `--change PATH`.")
        commit = tree.repository.merge_base(base)
        seen = list(_on_disk(tree.repository, commit, tree.root))
        return _change_set([*seen, *_named(tree, paths, seen)], f"--base {base}", commit)
    if paths:
        seen = list(_on_disk(tree.repository, tree.repository.head(), tree.root)) if tree.repository else []
        return _change_set(_named(tree, paths, seen), "--change")
    if scope == "none":
        return None
    origin = f"--change-scope {scope}"
    if scope == "jj":
        return _change_set(_in_jj(tree.root), origin)
    if not tree.repository:
        return _change_set((), f"{origin}, outside a git repository")
    head = tree.repository.head()
    if scope == "staged":
        return _change_set(_tracked(tree.repository, head, tree.root, staged=True), origin)
    return _change_set(_on_disk(tree.repository, head, tree.root), origin)


def new_on_branch(tree: Tree, changes: ChangeSet, files: Iterable[Path]) -> set[Path]:
    """Those of `files` that did not exist, under any name, where this branch began."""
    status = {change.path: change.status for change in changes.changes}
    found = {file: status.get(relative(file.resolve(), tree.root)) for file in files}
    new = {file for file in found if found[file] in ("added", "named")}
    if found and (repository := tree.repository) and not changes.base:
        start = repository.branch_point()
        names = {file: relative(file.resolve(), repository.top) for file in found}
        inside = {file: name for file, name in names.items() if not name.startswith("../")}
        folder = os.path.commonpath([name.rpartition("/")[0] for name in inside.values()] or [""])
        old = set(repository.paths_in(start, folder)) if inside else set()
        if absent := {file for file, name in inside.items() if name not in old}:
            moved = {
                entry.path for entry in repository.differences(start, staged=True) if entry.letter == "R"
            }
            new |= {file for file in absent if inside[file] not in moved}
    return new


def relative(place: Path | str, root: Path) -> str:
    inside = str(place).removeprefix(f"{root}/")
    return os.path.relpath(place, root) if inside.startswith("/") else inside


def _change_set(changes: Iterable[Change], origin: str, base: str | None = None) -> ChangeSet:
    first: dict[str, Change] = {}
    covered: set[str] = set()
    for change in changes:
        if change.path not in first and not covered.issuperset(change.paths):
            first[change.path] = change
        elif change.old_path and change.old_path not in covered:
            # Only the index knows this name for a file that is listed already.
            first[change.old_path] = Change(change.old_path, "deleted")
        covered.update(change.paths)
    return ChangeSet(tuple(first[path] for path in sorted(first)), origin, base)


def _on_disk(repository: Repository, commit: str, root: Path) -> Iterator[Change]:
    """All that differs from a commit: on disk, untracked, or only in the index."""
    tracked = list(_tracked(repository, commit, root, staged=False))
    untracked = {relative(place, root): place for place in _untracked(repository)}
    if untracked and any(change.status == "deleted" for change in tracked):
        # git pairs a deleted file with a new one only once that is staged.
        moves = repository.unstaged_moves(commit, list(untracked.values()))
        renamed = {relative(repository.top / old, root): relative(new, root) for old, new in moves.items()}
        yield from (Change(new, "renamed", old) for old, new in renamed.items())
        tracked = [change for change in tracked if change.path not in renamed]
    yield from tracked
    for path, place in untracked.items():
        yield Change(path, "added", lines=partial(_lines_of_new_file, place))
    yield from _tracked(repository, commit, root, staged=True)


def _untracked(repository: Repository) -> Iterator[str]:
    caches = Caches(repository.top)
    for path in repository.untracked():
        if not caches.covers(path.rstrip("/")):
            inner = Tree(repository.top / path).files if path.endswith("/") else ("",)
            yield from (f"{repository.top}/{path}{name}" for name in inner)


def _tracked(repository: Repository, commit: str, root: Path, *, staged: bool) -> Iterator[Change]:
    counts = cache(lambda: repository.line_counts(commit, staged=staged))

    def lines(entry: Difference) -> Lines:
        if entry.path in counts():
            return counts()[entry.path]
        # An attribute can make git call any file binary, so the content decides.
        new = repository.content(entry.new_id) if staged else _read(repository.top / entry.path)
        return _lines_between(repository.content(entry.old_id) or b"", new or b"")

    for entry in repository.differences(commit, staged=staged):
        path, old_path = (relative(f"{repository.top}/{name}", root) for name in (entry.path, entry.old_path))
        status = _GIT_STATUS.get(entry.letter, "modified")
        change = Change(path, status, old_path if status == "renamed" else None, partial(lines, entry))
        if entry.is_submodule:
            yield from _in_submodule(Repository(repository.top / entry.path), entry, change, root, staged)
        else:
            yield change


def _in_submodule(
    submodule: Repository, entry: Difference, whole: Change, root: Path, staged: bool
) -> Iterator[Change]:
    """The files that changed inside a submodule, and the submodule itself if it is at another commit."""
    readable = is_checkout(submodule.top) and submodule.commit(entry.old_id)
    if not readable or staged or whole.status != "modified" or submodule.head() != entry.old_id:
        yield structs.replace(whole, lines=lambda: (0, 0))
    if readable and staged:
        yield from _tracked(submodule, entry.old_id, root, staged=True)
    elif readable:
        yield from _on_disk(submodule, entry.old_id, root)


def _in_jj(root: Path) -> Iterator[Change]:
    top = jj.workspace(root)
    counts = cache(lambda: jj.line_counts(top))
    caches = Caches(top)
    for position, (word, old, new) in enumerate(jj.differences(top)):
        status = _JJ_STATUS.get(word, "modified")
        # jj tracks a new file unasked, so a cache is `added` here where git would call it untracked.
        if status != "added" or not caches.covers(new):
            old_path = relative(top / old, root) if status == "renamed" else None
            yield Change(
                relative(top / new, root), status, old_path, partial(lambda n: counts()[n], position)
            )


def _named(tree: Tree, paths: Sequence[str], seen: Sequence[Change]) -> Iterator[Change]:
    by_path = {path: change for change in reversed(seen) for path in change.paths}
    for given in paths:
        place = _locate(given, tree.root)
        path = relative(place, tree.root)
        below = "" if path == "." else f"{path}/"
        if path in by_path:
            yield by_path[path]
        elif place.is_file() or place.is_symlink():
            yield Change(path, "named")
        elif changed := [change for name, change in by_path.items() if name.startswith(below)]:
            yield from changed
        else:
            files = [name for name in tree.files if name.startswith(below)]
            yield from (Change(name, "named") for name in files or [path])


def _locate(given: str, root: Path) -> Path:
    """A `--change` path is read from the working directory or from the code root, whichever has it."""
    if not given.strip():
        raise UsageError("--change got an empty path. Name a file, or leave the option out.")
    spellings = dict.fromkeys((given, given.replace("\\", "/")))
    places = [_real(start / spelling) for spelling in reversed(spellings) for start in (Path.cwd(), root)]
    return min(places, key=lambda place: (not os.path.lexists(place), not place.is_relative_to(root)))


def _real(place: Path) -> Path:
    """Without `..` and linked folders. A link at the end stays, as it is itself what changed."""
    return Path(os.path.normpath(Path(os.path.realpath(place.parent), place.name)))


def _read(file: Path) -> bytes:
    return Tree(file.parent).read(file.name) if file.is_file() and not file.is_symlink() else b""


def _lines_of_new_file(place: str) -> Lines:
    return _lines_between(b"", _read(Path(place)))


def _lines_between(old: bytes, new: bytes) -> Lines:
    before, after = (Counter([] if b"\0" in text[:8000] else text.splitlines()) for text in (old, new))
    return (after - before).total(), (before - after).total()
