"""The files that a scenario's `Each:` lines match."""

import os
import re
import stat
from functools import lru_cache
from hashlib import file_digest, sha256
from itertools import islice, takewhile
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.phrases import printable

_MOST_FILES, _MOST_GIB = 100_000, 1


class CorpusFile(Struct, frozen=True, gc=False):
    name: str
    """Its path in the case's folder, which is `$FILE`."""
    source: str
    sha256: str
    size: int
    is_executable: bool


def files_of(contract: Contract, scenario: Scenario) -> list[CorpusFile]:
    """Sorted by name. A glob that matches nothing is an error, or the scenario would prove nothing."""
    found: dict[str, CorpusFile] = {}
    for pattern in scenario.each:
        try:
            for file in _matching(os.path.realpath(contract.path.parent), pattern):
                if found.setdefault(file.name, file) != file:
                    raise ValueError(f"matches a second file that would be called {file.name}. Rename one")
        except (OSError, ValueError) as error:
            cause = f"cannot read {error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            message = f"{contract.path}:{scenario.line}: `Each: {pattern}` {cause}."
            raise OwedError("bad-glob", message) from None
    return [found[name] for name in sorted(found)]


def folder_of(contract: Contract, pattern: str) -> Path:
    """The deepest place that holds all that the glob can match."""
    fixed = takewhile(lambda part: not re.search(r"[*?\[{\\]", part), Path(pattern).parts)
    return contract.path.parent.joinpath(*fixed)


def name_of(path: str) -> str:
    return re.sub(r"^(?:/|\.\./)+", "", os.path.normpath(path))


def matches(pattern: str, name: str) -> bool:
    """Whether the glob would give a file this name, were the file there."""
    from wcmatch import glob

    return glob.globmatch(name, name_of(pattern), flags=glob.GLOBSTAR | glob.BRACE)


def forget() -> None:
    """The files are read once for each time that contracts are loaded."""
    _matching.cache_clear()


@lru_cache(maxsize=256)
def _matching(folder: str, pattern: str) -> tuple[CorpusFile, ...]:
    from wcmatch import glob

    try:
        listing = glob.iglob(pattern, root_dir=folder, flags=glob.GLOBSTAR | glob.BRACE | glob.NODIR)
        paths = list(islice(listing, _MOST_FILES + 1))
    # wcmatch does not export the exception for braces that expand too far.
    except Exception as error:
        raise ValueError(f"cannot be used as a glob ({error}). Simplify it") from None
    if not paths:
        raise ValueError("matches no file. Its path starts at the contract's folder")
    if len(paths) > _MOST_FILES:
        raise ValueError(f"matches more than {_MOST_FILES:,} files, the limit. Narrow it")
    return tuple(_read(os.path.join(folder, path), name_of(path)) for path in paths)  # noqa: PTH118


def _read(source: str, name: str) -> CorpusFile:
    status = os.stat(source)  # noqa: PTH116 - a Path for each of many thousand files is slow
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MOST_GIB * 2**30:
        raise ValueError(f"matches {printable(name)}, which is no plain file of at most {_MOST_GIB} GiB")
    if printable(name) != name:
        raise ValueError(f"matches {printable(name)}, whose name is not UTF-8. Rename it")
    with open(source, "rb", buffering=0) as file:  # noqa: PTH123
        digest = sha256(file.read()) if status.st_size < 2**20 else file_digest(file, "sha256")
    return CorpusFile(name, source, digest.hexdigest(), status.st_size, bool(status.st_mode & stat.S_IXUSR))
