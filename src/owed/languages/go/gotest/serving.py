"""Builds each package's tests once for many trials, since `go test` links them anew every time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from owed import process
from owed.languages.go.gotest.sources import Package, find_tests
from owed.languages.runners.matching import grouped
from owed.languages.runners.protocol import BUILD_SECONDS, Batch, Outcomes, Trial
from owed.languages.runners.snapshots import comparing
from owed.model.facts import Outcome

_RESULT = re.compile(r"--- (PASS|SKIP|FAIL): (\S+) \([\d.]+s\)$", re.MULTILINE)
_STARTED = re.compile(r"^=== (?:RUN|CONT) +(\S+)$", re.MULTILINE)
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "SKIP": "skipped", "FAIL": "failed"}


class Server:
    """Whatever is out of the ordinary gets `None`, and so goes to `go test`."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._env = batch, comparing(batch.tree.env)
        self._tests = {test.id: test for test in find_tests(batch.tree)}
        self._programs: dict[Package, Path | None] = {}

    def __call__(self, trial: Trial) -> Outcomes | None:
        placed = [self._placed(name) for name in trial.tests]
        if self._batch.command or not all(placed):
            return None
        outcomes = Outcomes()
        for package, names in grouped(each for each in placed if each).items():
            if (found := self._run(package, names, trial)) is None:
                return None
            outcomes |= found
            if trial.stops_early and "failed" in found.values():
                break
        return outcomes

    def _placed(self, name: str) -> tuple[Package, str] | None:
        home, joiner, own = name.partition("::")
        test = self._tests.get(f"{home}{joiner}{own.partition('/')[0]}")
        return (test.package, own) if test else None

    def _program(self, package: Package) -> Path | None:
        if package not in self._programs:
            program = self._batch.scratch / f"{len(self._programs)}.test"
            # Debug information is slow to link. The project's own linker flags may set variables.
            flags = ["-ldflags=-s -w"] * ("-ldflags" not in self._env.get("GOFLAGS", ""))
            with suppress(process.CannotStartError):
                process.run(
                    ["go", "test", "-c", "-vet=off", *flags, "-o", str(program)],
                    cwd=self._batch.tree.root / package.folder,
                    env=self._env,
                    timeout=BUILD_SECONDS,
                )
            self._programs[package] = program if program.exists() else None
        return self._programs[package]

    def _run(self, package: Package, names: Sequence[str], trial: Trial) -> Outcomes | None:
        if not (program := self._program(package)):
            return None
        tops = "|".join({name.partition("/")[0] for name in names})
        chunks: list[bytes] = []
        seen = 0

        def after_a_step() -> float | None:
            nonlocal seen
            fresh, seen = chunks[seen:], len(chunks)
            return trial.seconds if any(b"=== " in each or b"--- " in each for each in fresh) else None

        finished = process.run(
            [str(program), "-test.v", f"-test.failfast={trial.stops_early}", f"-test.run=^({tops})$"],
            cwd=self._batch.tree.root / package.folder,
            env=self._env,
            timeout=trial.seconds,
            on_stdout=chunks.append,
            progress=after_a_step,
        )
        output = b"".join(chunks).decode(errors="replace")
        results = {name: _OUTCOMES[result] for result, name in _RESULT.findall(output)}
        for name in _STARTED.findall(output)[-1:] if finished.timed_out and trial.variant else ():
            results.setdefault(name, "failed")
        outcomes = {package.test_id(name): results[name] for name in names if name in results}
        is_settled = len(outcomes) == len(names) or (trial.stops_early and "failed" in outcomes.values())
        return outcomes if is_settled else None
