"""Lays out a case's fixture, and finds what the case made, changed and removed."""

# Plain strings and `os`, because `pathlib` here would cost as much as the case.
# ruff: noqa: PTH101, PTH102, PTH112, PTH115, PTH123, PTH211

import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from hashlib import file_digest, sha256
from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.contract.corpus import CorpusFile
from owed.errors import OwedError
from owed.languages.registry import any_language
from owed.ports.model import FileChange

FIXED_TIME = 946_684_800
"""2000-01-01, at midnight UTC."""
# 2025-01-01. A constant, because a bound that moved with the clock would change what a case captures.
_FIXED_TIMES_END = 1_735_689_600
CONTENT_LIMIT = 16 * 2**20
ENTRY_LIMIT = 10_000
_FIXTURE_ENTRIES, _FIXTURE_GIB = 100_000, 1

Kind = Literal["file", "folder", "link", "other"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


class Entry(Struct, frozen=True):
    location: str
    kind: Kind
    mode: int
    size: int
    modified_ns: int | None = None
    shared_inode: int | None = None
    digest: bytes | None = None
    """Of the content, where `location` may change. Only `as_prepared` sets it."""


def walk(folder: str, prefix: str = "", *, unlock: bool = False) -> Iterator[tuple[str, Entry]]:
    """Folders come before what they hold. `unlock` opens up what its owner may not read."""
    waiting = [(folder, prefix)]
    while waiting:
        folder, prefix = waiting.pop()
        with os.scandir(folder) as listing:
            for item in listing:
                status = item.stat(follow_symlinks=False)
                kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
                mode = 0 if kind == "link" else stat.S_IMODE(status.st_mode)
                needed = {"folder": 0o700, "file": 0o400}.get(kind, 0)
                if unlock and mode & needed != needed:
                    os.chmod(item.path, mode | needed)
                inode = status.st_ino if kind == "file" and status.st_nlink > 1 else None
                entry = Entry(item.path, kind, mode, status.st_size, status.st_mtime_ns, inode)
                yield prefix + item.name, entry
                if kind == "folder":
                    waiting.append((item.path, f"{prefix}{item.name}/"))


def fixture_entries(fixture: str) -> list[tuple[str, Entry]]:
    """Refuses a folder that is too large to copy for each case."""
    entries = list(islice(walk(fixture), _FIXTURE_ENTRIES + 1))
    if len(entries) > _FIXTURE_ENTRIES or sum(each.size for _, each in entries) > _FIXTURE_GIB * 2**30:
        limit = f"{_FIXTURE_ENTRIES:,} entries or {_FIXTURE_GIB} GiB"
        raise OwedError("bad-fixture", f"{fixture} holds more than {limit}, the limit for `Files:`. Trim it.")
    return entries


def lay_out(fixture: str, folder: str) -> dict[str, Entry]:
    """Copies with fixed times, and with no more of a mode than git keeps."""
    if not os.path.isdir(fixture):
        raise OwedError(
            "bad-fixture", f"{fixture}: `Files:` names no folder. Its path starts at the contract."
        )
    laid = {}
    for path, entry in sorted(fixture_entries(fixture)):
        copy = f"{folder}/{path}"
        mode = 0o755 if entry.kind == "folder" or entry.mode & stat.S_IXUSR else 0o644
        if entry.kind == "link":
            os.symlink(os.readlink(entry.location), copy)
            mode = 0
        elif entry.kind == "other":
            raise OwedError(
                "bad-fixture",
                f"{entry.location}: `Files:` holds only files, folders and links. Make it in `Run:`.",
            )
        else:
            os.mkdir(copy) if entry.kind == "folder" else shutil.copyfile(entry.location, copy)
            os.chmod(copy, mode)
        laid[path] = Entry(entry.location, entry.kind, mode, entry.size)
    for path in (*laid, "."):
        os.utime(f"{folder}/{path}", (FIXED_TIME, FIXED_TIME), follow_symlinks=False)
    return laid


def lay_file(file: CorpusFile, folder: str, laid: dict[str, Entry]) -> None:
    """As `lay_out` would, beside what is `laid` already."""
    parents, mode = _folders_above(file.name), 0o755 if file.is_executable else 0o644
    if any(laid[path].kind != "folder" for path in parents if path in laid) or (
        file.name in laid and laid[file.name].kind != "file"
    ):
        raise OwedError("bad-fixture", f"`Files:` has something else where {file.name} goes. Rename one.")
    for path in (each for each in parents if each not in laid):
        os.mkdir(f"{folder}/{path}")
        laid[path] = Entry("", "folder", 0o755, 0)
    shutil.copyfile(file.source, f"{folder}/{file.name}")
    os.chmod(f"{folder}/{file.name}", mode)
    laid[file.name] = Entry(file.source, "file", mode, file.size)
    for path in (file.name, *parents, "."):
        os.utime(f"{folder}/{path}", (FIXED_TIME, FIXED_TIME))


def as_prepared(folders: Mapping[str, str]) -> dict[str, Entry] | None:
    """All that is there after `Setup:`. `None` if that is too much, or cannot be read."""
    entries, cut = _survey(folders, _FIXTURE_ENTRIES)
    return None if cut else {path: replace(each, digest=_digest(each)) for path, each in entries.items()}


def _digest(entry: Entry) -> bytes:
    if entry.kind != "file":
        return sha256(_content(entry)).digest()
    with open(entry.location, "rb") as file:
        return file_digest(file, "sha256").digest()


def changes(
    folders: Mapping[str, str], before: Mapping[str, Entry], scrub: Callable[[bytes], bytes]
) -> tuple[list[FileChange], bool]:
    """`folders` are by the prefix of their paths. Also says whether the list is incomplete."""
    after, cut = _survey(folders, len(before) + ENTRY_LIMIT)
    links = _hard_links(after, before)

    def scrubbed(path: str) -> str:
        return scrub(os.fsencode(path)).decode(errors="backslashreplace")

    found = []
    room = CONTENT_LIMIT
    for path in sorted(after.keys() | before.keys()):
        old, new = before.get(path), after.get(path)
        shown = scrubbed(path)
        modified = _fixed_time(new, is_fixture=old is not None) if new else ""
        if old and new and old.digest and old.modified_ns == new.modified_ns:
            modified = ""
        is_linked = path in links and not (
            old and new and old.digest and old.shared_inode == new.shared_inode
        )
        try:
            if old and not new and not cut:
                found.append(FileChange(path=shown, change="removed", kind=old.kind))
            elif new and (modified or is_linked or not (old and _same(old, new))):
                fits = new.kind != "file" or new.size <= room
                content = _content(new) if fits else b""
                room -= len(content)
                cut |= not fits
                change: Literal["changed", "made"] = "changed" if old else "made"
                found.append(
                    FileChange(
                        path=shown,
                        change=change,
                        kind=new.kind,
                        mode=new.mode,
                        content=scrub(content),
                        same_as=scrubbed(links[path]) if path in links else "",
                        modified=modified,
                    )
                )
        except OSError:
            cut = True
    return found, cut


def _hard_links(after: Mapping[str, Entry], before: Mapping[str, Entry]) -> dict[str, str]:
    """Each later name of a file, with its first. A fixture's name comes first."""
    shared = sorted((path not in before, path) for path, entry in after.items() if entry.shared_inode)
    firsts: dict[int | None, str] = {}
    pairs = ((path, firsts.setdefault(after[path].shared_inode, path)) for _, path in shared)
    return {path: first for path, first in pairs if path != first}


def _fixed_time(entry: Entry, *, is_fixture: bool) -> str:
    """A time that is recent, or has a fraction of a second, was taken from the clock and would not recur."""
    if entry.modified_ns is None:
        return ""
    seconds, fraction = divmod(entry.modified_ns, 10**9)
    if fraction or not -(2**31) <= seconds < _FIXED_TIMES_END or (is_fixture and seconds == FIXED_TIME):
        return ""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _survey(folders: Mapping[str, str], limit: int) -> tuple[dict[str, Entry], bool]:
    entries: dict[str, Entry] = {}
    for prefix, folder in folders.items():
        try:
            status = os.lstat(folder)
        except FileNotFoundError:
            status = None
        except OSError:
            return entries, True
        if status is None or status.st_mode != stat.S_IFDIR | 0o755:
            kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other") if status else "other"
            entries[f"{prefix}."] = Entry(folder, kind, stat.S_IMODE(status.st_mode) if status else 0, 0)
            if kind != "folder":
                continue
            os.chmod(folder, 0o755)
        try:
            for path, entry in walk(folder, prefix, unlock=True):
                # A file must not pass for one of another folder.
                is_lookalike = not prefix and path.startswith(("$HOME/", "$TMPDIR/"))
                entries[f"./{path}" if is_lookalike else path] = entry
                if len(entries) > limit:
                    return entries, True
        except OSError:
            return entries, True
    return entries, False


def _content(entry: Entry) -> bytes:
    if entry.kind == "link":
        return os.fsencode(os.readlink(entry.location))
    if entry.kind != "file":
        return b""
    with open(entry.location, "rb") as file:
        return file.read(entry.size)


def _same(old: Entry, new: Entry) -> bool:
    if (old.kind, old.mode) != (new.kind, new.mode):
        return False
    if old.digest:
        return old.digest == _digest(new)
    if old.kind != "file":
        return _content(old) == _content(new)
    if old.size != new.size:
        return False
    with open(old.location, "rb") as first, open(new.location, "rb") as second:
        while chunk := first.read(1 << 16):
            if chunk != second.read(1 << 16):
                return False
    return True


def without_caches(changes: list[FileChange], program_name: str) -> tuple[FileChange, ...]:
    """Also drops the folders that were made only to hold a cache."""
    caches = {each.path for each in changes if _is_cache(each, program_name)}
    if not caches:
        return tuple(changes)
    holders = {folder for path in caches for folder in _folders_above(path)}
    kept = [each for each in changes if each.path not in caches]
    others = {each.path for each in kept if each.path not in holders or each.change != "made"}
    needed = others.union(*map(_folders_above, others))
    return tuple(each for each in kept if each.path in needed)


def _is_cache(change: FileChange, program_name: str) -> bool:
    """What a language's own tools leave. Any other, such as `$HOME/.cache/wc`, is the program's doing."""
    found = any_language("caches").fullmatch(change.path)
    return found is not None and change.change == "made" and program_name not in found.groups()


def _folders_above(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]
