"""Holds a call to the project, which is the working directory, and to the server's base."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from owed.model.names import evidence_path
from owed.repo.tree import Tree
from owed.state.files import STATE_FOLDER
from owed.tools.table import Tool


def confine(tool: Tool, arguments: dict[str, Any]) -> None:
    for folder in (Path(STATE_FOLDER), *Path(STATE_FOLDER).glob("*")):
        _inside(str(folder))
    for written in _named(tool.paths, arguments):
        _inside(written)
        # A function is named as PATH::name.
        _inside(written.partition("::")[0].strip())
        # The other tools compare a link in a folder as a link. This one reads through it.
        if tool.name == "build_call_path" and Path(written).is_dir():
            for file in Tree(Path(written)).files:
                _inside(f"{written}/{file}")
    for spec in contracts_named(tool, arguments):
        _inside(str(spec))
        _inside(str(evidence_path(spec)))


def contracts_named(tool: Tool, arguments: dict[str, Any]) -> Iterator[Path]:
    if tool.contracts:
        for written in list(_named((tool.contracts,), arguments)) or ["specs"]:
            _inside(written)
            path = Path(written)
            yield from find_contracts(path) if path.is_dir() else [path]


def held_to_base(tool: Tool, arguments: dict[str, Any], base: str | None) -> dict[str, Any]:
    if base is not None and tool.name == "lifecycle":
        if arguments.get("base") not in (None, base):
            raise OwedError("fixed-base", f"this server judges against `{base}`. Leave `base` out")
        return arguments | {"base": base}
    if base is not None and tool.name == "resolve_ai":
        for spec in contracts_named(tool, arguments):
            _asked_under(base, spec)
    return arguments


def _asked_under(base: str, spec: Path) -> None:
    """Decisions go through the gate that asked for them, which a command line may have set up."""
    from owed.app.resolve_ai import gate_that_asked

    asked = gate_that_asked(load_contract(spec), Path())
    if not asked or asked.allow_amendments or asked.base != base:
        message = f"this server judges against `{base}`. First call `lifecycle` with `ai_mode` caller"
        raise OwedError("fixed-base", message)


def _inside(written: str) -> None:
    if "\0" in written:
        raise OwedError("invalid-request", "a path holds a NUL. Remove it")
    if not Path(os.path.realpath(written)).is_relative_to(Path.cwd()):
        raise OwedError(
            "outside-project",
            f"{written} leads outside the project, {Path.cwd()}. Name a path inside it",
        )


def _named(places: tuple[str, ...], arguments: dict[str, Any]) -> Iterator[str]:
    for place in places:
        yield from _at(arguments, place.split("."))


def _at(value: object, keys: list[str]) -> Iterator[str]:
    """A value of the wrong shape is passed over: the tool refuses it."""
    if isinstance(value, list):
        for item in value:
            yield from _at(item, keys)
    elif keys and isinstance(value, dict):
        yield from _at(value.get(keys[0]), keys[1:])
    elif not keys and isinstance(value, str):
        yield value
