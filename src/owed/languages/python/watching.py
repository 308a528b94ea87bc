"""Runs inside the project's test process: sees what a test does, and whether assertions still work.

It keeps to the standard library and Python 3.8.
"""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from types import AsyncGeneratorType, CoroutineType, GeneratorType, MethodType
from typing import Any

_STANDARD_LIBRARY = f"{Path(os.__file__).parent}/"
_FAILING_ARGUMENTS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("assertEqual", "assertAlmostEqual", "assertIs", "assertGreater"), (1, 2)),
    **dict.fromkeys(("assertNotEqual", "assertIsNot", "assertLess"), (1, 1)),
    **dict.fromkeys(("assertListEqual", "assertSequenceEqual", "assertCountEqual"), ([1], [2])),
    **dict.fromkeys(("assertMultiLineEqual", "assertRegex", "assertIn"), ("a", "b")),
    **dict.fromkeys(("assertFalse", "assertIsNone", "fail"), (1,)),
    **dict.fromkeys(("assertTrue", "assertIsNotNone"), (None,)),
    "assertGreaterEqual": (1, 2),
    "assertLessEqual": (2, 1),
    "assertNotIn": ("a", "a"),
    "assertDictEqual": ({1: 1}, {1: 2}),
    "assertIsInstance": (1, str),
    "assertRaises": (KeyError, int),
    "assertRaisesRegex": (KeyError, "a", int),
}


class Observer:
    def __init__(self) -> None:
        self.problem = ""
        self.was_called = False
        self._returned: object = None

    def stand_in(self, test: Any) -> object:
        return like(test, self._around(getattr(test, "__func__", test)))

    def close(self) -> None:
        """Not at once, since a plugin may run what the test returned."""
        if _never_started(self._returned):
            self.problem = "unstarted"

    def _around(self, test: Callable[..., Any]) -> Callable[..., object]:
        def watched(*arguments: object, **keywords: object) -> object:
            __tracebackhide__ = True
            self.was_called = True
            try:
                return self._note(test(*arguments, **keywords))
            except BaseException:
                self.problem = "raised"
                raise

        async def awaited(*arguments: object, **keywords: object) -> object:
            __tracebackhide__ = True
            self.was_called = True
            try:
                return self._note(await test(*arguments, **keywords))
            except Exception:
                self.problem = "raised"
                raise

        return awaited if inspect.iscoroutinefunction(test) else watched

    def _note(self, returned: object) -> object:
        self._returned = returned
        # pytest passes a test that says `return a == b`, whatever the answer.
        if returned is False:
            self.problem = "false"
        return returned


def _never_started(returned: object) -> bool:
    if isinstance(returned, GeneratorType):
        return inspect.getgeneratorstate(returned) == inspect.GEN_CREATED
    if isinstance(returned, CoroutineType):
        return inspect.getcoroutinestate(returned) == inspect.CORO_CREATED
    return isinstance(returned, AsyncGeneratorType) and returned.ag_frame is not None


def is_async(test: object) -> bool:
    # Not `inspect`'s own test, as the test's mocks may still be in place.
    return bool(getattr(getattr(test, "__code__", None), "co_flags", 0) & inspect.CO_COROUTINE)


def like(test: Any, function: Callable[..., object]) -> object:
    """pytest and its plugins find a test's instance through its method."""
    if isinstance(test, MethodType):
        return MethodType(wraps(test.__func__)(function), test.__self__)
    return wraps(test)(function)


def passes(attempt: Callable[..., object], *arguments: object) -> bool:
    try:
        attempt(*arguments)
    except KeyboardInterrupt:
        raise
    except BaseException:
        return False
    return True


def dead_method(base: Any) -> str:
    """The name of an assertion of `unittest.TestCase` that accepts a falsehood, if there is one."""
    return _dead_method(base, tuple(map(id, vars(base).values())))


@lru_cache(maxsize=1)
def _dead_method(base: Any, _state: object) -> str:
    case = base()
    dead = (name for name, values in _FAILING_ARGUMENTS.items() if passes(getattr(case, name), *values))
    return next((f"unittest.TestCase.{name}" for name in dead), "")


def loaded_files() -> dict[str, str]:
    """By the name of the module."""
    return {name: file for name, module in list(sys.modules.items()) if (file := _file_of(module))}


def _file_of(module: object) -> str | None:
    """None for the standard library. A lazy module would load itself if asked in the usual way."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except (AttributeError, TypeError):
        return None
    is_foreign = isinstance(file, str) and ("-packages/" in file or not file.startswith(_STANDARD_LIBRARY))
    return str(file) if is_foreign else None
