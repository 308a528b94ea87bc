"""Writes that a kill, a full disk or a second run cannot leave half done."""

import os
from contextlib import suppress
from pathlib import Path

STATE_FOLDER = ".owed"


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
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def state_folder(root: Path, name: str) -> Path:
    """A folder under the code root's `.owed/`, made on first use and hidden from git."""
    folder = root / STATE_FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    ignore = root / STATE_FOLDER / ".gitignore"
    if not ignore.exists():
        write_atomically(ignore, b"*\n")
    return folder


def prune(folder: Path, *, max_files: int, max_bytes: int, keep: frozenset[str] = frozenset()) -> None:
    """Remove the oldest files until the folder is within both limits."""
    entries = []
    with os.scandir(folder) as listing:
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
