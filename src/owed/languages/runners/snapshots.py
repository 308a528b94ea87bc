"""Keeps a run from writing the snapshots that it should compare with."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from owed.repo.tree import Tree

_SUFFIXES = (".snap", ".snapshot", ".golden", ".ambr")
_UPDATING = re.compile(
    r"(?:\w+_)?(?:UPDATE_(?:SNAPS|SNAPSHOTS?|GOLDENS?|GOLDENFILES|EXPECT)|(?:SNAPSHOTS?|GOLDEN)_UPDATE(?:_ALL)?)"
)


def comparing(env: Mapping[str, str]) -> dict[str, str]:
    """Without the variables that make a snapshot library accept what it is given."""
    kept = {
        name: value
        for name, value in env.items()
        if not _UPDATING.fullmatch(name) and not (name in ("SNAPSHOTS", "TRYBUILD") and value == "overwrite")
    }
    # These overrule insta's settings file.
    return kept | {"INSTA_UPDATE": "no", "INSTA_FORCE_PASS": "0"}


@contextmanager
def kept(tree: Tree) -> Iterator[list[str]]:
    """Puts back the snapshots that were changed meanwhile, and then lists them in what it gave."""
    before = {path: _content(tree, path) for path in tree.files if path.endswith(_SUFFIXES)}
    rewritten: list[str] = []
    try:
        yield rewritten
    finally:
        for path, content in before.items():
            if content is not None and _content(tree, path) != content:
                rewritten.append(path)
                with suppress(OSError):
                    (tree.root / path).parent.mkdir(parents=True, exist_ok=True)
                    (tree.root / path).write_bytes(content)


def _content(tree: Tree, path: str) -> bytes | None:
    file = tree.root / path
    try:
        return file.read_bytes() if file.is_file() and not file.is_symlink() else None
    except OSError:
        return None
