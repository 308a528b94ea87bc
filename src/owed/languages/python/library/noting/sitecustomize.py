"""Runs inside a test suite, and notes its outermost calls of a library's exported functions."""

from __future__ import annotations

import functools
import json
import os
import runpy
import sys
import threading
from contextlib import suppress
from importlib import machinery, util
from typing import Any

_HERE = os.path.dirname(__file__)  # noqa: PTH120 - importing pathlib would slow every start
_state = threading.local()
_open, _write, _close = os.open, os.write, os.close


def _noted(name: str, function: Any, encoded: Any, log: str) -> Any:
    @functools.wraps(function)
    def called(*args: Any, **named: Any) -> Any:
        if getattr(_state, "is_inside", False):
            return function(*args, **named)
        _state.is_inside = True
        note: dict[str, Any] = {"call": name}
        try:
            with suppress(Exception):
                note.update(args=encoded(args, "data"), named=encoded(named, "data"))
            result = function(*args, **named)
            with suppress(Exception):
                note["returns"] = encoded(result, "data")
            return result
        except Exception as error:
            note["raises"] = type(error).__name__
            raise
        finally:
            with suppress(OSError):
                _write(file := _open(log, os.O_WRONLY | os.O_APPEND), json.dumps(note).encode() + b"\n")
                _close(file)
            _state.is_inside = False

    return called


class _Finder:
    """Wraps the functions once their module has run."""

    def __init__(self, target: str, log: str) -> None:
        self._driver, self._log = runpy.run_path(f"{_HERE}/../driver.py"), log
        self._name = self._driver["located"](target)[0]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        sys.meta_path.remove(self)
        try:
            spec: Any = util.find_spec(name)
        finally:
            sys.meta_path.insert(0, self)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self.wrap)
        return spec

    def wrap(self, module: Any) -> None:
        wrappers = {
            id(function): _noted(name, function, self._driver["encoded"], self._log)
            for name, function in self._driver["exports"](module).items()
            if not isinstance(function, type)
        }
        # A test may import a function from the module that defines it.
        for own in [each for name, each in sys.modules.items() if f"{name}.".startswith(f"{self._name}.")]:
            vars(own).update(
                {key: wrappers[id(each)] for key, each in vars(own).items() if id(each) in wrappers}
            )


class _Loader:
    def __init__(self, loader: Any, then: Any) -> None:
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._loader.exec_module(module)
        self._then(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder(os.environ["OWED_LIBRARY"], os.environ["OWED_CALLS"]))
    # The one that this file hides.
    _hidden = machinery.PathFinder.find_spec(__name__, [each for each in sys.path if each != _HERE])
    if _hidden and _hidden.loader:
        _hidden.loader.exec_module(util.module_from_spec(_hidden))
