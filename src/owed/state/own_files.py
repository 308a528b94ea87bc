"""Files that owed itself writes or asks for inside the project. Making one is no change to the work."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from owed.repo.fingerprint import Fingerprint, fingerprint
from owed.repo.tree import Tree
from owed.state.store import Store

_PAGE_SUFFIXES = (".html", ".htm")


def tree_fingerprint(tree: Tree) -> Fingerprint:
    return fingerprint(tree, without=paths_aside(tree.root))


def paths_aside(root: Path) -> frozenset[str]:
    """From the code root. Anyone can write `.owed/`, so only JSON files and pages are believed."""
    json_files = (path for path in Store(root).read("aside", "", list[str]) or () if path.endswith(".json"))
    return frozenset((*json_files, *_untouched_pages(root)))


def set_aside(root: Path, file: Path) -> None:
    """For AI decisions, shards' reports and attestations."""
    path = Path(os.path.relpath(file.resolve(), root.resolve())).as_posix()
    if path not in (known := Store(root).read("aside", "", list[str]) or []):
        Store(root).write("aside", "", sorted([*known, path]))


def set_page_aside(root: Path, file: Path, content: bytes) -> None:
    """Only while it holds this very content: once edited, it is a file like any other."""
    if file.suffix in _PAGE_SUFFIXES and file.resolve().is_relative_to(root.resolve()):
        path = file.resolve().relative_to(root.resolve()).as_posix()
        Store(root).write("aside", "pages", _untouched_pages(root) | {path: sha256(content).hexdigest()})


def _untouched_pages(root: Path) -> dict[str, str]:
    pages = {}
    for path, digest in (Store(root).read("aside", "pages", dict[str, str]) or {}).items():
        with suppress(OSError):
            if path.endswith(_PAGE_SUFFIXES) and sha256((root / path).read_bytes()).hexdigest() == digest:
                pages[path] = digest
    return pages
