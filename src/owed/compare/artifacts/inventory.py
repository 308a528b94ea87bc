"""What one side holds, whatever its container, and how much of it was seen."""

import re
from collections.abc import Callable
from hashlib import sha256
from typing import Literal

from msgspec import Struct

ROOT = "."
CHUNK_BYTES = 2**20
Kind = Literal["file", "directory", "symlink", "fifo", "device", "socket", "slice"]

# Exactly what keeping a result writes, so that `.owed` is no place to hide other files.
_OWN_FILES = r"(?s:.*/)?\.owed(?:/\.gitignore|/outputs(?:/(?:out_[0-9a-f]{12}|ev_[0-9a-f]{64}))?)?"


class Limits(Struct, frozen=True, kw_only=True):
    """For each side."""

    max_entries: int = 1_000_000
    max_total_bytes: int = 8 * 2**30


DEFAULT_LIMITS = Limits()


class FileInfo(Struct, frozen=True, gc=False):
    kind: Kind
    sha256: str | None = None
    size: int | None = None
    executable: bool = False
    target: str | None = None
    """Of a link, or the numbers of a device."""
    unread: str | None = None
    """Why the content is not known."""
    contradiction: str | None = None
    """How the container disagrees with itself about this path."""


FOLDER = FileInfo("directory")


class Described(FileInfo, frozen=True, kw_only=True, gc=False):
    """With what only REA's inventories say."""

    occurrence_id: str
    artifact_id: str | None
    format: str | None
    relations: tuple[str, ...]
    metadata: str


class Inventory(Struct, frozen=True, kw_only=True):
    name: str
    format: str
    entries: dict[str, FileInfo]
    complete: bool = True
    """Whether the reading reached the end."""
    gaps: tuple[str, ...] = ()
    """Why a path that is not listed may be there all the same."""
    notes: tuple[str, ...] = ()
    manifest_id: str | None = None

    @property
    def covered(self) -> bool:
        return self.complete and not self.gaps


class LimitError(Exception):
    """Ends the reading of one side. What was read until then stands."""


class Collector:
    """An inventory in the making, kept within the limits."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.entries: dict[str, FileInfo] = {}
        self.gaps: list[str] = []
        self.notes: list[str] = []
        self.complete = True
        self._entries_left = limits.max_entries
        self._bytes_left = limits.max_total_bytes

    def count(self, size: int = 0, entries: int = 1) -> None:
        self._entries_left -= entries
        self._bytes_left -= size
        if self._entries_left < 0:
            raise LimitError(f"it has more than {self.limits.max_entries:,} entries. Raise --max-entries")
        if self._bytes_left < 0:
            raise self.too_large()

    def too_large(self) -> LimitError:
        most = self.limits.max_total_bytes
        return LimitError(f"it holds more than {most:,} bytes. Raise --max-total-bytes")

    def file(self, read: Callable[[int], bytes], *, executable: bool) -> FileInfo:
        """Counts the bytes that arrive: a declared size may be false."""
        hashed, size = sha256(), 0
        while chunk := read(CHUNK_BYTES):
            self.count(len(chunk), 0)
            hashed.update(chunk)
            size += len(chunk)
        return FileInfo("file", hashed.hexdigest(), size, executable)

    def stop(self, why: str) -> None:
        self.complete = False
        self.gaps.insert(0, f"not read to the end: {why}")

    def finish(self, name: str, container: str) -> Inventory:
        for path in [path for path in self.entries if ".owed" in path and re.fullmatch(_OWN_FILES, path)]:
            entry = self.entries[path]
            is_folder = path.endswith((".owed", "outputs"))
            if entry.kind == ("directory" if is_folder else "file") and not entry.contradiction:
                del self.entries[path]
        return Inventory(
            name=name,
            format=container,
            entries=self.entries,
            complete=self.complete,
            gaps=tuple(self.gaps),
            notes=tuple(self.notes),
        )


def device(major: int, minor: int, *, block: bool) -> FileInfo:
    return FileInfo("device", target=f"{'block' if block else 'character'} {major}:{minor}")
