"""The identity of a run's inputs, which alone decides whether a saved result is stale.

It has three parts. The repository's files are the fingerprint. The toolchain and the ignored files that the
run loaded are noted here by place, so that any terminal can look at the same places again. The environment
is compared only by a command that would otherwise run something in it.
"""

import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from owed import __version__
from owed.checks.protocol import Job
from owed.errors import OwedError
from owed.languages.toolchain import environment_digest, installation, named_files, toolchains
from owed.phrases import printable
from owed.repo.byproducts import Caches
from owed.repo.fingerprint import entry_of
from owed.repo.git import is_worktree
from owed.state.own_files import paths_aside
from owed.state.store import Store

_MOST_HASHED_BYTES = 2**28
# Editors, agents and servers read and write these all day. One counts only if it was read during the run.
_BUSY = re.compile(r"\.(?:log|sw[a-p]|tmp|pid)$|~$|(?:^|/)\.(?:idea|vscode|claude|cursor|codex|agent-spec)/")


class Seen(Struct, frozen=True, array_like=True):
    """A place as it was. With no `content`, the size and the date of the last write stand for it."""

    size: int = 0
    modified: int = 0
    changed: int = 0
    content: str = ""


class Inputs(Struct, frozen=True):
    """Paths are absolute, or start at the code root. They are bytes, since not every name is text."""

    version: str
    places: dict[bytes, Seen]
    folders: tuple[bytes, ...]
    """Those with the project's files, where a runner would find a new ignored file by its name."""
    taken: int
    """When, in nanoseconds."""


class Identity:
    """Takes and checks the inputs that the fingerprint does not cover. Each set is saved under its digest."""

    def __init__(self, root: Path, store: Store) -> None:
        self._root, self._store = root, store
        self._changes: dict[str, str | None] = {}
        self._no_newer_file: dict[str, bool] = {}

    def take(self, job: Job) -> str:
        """Notes what the run has used so far."""
        contracts = (*job.contracts, *job.supporting)
        tools = installation(self._root, job.settings)
        places = {str(place): _look(str(place), hashed=False) for place in tools}
        beside = {
            os.path.relpath(each.path.resolve().parent, self._root)
            for one in contracts
            for each in one.lineage
        }
        apart = [
            path
            for path in job.after.apart
            if not path.startswith(("specs/", "../")) and (path.rpartition("/")[0] or ".") not in beside
        ]
        budget = _MOST_HASHED_BYTES
        wanted = {
            **dict(_loaded(job)),
            **dict.fromkeys((*apart, *named_files(self._root, job.settings)), True),
        }
        for path, hashed in wanted.items():
            seen = _look(self._place(path), hashed=False)
            if hashed and not seen.content and seen.size <= budget:
                seen, budget = _look(self._place(path), hashed=True), budget - seen.size
            places[path] = seen
        return self._save(places, {path.rpartition("/")[0] for path in job.after.entries}, job.after.entries)

    def retake(self, keys: Iterable[str], files: Mapping[str, str]) -> str:
        """The places of these inputs, as they are now."""
        earlier = [inputs for key in set(keys) if (inputs := self._read(key))]
        places = {path: seen for inputs in earlier for path, seen in inputs.places.items()}
        now = {os.fsdecode(path): self._again(path, seen) for path, seen in places.items()}
        return (
            self._save(now, {os.fsdecode(each) for one in earlier for each in one.folders}, files)
            if now
            else ""
        )

    def change(self, key: str, files: Mapping[str, str]) -> str | None:
        """What is no longer as it was, if anything. `files` are the fingerprint's entries."""
        if key not in self._changes:
            self._changes[key] = self._change(self._read(key), files)
        return self._changes[key]

    def holds(self, key: str, job: Job, *, passed: bool) -> bool:
        """Whether a result may be reused. Any new ignored file may be the one that a failing test lacked."""
        if self.change(key, job.files.entries):
            return False
        if not passed and key not in self._no_newer_file:
            inputs = self._read(key)
            self._no_newer_file[key] = inputs is not None and all(
                status.st_ctime_ns <= inputs.taken for _, status, _ in _ignored(job)
            )
        return passed or self._no_newer_file[key]

    def _change(self, inputs: Inputs | None, files: Mapping[str, str]) -> str | None:
        if inputs is None or inputs.version != __version__:
            return "owed or its saved state"
        for path, then in inputs.places.items():
            if _essence(self._again(path, then)) != _essence(then):
                return printable(os.fsdecode(path).removeprefix(f"{self._root}/"))
        # A file's date lags the clock by a few milliseconds.
        touched = (
            each
            for each in map(os.fsdecode, inputs.folders)
            if _changed_at(self._place(each)) > inputs.taken - 10**8
        )
        return next(
            (
                printable(path)
                for path in self._found_by_name(touched, files)
                if os.fsencode(path) not in inputs.places
            ),
            None,
        )

    def _again(self, path: bytes, then: Seen) -> Seen:
        place = self._place(os.fsdecode(path))
        now = _look(place, hashed=False)
        if now.content or not then.content:
            return now
        is_untouched = (now.size, now.modified, now.changed) == (then.size, then.modified, then.changed)
        return then if is_untouched else _look(place, hashed=now.size <= _MOST_HASHED_BYTES)

    def _found_by_name(self, folders: Iterable[str], files: Mapping[str, str]) -> Iterator[str]:
        pattern = re.compile("|".join([r"\.env(?:\.\w+)*", *(each.found_by_name for each in toolchains())]))
        for folder in folders:
            paths = (
                f"{folder}/{each.name}".lstrip("/")
                for each in _children(self._place(folder))
                if pattern.fullmatch(each.name)
            )
            yield from (path for path in paths if path not in files)

    def _place(self, path: str) -> str:
        return path if path.startswith("/") else f"{self._root}/{path}"

    def _read(self, key: str) -> Inputs | None:
        return self._store.read("inputs", key, Inputs)

    def _save(self, places: dict[str, Seen], folders: set[str], files: Mapping[str, str]) -> str:
        taken = time.time_ns()
        places |= {
            path: _look(self._place(path), hashed=True) for path in self._found_by_name(folders, files)
        }
        named = {os.fsencode(path): places[path] for path in sorted(places)}
        inputs = Inputs(__version__, named, tuple(map(os.fsencode, sorted(folders))), taken)
        essence = [__version__, list(named), list(map(_essence, named.values())), inputs.folders]
        key = sha256(msgspec.json.encode(essence)).hexdigest()
        self._store.write("inputs", key, inputs)
        self._changes[key] = None
        return key


def toolchain_digest(job: Job) -> str:
    """The tools and the environment, for runs on other code than the tree's."""
    root = job.tree.root
    places = [_essence(_look(str(each), hashed=False)) for each in installation(root, job.settings)]
    return sha256(ascii([__version__, environment_digest(root, job.settings), places]).encode()).hexdigest()


def _essence(seen: Seen) -> object:
    return seen.content or (seen.size, seen.modified)


def _look(place: str, *, hashed: bool) -> Seen:
    try:
        status = os.stat(place)  # noqa: PTH116 - a Path for each of many thousand files is slow
    except (OSError, ValueError):
        return Seen(content="absent")
    if stat.S_ISDIR(status.st_mode):
        return Seen(content=_listing(place))
    content = ""
    if hashed and stat.S_ISREG(status.st_mode):
        with suppress(OwedError):
            content = printable(entry_of(place))
    return Seen(status.st_size, status.st_mtime_ns, status.st_ctime_ns, content)


def _listing(folder: str) -> str:
    """A folder of packages. Its own date would not do, since a test run puts caches there."""
    caches = {name for each in toolchains() for name in each.caches}
    names = sorted(
        (each.name, each.inode())
        for each in _children(folder)
        if each.name[0] != "." and each.name not in caches
    )
    return sha256(ascii((os.path.realpath(folder), names)).encode()).hexdigest()


def _loaded(job: Job) -> Iterator[tuple[str, bool]]:
    """The ignored files that the run may have read, and whether each is worth comparing by its content.

    The file system tells, for every language alike: a file that was not read since it was written has an
    older access time. One read before the run counts too, since a compiler's cache may stand in for it.
    """
    sources = tuple(suffix for each in toolchains() for suffix in each.suffixes)
    knows_reads = _notes_reads(job.tree.root)
    for path, status, is_package in _ignored(job):
        # What the run itself wrote is its output, unless it is code.
        if status.st_ctime_ns >= job.started and not (is_package or path.endswith(sources)):
            continue
        if stat.S_ISLNK(status.st_mode):
            was_read = not is_package
        elif knows_reads and status.st_atime_ns >= job.started:
            was_read = True
        else:
            was_read = (not knows_reads or status.st_atime_ns > status.st_mtime_ns) and not _BUSY.search(path)
        if was_read:
            yield path, not is_package


def _ignored(job: Job) -> Iterator[tuple[str, os.stat_result, bool]]:
    """Each file of the repository that the fingerprint lacks, and whether it is of an installed package."""
    root, top = job.tree.root, job.tree.whole.root
    known = {*job.after.entries, *job.after.apart, *paths_aside(root)}
    installs = {name for each in toolchains() for name in each.installs_in}
    bytecode = {name for each in toolchains() for name in each.caches}
    caches, folders = Caches(top), [(str(top), False)]
    while folders:
        folder, is_package = folders.pop()
        prefix = f"{os.path.relpath(folder, root)}/".removeprefix("./")
        for entry in _children(folder):
            path, from_top = prefix + entry.name, entry.path.removeprefix(f"{top}/")
            if path in known or entry.name in bytecode or entry.name == ".git":
                continue
            if not entry.is_dir(follow_symlinks=False):
                if is_package or entry.name in installs or not caches.covers(from_top):
                    with suppress(OSError):
                        yield path, entry.stat(follow_symlinks=False), is_package
            elif is_package:
                # Hidden folders among the packages are the caches of test runners, except pnpm's store.
                if entry.name[0] != "." or entry.name == ".pnpm":
                    folders.append((entry.path, True))
            elif entry.name in installs and caches.covers_folder(from_top):
                folders.append((entry.path, True))
            elif not caches.covers_folder(from_top) and not is_worktree(Path(entry.path)):
                folders.append((entry.path, False))


def _notes_reads(root: Path) -> bool:
    """Whether the file system keeps access times."""
    import tempfile

    from owed.state.files import state_folder

    with suppress(OSError), tempfile.TemporaryFile(dir=state_folder(root, "inputs"), buffering=0) as file:
        file.write(b"-")
        os.utime(file.fileno(), (1, 2))
        os.pread(file.fileno(), 1, 0)
        return os.fstat(file.fileno()).st_atime > 2
    return False


def _children(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _changed_at(place: str) -> int:
    try:
        return os.lstat(place).st_ctime_ns
    except OSError:
        return 0
