"""Reads what the probes write, while they write it, and turns their events into records."""

import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from owed.languages.javascript.running.sources import Source, Titles, full_name
from owed.languages.runners.common import cause_of_failure, from_json, uncoloured
from owed.model.facts import Outcome, Record
from owed.model.results import Cause

_FRAME = re.compile(r"\s+at (?:.*:\d+:\d+\)?(?: \{)?|.*\((?:<anonymous>|native|index \d+)\))$")
_COMPARED = re.compile(r"(Expected|Received)[\w ]*: |[+-] (?!actual|Expected|Received)|\S+ [!=]==? \S+$")
_REASON_LENGTH = 240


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

    @property
    def tests(self) -> list[Event]:
        return [*self.seen, *self.results]

    def innermost(self) -> list[tuple[Event, float]]:
        """The running tests that are not just waiting for a subtest."""
        parents = {titles[:depth] for titles in self.running for depth in range(len(titles))}
        return [test for titles, test in self.running.items() if titles not in parents]


class Journal:
    def __init__(
        self, path: Path, names: Mapping[str, str], limit: Callable[[str, Event], float], idle_limit: float
    ) -> None:
        """`names` gives each absolute path's name in the tree. `idle_limit` is for all that is not a test."""
        self._path, self._names, self._limit, self._idle_limit = path, names, limit, idle_limit
        self._offset = 0
        self._last_event = time.monotonic()
        self.files: dict[str, FileLog] = {}
        self.end: Event | None = None
        self.damaged = False
        path.touch()

    def allowance(self) -> float:
        """The seconds that the run has left, unless more is heard from it."""
        self.catch_up()
        deadlines = [deadline for log in self.files.values() for _, deadline in log.innermost()]
        return min(deadlines, default=self._last_event + self._idle_limit) - time.monotonic()

    def catch_up(self) -> None:
        try:
            with self._path.open("rb") as stream:
                stream.seek(self._offset)
                lines, newline, _ = stream.read().rpartition(b"\n")
        except OSError:
            self.damaged = True
            return
        self._offset += len(lines) + len(newline)
        for line in lines.splitlines():
            self._last_event = time.monotonic()
            if not (event := from_json(line, Event)):
                self.damaged = True
            elif event.kind == "end":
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
                log.running[event.titles] = (event, self._last_event + self._limit(name, event))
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


def record(source: Source, event: Event) -> Record:
    output = uncoloured(event.error).strip("\n")
    lines = [line.rstrip() for line in output.replace(f"{source.root}/", "").splitlines() if line.strip()]
    message = [line for line in lines if not _FRAME.match(line)]
    line = _line_in(source.path, lines)
    shown = [*message, *_source_line(source, line), *_thrown_at(source, lines)] if message else []
    headline = _headline(message)
    reason = ": ".join(filter(None, (event.reason, headline)))
    if reason == "skipped" and re.search(r"\b(it|test|describe|suite)\.only\b", source.text):
        reason = "skipped, or excluded by an `only` in its file"
    return Record(
        name=full_name(source.path, event.titles),
        outcome=event.outcome,
        reason=" ".join(reason.split()),
        cause=cause_of_failure(headline) if event.outcome == "failed" else event.cause,
        excerpt="\n".join(shown),
        output=output,
        file=source.path,
        line=line or _line_of_title(source, event),
        seconds=event.seconds,
        timed_seconds=event.seconds,
    )


def _headline(message: list[str]) -> str:
    lines = [line.strip() for line in message]
    first = next(
        (line for line in lines[:12] if re.match(r"\w*Error\b[^:]*: *\S", line)), lines[0] if lines else ""
    )
    # These headlines name the matcher and leave the values to the lines below.
    if first.endswith(":") or "expect(" in first:
        values = [line for line in lines if _COMPARED.match(line)][:2] or lines[lines.index(first) + 1 :][:1]
        first = " ".join([first.removesuffix(" // Object.is equality"), *values])
    elif first.endswith(("[", "{")):
        first = " ".join(lines[lines.index(first) :])
    return first if len(first) <= _REASON_LENGTH else f"{first[:_REASON_LENGTH]}…"


def _line_in(path: str, lines: list[str]) -> int | None:
    place = re.compile(rf"(?:^|[ (]|file://){re.escape(path)}:(\d+)")
    return next((int(found[1]) for line in lines if (found := place.search(unquote(line)))), None)


def _line_of_title(source: Source, event: Event) -> int | None:
    found = event.titles and re.search(rf"""\(\s*["'`]{re.escape(event.titles[-1])}["'`]""", source.text)
    return source.text.count("\n", 0, found.start()) + 1 if found else None


def _source_line(source: Source, line: int | None) -> list[str]:
    code = source.text.split("\n")[line - 1 : line] if line else []
    return [f"{source.path}:{line}: {text.strip()[:_REASON_LENGTH]}" for text in code]


def _thrown_at(source: Source, lines: list[str]) -> list[str]:
    """The first frame in the project's own code, when that is not the test."""
    frames = (line.strip().replace("file://", "") for line in lines if _FRAME.match(line))
    own = next((frame for frame in frames if not re.search(r"node:|node_modules|[ (]/|<anon", frame)), "")
    return [own] if own and source.path not in unquote(own) else []
