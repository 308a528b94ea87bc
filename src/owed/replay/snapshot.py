"""Lays out a case's fixture, and finds what the case made, changed and removed."""

# Plain strings and `os`, because `pathlib` here would cost as much as the case.
# ruff: noqa: PTH101, PTH102, PTH112, PTH115, PTH123, PTH211

import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from msgspec import Struct

from owed.errors import OwedError
from owed.replay.model import FileChange

FIXED_TIME = 946_684_800
"""2000-01-01, at midnight UTC."""
CONTENT_LIMIT = 16 * 2**20
ENTRY_LIMIT = 10_000

Kind = Literal["file", "folder", "link", "other"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


class Entry(Struct, frozen=True):
    location: str
    kind: Kind
    mode: int
    size: int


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
                yield prefix + item.name, Entry(item.path, kind, mode, status.st_size)
                if kind == "folder":
                    waiting.append((item.path, f"{prefix}{item.name}/"))


def lay_out(fixture: str, folder: str) -> dict[str, Entry]:
    """Copies with fixed times, and with no more of a mode than git keeps."""
    if not os.path.isdir(fixture):
        raise OwedError("no-files", f"{fixture}: `Files:` names no folder. Its path starts at the contract.")
    laid = {}
    for path, entry in sorted(walk(fixture)):
        copy = f"{folder}/{path}"
        mode = 0o755 if entry.kind == "folder" or entry.mode & stat.S_IXUSR else 0o644
        if entry.kind == "link":
            os.symlink(os.readlink(entry.location), copy)
            mode = 0
        elif entry.kind == "other":
            raise OwedError(
                "bad-files",
                f"{entry.location}: `Files:` holds only files, folders and links. Make it in `Run:`.",
            )
        else:
            os.mkdir(copy) if entry.kind == "folder" else shutil.copyfile(entry.location, copy)
            os.chmod(copy, mode)
        laid[path] = Entry(entry.location, entry.kind, mode, entry.size)
    for path in (*laid, "."):
        os.utime(f"{folder}/{path}", (FIXED_TIME, FIXED_TIME), follow_symlinks=False)
    return laid


def changes(
    folders: Mapping[str, str], before: Mapping[str, Entry], scrub: Callable[[bytes], bytes]
) -> tuple[list[FileChange], bool]:
    """`folders` are by the prefix of their paths. Also says whether the list is incomplete."""
    after, cut = _survey(folders, len(before) + ENTRY_LIMIT)
    found = []
    room = CONTENT_LIMIT
    for path in sorted(after.keys() | before.keys()):
        old, new = before.get(path), after.get(path)
        shown = scrub(os.fsencode(path)).decode(errors="backslashreplace")
        try:
            if old and not new and not cut:
                found.append(FileChange(path=shown, change="removed", kind=old.kind))
            elif new and not (old and _same(old, new)):
                fits = new.kind != "file" or new.size <= room
                content = _content(new) if fits else b""
                room -= len(content)
                cut |= not fits
                change: Literal["changed", "made"] = "changed" if old else "made"
                found.append(
                    FileChange(
                        path=shown, change=change, kind=new.kind, mode=new.mode, content=scrub(content)
                    )
                )
        except OSError:
            cut = True
    return found, cut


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
    if old.kind != "file":
        return _content(old) == _content(new)
    if old.size != new.size:
        return False
    with open(old.location, "rb") as first, open(new.location, "rb") as second:
        while chunk := first.read(1 << 16):
            if chunk != second.read(1 << 16):
                return False
    return True
