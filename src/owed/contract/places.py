"""Where the code and the contracts are."""

import os
from collections.abc import Iterable
from pathlib import Path

from owed.errors import OwedError
from owed.model.names import is_archived, is_spec_file
from owed.repo.tree import Tree

_is_rooted_here = False


def open_tree(code: Path) -> Tree:
    if not code.is_dir():
        raise OwedError("no-code", f"{code} is not a folder; `--code` names the project's root")
    return Tree(code)


def key_of(spec: Path, root: Path) -> str:
    """What a contract's local state is filed under, however its path was typed."""
    return os.path.relpath(spec.resolve(), root.resolve())


def default_spec_folder(code: Path) -> Path:
    """The code root's `specs/`, or else the working directory's, as when `--code` names `src`."""
    return code / "specs" if (code / "specs").is_dir() else Path("specs")


def take_here_as_root() -> None:
    """For a process that was started in the project's root, and must keep to it."""
    global _is_rooted_here
    _is_rooted_here = True


def project_root(holding: Iterable[Path] = (), *, or_top: bool = False) -> Path:
    """The nearest folder with a `specs/` that holds these contracts, up to the top of the repository."""
    here = Path.cwd()
    named = [Path(os.path.normpath(here / path)) for path in holding]
    for steps, folder in enumerate((here, *here.parents)):
        if (folder / "specs").is_dir() and all(path.is_relative_to(folder / "specs") for path in named):
            return Path(*[".."] * steps)
        if _is_rooted_here or (folder / ".git").exists():
            return Path(*[".."] * steps) if or_top else Path()
    return Path()


def contracts_under(folder: Path) -> list[Path]:
    from owed.contract.load import find_contracts

    if not folder.is_dir():
        raise OwedError("no-contracts", f"{folder} is not a folder; check its name, or run `owed init`")
    if not (paths := find_contracts(folder) or _spec_files(folder)):
        raise OwedError("no-contracts", f"{folder} holds no *.spec.md or *.spec file; `owed init` writes one")
    return paths


def _spec_files(folder: Path) -> list[Path]:
    """OpenSpec's archive would count its changes twice."""
    files = (folder / name for name in Tree(folder).files)
    return [
        each for each in files if is_spec_file(path := each.absolute().as_posix()) and not is_archived(path)
    ]


def distinct(paths: Iterable[Path]) -> list[Path]:
    """One spelling of each file: its last."""
    return list({path.resolve(): path for path in paths}.values())
