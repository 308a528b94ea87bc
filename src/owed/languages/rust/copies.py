"""Whether cargo tests a released copy, or an old build, of one of the project's crates."""

import posixpath
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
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


def forget_stale_builds(tree: Tree, reused: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Cargo goes by `mtime`, so it misses a file that `mv`, `cp -p` or `tar` put there with an old date.

    `reused` holds the manifest and the outputs of each target that cargo did not build again.
    """
    own = [(Path(file).parent, outputs) for file, outputs in reused if file.startswith(f"{tree.root}/")]
    if not own or tree.is_copy:
        return False
    moved = {}
    for path in tree.files:
        with suppress(OSError):
            if (status := (tree.root / path).stat()).st_ctime_ns > status.st_mtime_ns:
                moved[f"{tree.root}/{path}"] = status.st_ctime_ns
    latest = {
        crate: max((when for file, when in moved.items() if file.startswith(f"{crate}/")), default=0)
        for crate in {crate for crate, _ in own}
    }
    forgotten = False
    for crate, outputs in own:
        with suppress(OSError, msgspec.MsgspecError):
            if outputs and (output := Path(outputs[0])).stat().st_mtime_ns < latest[crate]:
                for profile in output.parents[:3]:
                    for fingerprint in profile.glob(f".fingerprint/{_name(crate)}-{'[0-9a-f]' * 16}"):
                        shutil.rmtree(fingerprint)
                        forgotten = True
    return forgotten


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
