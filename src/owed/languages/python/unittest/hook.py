"""Runs inside the project's Python: takes over the outermost `TestSuite`, whichever runner starts it.

It reads the same plan and writes the same log as the plugin for pytest, and keeps to the standard library
and Python 3.8.
"""

from __future__ import annotations

import inspect
import io
import json
import os
import re
import sys
import time
import traceback
import unittest
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ...runners.matching import Index
from ..naming import is_within, spelled
from ..watching import Observer, dead_method, is_async, loaded_files

_HOME = Path(__file__).parents[3]
_PLAN = json.loads((_HOME / "plan.json").read_text(encoding="utf-8"))
# Bound now, because tests patch these.
_write = io.FileIO(os.open(_PLAN["log"], os.O_WRONLY | os.O_APPEND), "w", closefd=False).write
_dumps, _now, _environment = json.dumps, partial(time.clock_gettime, time.CLOCK_MONOTONIC), os.environ
_run_suite = unittest.TestSuite.run
_FIXTURE = re.compile(r"(setUp|tearDown)(?:Class|Module) \((.*)\)")
_OUTCOMES = {
    **dict.fromkeys(("addError", "addFailure", "addUnexpectedSuccess", "addSubTest"), "failed"),
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "xfailed",
}


def _emit(event: str, **fields: object) -> None:
    _write((_dumps({"event": event, **fields}) + "\n").encode())


def _relative(file: str) -> str:
    return os.path.relpath(os.path.realpath(file), _PLAN["root"])


def _name(test: Any) -> str:
    if example := getattr(test, "_dt_test", None):
        return f"{_relative(example.filename or '.')}::{example.name}"
    kind = type(test)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or "."
    if kind is unittest.FunctionTestCase:
        return f"{_relative(test._testFunc.__code__.co_filename)}::{test.id()}"
    return f"{_relative(file)}::{kind.__name__}::{getattr(test, '_testMethodName', test)}"


def _failure(error: BaseException) -> dict[str, object]:
    """With the project's frames, written as pytest writes them."""
    frames = [(_relative(each.filename), each) for each in traceback.extract_tb(error.__traceback__)]
    own = [(path, each) for path, each in frames if not re.search(r"^\.\.|-packages/|<", path)]
    message = "".join(traceback.format_exception_only(type(error), error)).strip()
    lines = [f"{path}:{each.lineno}: in {each.name}\n    {each.line}" for path, each in own]
    text = "\n".join([*lines, *(f"E   {line}" for line in message.splitlines())])
    path, line = (own[-1][0], own[-1][1].lineno) if own else (None, None)
    return {"outcome": "failed", "message": message, "text": text, "path": path, "line": line}


def _flat(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from _flat(each) if isinstance(each, unittest.BaseTestSuite) else [each]


def _note_unloaded(test: Any) -> None:
    """The loader puts a test in the place of a module that it could not import."""
    stem = test._testMethodName.replace(".", "/")
    files = (Path(folder, stem + end) for folder in sys.path for end in (".py", "/__init__.py"))
    name = _relative(str(next(filter(Path.is_file, files), f"{stem}.py")))
    error = getattr(test, "_exception", None)
    report = {"outcome": "failed", "text": str(error)} if error else {"outcome": "skipped"}
    _emit("unloaded", name=name, reports=[report])


class _Suite(unittest.TestSuite):
    """The tests that the plan asks for. Each is logged as `TestSuite.run` takes it and goes on."""

    _cleanup = False

    def __init__(self, found: Any, result: Any) -> None:
        super().__init__()
        asked = Index((selector, (at, place)) for at, (selector, place) in enumerate(_PLAN["queries"]))
        tests: dict[object, tuple[str, Any]] = {}
        for test in _flat(found):
            if type(test).__module__ == "unittest.loader":
                _note_unloaded(test)
            else:
                # A class that a second module imports is found twice.
                state = [(key, id(value)) for key, value in vars(test).items() if not key.startswith("_")]
                tests.setdefault((type(test), test.id(), *state), (_name(test), test))
        names = sorted({name for name, _ in tests.values()})
        covering = {name: asked.covering(spelled(name)) for name in names}
        covered = {name: [at for at, place in covering[name] if is_within(name, place)] for name in names}
        _emit("collected", covered={name: covered[name] for name in names if covered[name]}, known=names)
        settled = set(_PLAN["settled"])
        self._chosen = [
            (name, test) for name, test in tests.values() if covered[name] and name not in settled
        ]
        self._reports: list[dict[str, object]] = []
        self._unready: dict[str, dict[str, object]] = {}
        result.failfast = False
        for method, outcome in _OUTCOMES.items():
            setattr(result, method, partial(self._note, outcome, getattr(result, method)))

    def __iter__(self) -> Iterator[Any]:
        for name, test in self._chosen:
            self._reports, observer, started = [], Observer(), _now()
            method = getattr(test, getattr(test, "_testMethodName", ""), None)
            if inspect.ismethod(method):
                setattr(test, test._testMethodName, observer.stand_in(method))
            _environment["OWED_TEST"] = name
            if probe := getattr(sys, "_owed", None):
                probe.begin(name)
            _emit("started", name=name)
            yield test
            observer.close()
            if inspect.ismethod(method) and not observer.was_called:
                observer.problem = "unawaited" if is_async(method) else "uncalled"
            self._finish(name, test, observer.problem, _now() - started)

    def _finish(self, name: str, test: Any, problem: str, seconds: float) -> None:
        unready = [self._unready[each] for each in _holders(test) if each in self._unready]
        reports = unready or self._reports
        _emit(
            "finished",
            name=name,
            reports=[*reports, {"when": "teardown", "outcome": "passed"}],
            seconds=seconds,
            problem=problem,
            dead_assertion="assert" if sys.flags.optimize else dead_method(unittest.TestCase),
            path=name.partition("::")[0],
        )

    def _note(self, outcome: str, original: Any, test: Any, *details: Any) -> None:
        detail = details[-1] if details else "it passed, but is marked `expectedFailure`"
        report: dict[str, object] = {"when": "call", "outcome": outcome, "message": str(detail or "")}
        if isinstance(detail, tuple):
            report.update(_failure(detail[1]) if outcome == "failed" else {"message": ""})
        if len(details) == 2:
            report["subtest"] = details[0]._subDescription()
        fixture = None if isinstance(test, unittest.TestCase) else _FIXTURE.fullmatch(test.id())
        if fixture and fixture[1] == "setUp":
            self._unready[fixture[2]] = {**report, "when": "setup"}
        elif fixture:
            users = [name for name, each in self._chosen if fixture[2] in _holders(each)]
            _emit("voided", dropped=users, problem=f"in {test.id()}: {report['message']}")
        elif detail is not None:  # It is None for a subtest that passed.
            self._reports.append(report)
        original(test, *details)


def _holders(test: Any) -> tuple[str, str]:
    kind = type(test)
    return kind.__module__, f"{kind.__module__}.{kind.__qualname__}"


def _take_over(suite: Any, result: Any, debug: bool = False) -> Any:
    # A test may run a suite itself, in this process or in another.
    unittest.TestSuite.run = _run_suite  # type: ignore[method-assign]
    paths = _environment.pop("PYTHONPATH", "").split(os.pathsep)
    if others := [path for path in paths if path and path != str(_HOME)]:
        _environment["PYTHONPATH"] = os.pathsep.join(others)
    _emit("begin")
    _run_suite(_Suite(suite, result), result, debug)
    _emit("imported", modules=loaded_files())
    _emit("end")
    unittest.TestSuite.run = _take_over  # type: ignore[method-assign,assignment]
    return result


def _import(file: Path) -> Any:
    """As a module of its package, or of the project if it imports its neighbours that way."""
    top = file.parent
    while (top / "__init__.py").is_file():
        top = top.parent
    if top == file.parent and re.search(rb"(?m)^from \.", file.read_bytes()):
        top = Path.cwd()
    if str(top) not in sys.path:
        sys.path.insert(1, str(top))
    name = ".".join(file.relative_to(top).with_suffix("").parts)
    module = import_module(re.sub(r"\.__init__$", "", name))
    if not file.samefile(module.__file__ or "."):
        raise ImportError(f"{module.__file__} has the same name: rename one, or add `__init__.py` files")
    return module


def run_files(listing: str) -> None:
    suite = unittest.TestSuite()
    for path in json.loads(Path(listing).read_bytes()):
        if path not in _PLAN["unloadable"]:
            _emit("loading", name=path)
            try:
                module = _import(Path(_PLAN["root"], path))
                suite.addTest(unittest.TestLoader().loadTestsFromModule(module, pattern="test*.py"))
            except unittest.SkipTest as error:
                _emit("unloaded", name=path, reports=[{"outcome": "skipped", "message": str(error)}])
            except (Exception, SystemExit) as error:
                _emit("unloaded", name=path, reports=[_failure(error)])
            _emit("loaded")
    sys.exit(not unittest.TextTestRunner(verbosity=0).run(suite).wasSuccessful())


unittest.TestSuite.run = _take_over  # type: ignore[method-assign,assignment]
