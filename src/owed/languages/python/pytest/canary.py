"""Runs inside the project's pytest: makes sure that a test which fails would be seen to.

It is copied with the plugin, and keeps to the standard library, Python 3.8 and pytest 6.2.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, MethodType
from typing import Any

import pytest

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


class Watch:
    """Stands in for a test's function during its call, and sees what it does before any hook can."""

    def __init__(self, item: Any) -> None:
        self.problem = ""
        self.was_called = False
        self.is_plain = False
        """Whether it is a function that pytest calls without a plugin's help."""
        self._item = item
        self._test: Any = None
        self._returned: object = None

    def __enter__(self) -> Watch:
        test: Any = self._item.obj if isinstance(self._item, pytest.Function) else None
        if inspect.isasyncgenfunction(test):
            self.problem = "unstarted" if unittest_base(self._item) else ""
        elif inspect.isroutine(test):
            self._test = test
            self.is_plain = type(self._item) is pytest.Function and not inspect.iscoroutinefunction(test)
            self._item.obj = _like(test, self._around(getattr(test, "__func__", test)))
        return self

    def __exit__(self, *_: object) -> None:
        # Only now, since a plugin may run what the test returned.
        if _never_started(self._returned):
            self.problem = "unstarted"
        if self._test:
            self._item.obj = self._test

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


def _is_async(test: object) -> bool:
    # Not `inspect`'s own test, as the test's mocks may still be in place.
    return bool(getattr(getattr(test, "__code__", None), "co_flags", 0) & inspect.CO_COROUTINE)


def _like(test: Any, function: Callable[..., object]) -> object:
    """pytest and its plugins find a test's instance through its method."""
    if isinstance(test, MethodType):
        return MethodType(wraps(test.__func__)(function), test.__self__)
    return wraps(test)(function)


def function_of(item: Any) -> FunctionType | None:
    test = item.obj if isinstance(item, pytest.Function) else None
    function = getattr(test, "__func__", test)
    return function if isinstance(function, FunctionType) else None


def is_replaced(item: Any, collected: FunctionType | None) -> bool:
    """Whether the project's own code has put in the test's place a function that does not hold the test."""
    function = function_of(item)
    if not (function and collected) or function.__code__ is collected.__code__:
        return False
    held = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    may_hold_it = function.__closure__ or any(map(callable, held))
    return not may_hold_it and "site-packages" not in function.__code__.co_filename


def is_run_by_a_plugin(item: Any) -> bool:
    """An installed plugin may run a function elsewhere: in a browser, say, or under MPI."""
    for hook in item.config.hook.pytest_pyfunc_call.get_hookimpls():
        place = getattr(getattr(hook.function, "__code__", None), "co_filename", "")
        package = place.partition("site-packages/")[2].partition("/")[0]
        if package not in ("", "_pytest", "anyio", "pytest_asyncio"):
            return True
    return False


def survives(item: Any, collected: FunctionType | None) -> bool:
    """Run the very item with a body that must fail. Nothing is reported, and no fixture runs again."""

    def failing(*_: object, **__: object) -> None:
        raise AssertionError("assert False")

    # Changing the code itself also tries the wrappers that hooks and fixtures have put around it.
    # A decorator is left out: it may search, wait or save something when its test fails.
    is_bare = collected and not (
        collected.__closure__ or _is_async(collected) or hasattr(collected, "__wrapped__")
    )
    holder, name, fake = (
        (collected, "__code__", failing.__code__) if is_bare else (item, "obj", _like(item.obj, failing))
    )
    real = getattr(holder, name)
    setattr(holder, name, fake)
    try:
        return _passes(item.runtest)
    finally:
        setattr(holder, name, real)


def dead_assertion(item: Any) -> str:
    """The name of an assertion that accepts a falsehood, if there is one."""
    if not _assert_works():
        return "assert"
    base = unittest_base(item)
    return _dead_method(base, tuple(map(id, vars(base).values()))) if base else ""


def unittest_base(item: Any) -> Any:
    """`unittest.TestCase`, if the test is a method of one."""
    if type(item) is pytest.Function and isinstance(item.parent, pytest.Module):
        return None
    unittest, case = sys.modules.get("unittest"), getattr(item, "cls", None)
    return unittest.TestCase if unittest and case and issubclass(case, unittest.TestCase) else None


def dead_helper() -> str:
    return _dead_helper(pytest.raises, pytest.fail, pytest.approx)


def _passes(attempt: Callable[..., object], *arguments: object) -> bool:
    try:
        attempt(*arguments)
    except KeyboardInterrupt:
        raise
    except BaseException:
        return False
    return True


@lru_cache(maxsize=None)  # noqa: UP033
def _assert_works() -> bool:
    from _pytest.assertion import rewrite

    source = b"assert 1 == 2"
    tree = ast.parse(source)
    with suppress(Exception):
        rewrite.rewrite_asserts(tree, source)
    return not sys.flags.optimize and not _passes(lambda: exec(compile(tree, "<canary>", "exec"), {}))


@lru_cache(maxsize=1)
def _dead_method(base: Any, _state: object) -> str:
    case = base()
    dead = (name for name, values in _FAILING_ARGUMENTS.items() if _passes(getattr(case, name), *values))
    return next((f"unittest.TestCase.{name}" for name in dead), "")


@lru_cache(maxsize=1)
def _dead_helper(raises: Any, fail: Any, approx: Any) -> str:
    def nothing_raised() -> None:
        with raises(KeyError):
            pass

    def far_apart() -> None:
        if not approx(1) == 2:
            raise AssertionError

    attempts = {"raises": nothing_raised, "fail": lambda: fail("no"), "approx": far_apart}
    return next((f"pytest.{name}" for name, attempt in attempts.items() if _passes(attempt)), "")
