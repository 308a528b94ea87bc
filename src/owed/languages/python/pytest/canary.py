"""Runs inside the project's pytest: makes sure that a test which fails would be seen to.

It is copied with the plugin, and keeps to the standard library, Python 3.8 and pytest 6.2.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import ast
import inspect
import sys
from contextlib import suppress
from functools import lru_cache
from types import FunctionType
from typing import Any

import pytest

from ..watching import Observer, dead_method, is_async, like, passes


class Watch(Observer):
    """Stands in for a test's function during its call, and sees what it does before any hook can."""

    def __init__(self, item: Any) -> None:
        super().__init__()
        self.is_plain = False
        """Whether it is a function that pytest calls without a plugin's help."""
        self._item = item
        self._test: Any = None

    def __enter__(self) -> Watch:
        test: Any = self._item.obj if isinstance(self._item, pytest.Function) else None
        if inspect.isasyncgenfunction(test):
            self.problem = "unstarted" if unittest_base(self._item) else ""
        elif inspect.isroutine(test):
            self._test = test
            self.is_plain = type(self._item) is pytest.Function and not inspect.iscoroutinefunction(test)
            self._item.obj = self.stand_in(test)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._test:
            self._item.obj = self._test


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
        collected.__closure__ or is_async(collected) or hasattr(collected, "__wrapped__")
    )
    holder, name, fake = (
        (collected, "__code__", failing.__code__) if is_bare else (item, "obj", like(item.obj, failing))
    )
    real = getattr(holder, name)
    setattr(holder, name, fake)
    try:
        return passes(item.runtest)
    finally:
        setattr(holder, name, real)


def dead_assertion(item: Any) -> str:
    """The name of an assertion that accepts a falsehood, if there is one."""
    if not _assert_works():
        return "assert"
    base = unittest_base(item)
    return dead_method(base) if base else ""


def unittest_base(item: Any) -> Any:
    """`unittest.TestCase`, if the test is a method of one."""
    if type(item) is pytest.Function and isinstance(item.parent, pytest.Module):
        return None
    unittest, case = sys.modules.get("unittest"), getattr(item, "cls", None)
    return unittest.TestCase if unittest and case and issubclass(case, unittest.TestCase) else None


def dead_helper() -> str:
    return _dead_helper(pytest.raises, pytest.fail, pytest.approx)


@lru_cache(maxsize=None)  # noqa: UP033
def _assert_works() -> bool:
    from _pytest.assertion import rewrite

    source = b"assert 1 == 2"
    tree = ast.parse(source)
    with suppress(Exception):
        rewrite.rewrite_asserts(tree, source)
    return not sys.flags.optimize and not passes(lambda: exec(compile(tree, "<canary>", "exec"), {}))


@lru_cache(maxsize=1)
def _dead_helper(raises: Any, fail: Any, approx: Any) -> str:
    def nothing_raised() -> None:
        with raises(KeyError):
            pass

    def far_apart() -> None:
        if not approx(1) == 2:
            raise AssertionError

    attempts = {"raises": nothing_raised, "fail": lambda: fail("no"), "approx": far_apart}
    return next((f"pytest.{name}" for name, attempt in attempts.items() if passes(attempt)), "")
