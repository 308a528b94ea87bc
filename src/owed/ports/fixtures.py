"""What a folder of fixtures holds that a clone would not, so that its records would be stale there."""

import os
from pathlib import Path

from owed.phrases import first_names
from owed.repo.git import find_repository

_NAMES_SHOWN = 3


def lost_in_a_clone(folder: Path, root: Path) -> str | None:
    """A warning that names them, if there are any."""
    repository, real = find_repository(root.resolve()), folder.resolve()
    if repository is None or not real.is_relative_to(repository.top):
        return None
    if ignored := repository.ignored_in(real):
        cause, fix = f"git ignores {_some(folder, ignored)}", "Use `git add -f`, or delete and record again"
    elif empty := sorted(
        os.path.relpath(path, real) for path, folders, files in os.walk(real) if not (folders or files)
    ):
        cause, fix = f"git keeps no empty folder: {_some(folder, empty)}", "Put a file in, and record again"
    else:
        return None
    return f"the recording will be stale in a fresh clone, since {cause}. {fix}"


def _some(folder: Path, names: list[str]) -> str:
    return first_names([str(folder / name) for name in names], _NAMES_SHOWN)
