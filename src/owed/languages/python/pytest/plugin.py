"""Runs inside the project's pytest: picks the tests that `plan.json` asks for, and logs what they do.

It is copied beside its plan, and keeps to the standard library, Python 3.8 and pytest 6.2.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import gc
import glob
import inspect
import io
import json
import os
import time
from collections.abc import Generator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pytest
from _pytest.reports import TestReport as _TestReport

from ...runners.matching import Index
from ..naming import is_within, spelled
from ..watching import loaded_files
from . import canary, forking

_HOME = Path(__file__).parents[3]
_PLAN = json.loads((_HOME / "plan.json").read_text(encoding="utf-8"))
# The project's Python may spell file names in another encoding than the gate's.
_PLAN.update({key: os.fsdecode(_PLAN[key].encode(errors="surrogateescape")) for key in ("root", "log")})
# Bound now, because tests patch `json` and fake the file system.
_write = io.FileIO(os.open(_PLAN["log"], os.O_WRONLY | os.O_APPEND), "w", closefd=False).write
_dumps = json.dumps
# freezegun moves the usual clocks, and pytest's own durations with them.
_now = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
# pytest collects garbage several times as it ends, and its own modules are most of what that looks through.
if hasattr(gc, "freeze"):
    gc.freeze()
_unloadable = set(_PLAN["unloadable"])

# Settings that would stop early, wait for a person, run nothing or overwrite the project's reports.
_OPTIONS = {
    **dict.fromkeys(("lf", "stepwise", "stepwise_skip", "stepwise_reset", "usepdb", "trace"), False),
    **dict.fromkeys(("collectonly", "setuponly", "setupplan", "looponfail", "testmon"), False),
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "tbstyle": "short",
    "color": "no",
    "xmlpath": None,
}
# Of syrupy, pytest-snapshot, pytest-regressions, pytest-golden and inline-snapshot: compare, never write.
_SNAPSHOT_OPTIONS = {
    **dict.fromkeys(("update_snapshots", "update_new_snapshots_only", "snapshot_update"), False),
    **dict.fromkeys(("allow_snapshot_deletion", "force_regen", "regen_all", "update_goldens"), False),
    "regen_from": (),
    "inline_snapshot": "disable",
    # The snapshots of the tests that we leave out look unused.
    "warn_unused_snapshots": True,
}
_FILTERS = {"keyword": "-k", "markexpr": "-m", "deselect": "--deselect"}


def _line(event: str, **fields: object) -> bytes:
    return (_dumps({"event": event, **fields}) + "\n").encode()


def _emit(event: str, **fields: object) -> None:
    _write(_line(event, **fields))


@lru_cache(maxsize=None)  # noqa: UP033
def _relative(path: str) -> str:
    relative = os.path.relpath(path, _PLAN["root"])
    if relative.startswith(".."):
        relative = os.path.relpath(os.path.realpath(path), _PLAN["root"])
    return "" if relative == "." else relative


def _path_of(node: Any) -> str:
    return _relative(str(getattr(node, "path", None) or node.fspath))


def _is_unwanted(path: str) -> bool:
    if any(is_within(path, place) for place in _unloadable):
        return True
    return not any(is_within(path, place) or is_within(place, path) for place in _PLAN["places"])


def _ignores(path: object) -> bool | None:
    # pytest 7 reaches a package's modules through its __init__.py.
    file = Path(str(path))
    relative = _relative(str(file.parent if file.name == "__init__.py" else file))
    if _is_unwanted(relative):
        return True
    # As on pytest's command line, a path that is named overrules `--ignore`.
    return False if any(is_within(place, relative) for place in _PLAN["named"]) else None


if int(pytest.__version__.partition(".")[0]) >= 7:

    def pytest_ignore_collect(collection_path: Path) -> bool | None:
        return _ignores(collection_path)

else:

    def pytest_ignore_collect(path: object) -> bool | None:  # type: ignore[misc]
        return _ignores(path)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    # A coverage threshold speaks of the whole suite, and we run a part of it.
    early_config.known_args_namespace.cov_fail_under = 0
    early_config.known_args_namespace.cov_report = {"": None}
    outcome = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":
        conftest = Path(str(error.path))
        folder = _relative(str(conftest.parent))
        if not is_within(_relative(str(Path.cwd())), folder) and not folder.startswith(".."):
            # It hides its own folder, and need not hide the others.
            import traceback

            cause = error.__cause__
            text = "".join(traceback.format_exception(type(cause), cause, cause.__traceback__, limit=-1))
            report = {"outcome": "failed", "text": text, "path": _relative(str(conftest))}
            _emit("unloaded", name=folder, reports=[report])
            _unloadable.add(folder)
            outcome.force_result(None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    vars(config.option).update(_OPTIONS)
    _freeze_snapshots(config)
    if _PLAN["serves"]:
        vars(config.option).update(numprocesses=0, dist="no", no_cov=True)
    for option, flag in () if _PLAN["whole"] else _FILTERS.items():
        # The contract chooses the tests: by its selectors, and by what its own command says.
        if not any(str(word).startswith(flag) for word in config.invocation_params.args):
            setattr(config.option, option, "")
    config.pluginmanager.register(_Recorder(config), "owed-recorder")
    yield


def _freeze_snapshots(config: Any) -> None:
    options = vars(config.option)
    options.update({name: value for name, value in _SNAPSHOT_OPTIONS.items() if name in options})


def _describe(report: Any) -> dict[str, object]:
    described = {"when": report.when, "outcome": report.outcome}
    if hasattr(report, "wasxfail"):
        described.update(outcome="xpassed" if report.passed else "xfailed", message=str(report.wasxfail))
    elif report.skipped and isinstance(report.longrepr, tuple):
        described["message"] = str(report.longrepr[2])
    elif not report.passed:
        captured = "".join(f"\n--- {title} ---\n{text}" for title, text in report.sections)
        described.update(text=report.longreprtext, captured=captured)
        crash = getattr(report.longrepr, "reprcrash", None)
        if crash:
            described.update(message=crash.message, path=_relative(str(crash.path)), line=crash.lineno)
        if hasattr(report, "context"):
            described["subtest"] = report.head_line
    return described


def _is_never_awaited(item: Any) -> bool:
    """A plain `TestCase` calls an `async def` test, drops the coroutine and reports a pass."""
    if not (base := canary.unittest_base(item)):
        return False
    case = item.cls
    ways_to_run = ("run", "__call__", "_callTestMethod", "__getattribute__")
    return inspect.iscoroutinefunction(getattr(case, item.name, None)) and all(
        getattr(case, way, None) is getattr(base, way, None) for way in ways_to_run
    )


class _Recorder:
    """Under xdist the workers collect, run and log; the controller logs only the ends."""

    def __init__(self, config: Any) -> None:
        self._worker = getattr(config, "workerinput", {}).get("workerid", "")
        self._calling, self._called = (_line(event, worker=self._worker) for event in ("calling", "called"))
        self._asked = Index((selector, (at, place)) for at, (selector, place) in enumerate(_PLAN["queries"]))
        # By identity: an item's hash follows its id, which plugins rewrite. The list keeps identities apart.
        self._names: dict[int, str] = {}
        self._items: list[Any] = []
        self._covered: dict[str, list[int]] = {}
        self._reports: list[dict[str, object]] = []
        self._functions: dict[int, Any] = {}
        self._problem = self._dead = ""
        self._call_seconds = 0.0
        self._users: dict[Any, list[str]] = {}
        """The tests that have used each fixture that is shared, since it was last set up."""

    def _log_modules(self) -> None:
        """Also after collection, since a test may crash, or put `sys.modules` back."""
        _emit("imported", modules=loaded_files())

    def pytest_sessionstart(self) -> None:
        if not self._worker:
            _emit("begin")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self, session: Any) -> Generator[None, Any, None]:
        """Look where pytest would, and also in the places that the contract names."""
        config = session.config
        starts = {_relative(str(Path(word.partition("::")[0]).absolute())): word for word in config.args}
        if not config.option.pyargs:
            config.args[:] = [word for path, word in starts.items() if not _is_unwanted(path)]
        for place in _PLAN["named"]:
            path = Path(_PLAN["root"], place)
            if path.is_file():
                config.addinivalue_line("python_files", glob.escape(str(path)))
            # Overlapping arguments mean different things to different versions of pytest.
            reached = any(is_within(place, start) or is_within(start, place) for start in starts)
            if path.exists() and not reached and not _is_unwanted(place):
                starts[place] = str(path)
                config.args.append(str(path))
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        name = _path_of(collector)
        if isinstance(collector, pytest.Class):
            name += "::" + collector.nodeid.partition("::")[2]
        _emit("loading", worker=self._worker, name=name)
        outcome = yield
        if not outcome.excinfo:
            if not outcome.get_result().passed:
                _emit("unloaded", name=name, reports=[_describe(outcome.get_result())])
            _emit("loaded", worker=self._worker)

    def pytest_itemcollected(self, item: Any) -> None:
        inside = item.nodeid.partition("::")[2] or item.name
        name = self._names[id(item)] = f"{_path_of(item)}::{inside}"
        self._items.append(item)
        if asked := [at for at, place in self._asked.covering(spelled(name)) if is_within(name, place)]:
            self._covered[name] = asked
            self._functions[id(item)] = canary.function_of(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        if (yield).excinfo:
            return
        for item in items:
            if id(item) not in self._names:
                self.pytest_itemcollected(item)
        kept = {self._names[id(item)] for item in items}
        wanted = self._covered.keys() - set(_PLAN["settled"])
        items[:] = [item for item in items if self._names[id(item)] in wanted]
        self._log_modules()
        known = sorted(set(self._names.values()))
        _emit("collected", covered=self._covered, dropped=sorted(wanted - kept), known=known)
        # A test that starts pytest itself must not start us.
        os.environ.pop("PYTEST_ADDOPTS", None)
        paths = [path for path in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if path != str(_HOME)]
        if any(paths):
            os.environ["PYTHONPATH"] = os.pathsep.join(paths)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        if _PLAN["serves"]:
            session.config.pluginmanager.unregister(self)
            forking.serve(_PLAN["serves"], {self._names[id(item)]: item for item in session.items})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._reports, self._problem = [], "unawaited" if _is_never_awaited(item) else ""
        # Again, since a conftest.py may have set them.
        _freeze_snapshots(item.config)
        self._dead, self._call_seconds, started = "", 0.0, _now()
        name = self._names.get(id(item), item.nodeid)
        _emit("started", worker=self._worker, name=name)
        outcome = yield
        if not outcome.excinfo:
            path, line, _ = item.location
            _emit(
                "finished",
                worker=self._worker,
                name=name,
                reports=self._reports,
                seconds=_now() - started,
                call_seconds=self._call_seconds,
                problem=self._problem,
                dead_assertion=self._dead,
                path=_relative(f"{item.config.rootpath}/{path}"),
                line=None if line is None else line + 1,
            )

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        """Innermost, as other plugins inspect and mark the test's own function."""
        collected = self._functions.get(id(item))
        self._dead = canary.dead_helper() or canary.dead_assertion(item)
        is_replaced = canary.is_replaced(item, collected)
        started = _now()
        with canary.Watch(item) as watch:
            outcome = yield
        self._call_seconds = _now() - started
        self._dead = self._dead or canary.dead_assertion(item)
        if watch.problem and self._problem != "unawaited":
            self._problem = watch.problem
        elif is_replaced or (watch.is_plain and not watch.was_called and not canary.is_run_by_a_plugin(item)):
            self._problem = "uncalled"
        elif (
            _PLAN["canaries"]
            and watch.is_plain
            and watch.was_called
            and not outcome.excinfo
            and canary.survives(item, collected)
        ):
            self._problem = "canary"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        """Some plugins retry a test, or rewrite its report, without logging the failure."""
        raised = call.excinfo is not None
        yield
        if raised or call.excinfo is not None:
            self._problem = "raised"

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "node"):
            return  # Relayed by xdist, and logged by its worker.
        if not (report.passed and hasattr(report, "context")):
            self._reports.append(_describe(report))
        if report.when == "setup":
            _write(self._calling)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        """No dot for a pass: nobody reads them, and each would wake the gate."""
        is_plain = type(report) is _TestReport and not hasattr(report, "wasxfail")
        return ("passed", "", "") if is_plain and report.when == "call" and report.passed else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        _write(self._called)
        used = getattr(getattr(item, "_request", None), "fixturenames", ()) if self._users else ()
        for fixture, users in self._users.items():
            if fixture.argname in used:
                users.append(self._names.get(id(item), item.nodeid))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """pytest blames a shared fixture's teardown, `tearDownClass` too, on the test that runs just then."""
        yield
        if fixturedef.scope != "function":
            steps = getattr(fixturedef, "_finalizers", [])
            users: list[str] = []
            if steps:
                self._users[fixturedef] = users
            steps[:] = [partial(self._finish, fixturedef, users, step) for step in steps]

    def _finish(self, fixture: Any, users: list[str], step: Any) -> None:
        __tracebackhide__ = True
        self._users.pop(fixture, None)
        try:
            step()
        except (Exception, pytest.fail.Exception) as error:
            problem = f"in the teardown of its {fixture.scope}: {type(error).__name__}: {error}"
            _emit("voided", dropped=users, problem=problem)
            raise

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        _emit("down", worker=node.gateway.id)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._log_modules()
        if not self._worker:
            _emit("end")
