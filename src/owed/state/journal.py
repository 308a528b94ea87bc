"""Files under `.owed/` that grow a line at a time. A line cut short by a kill harms no other line."""

import os
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path

from owed.state.files import STATE_FOLDER, is_due_for_pruning, locked, prune, state_folder, write_atomically

MAX_BYTES = 2**20


class Journal:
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
