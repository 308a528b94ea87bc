"""Runs the chosen tests of one binary, so that one which hangs or exits does not hide the rest.

Results come from libtest's log, as tests can print to its other streams. The log is deprecated: where a
release has none, they come from stdout, and passes count only if its totals agree.
"""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed import process
from owed.languages.runners.common import ending, tail, timed_out
from owed.languages.runners.matching import grouped
from owed.languages.runners.protocol import START_UP_SECONDS
from owed.languages.runners.snapshots import comparing
from owed.languages.rust.cargo.build import Binary, Cargo, without_flags
from owed.languages.rust.cargo.targets import Sources, Target
from owed.model.facts import Outcome, Record
from owed.process import Finished

_RESULT = re.compile(r"(ok|ignored|failed)\b:? ?(.*)", re.DOTALL)
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "ignored": "skipped", "failed": "failed"}
_RANKS = list(_OUTCOMES.values())
# Keeps a command line well within the system's limit.
_NAMES_PER_START = 2000
_PANIC = re.compile(r"^thread '.*?'.* panicked at (?:'.*', )?(.+?):(\d+):\d+:?$", re.MULTILINE)
_NOISE = re.compile(r"^(?:stack backtrace:|note: run with `RUST_BACKTRACE)", re.MULTILINE)
_PROGRESS = ("warning: `--logfile`", "running ")
_LOG_FLAG = "--logfile"
# On one thread, what a test's child prints comes between the name and the status.
_PRINTED = re.compile(
    r"^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (?:(?!test ).*\n)*?.*?"
    r"(ok|FAILED|ignored)(?:, (.*))?$",
    re.MULTILINE,
)
_TOTALS = re.compile(r"^test result: \w+\. (\d+) passed; .* filtered out; finished in ", re.MULTILINE)

Place = tuple[str | None, int | None]


class LogResult(Struct, frozen=True):
    outcome: Outcome
    note: str


class Logged(Struct, frozen=True):
    results: Mapping[str, LogResult]
    finished: process.Finished

    @property
    def is_explained(self) -> bool:
        """Whether the exit status agrees with the log."""
        failed = any(result.outcome == "failed" for result in self.results.values())
        return self.finished.ok or (failed and not self.finished.timed_out)

    def captured(self) -> dict[str, str]:
        """What each failed test printed."""
        text = self.finished.stdout.decode(errors="replace")
        _, *pieces = re.split(r"^---- (.+) stdout ----\n", text, flags=re.MULTILINE)
        texts = (piece.rsplit("\nfailures:\n", 1)[0].strip() for piece in pieces[1::2])
        return dict(zip(pieces[::2], texts, strict=True))


def run_logged(
    argv: Sequence[str],
    names: Collection[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    scratch: Path,
    seconds: float,
) -> Logged:
    """Run a command that ends in libtest's arguments. It has `seconds` from each result to the next."""
    start = partial(process.run, cwd=cwd, env=comparing(env), timeout=seconds)
    log, finished = _with_log(start, argv, scratch, seconds)
    # A listing runs no test, and is logged too.
    if log or finished.timed_out or _with_log(start, [*argv, "--list"], scratch, seconds)[0]:
        return Logged(_results(log, set(names)), finished)
    return _without_log(start, argv, set(names), seconds)


def _with_log(
    start: Callable[..., Finished], argv: Sequence[str], scratch: Path, seconds: float
) -> tuple[str, Finished]:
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
        finished = start([*argv, _LOG_FLAG, str(path)], progress=progress)
        progress()
    finally:
        os.close(pipe)
        path.unlink(missing_ok=True)
    return log.decode(errors="replace"), finished


def _without_log(
    start: Callable[..., Finished], argv: Sequence[str], names: set[str], seconds: float
) -> Logged:
    stdout, read = bytearray(), 0

    def progress() -> float | None:
        nonlocal read
        fresh, read = stdout[read:], len(stdout)
        return seconds if b" ... " in fresh else None

    finished = start(argv, on_stdout=stdout.extend, progress=progress)
    text = stdout.decode(errors="replace")
    printed = [(status.lower(), note, name) for name, status, note in _PRINTED.findall(text)]
    passes = sum(status == "ok" for status, _, _ in printed)
    agrees = not finished.ok or passes == sum(map(int, _TOTALS.findall(text)))
    log = "".join(f"{status}: {note} {name}\n" for status, note, name in printed if agrees and name in names)
    return Logged(_results(log, names), replace(finished, stdout=bytes(stdout)))


def _results(log: str, names: set[str]) -> dict[str, LogResult]:
    """A result is a status, a note that may span lines, and a name. Of two for one name, the worse counts."""
    results: dict[str, LogResult] = {}
    held = ""
    for line in log.split("\n")[:-1]:
        endings = (line[space.end() :] for space in re.finditer(" ", line))
        name = next((ending for ending in endings if ending in names), None)
        if name is None:
            if held or line.startswith(("ignored: ", "failed: ")):
                held += f"{line}\n"
            continue
        found, held = _RESULT.match(held + line[: -len(name)]), ""
        if found:
            result = LogResult(_OUTCOMES[found[1]], found[2].strip())
            results[name] = max(
                results.get(name, result), result, key=lambda each: _RANKS.index(each.outcome)
            )
    return results


def list_names(binary: Binary) -> list[str] | Record:
    argv = [binary.path, "--list", "--format=terse"]
    finished = process.run(argv, cwd=binary.cwd, env=binary.env, timeout=START_UP_SECONDS, limit=None)
    if not finished.ok:
        source = binary.target.source
        subject = f"the tests of {source} cannot be listed: their binary"
        return cut_short(source, subject, finished, START_UP_SECONDS)
    return parse_names(finished.stdout)


def parse_names(listing: bytes) -> list[str]:
    lines = listing.decode(errors="replace").splitlines()
    return [line.rpartition(": ")[0] for line in lines if line.endswith((": test", ": benchmark"))]


def foreign_harness(target: Target) -> Record:
    reason = "the target has `harness = false`, so it reports no tests: bind it through `runner: junit`"
    return Record(name=target.source, outcome="skipped", reason=reason, file=target.source)


def run_binary(
    cargo: Cargo, binary: Binary, limits: Mapping[str, float], sources: Sources
) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for seconds, names in sorted(grouped((limit, name) for name, limit in limits.items()).items()):
        for start in range(0, len(names), _NAMES_PER_START):
            records |= _Run(cargo, binary, seconds, sources).all(names[start : start + _NAMES_PER_START])
    return records


class _Run:
    def __init__(self, cargo: Cargo, binary: Binary, seconds: float, sources: Sources) -> None:
        self._cargo, self._binary, self._seconds, self._sources = cargo, binary, seconds, sources
        self._records: dict[str, Record] = {}

    def all(self, names: Sequence[str]) -> dict[str, Record]:
        together = self._start(names)
        lost = self._keep(names, together)
        if len(lost) == 1:
            self._blame(lost, together, "before the test had a result, its process")
        elif lost and not self._find_culprits(lost):
            self._blame(lost, together, "the test passes alone, but with the others its process")
        return self._records

    def _find_culprits(self, names: Sequence[str]) -> bool:
        """On one thread tests run in the listed order, so the first without a result is at fault."""
        found = False
        while names:
            serial = self._start(names, serial=True)
            lost = self._keep(names, serial)
            self._blame(lost[:1], serial, "before the test had a result, its process")
            found, names = found or bool(lost), lost[1:]
        return found

    def _keep(self, names: Sequence[str], logged: Logged) -> list[str]:
        """Keep the run's results, and give the tests that have none."""
        lost = [name for name in names if name not in logged.results]
        failed = [name for name, result in logged.results.items() if result.outcome == "failed"]
        # What a failed test printed is shown only at the end of a run.
        captured = (self._start(failed) if lost and failed else logged).captured()
        target = self._binary.target
        for name, result in logged.results.items():
            place = self._sources.locate(target, name)
            output = captured.get(name, "")
            self._records[name] = logged_record(self._cargo, target.test_id(name), result, output, place)
        if not lost:
            passed = [name for name, result in logged.results.items() if result.outcome == "passed"]
            if not logged.is_explained:
                self._blame(passed, logged, "the test passed, but then its process")
            elif b"test result: " not in logged.finished.stdout:
                self._blame(passed, logged, "before the run was complete, its process")
        return lost

    def _blame(self, names: Sequence[str], logged: Logged, subject: str) -> None:
        target = self._binary.target
        for name in names:
            place = self._sources.locate(target, name)
            self._records[name] = cut_short(
                target.test_id(name), subject, logged.finished, self._seconds, place
            )

    def _start(self, names: Sequence[str], *, serial: bool = False) -> Logged:
        arguments = self._cargo.test_arguments
        if serial:
            arguments = [*without_flags(arguments, ["--test-threads"]), "--test-threads=1"]
        return run_logged(
            [self._binary.path, *arguments, "--format=pretty", "--exact", *names],
            names,
            cwd=self._binary.cwd,
            env=self._binary.env,
            scratch=self._cargo.batch.scratch,
            seconds=self._seconds,
        )


def logged_record(cargo: Cargo, name: str, result: LogResult, output: str, place: Place) -> Record:
    file, line = place
    if result.outcome != "failed":
        ignored = f"the test is ignored: {result.note}" if result.note else "the test is ignored"
        reason = " ".join(ignored.split()) if result.outcome == "skipped" else ""
        return Record(name=name, outcome=result.outcome, reason=reason, file=file, line=line)
    shown = output
    if panics := list(_PANIC.finditer(output)):
        panic = panics[-1]
        shown = output[panic.end() :].strip() or panic[0]
        # A doc test panics at a line of generated code.
        if " (line " not in name and (own := cargo.place(panic[1])):
            file, line = own, int(panic[2])
    elif error := re.search(r"^(?:Error: |error\b)", output, re.MULTILINE):
        shown = output[error.start() :]
    lines = (result.note or _NOISE.split(shown)[0]).strip().splitlines()
    return Record(
        name=name,
        outcome="failed",
        reason=lines[0] if lines else "the test failed",
        excerpt="\n".join(lines),
        output=output,
        file=file,
        line=line,
    )


def cut_short(
    name: str, subject: str, finished: Finished, limit: float, place: Place = (None, None)
) -> Record:
    """`subject` starts the sentence that says how the process ended."""
    stderr = finished.stderr.decode(errors="replace").splitlines()
    return Record(
        name=name,
        outcome="broken",
        reason=f"{subject} {timed_out(limit) if finished.timed_out else f'ended ({ending(finished)})'}",
        cause="timeout" if finished.timed_out else None,
        excerpt=tail("\n".join(line for line in stderr if not line.startswith(_PROGRESS))),
        output=finished.text,
        file=place[0],
        line=place[1],
    )
