"""One run of libtest, read from its log. Tests can print to its other streams, so those only explain."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from owed import process
from owed.languages.runners.protocol import Outcome

_ENTRY = re.compile(r"(ok|ignored|failed)\b:? ?(.*)", re.DOTALL)
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "ignored": "skipped", "failed": "failed"}
_RANKS = list(_OUTCOMES.values())


class Entry(Struct, frozen=True):
    outcome: Outcome
    note: str


class Logged(Struct, frozen=True):
    entries: Mapping[str, Entry]
    finished: process.Finished

    @property
    def is_explained(self) -> bool:
        """Whether the exit status agrees with the log."""
        failed = any(entry.outcome == "failed" for entry in self.entries.values())
        return self.finished.ok or (failed and not self.finished.timed_out)

    def captured(self) -> dict[str, str]:
        """What each failed test printed."""
        text = self.finished.stdout.decode(errors="replace")
        _, *pieces = re.split(r"^---- (.+) stdout ----\n", text, flags=re.MULTILINE)
        texts = (piece.rsplit("\nfailures:\n", 1)[0].strip() for piece in pieces[1::2])
        return dict(zip(pieces[::2], texts, strict=True))


def run_logged(
    argv: Callable[[str], Sequence[str]],
    names: Collection[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    scratch: Path,
    seconds: float,
) -> Logged:
    """Run `argv(log path)`, which has `seconds` from each result to the next."""
    # A pipe, since rustdoc opens the log once for each group of tests and would truncate a file.
    path = scratch / "libtest.log"
    os.mkfifo(path)
    pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    log = bytearray()

    def progress() -> float | None:
        before = len(log)
        with suppress(BlockingIOError):
            while chunk := os.read(pipe, 1 << 16):
                log.extend(chunk)
        return seconds if len(log) > before else None

    try:
        finished = process.run(argv(str(path)), cwd=cwd, env=env, timeout=seconds, progress=progress)
        progress()
    finally:
        os.close(pipe)
        path.unlink(missing_ok=True)
    return Logged(_entries(log.decode(errors="replace"), set(names)), finished)


def _entries(log: str, names: set[str]) -> dict[str, Entry]:
    """An entry is a status, a note that may span lines, and a name. Of two for one name, the worse counts."""
    entries: dict[str, Entry] = {}
    held = ""
    for line in log.split("\n")[:-1]:
        endings = (line[space.end() :] for space in re.finditer(" ", line))
        name = next((ending for ending in endings if ending in names), None)
        if name is None:
            if held or line.startswith(("ignored: ", "failed: ")):
                held += f"{line}\n"
            continue
        found, held = _ENTRY.match(held + line[: -len(name)]), ""
        if found:
            entry = Entry(_OUTCOMES[found[1]], found[2].strip())
            entries[name] = max(entries.get(name, entry), entry, key=lambda each: _RANKS.index(each.outcome))
    return entries
