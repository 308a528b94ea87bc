"""Calls a shared library as the lines on its input say. It runs in a process of its own."""

import ctypes
import json
import math
import os
import re
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from owed.languages.c.library.header import Function, Type, functions

_BYTES = ("char", "unsigned char", "uint8_t", "int8_t", "void")
_FLOATS = (ctypes.c_float, ctypes.c_double, ctypes.c_longdouble)


class _CannotError(Exception):
    pass


class _Library:
    def __init__(self, header: Path, target: str) -> None:
        self._header, self._target = header, target
        self._variables: dict[str, Any] = {}

    @cached_property
    def _loaded(self) -> ctypes.CDLL:
        # Its own functions come before those of a library that this interpreter was linked with.
        return ctypes.CDLL(self._target, os.RTLD_LOCAL | getattr(os, "RTLD_DEEPBIND", 0))

    @cached_property
    def _functions(self) -> dict[str, Function]:
        return {name: each for name, each in functions(self._header).items() if hasattr(self._loaded, name)}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if "where" in request:
            return {"where": self._where()}
        if "exports" in request:
            return {"exports": list(self._functions)}
        try:
            if "on" in request or "named" in request or "args" not in request:
                raise _CannotError("C has only functions, with their arguments in order")
            given = [self._variable(each) for each in request["args"]]
        finally:
            self._variables.pop(request.get("keep", ""), None)
        result, after = self._call(request["call"], given)
        if "keep" in request:
            self._variables[request["keep"]] = result
        if isinstance(result, ctypes.c_void_p):
            result = {"$": "object", "class": "pointer", "fields": {}}
        return {
            "returns": result,
            **({"arguments": after} if any(each is not None for each in after) else {}),
        }

    def _where(self) -> list[str] | None:
        before = _mapped()
        if self._target.startswith("/"):
            return None if os.path.realpath(self._target) in before else [self._target]
        start = self._target.partition(".so")[0] + ".so"
        if any(Path(each).name.startswith(start) for each in before):
            return None
        _ = self._loaded
        return [each for each in _mapped() - before if Path(each).name.startswith(start)]

    def _variable(self, value: Any) -> Any:
        if not (isinstance(value, dict) and value.get("$") == "variable"):
            return value
        if value["name"] not in self._variables:
            raise _CannotError(f"the call that sets `{value['name']}` failed")
        return self._variables[value["name"]]

    def _call(self, name: str, given: list[Any]) -> tuple[Any, list[Any]]:
        """The result, and what is left in each argument that it may write to."""
        if not (declared := self._functions.get(name)):
            raise _CannotError(f"there is no `{name}` that the header declares and the library exports")
        if len(given) != len(declared.parameters):
            raise _CannotError(f"its parameters are {len(declared.parameters)}")
        function, result = self._loaded[name], declared.result
        if not (result.stars or result.number or result.base == "void"):
            raise _CannotError("it returns a struct")
        function.restype = ctypes.c_void_p if result.stars else result.number
        passed = [_argument(*pair) for pair in zip(given, declared.parameters, strict=True)]
        returned = function(*passed)
        if result.stars and returned:
            is_text = result.stars == 1 and result.base == "char"
            returned = _text(ctypes.string_at(returned)) if is_text else ctypes.c_void_p(returned)
        return _encoded(returned), [
            _after(*each) for each in zip(passed, given, declared.parameters, strict=True)
        ]


def _argument(value: Any, kind: Type) -> Any:
    if not kind.stars:
        return _number(value, kind)
    if value is None or isinstance(value, ctypes.c_void_p):
        return value
    if kind.stars == 1 and kind.base in _BYTES:
        if isinstance(value, str):
            return ctypes.create_string_buffer(value.encode())
        if isinstance(value, dict) and value.get("$") == "bytes":
            return ctypes.create_string_buffer(bytes.fromhex(value["hex"]))
    if kind.stars == 1 and kind.number:
        items = [_number(each, kind) for each in (value if isinstance(value, list) else [value])]
        return (kind.number * len(items))(*items)
    raise _CannotError("an argument takes a pointer that only a variable or null can give")


def _number(value: Any, kind: Type) -> Any:
    if not kind.number:
        raise _CannotError("it takes a struct, or any number of arguments")
    if isinstance(value, dict) and value.get("$") in ("int", "float", "decimal"):
        value = (int if value["$"] == "int" else float)(value["text"])
    if isinstance(value, str) and len(value) == 1:
        value = ord(value)
    if not isinstance(value, int | float) or (
        kind.number not in _FLOATS and kind.number(value).value != value
    ):
        raise _CannotError("an argument does not fit its type")
    return kind.number(value)


def _after(passed: Any, given: Any, kind: Type) -> Any:
    if kind.is_const or not isinstance(passed, ctypes.Array):
        return None
    if passed._type_ is ctypes.c_char:
        return _text(passed.value) if isinstance(given, str) else {"$": "bytes", "hex": passed.raw[:-1].hex()}
    items = [_encoded(each) for each in passed]
    return items if isinstance(given, list) else items[0]


def _text(content: bytes) -> Any:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return {"$": "bytes", "hex": content.hex()}


def _encoded(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"$": "float", "text": json.dumps(value)}
    return {"$": "int", "text": str(value)} if isinstance(value, int) and abs(value) >= 2**53 else value


def _mapped() -> set[str]:
    with suppress(OSError):
        return set(re.findall(r"(?m)/.*$", Path("/proc/self/maps").read_text()))
    return set()


def serve() -> None:
    # The library gets neither end of the protocol.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    library = _Library(Path(sys.argv[1].partition("=")[2]), sys.argv[2])
    for line in requests:
        request = json.loads(line)
        try:
            answer = library.answer(request)
        except (_CannotError, OSError, TypeError, ValueError, OverflowError) as error:
            answer = {"cannot": str(error)}
        answers.write(json.dumps({"id": request["id"], **answer}).encode() + b"\n")
        answers.flush()
