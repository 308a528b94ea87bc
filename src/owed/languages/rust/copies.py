"""Whether a crate that holds only tests is built with a released copy of one of the project's crates."""

import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from owed.languages.runners.builds import nearest_folder
from owed.languages.runners.common import text_or_empty
from owed.repo.tree import Tree


class _Package(Struct, frozen=True):
    name: str = ""
    source: str = ""
    dependencies: list[str] = []


class _Manifest(Struct, frozen=True):
    package: _Package = _Package()


class _Lock(Struct, frozen=True):
    package: list[_Package] = []


def stale_code(tree: Tree, tests: Iterable[str]) -> Iterator[tuple[str, str]]:
    folders = [posixpath.dirname(path) for path in tree.files if posixpath.basename(path) == "Cargo.toml"]
    reasons: dict[str | None, str | None] = {None: None}
    for test in tests if len(folders) > 1 else ():
        if (home := nearest_folder(test, folders)) is not None and home not in reasons:
            reasons[home] = _reason(tree, home, folders)
        if reason := reasons[home]:
            yield test, reason


def _reason(tree: Tree, home: str, folders: list[str]) -> str | None:
    """A crate with code of its own may use a release of its neighbour on purpose."""
    place = tree.root / home
    code = "\n".join(text_or_empty(place / "src" / name) for name in ("lib.rs", "main.rs"))
    has_code = any(line.strip() and not line.startswith(("//", "#!")) for line in code.splitlines())
    if has_code or not (place / "tests").is_dir():
        return None
    locks = (each / "Cargo.lock" for each in (place, *place.parents))
    try:
        names = {each: _name(tree.root / each) for each in folders}
        locked = msgspec.toml.decode(next(filter(None, map(text_or_empty, locks)), ""), type=_Lock).package
    except msgspec.MsgspecError:
        return None
    local = {each.name: each for each in locked if not each.source}
    for needed in local.get(names[home], _Package()).dependencies:
        name = needed.partition(" ")[0]
        if name in names.values() and (name not in local or "(" in needed):
            return f"the tests are built with a released copy of `{name}`: give that dependency a `path`"
    return None


def _name(folder: Path) -> str:
    return msgspec.toml.decode(text_or_empty(folder / "Cargo.toml"), type=_Manifest).package.name
