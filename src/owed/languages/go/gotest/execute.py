"""Starts `go test`: once for a module, and again for whatever a crash or a hang kept from running."""

import json
import re
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed import process
from owed.languages.go.gotest.events import STARTED, PackageEvents, Stream
from owed.languages.go.gotest.sources import Package, Test, Unit
from owed.languages.runners.common import read_command, text_or_empty
from owed.languages.runners.matching import grouped
from owed.languages.runners.protocol import BUILD_SECONDS, START_UP_SECONDS, Batch
from owed.languages.runners.snapshots import comparing

# One argument may have 128 KiB.
_PATTERN_BYTES = 100_000
_PATH_FLAGS = ("-coverpkg", "-outputdir")
_UPDATES_GOLDEN = re.compile(r"--?(?:test\.)?update(?:[-_]?(?:golden|snap)\w*)?(?:=.*)?")
# Separates the time of building from that of `init` and `TestMain`, for which Go has no event.
_ANNOUNCE = f"""-exec=sh -c 'echo "{STARTED}"; exec "$0" "$@"'"""
_CLAUSE = re.compile(r"(?>(?:\s|//[^\n]*|/\*.*?\*/)*)package\s+(\w+)", re.DOTALL)
# It fails in a run of its own inside a passing test: `TestMain` and leak checkers see the true status.
_SOURCE = """package {package}

import {host}Testing "testing"

func {host}(*{host}Testing.T) {{
	{host}Testing.RunTests(
		func(_, _ string) (bool, error) {{ return true, nil }},
		[]{host}Testing.InternalTest{{{{Name: "{name}", F: func(t *{host}Testing.T) {{ t.Fail() }}}}}},
	)
}}
"""


class Attempt(Struct, frozen=True):
    """One package's part in one start."""

    events: PackageEvents
    build_output: str
    root: Path
    stopped_after: float | None = None
    """The time limit that the package ran into."""
    fails_with_others: bool = False
    """It ended well alone, after a run with others ended early and none of them proved to be at fault."""
    canary_survived: bool = False


def execute(batch: Batch, tests: Sequence[Test], limits: Mapping[Unit, float]) -> dict[Unit, Attempt]:
    execution = _Execution(batch, limits)
    for units in _starts(tests, list(limits)):
        execution.run(units)
    return execution.attempts


def _starts(tests: Sequence[Test], units: Sequence[Unit]) -> Iterator[list[Unit]]:
    """`-run` applies to every package, so one in which it would catch a namesake starts alone."""
    chosen, names = {unit.test for unit in units}, {unit.test.name for unit in units}
    apart = {test.package for test in tests if test not in chosen and test.name in names}
    homes = (unit.test.package if unit.test.package in apart else unit.test.package.module for unit in units)
    for group in grouped(zip(homes, units, strict=True)).values():
        start: list[Unit] = []
        size = 0
        for unit in group:
            if start and size > _PATTERN_BYTES:
                yield start
                start, size = [], 0
            start.append(unit)
            size += len(unit.pattern.encode()) + 1
        yield start


class _Execution:
    def __init__(self, batch: Batch, limits: Mapping[Unit, float]) -> None:
        self.attempts: dict[Unit, Attempt] = {}
        self._batch, self._root, self._limits = batch, batch.tree.root, limits
        command = read_command(batch.command or "go", self._root)
        words = [word for word in command.words if not _UPDATES_GOLDEN.fullmatch(word)]
        self._env = comparing({**batch.tree.env, **command.env})
        end = words.index("-args") if "-args" in words else len(words)
        self._arguments = words[end:]
        # The selectors choose the packages.
        self._command = [
            word
            for before, word in zip(["", *words], words[:end], strict=False)
            if before in _PATH_FLAGS or not (word == "." or (word.startswith("./") and word.endswith("...")))
        ] or ["go"]
        if "test" not in self._command:
            self._command.append("test")
        if not any(word.startswith("-exec") for word in self._command):
            self._command.append(_ANNOUNCE)

    def run(self, units: Sequence[Unit]) -> None:
        packages = grouped((unit.test.package, unit) for unit in units)
        attempts, was_stopped = self._start(packages)
        for package, own in packages.items():
            attempt = attempts[package]
            events = attempt.events
            for unit in own:
                # A second run must not turn a failure into a pass.
                if unit not in self.attempts or self.attempts[unit].events.result(unit.name) != "fail":
                    self.attempts[unit] = attempt
            was_bystander = was_stopped and attempt.stopped_after is None and not events.has_exited
            # One package's missing import can stop them all, and a build error is clearest alone.
            if len(packages) > 1 and (
                was_bystander or not (events.outputs or events.is_complete or was_stopped)
            ):
                self.run(own)
                continue
            if not events.is_complete and events.outputs and len(own) > 1:
                self._recover(own, events)

    def _recover(self, units: Sequence[Unit], events: PackageEvents) -> None:
        """Find which test ended the package's run, and give the others theirs."""
        panicked = events.last_ended == events.last_failed != ""
        names = events.running | {events.last_ended} if panicked else events.running or {events.last_ended}
        active = {name.partition("/")[0] for name in names}
        suspects = [unit for unit in units if unit.test.name in active]
        # Results count only beside a test that plainly ended the run.
        is_plain = bool(events.running) or panicked
        waiting = [
            unit
            for unit in units
            if unit.test.name not in active and not (is_plain and events.result(unit.test.name))
        ]
        if len(suspects) > 1:
            for unit in suspects:
                self.run([unit])
            if all(self.attempts[unit].events.is_complete for unit in suspects) and not panicked:
                for unit in suspects:
                    self.attempts[unit] = replace(self.attempts[unit], fails_with_others=True)
        if 0 < len(waiting) < len(units):
            self.run(waiting)

    def _start(self, packages: Mapping[Package, Sequence[Unit]]) -> tuple[dict[Package, Attempt], bool]:
        module = next(iter(packages)).module
        pattern = "|".join(dict.fromkeys(unit.pattern for units in packages.values() for unit in units))
        folders = [f"./{(self._root / package.folder).relative_to(module)}" for package in packages]
        added, overlay = _add_canary(self._batch, packages.values(), pattern)
        pattern = "|".join(sorted([pattern, *(f"^{name}$" for name in added)]))
        flags = [
            "-json",
            "-count=1",
            "-vet=off",
            "-failfast=false",
            "-timeout=0",
            f"-run={pattern}",
            *overlay,
        ]
        stream = Stream(added)
        watch = _Watch(stream, packages, self._limits)
        argv = [*self._command, *flags, *folders, *self._arguments]
        finished = process.run(
            argv, cwd=module, env=self._env, timeout=BUILD_SECONDS, on_stdout=stream.feed, progress=watch
        )
        build_output = f"{finished.stderr.decode(errors='replace')}{stream.build_output}"
        overdue = watch.overdue if finished.timed_out else {}
        attempts = {
            package: Attempt(
                stream.packages[package.import_path],
                build_output,
                self._root,
                overdue.get(package),
                canary_survived=bool(added) and (package.import_path, added[0]) not in stream.added_failures,
            )
            for package in packages
        }
        return attempts, bool(overdue)


class _Watch:
    """Ends the run when a package has gone longer without a step than its running tests may take."""

    def __init__(
        self, stream: Stream, packages: Mapping[Package, Sequence[Unit]], limits: Mapping[Unit, float]
    ) -> None:
        self.overdue: dict[Package, float] = {}
        self._stream = stream
        self._started = time.monotonic()
        self._limits: dict[Package, dict[str, float]] = {package: {} for package in packages}
        for package, units in packages.items():
            for unit in sorted(units, key=limits.__getitem__):
                self._limits[package][unit.test.name] = limits[unit]

    def __call__(self) -> float:
        now = time.monotonic()
        is_building = True
        for package, limits in self._limits.items():
            events = self._stream.packages[package.import_path]
            if events.last_step is None or events.has_exited:
                continue
            is_building = False
            own = [limit for name in events.running if (limit := limits.get(name))]
            seconds = max(own) if own else max(limits.values()) + START_UP_SECONDS
            if now > events.last_step + seconds:
                self.overdue[package] = seconds
        if self.overdue:
            return -1.0
        return self._started + BUILD_SECONDS - now if is_building else BUILD_SECONDS


def why_no_canary(batch: Batch) -> str:
    if "-overlay" in f"{batch.command} {batch.tree.env.get('GOFLAGS')}":
        return "go takes one `-overlay`, and the project has its own"
    return ""


def _add_canary(
    batch: Batch, packages: Iterable[Sequence[Unit]], pattern: str
) -> tuple[list[str], list[str]]:
    """Gives the names of the test that must fail and of its host, and the flag that adds them."""
    if not batch.wary or why_no_canary(batch):
        return [], []
    # The same names for the same tests, so that Go's build cache serves the next run.
    name, host = (f"TestCase{zlib.crc32(f'{role}{pattern}'.encode())}" for role in ("name", "host"))
    root, files = batch.tree.root, {}
    for number, units in enumerate(packages):
        texts = (text_or_empty(root / file) for file in {unit.test.file for unit in units})
        clauses = [found[1] for text in texts if (found := _CLAUSE.match(text))]
        if clauses:
            # Tests run by package and file name, and this one must come before any that may crash.
            source = batch.scratch / f"canary{number}.go"
            source.write_text(_SOURCE.format(package=min(clauses, key=len), name=name, host=host))
            files[str(Path(root, units[0].test.file).with_name(f"0{host.lower()}_test.go"))] = str(source)
    overlay = batch.scratch / "overlay.json"
    overlay.write_text(json.dumps({"Replace": files}))
    return [name, host], [f"-overlay={overlay}"]
