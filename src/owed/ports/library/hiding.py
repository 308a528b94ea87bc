"""The files of an original that is a library."""

import os
from itertools import islice
from pathlib import Path

from msgspec import Struct

from owed.languages.files import role_of
from owed.languages.registry import any_language
from owed.ports.library.serving import whereabouts
from owed.ports.model import Program

_MOST_FILES = 5_000
# Shorter files are often alike by chance.
_LEAST_BYTES = 200


class Files(Struct, frozen=True, kw_only=True):
    main: str | None = None
    rebuild: str | None = None
    """The rebuild's main file."""
    hidden: frozenset[str] = frozenset()
    parts: tuple[str, ...] = ()
    """Its files of code, whose copies are to be hidden too."""
    is_one_file: bool = True
    gap: str = ""


def files_of(original: Program, rebuild: Program) -> Files:
    found, own = whereabouts(original), [os.path.realpath(each) for each in whereabouts(rebuild) or ()]
    if found is None:
        return Files(gap="its driver needs it too")
    paths = [Path(each).resolve() for each in found]
    needed = [Path(each) for each in (*own[:1], rebuild.root or "/")]
    hidden = {
        path for path in paths if path.exists() and not any(each.is_relative_to(path) for each in needed)
    }
    inside = (Path(top, name) for path in hidden for top, _, names in os.walk(path) for name in names)
    code = list(
        islice((each for each in inside if role_of(each.name) == "code" and each.is_file()), _MOST_FILES)
    )
    parts = [
        str(each)
        for each in code
        if each.stat().st_size >= _LEAST_BYTES and not any_language("package_file").search(str(each))
    ]
    return Files(
        main=str(paths[0]) if paths and not paths[0].is_dir() else None,
        rebuild=own[0] if own else None,
        hidden=frozenset(map(str, hidden)),
        parts=tuple(parts),
        is_one_file=len(code) < 2,
    )
