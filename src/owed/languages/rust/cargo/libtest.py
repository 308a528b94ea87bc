"""Running the chosen tests of one binary, so that one which hangs or exits does not hide the rest."""

from collections.abc import Mapping, Sequence

from owed import process
from owed.languages.runners.protocol import START_UP_SECONDS, Record
from owed.languages.rust.cargo.build import Binary
from owed.languages.rust.cargo.command import Cargo
from owed.languages.rust.cargo.evidence import cut_short, logged_record
from owed.languages.rust.cargo.log import Logged, run_logged
from owed.languages.rust.cargo.targets import Sources, Target

# Keeps a command line well within the system's limit.
_NAMES_PER_START = 2000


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
    for seconds in sorted(set(limits.values())):
        names = [name for name, limit in limits.items() if limit == seconds]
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
            self._blame(lost, together, "the test ends well alone, but beside the others its process")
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
        lost = [name for name in names if name not in logged.entries]
        failed = [name for name, entry in logged.entries.items() if entry.outcome == "failed"]
        # What a failed test printed is shown only at the end of a run.
        captured = (self._start(failed) if lost and failed else logged).captured()
        target = self._binary.target
        for name, entry in logged.entries.items():
            place = self._sources.locate(target, name)
            output = captured.get(name, "")
            self._records[name] = logged_record(self._cargo, target.test_id(name), entry, output, place)
        if not lost:
            passed = [name for name, entry in logged.entries.items() if entry.outcome == "passed"]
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
        arguments, env = self._cargo.test_arguments, self._binary.env
        if serial:
            arguments = [*_without_threads(arguments), "--test-threads=1"]
        return run_logged(
            lambda log: [self._binary.path, *arguments, "--exact", "--logfile", log, *names],
            names,
            cwd=self._binary.cwd,
            env=env,
            scratch=self._cargo.batch.scratch,
            seconds=self._seconds,
        )


def _without_threads(arguments: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if before != "--test-threads" and not word.startswith("--test-threads")
    ]
