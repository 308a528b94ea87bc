"""Runs inside the project's tests: notes the calls of a function, or makes them again with other arguments.

It keeps to the standard library and Python 3.8. `languages.protocol.Recall` describes the files.
"""

from __future__ import annotations

import copy
import enum
import functools
import inspect
import io
import itertools
import json
import os
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

_MOST_CALLS, _MOST_STEPS, _MOST_ITEMS, _DEPTH = 400, 2000, 60, 5
_SECONDS, _SECONDS_FOR_ALL = 0.5, 1.5
# freezegun stops the usual clocks.
_clock = functools.partial(time.clock_gettime, time.CLOCK_MONOTONIC)
_write, _fork = os.write, os.fork  # noqa: TID251 - this is the project's process, and not owed
# Types whose values are varied as plain data: how to get that, and how to make one from it.
_WRAPPERS: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "datetime.timedelta": (lambda each: each.total_seconds(), lambda kind, data: kind(seconds=data)),
    "decimal.Decimal": (
        lambda each: float(each) if each.is_finite() else None,
        lambda kind, data: kind(str(data)),
    ),
    "builtins.bytes": (
        lambda each: each.decode("latin-1"),
        lambda _, data: data.encode("latin-1", "replace"),
    ),
    "builtins.range": (lambda each: list(each[:_MOST_ITEMS]), lambda _, data: data),
    "builtins.set": (lambda each: sorted(each, key=repr), lambda kind, data: kind(data)),
}


class _Hang(BaseException):
    pass


def _hang(*_: object) -> None:
    raise _Hang


class Recorder:
    def __init__(self, folder: str) -> None:
        with open(f"{folder}/plan") as file:  # noqa: PTH123
            self.plan = json.load(file)
        self.log = os.open(f"{folder}/calls", os.O_WRONLY | os.O_APPEND)
        self.places = re.compile(rf"{re.escape(folder.rpartition('/')[0])}\S*| at 0x[0-9a-f]+")
        self.calls_in_test: Counter[tuple[str, str | None]] = Counter()
        self.calls_alike: Counter[str] = Counter()
        self.distinct_calls: Counter[str] = Counter()
        self.paths: set[tuple[str, frozenset[int]]] = set()
        self.is_busy = False

    def __call__(self, name: str) -> Callable[[Any], Any]:
        def decorate(function: Any) -> Any:
            @functools.wraps(function)
            def called(*args: Any, **kwargs: Any) -> Any:
                given = [list(args), kwargs]
                key = None if self.is_busy else self.busily(self.key_of, name, given)
                if key and self.plan is None:
                    return self.note(name, key, function, given)
                if key and key in self.plan:
                    self.busily(self.apart, lambda: self.vary(key, _as_callers_see(function, given), given))
                return function(*args, **kwargs)

            # What tells a generator or a coroutine by its code would be misled, so those stay as they are.
            is_awaited = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
            return function if is_awaited else called

        return decorate

    def busily(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """The calls that this makes are not the tests'."""
        self.is_busy = True
        try:
            return work(*arguments)
        finally:
            self.is_busy = False

    def key_of(self, name: str, given: list[Any]) -> str | None:
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0] or os.environ.get("OWED_TEST")
        self.calls_in_test[name, test] += 1
        if not test or self.calls_in_test[name, test] > _MOST_CALLS:
            return None
        parts = [name, test, self.shown(given, _DEPTH, opens=False)]
        # Objects look alike in a key, so calls that differ only in them go by their order.
        self.calls_alike[(alike := json.dumps(parts))] += 1
        return json.dumps([*parts, self.calls_alike[alike]])

    def note(self, name: str, key: str, function: Any, given: list[Any]) -> Any:
        """Makes the call. It is noted if it is one of the first, or takes a new path through the function."""
        parameters = list(inspect.signature(function).parameters.values())[len(given[0]) :]
        named = {each.name: each.default for each in parameters if each.default is not each.empty}
        defaults = self.shown({**named, **given[1]}, _DEPTH, opens=False)
        lines: list[int] = []

        def on_line(frame: Any, *_: object) -> Any:
            if frame.f_code is function.__code__ and len(lines) < _MOST_STEPS:
                lines.append(frame.f_lineno)
                return on_line
            frame.f_trace_lines = False
            return None

        tracer = sys.gettrace()
        sys.settrace(on_line)
        try:
            return function(*given[0], **given[1])
        finally:
            sys.settrace(tracer)
            path, is_unlike_others = (name, frozenset(lines)), json.loads(key)[-1] == 1
            self.distinct_calls[name] += is_unlike_others
            if path not in self.paths or (is_unlike_others and self.distinct_calls[name] <= _MOST_CALLS):
                self.say(key=key, defaults=defaults, lines=sorted(path[1]))
            self.paths.add(path)

    def say(self, **fields: Any) -> None:
        _write(self.log, json.dumps(fields).encode() + b"\n")

    def apart(self, work: Callable[[], None]) -> None:
        """In a process of its own, so that the test goes on undisturbed."""
        if not (child := _fork()):
            try:
                signal.signal(signal.SIGALRM, _hang)
                work()
            finally:
                os._exit(0)
        os.waitpid(child, 0)

    def vary(self, key: str, function: Any, given: list[Any]) -> None:
        hangs, deadline = 0, _clock() + _SECONDS_FOR_ALL
        for number, edits in self.plan[key].items():
            if _clock() > deadline:
                return
            try:
                own = copy.deepcopy(given)
            except Exception:
                self.apart(functools.partial(self.run, key, number, function, given, edits))
            else:
                if (hangs := hangs + self.run(key, number, function, own, edits)) > 2:
                    return

    def run(self, key: str, number: str, function: Any, given: Any, edits: list[Any]) -> Any:
        """Says whether it hung."""
        try:
            for path, value in edits:
                given = _edited(given, path, value)
        except (ArithmeticError, TypeError):
            # Its type does not hold such a value.
            return False
        found = self.shown(given, _DEPTH, opens=None)
        sys.stdout = printed = io.StringIO()
        signal.setitimer(signal.ITIMER_REAL, _SECONDS)
        try:
            outcome = {"returns": self.shown(function(*given[0], **given[1]), _DEPTH, opens=True)}
            outcome.update(prints=printed.getvalue(), leaves=self.shown(given, _DEPTH, opens=None))
        except _Hang:
            return True
        except BaseException as error:
            outcome = {"raises": type(error).__name__}
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        self.say(key=key, number=number, outcome={**outcome, "finds": found})
        return False

    def shown(self, value: Any, depth: int, *, opens: bool | None) -> Any:
        """As JSON. Objects are opened unless `opens` is false, and iterators used up only if it is true."""
        kind = type(value)
        inner = functools.partial(self.shown, depth=depth - 1, opens=opens)
        if value is None or kind is bool or (kind in (int, float) and abs(value) < 2**63):
            return value
        if kind is str:
            return self.places.sub("", value[:2000]).encode(errors="backslashreplace").decode()
        if depth and kind in (list, tuple):
            return [inner(each) for each in value[:_MOST_ITEMS]]
        if depth and kind is dict and all(type(each) is str for each in value):
            return {name: inner(each) for name, each in itertools.islice(value.items(), _MOST_ITEMS)}
        if depth and opens is False and _name(kind) in _WRAPPERS:
            return {"$": kind.__name__, "wraps": inner(_WRAPPERS[_name(kind)][0](value))}
        if not depth or opens is False:
            return {"$": kind.__name__}
        if isinstance(value, Iterator):
            return {
                "$": "iterator",
                "items": inner(list(itertools.islice(value, _MOST_ITEMS if opens else 0))),
            }
        if isinstance(value, (set, frozenset, dict)):
            items = value.items() if isinstance(value, dict) else value
            return {"$": kind.__name__, "items": sorted((inner(each) for each in items), key=repr)}
        is_value = isinstance(value, (enum.Enum, str, int, float, list, tuple, BaseException))
        if callable(value) and not getattr(value, "__dict__", None):
            return {"$": "function"}
        if is_value or not hasattr(value, "__dict__"):
            return {"$": kind.__name__, "text": inner(repr(value))}
        return {"$": kind.__name__, **{name: inner(each) for name, each in vars(value).items()}}


def _as_callers_see(function: Any, given: list[Any]) -> Any:
    """With its decorators, which may hide a difference, if they take the same arguments."""
    outer = function.__globals__.get(function.__qualname__)
    if not inspect.isfunction(outer) or inspect.isgeneratorfunction(function):
        return function
    caller: Any = sys._getframe()
    while caller and caller.f_code is not outer.__code__:
        caller = caller.f_back
    passed = inspect.getargvalues(caller) if caller else None
    return outer if passed and len(passed.locals.get(passed.varargs or "", ())) == len(given[0]) else function


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _edited(whole: Any, path: list[Any], value: Any) -> Any:
    if not path:
        return type(whole)(whole[at] for at in value["$take"]) if isinstance(value, dict) else value
    if _name(type(whole)) in _WRAPPERS:
        unwrap, wrap = _WRAPPERS[_name(type(whole))]
        return wrap(type(whole), _edited(unwrap(whole), path[1:], value))
    if isinstance(whole, dict):
        return {**whole, path[0]: _edited(whole.get(path[0]), path[1:], value)}
    return type(whole)(
        _edited(each, path[1:], value) if at == path[0] else each for at, each in enumerate(whole)
    )
