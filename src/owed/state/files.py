"""Writes that a kill, a full disk or a second run cannot leave half done."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

STATE_FOLDER = ".owed"
_ADDITIONS_PER_PRUNING = 200
_additions: dict[Path, int] = {}


def read_within(file: BinaryIO, limit: int) -> bytes | None:
    """`None` past the limit. `read(limit)` would reserve that much memory, however small the file."""
    try:
        size = os.fstat(file.fileno()).st_size
    except OSError:
        size = 0
    if size > limit:
        return None
    first = file.read(size + 1)
    if len(first) <= size:
        return first
    # A pipe or a device, which tells no size.
    content = BytesIO()
    content.write(first)
    while content.tell() <= limit and (chunk := file.read(2**16)):
        content.write(chunk)
    return content.getvalue() if content.tell() <= limit else None


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """`durable` waits for the disk, for what cannot be made again."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), target.stat().st_mode & 0o777)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError):
            # A full disk names no file, and the draft's name means nothing to anyone.
            error.filename = str(path)
        raise


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """The lock is on a folder: its files get replaced, and a lock file would litter the tree."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def state_folder(root: Path, name: str) -> Path:
    """A folder under the code root's `.owed/`, made on first use and hidden from git."""
    folder = root / STATE_FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    ignore = root / STATE_FOLDER / ".gitignore"
    if not ignore.exists():
        write_atomically(ignore, b"*\n")
    return folder


def spare_folder() -> Path:
    """For the little that must be remembered when the project has no place for it. It may not exist yet."""
    return Path(os.environ.get("TMPDIR") or "/tmp", f"owed-notes-{os.getuid()}")


def is_due_for_pruning(folder: Path) -> bool:
    """Asked for each new file. Listing the folder every time would make a run of many contracts quadratic."""
    earlier = _additions.get(folder, 0)
    _additions[folder] = earlier + 1
    return earlier % _ADDITIONS_PER_PRUNING == 0


def prune(folder: Path, *, max_files: int, max_bytes: int, keep: frozenset[str] = frozenset()) -> None:
    """Remove the oldest files until the folder is within both limits."""
    entries = []
    # The folder is safe to delete at any time, as a test that runs `git clean` does.
    with suppress(OSError), os.scandir(folder) as listing:
        for entry in listing:
            # Another run may be pruning too.
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                entries.append((status.st_mtime_ns, entry.name, status.st_size))
    total = 0
    for rank, (_, name, size) in enumerate(sorted(entries, reverse=True)):
        total += size
        if (rank >= max_files or total > max_bytes) and name not in keep:
            with suppress(OSError):
                (folder / name).unlink()


MAX_BYTES = 2**20


class Journal:
    """A file under `.owed/` that grows a line at a time. A line cut short harms no other line."""

    def __init__(self, root: Path, folder: str, key: str) -> None:
        self._root, self._folder = root, folder
        name = sha256(os.fsencode(key)).hexdigest()[:24]
        self._path = root / STATE_FOLDER / folder / f"{name}.jsonl"

    def lines(self) -> list[bytes]:
        try:
            return self._path.read_bytes().splitlines()
        except OSError:
            return []

    def append(
        self, follow: Callable[[Iterator[bytes]], bytes], shorten: Callable[[list[bytes]], list[bytes]]
    ) -> None:
        """Add what `follow` makes of the lines so far, newest first. `shorten` runs on a full file."""
        folder = state_folder(self._root, self._folder)
        with locked(folder), self._path.open("a+b") as file:
            file.seek(0)
            content = file.read()
            line = follow(_backwards(content))
            if len(content) + len(line) > MAX_BYTES:
                write_atomically(self._path, b"\n".join((*shorten(content.splitlines()), line, b"")))
            else:
                cut_short = content and not content.endswith(b"\n")
                file.write(b"%s%s\n" % (b"\n" if cut_short else b"", line))
                file.flush()
            if (not content or len(content) + len(line) > MAX_BYTES) and is_due_for_pruning(folder):
                prune(folder, max_files=2000, max_bytes=128 * 2**20, keep=frozenset([self._path.name]))


def _backwards(content: bytes) -> Iterator[bytes]:
    end = len(content)
    while end > 0:
        start = content.rfind(b"\n", 0, end)
        yield content[start + 1 : end]
        end = start
