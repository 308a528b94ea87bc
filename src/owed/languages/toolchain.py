"""`Toolchain`: what the gate asks of a language's tools. Every run loads them, so they import little."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from owed import __version__
from owed.languages.registry import all_names, load
from owed.model.contract import Contract
from owed.repo.relocation import Relocation
from owed.repo.tree import Tree

Where = Literal["own", "ignored", "above"]
"""A folder holds some of the project's files, is ignored by git, or lies above the repository."""
# What a `test_command` or a build may use in any project.
_PROGRAMS = ("java", "cc", "sh")
# A shell changes these by itself between two commands.
_VOLATILE = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES"})


class Toolchain:
    """A language's tools: what they install, and what a scratch copy needs for them."""

    folder = ""
    """Its folder in `languages`, by which `model.runners` names its runners."""
    suffixes: tuple[str, ...] = ()
    """Its runners are not even imported unless the project has such a file."""
    works_from_below = False
    """Whether they are still asked when no runner is found, since a manifest may lie above the code root."""
    programs: tuple[str, ...] = ()
    missing_package: tuple[str, ...] = ()
    """What its errors say just before the name of a package that is not installed."""
    shared_variables: tuple[str, ...] = ()
    """These name downloads and caches that go by content, which a copy shares with the project."""
    caches: tuple[str, ...] = ()
    """Names that are left out of a copy."""
    lock_files: tuple[str, ...] = ()
    """Builds rewrite these, so those of a workspace above the repository are copied, not linked."""
    files_with_paths: tuple[str, ...] = ()
    """Ignored files in which the project's path is replaced by the copy's."""
    cached_by_second: tuple[str, ...] = ()
    """Suffixes of sources that count as unchanged if they have the same size and the same whole second."""

    def installed(self, root: Path, home: Path, programs: Mapping[str, Path]) -> Iterable[Path]:
        """The places whose date changes when a package is installed. `programs` are those on `PATH`."""
        return ()

    def manages(self, folder: Path, where: Where) -> bool:
        """Whether the folder holds its packages or builds, so that `mirror` replaces plain copying."""
        return False

    def mirror(self, folder: Path, copy: Path, moved: Relocation) -> None:
        """By default the copy goes without the folder."""

    def set_up_copy(
        self, tree: Tree, files: Iterable[str], moved: Relocation, scratch: Path
    ) -> AbstractContextManager[dict[str, str]]:
        """Lasts as long as the filled copy, and gives the variables to set. `files` are the repository's."""
        return nullcontext({})

    def prepare_command(self, tree: Tree, scratch: Path, env: dict[str, str]) -> None:
        """Edits the variables of a `test_command` that may be of any language."""

    def respell(self, classname: str, name: str, spellings: set[str], own_names: set[str]) -> set[str]:
        """The spellings of a test in a JUnit report, corrected if its class is one of this language's."""
        return spellings

    def future_entry_point(self, root: Path, paths: Sequence[str]) -> str | None:
        """Where an unwritten program will start, given the project's paths that its command names."""
        return None


@cache
def toolchains() -> tuple[Toolchain, ...]:
    folders = (folder for folder, names in all_names().items() if names.has_toolchain)
    return tuple(load(folder, "toolchain").TOOLCHAIN for folder in folders)


def toolchain_digest(root: Path, contracts: Iterable[Contract]) -> str:
    """Of what, outside the project's files, can change a verdict. It errs towards change."""
    variables = sorted(item for item in os.environ.items() if item[0] not in _VOLATILE)
    stamps = [(str(place), _stamp(place)) for place in dict.fromkeys(_places(root, contracts))]
    return sha256(ascii((__version__, variables, stamps)).encode()).hexdigest()


def _places(root: Path, contracts: Iterable[Contract]) -> Iterator[Path]:
    lines = {
        line for each in contracts for line in (each.settings.rebuild, each.settings.test_command) if line
    }
    words = [[word.strip("'\"") for word in line.split()] for line in sorted(lines)]
    # A built program is often ignored by git, and so is no part of the tree.
    yield from (root / word for line in words for word in line if "/" in word)
    names = [*_PROGRAMS, *(name for each in toolchains() for name in each.programs)]
    names += (line[0] for line in words if line)
    programs = {name: Path(found) for name in names if (found := shutil.which(name))}
    yield from (root / ".env", *programs.values())
    for toolchain in toolchains():
        yield from toolchain.installed(root, Path(os.environ.get("HOME", root)), programs)


def _stamp(place: Path) -> tuple[int, int, int] | None:
    try:
        status = place.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
