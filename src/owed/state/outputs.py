"""The whole of what a report cut short, kept for `owed show`. Plain UTF-8, named after its content."""

import re
from hashlib import sha256
from pathlib import Path

from owed.errors import OwedError
from owed.evidence.canonical import canonical
from owed.evidence.records import Record
from owed.state.files import STATE_FOLDER, prune, state_folder, write_atomically

_FOLDER = "outputs"


class Outputs:
    """One run's outputs. Leaving the context clears out older runs' beyond the limits."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._kept: set[str] = set()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, *_: object) -> None:
        if self._kept:
            folder = self._root / STATE_FOLDER / _FOLDER
            prune(folder, max_files=2000, max_bytes=128 * 2**20, keep=frozenset(self._kept))

    def keep(self, text: str) -> str | None:
        """The id under which it was kept, or `None` in a checkout that cannot be written."""
        content = text.encode(errors="backslashreplace")
        return self._write(f"out_{sha256(content).hexdigest()[:12]}", content)

    def keep_record(self, record: Record) -> str | None:
        return self._write(record.evidence_id, canonical(record))

    def _write(self, identifier: str, content: bytes) -> str | None:
        if identifier not in self._kept:
            try:
                write_atomically(state_folder(self._root, _FOLDER) / identifier, content)
            except OSError:
                return None
            self._kept.add(identifier)
        return identifier


def read_output(start: Path, identifier: str) -> bytes:
    """Looks in `start` and the folders above it, so that it works from a subfolder."""
    if not re.fullmatch(r"out_[0-9a-f]{12}|ev_[0-9a-f]{64}", identifier):
        raise OwedError("unknown-id", f"`{identifier}` is not an id from a report, such as out_3f2a9c1b7d04")
    start = start.resolve()
    for root in (start, *start.parents):
        if (file := root / STATE_FOLDER / _FOLDER / identifier).is_file():
            return file.read_bytes()
    raise OwedError(
        "unknown-id",
        f"{start / STATE_FOLDER} does not hold {identifier}. Give the run's `--code`, or run the gate again: "
        "old outputs are cleared away, and a case that passes leaves none",
    )
