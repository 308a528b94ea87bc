"""Gives an archive's member its path. A name is only ever a key: nothing is unpacked."""

import re

from msgspec.structs import replace

from owed.compare.artifacts.inventory import FOLDER, ROOT, Collector, Entry

MAX_NAME = 4096
# Backslashes and drives too, since the archive may be unpacked on Windows.
_ESCAPES = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:[/\\]|\Z)|\x00")


def escapes(name: str) -> bool:
    return _ESCAPES.search(name) is not None


def path_of(name: str) -> str:
    return "/".join(part for part in name.split("/") if part not in ("", ".")) or ROOT


def add_member(found: Collector, name: str, entry: Entry) -> None:
    found.count()
    if len(name) > MAX_NAME or escapes(name):
        why = "is too long for a path" if len(name) > MAX_NAME else "can lead out of the archive"
        name = name[:MAX_NAME]
        found.entries[name] = replace(entry, unread=f"its name {why}")
        found.gaps.append(f"the name {name[:200]} {why}, so it may stand for any path")
        return
    path = path_of(name)
    _place(found, path, entry, "the archive holds different entries of this name")
    while path := path.rpartition("/")[0]:
        known = path in found.entries
        _place(found, path, FOLDER, "the archive holds entries below it, though it is no folder")
        if known:
            break
        found.count()


def _place(found: Collector, path: str, entry: Entry, clash: str) -> None:
    """Tools disagree on which of two entries wins, so neither does."""
    earlier = found.entries.setdefault(path, entry)
    if earlier != entry and not earlier.contradiction:
        found.entries[path] = Entry(earlier.kind, contradiction=clash)
