"""Reads what the probes write, while they write it, and keeps each test's time."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from owed.languages.javascript.running.names import Titles
from owed.languages.runners.protocol import Outcome
from owed.model.results import Cause


class Event(Struct, frozen=True):
    """One line. A `suite` event overrules the passes below its titles; `idle` is a worker's end of a file."""

    kind: Literal["load", "seen", "start", "result", "retry", "suite", "idle", "crash", "done", "end"]
    file: str = ""
    titles: Titles = ()
    each: bool = False
    outcome: Outcome = "broken"
    reason: str = ""
    cause: Cause | None = None
    error: str = ""
    opaque: bool = False
    """The test may have ended before all its subtests had started."""
    seconds: float = 0.0


class FileLog:
    """What one run did with one file."""

    def __init__(self) -> None:
        self.seen: list[Event] = []
        self.results: list[Event] = []
        self.suites: list[Event] = []
        self.running: dict[Titles, tuple[Event, float]] = {}
        """The tests that have started and not ended, each with its deadline."""
        self.busy = False
        self.done = False
        self.error = ""

    def innermost(self) -> list[tuple[Event, float]]:
        """The running tests that are not just waiting for a subtest."""
        parents = {titles[:depth] for titles in self.running for depth in range(len(titles))}
        return [entry for titles, entry in self.running.items() if titles not in parents]


class Journal:
    def __init__(
        self, path: Path, names: Mapping[str, str], limit: Callable[[str, Event], float], patience: float
    ) -> None:
        """`names` gives each absolute path's name in the tree. `patience` is for all that is not a test."""
        self._path, self._names, self._limit, self._patience = path, names, limit, patience
        self._offset = 0
        self._last_news = time.monotonic()
        self.files: dict[str, FileLog] = {}
        self.end: Event | None = None
        self.garbled = False
        path.touch()

    def allowance(self) -> float:
        """The seconds that the run has left, unless more is heard from it."""
        self.catch_up()
        deadlines = [deadline for log in self.files.values() for _, deadline in log.innermost()]
        return min(deadlines, default=self._last_news + self._patience) - time.monotonic()

    def catch_up(self) -> None:
        try:
            with self._path.open("rb") as stream:
                stream.seek(self._offset)
                lines, newline, _ = stream.read().rpartition(b"\n")
        except OSError:
            self.garbled = True
            return
        self._offset += len(lines) + len(newline)
        for line in lines.splitlines():
            self._last_news = time.monotonic()
            try:
                event = msgspec.json.decode(line, type=Event)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                self.garbled = True
                continue
            if event.kind == "end":
                self.end = event
            elif name := self._names.get(event.file):
                self._note(name, self.files.setdefault(name, FileLog()), event)

    def _note(self, name: str, log: FileLog, event: Event) -> None:
        match event.kind:
            case "load":
                log.busy = True
            case "idle":
                log.busy = False
            case "seen":
                log.seen.append(event)
            case "start":
                log.running[event.titles] = (event, self._last_news + self._limit(name, event))
            case "result":
                log.results.append(event)
                log.running.pop(event.titles, None)
                if (above := event.titles[:-1]) in log.running:
                    # A parent's time starts afresh after each subtest.
                    self._note(name, log, log.running[above][0])
            case "retry":
                log.results = [result for result in log.results if result.titles != event.titles]
            case "suite":
                log.suites.append(event)
            case _:
                log.done, log.busy = event.kind == "done", False
                log.error = log.error or event.error
