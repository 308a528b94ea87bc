"""Where the code and the contracts are."""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from owed.code.fingerprint import Fingerprint, fingerprint
from owed.code.tree import Tree
from owed.contract.load import find_contracts
from owed.errors import OwedError
from owed.store.documents import Shelf


def open_tree(code: Path) -> Tree:
    if not code.is_dir():
        raise OwedError("no-code", f"{code} is not a folder; `--code` names the project's root")
    return Tree(code)


def tree_fingerprint(tree: Tree) -> Fingerprint:
    return fingerprint(tree, without=aside(tree.root))


def aside(root: Path) -> frozenset[str]:
    """Files of AI decisions and report pages, from the code root. Writing one is no change to the work."""
    decisions = (path for path in _aside_shelf(root).read("") or () if path.endswith(".json"))
    return frozenset((*decisions, *_untouched_pages(root)))


def set_page_aside(root: Path, file: Path, content: bytes) -> None:
    """Only while it holds this very content: once edited, it is a file like any other."""
    if file.suffix in (".html", ".htm") and file.resolve().is_relative_to(root.resolve()):
        path = file.resolve().relative_to(root.resolve()).as_posix()
        _pages_shelf(root).write("", _untouched_pages(root) | {path: sha256(content).hexdigest()})


def _untouched_pages(root: Path) -> dict[str, str]:
    pages = {}
    for path, digest in (_pages_shelf(root).read("") or {}).items():
        with suppress(OSError):
            if path.endswith((".html", ".htm")) and sha256((root / path).read_bytes()).hexdigest() == digest:
                pages[path] = digest
    return pages


def _pages_shelf(root: Path) -> Shelf[dict[str, str]]:
    return Shelf(root, "pages", dict[str, str], version=1)


def set_aside(root: Path, file: Path) -> None:
    path = Path(os.path.relpath(file.resolve(), root.resolve())).as_posix()
    if path not in (known := aside(root)):
        _aside_shelf(root).write("", sorted({*known, path}))


def _aside_shelf(root: Path) -> Shelf[list[str]]:
    return Shelf(root, "aside", list[str], version=1)


def key_of(spec: Path, root: Path) -> str:
    """What a contract's local state is filed under, however its path was typed."""
    return os.path.relpath(spec.resolve(), root.resolve())


def default_spec_folder(code: Path) -> Path:
    """The code root's `specs/`, or else the working directory's, as when `--code` names `src`."""
    return code / "specs" if (code / "specs").is_dir() else Path("specs")


def project_root(holding: Iterable[Path] = ()) -> Path:
    """The nearest folder with a `specs/` that holds these contracts, up to the top of the repository."""
    here = Path.cwd()
    named = [Path(os.path.normpath(here / path)) for path in holding]
    for steps, folder in enumerate((here, *here.parents)):
        if (folder / "specs").is_dir() and all(path.is_relative_to(folder / "specs") for path in named):
            return Path(*[".."] * steps)
        if (folder / ".git").exists():
            break
    return Path()


def contracts_under(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise OwedError("no-contracts", f"{folder} is not a folder; check its name, or run `owed init`")
    if not (paths := find_contracts(folder)):
        raise OwedError("no-contracts", f"{folder} holds no *.spec.md or *.spec file; `owed init` writes one")
    return paths


def distinct(paths: Iterable[Path]) -> list[Path]:
    """One spelling of each file: its last."""
    return list({path.resolve(): path for path in paths}.values())
