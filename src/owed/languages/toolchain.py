"""A digest of what, outside the project's files, can change a verdict. It errs towards change."""

import os
import shutil
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from owed import __version__
from owed.model.contract import Contract

_PROGRAMS = ("python", "python3", "pytest", "uv", "cargo", "rustc", "go", "node", "java", "cc", "sh")
# A shell changes these by itself between two commands.
_VOLATILE = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES"})
# Installing a package changes the date of the folder that holds it.
_PACKAGES = "lib/python*/site-packages"
_IN_PROJECT = (
    f".venv/{_PACKAGES}",
    f"venv/{_PACKAGES}",
    "node_modules",
    "node_modules/.package-lock.json",
    ".env",
)
_IN_HOME = (".rustup/settings.toml", ".rustup/update-hashes", ".cargo/config.toml", f".local/{_PACKAGES}")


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
    for name in (*_PROGRAMS, *(line[0] for line in words if line)):
        if found := shutil.which(name):
            yield Path(found)
            if name.startswith("py"):
                yield from sorted(Path(found).parent.parent.glob(_PACKAGES))
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := os.environ.get(variable):
            yield from sorted(Path(prefix).glob(_PACKAGES))
    for folder, patterns in ((root, _IN_PROJECT), (Path(os.environ.get("HOME", root)), _IN_HOME)):
        yield from (place for pattern in patterns for place in sorted(folder.glob(pattern)))


def _stamp(place: Path) -> tuple[int, int, int] | None:
    try:
        status = place.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
