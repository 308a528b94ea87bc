"""Where the code and the contracts are."""

from collections.abc import Iterable
from pathlib import Path

from owed.code.tree import Tree
from owed.contract.load import find_contracts
from owed.errors import OwedError


def open_tree(code: Path) -> Tree:
    if not code.is_dir():
        raise OwedError("no-code", f"{code} is not a folder; `--code` names the project's root")
    return Tree(code)


def default_spec_folder(code: Path) -> Path:
    """The code root's `specs/`, or else the working directory's, as when `--code` names `src`."""
    return code / "specs" if (code / "specs").is_dir() else Path("specs")


def project_root() -> Path:
    """The nearest folder with a `specs/`, from the working directory up to the top of its repository."""
    here = Path.cwd()
    for steps, folder in enumerate((here, *here.parents)):
        if (folder / "specs").is_dir():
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
