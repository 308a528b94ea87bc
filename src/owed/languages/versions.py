"""A project's files at the base and now, and the merging of settings between the two."""

import configparser
import copy
import io
import json
import re
import tomllib
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import Any, Protocol

Edits = dict[str, bytes | None]
"""The content for each path, or `None` for a file to take away."""
Table = dict[str, Any]
Restore = Callable[[Table, Table], None]


def text_of(content: bytes | None) -> str:
    return (content or b"").decode(errors="replace")


class Revisions(Protocol):
    """Paths are relative to the code root."""

    @property
    def changed(self) -> Sequence[str]: ...
    @property
    def paths(self) -> Sequence[str]:
        """Every file of either revision."""

    def approved(self, path: str) -> bytes | None: ...
    def present(self, path: str) -> bytes | None: ...


def merged(path: str, source: bytes | None, target: bytes | None, change: Restore) -> bytes | None:
    before = read_settings(path, target)
    if before is None:
        return source
    after = copy.deepcopy(before)
    change(read_settings(path, source) or {}, after)
    return target if after == before else _written(path, after).encode()


def merged_script(
    approved: bytes | None, present: bytes | None, statement: str, builds: Callable[[str], object]
) -> bytes | None:
    """The approved build script, but with those present statements that say what the code is made of.

    `statement` is a pattern for one that may span lines. Any other line counts as one.
    """
    if approved is None or present is None:
        return present
    old, new = (
        re.findall(rf"(?:{statement})\n?|.+\n?|\n", each.decode("latin-1")) for each in (approved, present)
    )
    kept = []
    for change, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if change == "equal":
            kept += old[start:end]
            continue
        # A statement takes the place of the one that it replaces, as their order matters.
        fresh = list(filter(builds, new[first:last]))
        places = [at for at in range(start, end) if builds(old[at])]
        for at in range(start, end):
            if at not in places:
                kept.append(old[at])
            elif fresh:
                kept.append(fresh.pop(0))
            if places and at == places[-1]:
                kept += fresh
                fresh = []
        kept += fresh
    text = "".join(each if each.endswith("\n") else f"{each}\n" for each in kept).encode("latin-1")
    return present if text.split() == present.split() else text


def value_at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: object, *keys: str) -> Table:
    return found if isinstance(found := value_at(value, *keys), dict) else {}


def put_back(old: Table, new: Table, *keys: str) -> None:
    if (value := value_at(old, *keys)) is None:
        table_at(new, *keys[:-1]).pop(keys[-1], None)
        return
    for key in keys[:-1]:
        if not isinstance(new.get(key), dict):
            new[key] = {}
        new = new[key]
    new[keys[-1]] = value


def read_settings(path: str, content: bytes | None) -> Table | None:
    text = text_of(content).removeprefix("\ufeff")
    try:
        if path.endswith(".json"):
            return table_at(json.loads(text or "{}"))
        if not path.endswith((".ini", ".cfg")):
            return tomllib.loads(text)
        parser = _ini_parser()
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    except (ValueError, configparser.Error):
        return None


def _ini_parser() -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    return parser


def _written(path: str, table: Table) -> str:
    if path.endswith(".json"):
        return json.dumps(table, indent=2) + "\n"
    if not path.endswith((".ini", ".cfg")):
        import tomli_w

        return tomli_w.dumps(table)
    parser, text = _ini_parser(), io.StringIO()
    parser.read_dict(table)
    parser.write(text)
    return text.getvalue()
