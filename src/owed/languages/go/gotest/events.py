"""The event stream of one `go test -json`, kept by package as it arrives."""

import re
import time
from collections import defaultdict, deque
from collections.abc import Collection

from msgspec import Struct

from owed.languages.runners.common import from_json

_RANKS = ("pass", "skip", "fail")
_RESULT_LINE = re.compile(r"--- (PASS|SKIP|FAIL): (\S+) \([\d.]+s\)$")
_FRAME = re.compile(r"\s*(?:=== (?:RUN|PAUSE|CONT|NAME) |--- (?:PASS|SKIP|FAIL): )")
_KEPT_LINES = 5000
STARTED = "owed: the test binary starts"


class _Event(Struct, frozen=True, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0.0


class Output:
    """The first and last lines of what may be endless."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=_KEPT_LINES)
        self._count = 0

    def add(self, line: str) -> None:
        self._count += 1
        (self._first if len(self._first) < _KEPT_LINES else self._last).append(line)

    def __str__(self) -> str:
        dropped = self._count - len(self._first) - len(self._last)
        return "".join([*self._first, f"[{dropped} lines left out]\n" if dropped else "", *self._last])


class PackageEvents:
    def __init__(self) -> None:
        self.everything = Output()
        self.outputs: dict[str, Output] = {}
        """By test, for each that began."""
        self.seconds: dict[str, float] = {}
        self.running: set[str] = set()
        self.last_step: float | None = None
        """When the binary started, or a test in it last began or ended."""
        self.last_ended = ""
        self.last_failed = ""
        self.status = ""
        self.has_exited = False
        self._families: dict[str, list[str]] = {}
        self._has_summary = False
        self._events: dict[str, str] = {}
        self._lines: dict[str, str] = {}

    @property
    def is_complete(self) -> bool:
        return self._has_summary and bool(self.status)

    @property
    def has_failure(self) -> bool:
        return any(self.result(name) == "fail" for name in self.outputs)

    def family(self, test: str) -> list[str]:
        """A top-level test and its subtests, as far as they began."""
        return self._families.get(test, [])

    def result(self, name: str) -> str | None:
        # Go gives the exit status as the result of a test that never ended, so its own line is needed too.
        if name not in self._lines:
            return None
        # Before Go 1.20 there is no event for a line that follows output without a newline.
        return self._events.get(name) or (self._lines[name] if self.is_complete else None)

    def add(self, event: _Event) -> None:
        action, name = event.action, event.test
        if action == "output":
            self._add_output(name, event.output)
            return
        if action != "start":
            self.last_step = time.monotonic()
        if action == "run" and name not in self.outputs:
            self.outputs[name] = Output()
            self._families.setdefault(name.partition("/")[0], []).append(name)
        if action in ("run", "cont"):
            self.running.add(name)
        elif action == "pause":
            self.running.discard(name)
        elif action in _RANKS and not name:
            self.status, self.has_exited = action, True
        elif action in _RANKS and name in self._lines:
            self._events[name] = max(action, self._events.get(name, action), key=_RANKS.index)
            self.seconds[name] = event.elapsed
            self.running.discard(name)
            self.last_ended = name
            if action == "fail":
                self.last_failed = name

    def _add_output(self, name: str, text: str) -> None:
        line = text.rstrip("\n")
        if line == STARTED:
            self.last_step = time.monotonic()
            return
        if line in ("PASS", "FAIL") and not name:
            self._has_summary = True
            return
        if line.startswith(("ok  \t", "FAIL\t")):
            self.has_exited = True
            return
        if found := _RESULT_LINE.search(line):
            result = found[1].lower()
            self._lines[found[2]] = max(result, self._lines.get(found[2], result), key=_RANKS.index)
        if not _FRAME.match(line):
            self.everything.add(text)
            if name in self.outputs:
                self.outputs[name].add(text)


class Stream:
    def __init__(self, added: Collection[str] = ()) -> None:
        """`added` are the tests that are not the project's, whose events are kept apart."""
        self._added = added
        self.added_failures: set[tuple[str, str]] = set()
        """Each as its package and its name."""
        self.packages: defaultdict[str, PackageEvents] = defaultdict(PackageEvents)
        self.build_output = Output()
        """The compiler's output: events since Go 1.24, and plain lines before."""
        self._partial = b""

    def feed(self, chunk: bytes) -> None:
        *lines, self._partial = (self._partial + chunk).split(b"\n")
        for line in lines:
            if not (event := from_json(line, _Event)):
                self.build_output.add(f"{line.decode(errors='replace')}\n")
            elif event.action == "build-output":
                self.build_output.add(event.output)
            elif event.test in self._added:
                if event.action == "fail":
                    self.added_failures.add((event.package, event.test))
            elif event.package:
                self.packages[event.package].add(event)
