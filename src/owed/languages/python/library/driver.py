"""Runs in the project's interpreter, and calls a library as the lines on its input say.

It keeps to the standard library and Python 3.8. The manual's guide to libraries describes the protocol.
"""

# `pathlib` would slow the start, and be one more module that cannot be hidden as an original.
# ruff: noqa: PTH110, PTH113, PTH119, PTH120

from __future__ import annotations

import enum
import itertools
import json
import math
import os
import sys
from collections.abc import Awaitable, Iterator, Mapping, Set
from importlib import import_module, machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_ITEMS, _DEEPEST = 100_000, 100
_SCALARS = (str, bool, type(None))


class _CannotError(Exception):
    pass


class _LateError(Exception):
    """Its cause is what an iterator raised, which counts as the call's error."""


def _is(value: Any, module: str, *names: str) -> bool:
    """Without importing the module."""
    return module in sys.modules and isinstance(
        value, tuple(getattr(sys.modules[module], n, ()) for n in names)
    )


def _unknown(text: str) -> Any:
    return {"$": "unknown", "text": text}


def encoded(value: Any, depth: str = "all", above: tuple[int, ...] = ()) -> Any:
    """`depth` is `all`, `fields` to leave iterators unused, or `data` to leave objects closed too."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, enum.Enum):
        return encoded(value.value, depth, above)
    if (plain := _scalar(value)) is not None:
        return plain
    if id(value) in above or len(above) > _DEEPEST:
        return _unknown("a value that holds itself, or is nested too deeply")
    return _container(value, depth, (*above, id(value)))


def _scalar(value: Any) -> Any:
    if isinstance(value, int):
        if abs(value) < 2**53:
            return int(value)
        # `str` refuses an integer of over 4,300 digits.
        return {"$": "int", "text": str(import_module("decimal").Decimal(int(value)))}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"$": "float", "text": json.dumps(float(value))}
    if isinstance(value, (bytes, bytearray, memoryview)):
        return {"$": "bytes", "hex": bytes(value).hex()}
    if isinstance(value, (str, os.PathLike)):
        return "".join(os.fsdecode(value))
    if _is(value, "datetime", "date", "time"):
        return {"$": "date", "text": value.isoformat()}
    return {"$": "decimal", "text": str(value)} if _is(value, "decimal", "Decimal") else None


def _container(value: Any, depth: str, above: tuple[int, ...]) -> Any:
    if isinstance(value, Mapping):
        if all(type(key) is str and key != "$" for key in value):
            return {key: encoded(each, depth, above) for key, each in value.items()}
        return {"$": "map", "items": [encoded(list(pair), depth, above) for pair in value.items()]}
    is_view = type(value).__name__ in ("dict_keys", "dict_items", "dict_values", "range", "deque")
    if isinstance(value, (list, tuple)) or is_view or (depth == "all" and isinstance(value, Iterator)):
        items = [encoded(each, depth, above) for each in _first_items(value)]
        return items if len(items) <= _MOST_ITEMS else _unknown(f"more than {_MOST_ITEMS} items")
    if isinstance(value, Set):
        return {"$": "set", "items": sorted((encoded(each, depth, above) for each in value), key=repr)}
    if depth != "data" and _is(value, "numpy", "ndarray", "generic"):
        return encoded(value.tolist(), depth, above)
    is_closed = depth == "data" or isinstance(value, (Iterator, type))
    fields = {} if is_closed else {key: encoded(each, depth, above) for key, each in _fields(value)}
    return {"$": "object", "class": type(value).__name__, "fields": fields}


def _first_items(value: Any) -> Iterator[Any]:
    try:
        yield from itertools.islice(value, _MOST_ITEMS + 1)
    except Exception as error:
        raise _LateError from error


def _returned(result: Any, depth: str) -> Any:
    """A value that cannot be read must not pass for an error, which any other error would match."""
    try:
        return encoded(result, depth)
    except _LateError as late:
        raise late.__cause__ or late from None
    except Exception as error:
        return _unknown(f"a value that raises {type(error).__name__} when it is read")


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    kinds = ("property", "cached_property", "member_descriptor", "getset_descriptor")
    declared = (k for each in type(value).__mro__ for k, v in vars(each).items() if type(v).__name__ in kinds)
    for name in dict.fromkeys([*getattr(value, "__dict__", ()), *declared]):
        try:
            if not name.startswith("_"):
                yield name, getattr(value, name)
        except Exception:
            continue


def _decoded(value: Any) -> Any:
    if type(value) is list:
        return [_decoded(each) for each in value]
    if type(value) is not dict:
        return value
    if "$" not in value:
        return {key: _decoded(each) for key, each in value.items()}
    return _TAGS[value["$"]](value)


def _key(value: Any) -> Any:
    return tuple(map(_key, value)) if type(value) is list else _decoded(value)


def _date(text: str) -> Any:
    dates = import_module("datetime")
    return (dates.datetime if "T" in text else dates.date).fromisoformat(text.replace("Z", "+00:00"))


def _variable(name: str) -> Any:
    if name not in _variables:
        raise _CannotError(f"the call that sets `{name}` failed")
    return _variables[name]


_variables: dict[str, Any] = {}
_TAGS: dict[str, Any] = {
    "variable": lambda value: _variable(value["name"]),
    "bytes": lambda value: bytes.fromhex(value["hex"]),
    "int": lambda value: int(value["text"]),
    "float": lambda value: float(value["text"]),
    "decimal": lambda value: import_module("decimal").Decimal(value["text"]),
    "date": lambda value: _date(value["text"]),
    "set": lambda value: set(map(_key, value["items"])),
    "map": lambda value: {_key(key): _decoded(each) for key, each in value["items"]},
}


def _plain(name: str) -> str:
    return name[:1] + name[1:].replace("_", "").lower()


def _member(holder: Any, name: str) -> Any:
    if hasattr(holder, name):
        return getattr(holder, name)
    for each in dir(holder):
        if _plain(each) == _plain(name):
            return getattr(holder, each)
    try:
        return import_module(f"{holder.__name__}.{name}")
    except (AttributeError, ImportError):
        raise _CannotError(f"there is no `{name}`") from None


def _as_declared(function: Any, named: dict[str, Any]) -> dict[str, Any]:
    try:
        known = {_plain(name): name for name in import_module("inspect").signature(function).parameters}
    except (TypeError, ValueError):
        known = {}
    return {known.get(_plain(name), name): _decoded(value) for name, value in named.items()}


def exports(module: Any) -> dict[str, Any]:
    """Its public functions and classes, without those that it only imported from elsewhere."""
    listed, package = getattr(module, "__all__", None), module.__name__.partition(".")[0]
    found = {name: getattr(module, name, None) for name in listed or dir(module) if not name.startswith("_")}
    return {
        name: value
        for name, value in found.items()
        if callable(value)
        and not (isinstance(value, type) and issubclass(value, BaseException))
        and (listed or str(getattr(value, "__module__", "")).partition(".")[0] in (package, f"_{package}"))
    }


def located(target: str) -> tuple[str, str | None]:
    """The module's name, and for a path the folder that it is imported from."""
    if not target.startswith("/"):
        return target, None
    folder, name = os.path.split(
        target[: -len("/__init__.py")] if target.endswith("/__init__.py") else target
    )
    name = name[:-3] if name.endswith(".py") else name
    while os.path.isfile(f"{folder}/__init__.py"):
        folder, name = os.path.dirname(folder), f"{os.path.basename(folder)}.{name}"
    return name, folder


class _Library:
    def __init__(self, root: str, target: str) -> None:
        self.name, self.folder = located(target)
        self.target = target
        self.module: Any = None
        sys.path[:1] = filter(None, (self.folder, root, f"{root}/src"))
        self.loop: Any = None

    def where(self) -> list[str] | None:
        if self.name in sys.modules and not self.folder:
            return None
        found: list[str] = []
        # Every place, so that a file of its name in the project does not draw the eye from the real one.
        for entry in [self.folder] if self.folder else sys.path:
            package, _, last = self.name.rpartition(".")
            spec = machinery.PathFinder.find_spec(last, [f"{entry}/{package.replace('.', '/')}".rstrip("/")])
            found += [spec.origin, spec.cached, *(spec.submodule_search_locations or ())] if spec else []  # type: ignore[list-item]
        return [each for each in found if each] or ([self.target] if self.folder else [])

    def load(self) -> Any:
        if self.module is None:
            if self.folder and not any(os.path.exists(self.target + end) for end in ("", ".py")):
                raise _CannotError("there is no such file")
            if self.folder:
                sys.modules.pop(self.name, None)
            try:
                self.module = import_module(self.name)
            except (Exception, SystemExit) as error:
                raise _CannotError(f"{type(error).__name__}: {error}") from None
        return self.module

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if "where" in request:
            return {"where": self.where()}
        if "exports" in request:
            found = exports(self.load())
            return {"exports": list(found), "places": {name: _place(each) for name, each in found.items()}}
        try:
            target = _variable(request["on"]) if "on" in request else self.load()
            for name in filter(None, request["call"].split(".")):
                target = _member(target, name)
            args = _decoded(request.get("args", []))
            named = _as_declared(target, request["named"]) if "named" in request else {}
        finally:
            _variables.pop(request.get("keep", ""), None)
        given = [*args, *named.values()]
        before = None if all(type(each) in _SCALARS for each in given) else encoded(given, "data")
        answer = self.outcome(request, target, args, named)
        if before is not None and (after := encoded(given, "data")) != before:
            answer["arguments"] = after
        return answer

    def outcome(self, request: dict[str, Any], target: Any, args: Any, named: Any) -> dict[str, Any]:
        # What is a method in one language is a property in another.
        is_call = "args" in request and (callable(target) or args or named)
        if is_call and not callable(target):
            raise _CannotError("it is no function")
        try:
            result = target(*args, **named) if is_call else target
            if type(result) not in _SCALARS and isinstance(result, Awaitable):
                self.loop = self.loop or import_module("asyncio").new_event_loop()
                result = self.loop.run_until_complete(result)
            if "keep" in request:
                _variables[request["keep"]] = result
            return {"returns": _returned(result, "fields" if "keep" in request else "all")}
        except NotImplementedError:
            raise _CannotError("it is not implemented") from None
        except Exception as error:
            return {"raises": type(error).__name__, "message": str(error)}


def _place(value: Any) -> list[str]:
    file = getattr(sys.modules.get(getattr(value, "__module__", "")), "__file__", None)
    return [file, getattr(value, "__name__", "")] if file else []


def _serve() -> None:
    # The library gets neither end of the protocol.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    library, dumps, loads = _Library(sys.argv[1].partition("=")[2], sys.argv[2]), json.dumps, json.loads
    del sys.argv[1:]
    for line in requests:
        request = loads(line)
        try:
            answer = library.answer(request)
        except (_CannotError, _LateError, TypeError, ValueError) as error:
            answer = {"cannot": str(error)}
        answers.write(dumps({"id": request["id"], **answer}).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    _serve()
