"""Starts pytest, follows the plugin's log, and starts again after a test that crashed or hung."""

import json
import os
import re
import shlex
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed import process
from owed.languages.python.copies import stale_code
from owed.languages.python.environments import environment_for
from owed.languages.python.pytest.events import Event, finished_record, last_error, load_record
from owed.languages.python.toolchain import activated
from owed.languages.runners.common import broken, cause_of_error, ending, timed_out, unproven
from owed.languages.runners.protocol import START_UP_SECONDS, Batch
from owed.model.facts import Record

_PACKAGE = "_owed_gate"
_SHARED_FILES = ("runners/matching.py", "python/naming.py", "python/watching.py")
_DAMAGED = (ValueError, LookupError, RecursionError, msgspec.MsgspecError)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# pytest's exit statuses for an internal error and a usage error.
_OWN_ERRORS = (3, 4)
_STALE_VARIABLES = ("PYTEST_CURRENT_TEST", "PYTEST_XDIST_", "PYTHONOPTIMIZE")


class Wanted(Struct, frozen=True):
    """A selector, and the file or folder to which it is confined: empty for the code root."""

    selector: str
    place: str
    seconds: float


class _Busy(Struct, frozen=True):
    """What one pytest process is doing, and when its time is up."""

    name: str
    is_test: bool
    deadline: float


class Session:
    """All that one project's pytest says about some selectors, over as many starts as it takes."""

    tool = "pytest"
    _files: tuple[str, ...] = (
        "python/pytest/canary.py",
        "python/pytest/forking.py",
        "python/pytest/plugin.py",
    )
    _variables = "PYTHONPATH and PYTEST_ADDOPTS"

    def __init__(
        self,
        batch: Batch,
        home: Path,
        wanted: Sequence[Wanted],
        places: Sequence[str],
        settings: Path | None = None,
    ) -> None:
        """`settings` is a folder below `home` whose own settings apply."""
        self._arguments = [str(settings)] if settings and settings != home else []
        self._batch, self._home, self._wanted, self._places = batch, home, wanted, places
        self._idle_limit = START_UP_SECONDS + max((each.seconds for each in wanted), default=120.0)
        self._busy: dict[str, _Busy] = {}
        self._unread = b""
        self._open_sessions = 0
        self._collected = False
        self._fresh: list[Record] = []
        self._voided: dict[str, str] = {}
        self._modules: dict[str, str] = {}
        self.serves = ""
        """A folder with two named pipes, if pytest is to collect and then wait for trials."""
        self.covered: dict[str, list[int]] = {}
        self.tests: dict[str, list[Record]] = {}
        self.unloaded: dict[str, Record] = {}
        self.known: set[str] = set()
        self.run_error: Record | None = None
        """An error of the whole run, after which no pass counts."""

    def run(self) -> None:
        try:
            while self._start():
                pass
        except process.CannotStartError as error:
            reason = f"{error.message}; create the project's `.venv`, or set `test_command`"
            self.run_error = broken(self.tool, reason)
        for name in self._voided.keys() & self.tests.keys():
            self.tests[name] = [
                replace(each, outcome="failed", reason=self._voided[name])
                if each.outcome == "passed"
                else each
                for each in self.tests[name]
            ]
        tree = self._batch.tree
        if self.tests and not tree.is_copy and (stale := stale_code(tree, self.tests, self._modules)):
            self.tests = {name: [unproven(each, stale) for each in some] for name, some in self.tests.items()}

    def _start(self) -> bool:
        """Run what has no record yet, and say whether another start would get further."""
        before = len(self.tests) + len(self.unloaded)
        self._busy, self._unread, self._fresh = {}, b"", []
        self._open_sessions, self._collected = 0, False
        plugin = self._install()
        argv, env = self._command(plugin)
        with (plugin / "log").open("rb") as log:
            finished = process.run(
                argv, cwd=self._home, env=env, timeout=self._idle_limit, progress=lambda: self._follow(log)
            )
            now = time.monotonic()
            self._follow(log)
        # Under xdist, the tests that ran beside a hang are not at fault, and run again.
        culprits = [busy for busy in self._busy.values() if not finished.timed_out or busy.deadline <= now]
        for busy in culprits:
            self._blame(busy, finished)
        progressed = len(self.tests) + len(self.unloaded) > before
        excused = culprits or (progressed and not self._collected)
        if self.serves:
            return bool(progressed and not self._collected)
        if not excused and (fault := self._fault(finished, argv)):
            self.run_error = broken(self.tool, fault, finished.text, cause_of_error(fault))
        elif not self._collected or self.covered.keys() - self.tests.keys():
            if progressed and not self.run_error:
                return True
            self.run_error = broken(
                self.tool, f"{self.tool} ended before it had run every test", finished.text
            )
        return False

    def _install(self) -> Path:
        """Copy the plugin to a folder of its own, so that nothing else of ours can be imported."""
        folder = self._batch.scratch.resolve() / "pytest-plugin"
        for module in map(Path, (*_SHARED_FILES, *self._files)):
            (folder / _PACKAGE / module.parent).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(__file__).parents[2] / module, folder / _PACKAGE / module)
            for package in module.parents:
                (folder / _PACKAGE / package / "__init__.py").touch()
        plan = {
            "root": str(self._batch.tree.root),
            "log": str(folder / "log"),
            "queries": [(each.selector, each.place) for each in self._wanted],
            "canaries": self._batch.wary,
            "whole": self._batch.whole,
            "serves": self.serves,
            "places": self._places,
            "named": sorted({each.place for each in self._wanted} - {""}),
            "settled": list(self.tests),
            "unloadable": [name for name in self.unloaded if "::" not in name],
        }
        (folder / "plan.json").write_text(json.dumps(plan))
        (folder / "log").write_bytes(b"")
        return folder

    def _command(self, plugin: Path) -> tuple[list[str], dict[str, str]]:
        """The plugin travels in the environment, so that any wrapper of pytest can be the command."""
        found = environment_for(self._batch.tree, self._home, may_install=not self._batch.command)
        env = activated(self._batch.tree, self._batch.scratch, found)
        env = {name: value for name, value in env.items() if not name.startswith(_STALE_VARIABLES)}
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(plugin), env.get("PYTHONPATH"))))
        env["COVERAGE_FILE"] = str(plugin / "coverage")
        argv = self._launch(plugin, found, env)
        if command := self._batch.command:
            kept = f"PYTHONPATH={shlex.quote(str(plugin))}{os.pathsep}"
            return ["/bin/sh", "-c", re.sub(r"(?<![^\s;&(])PYTHONPATH=", lambda _: kept, command)], env
        return argv, env

    def _launch(self, plugin: Path, found: Path | None, env: dict[str, str]) -> list[str]:
        """Makes the runner load the plugin, and gives the command for a project that names none."""
        env["PYTEST_ADDOPTS"] = f"-p {_PACKAGE}.python.pytest.plugin"
        if found:
            return [str(found / "bin" / "python"), "-m", "pytest", *self._arguments]
        script = shutil.which("pytest", path=env.get("PATH"))
        python = shutil.which("python3", path=Path(script).parent) if script else "python3"
        return [*([python, "-m"] if python else []), "pytest", *self._arguments]

    def _follow(self, log: BinaryIO) -> float | None:
        """Take in new events, and give the seconds that pytest has from now on."""
        *lines, self._unread = (self._unread + log.read()).split(b"\n")
        for line in lines:
            try:
                self._take(_decode(line))
            except _DAMAGED:
                self.run_error = broken(self.tool, "something else wrote to the log of test results")
        if not lines:
            return None
        if self._busy:
            return min(busy.deadline for busy in self._busy.values()) - time.monotonic()
        return self._idle_limit

    def _take(self, event: Event) -> None:
        match event.event:
            case "begin" | "end":
                self._open_sessions += 1 if event.event == "begin" else -1
            case "loading":
                file = event.name.partition("::")[0]
                self._busy[event.worker] = _Busy(file, False, time.monotonic() + self._idle_limit)
            case "loaded":
                self._busy.pop(event.worker, None)
            case "unloaded":
                self._fresh.append(self.unloaded.setdefault(event.name, load_record(event)))
            case "collected":
                self._take_collection(event)
            case "started" | "calling" | "called":
                name = event.name or self._busy[event.worker].name
                # Fixtures that many tests share are set up and torn down in the time of one of them.
                seconds = self._limit(name) + (0 if event.event == "calling" else START_UP_SECONDS)
                self._busy[event.worker] = _Busy(name, True, time.monotonic() + seconds)
            case "finished":
                self._busy.pop(event.worker, None)
                self._keep(finished_record(event))
            case "imported":
                self._modules |= event.modules
            case "voided":
                self._voided.update(dict.fromkeys(event.dropped, event.problem.partition("\n")[0]))
            case "down" if event.worker in self._busy:
                self._blame(self._busy.pop(event.worker), None)

    def _take_collection(self, event: Event) -> None:
        self._collected = True
        self.covered.update(event.covered)
        self.known.update(event.known)
        for name in event.dropped:
            reason = "deselected by `test_command`, a plugin or a conftest.py"
            self.tests.setdefault(name, [Record(name=name, outcome="skipped", reason=reason)])

    def _keep(self, record: Record) -> None:
        self.tests.setdefault(record.name, []).append(record)
        self._fresh.append(record)

    def _limit(self, name: str) -> float:
        return max((self._wanted[at].seconds for at in self.covered.get(name, ())), default=self._idle_limit)

    def _blame(self, busy: _Busy, finished: process.Finished | None) -> None:
        what = "the test" if busy.is_test else f"loading {busy.name or 'the tests'}"
        if finished is None:
            reason = f"{what} ended its xdist worker"
        elif finished.timed_out:
            reason = f"{what} {timed_out(self._limit(busy.name))}"
        else:
            reason = f"{what} ended {self.tool} ({ending(finished)}) before it had a result"
        # No excerpt: pytest's progress display says nothing about one test.
        record = Record(
            name=busy.name,
            outcome="broken",
            reason=reason,
            cause="timeout" if finished and finished.timed_out else None,
            output=finished.text if finished else "",
            file=busy.name.partition("::")[0] or None,
        )
        if busy.is_test:
            self._keep(record)
        else:
            self._fresh.append(self.unloaded.setdefault(busy.name, record))

    def _fault(self, finished: process.Finished, argv: Sequence[str]) -> str:
        """An error of the run that no single test or file caused."""
        how = ending(finished)
        if finished.timed_out:
            return f"{self.tool} timed out after {self._idle_limit:g}s outside any test"
        if re.search(r"No module named '?pytest\b", finished.text) and not self._collected:
            where = self._batch.command or argv[0]
            return f"pytest is not installed for `{where}`: install it there, or set `test_command`"
        if not self._collected:
            if finished.ok or f"No module named '{_PACKAGE}'" in finished.text:
                return f"{self.tool} reported no results: the command must pass on {self._variables}"
            return f"{self.tool} did not start: {last_error(finished.text)}"
        if self._open_sessions:
            return f"{self.tool} stopped ({how}) before the end of its run: {last_error(finished.text)}"
        if finished.status in _OWN_ERRORS and not self.unloaded:
            return f"{self.tool} failed ({how}): {last_error(finished.text)}"
        explained = bool(self._voided) or any(
            record.outcome in ("failed", "broken") for record in self._fresh
        )
        nothing_ran = all(record.name in self.unloaded for record in self._fresh)
        if finished.ok or explained or nothing_ran:
            return ""
        return f"{self.tool} failed ({how}) though no test did: read its output"


def _decode(line: bytes) -> Event:
    try:
        return msgspec.json.decode(line, type=Event)
    except msgspec.DecodeError:
        # A test's output may hold lone surrogates, which strict JSON refuses.
        text = _SURROGATE.sub("\ufffd", json.dumps(json.loads(line), ensure_ascii=False))
        return msgspec.json.decode(text, type=Event)
