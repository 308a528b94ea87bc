"""A digest of what, outside the project's files, can change a verdict. It errs towards change."""

import os
import shutil
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from owed import __version__
from owed.languages.go.toolchain import GoToolchain
from owed.languages.javascript.toolchain import NodeToolchain
from owed.languages.python.toolchain import PythonToolchain
from owed.languages.rust.toolchain import CargoToolchain
from owed.model.contract import Contract

TOOLCHAINS = (PythonToolchain(), CargoToolchain(), GoToolchain(), NodeToolchain())
# What a `test_command` or a build may use in any project.
_PROGRAMS = ("java", "cc", "sh")
# A shell changes these by itself between two commands.
_VOLATILE = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES"})


def toolchain_digest(root: Path, contracts: Iterable[Contract]) -> str:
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
    names = [*_PROGRAMS, *(name for each in TOOLCHAINS for name in each.programs)]
    names += (line[0] for line in words if line)
    programs = {name: Path(found) for name in names if (found := shutil.which(name))}
    yield from (root / ".env", *programs.values())
    for toolchain in TOOLCHAINS:
        yield from toolchain.installed(root, Path(os.environ.get("HOME", root)), programs)


def _stamp(place: Path) -> tuple[int, int, int] | None:
    try:
        status = place.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
