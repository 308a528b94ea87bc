"""Finds the environment in which a project's tests run."""

import os
import re
import shutil
import sys
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path

from owed import process
from owed.errors import OwedError
from owed.languages.runners.common import tail, text_or_empty
from owed.languages.runners.protocol import BUILD_SECONDS
from owed.repo.relocation import delete
from owed.repo.tree import Tree

MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "manage.py")
_FOR_TESTS = re.compile(r"^(tests?|testing|dev)\s*=", re.MULTILINE)
_UV_TABLES = {"dependency-groups": "--group", "project.optional-dependencies": "--extra"}


def find_environment(folder: Path, env: Mapping[str, str]) -> Path | None:
    """The active environment or the project's, whichever first has pytest."""
    local = list(local_environments(folder))
    active, conda = (env.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    # It may have been activated only to get at `owed`.
    if active and (local or locked_project(folder)) and Path(active).resolve() == Path(sys.prefix).resolve():
        is_plain = any(each.name in (".venv", "venv") for each in local)
        active = None if is_plain or not has_pytest(Path(active)) else active
    named = [Path(each) for each in (active, None if local else conda) if each]
    found = [*filter(_has_python, named), *local]
    return next(filter(has_pytest, found), found[0] if found else None)


def environment_for(tree: Tree, folder: Path, *, may_install: bool) -> Path | None:
    """Where there is a `uv.lock` and no environment, one is made, as `uv run` would."""
    found = find_environment(folder, tree.env)
    locked, uv = locked_project(folder), shutil.which("uv", path=tree.env.get("PATH"))
    if found or not (may_install and locked and uv) or os.path.lexists(locked / ".venv"):
        return found
    argv = [uv, "sync", "--frozen", "--all-packages"]
    for table in re.split(r"(?m)^\[", text_or_empty(locked / "pyproject.toml")):
        if flag := _UV_TABLES.get(table.partition("]")[0]):
            argv += (f"{flag}={name}" for name in _FOR_TESTS.findall(table))
    finished = process.run(argv, cwd=locked, env=tree.env, timeout=BUILD_SECONDS)
    if not finished.ok:
        delete(locked / ".venv")
        if not shutil.which("pytest", path=tree.env.get("PATH")):
            why = " ".join(tail(finished.text).split())
            raise OwedError("no-environment", f"there is no `.venv`, and `uv sync` could not make one: {why}")
    return find_environment(folder, tree.env)


def locked_project(folder: Path) -> Path | None:
    return next((each for each in _upward(folder) if (each / "uv.lock").is_file()), None)


def has_pytest(environment: Path) -> bool:
    return any(environment.glob("lib/*/*-packages/pytest"))


def is_of_tox(environment: Path) -> bool:
    return environment.parent.name == ".tox"


def project_folders(tree: Tree) -> list[Path]:
    named = (tree.root / path for path in tree.files if path.endswith(MANIFESTS))
    return sorted({tree.root, *(file.parent for file in named if file.name in MANIFESTS)})


def local_environments(folder: Path) -> Iterator[Path]:
    """In the folder and, as in a workspace, above it."""
    for each in _upward(folder):
        yield from own_environments(each)


def own_environments(folder: Path) -> list[Path]:
    of_uv = os.environ.get("UV_PROJECT_ENVIRONMENT") if (folder / "uv.lock").is_file() else None
    names = (of_uv, ".venv", "venv", "env")
    plain = [folder / name for name in names if name and _has_python(folder / name)]
    return plain or managed_environments(folder)


def managed_environments(folder: Path) -> list[Path]:
    """Poetry's, then those of tox that are for tests, the newest first."""
    of_tox = [each for each in folder.glob(".tox/*") if re.match(r"py|\d|test|unit", each.name)]
    kinds = (filter(_has_python, each) for each in (_of_poetry(folder), of_tox))
    return [each for kind in kinds for each in sorted(kind, key=lambda each: -each.stat().st_mtime)]


def _of_poetry(folder: Path) -> list[Path]:
    """It names an environment after a hash of the project's path."""
    if not (folder / "poetry.lock").is_file():
        return []
    env, home = os.environ, Path(os.environ.get("HOME", folder))
    usual = (
        home / "Library/Caches" if sys.platform == "darwin" else env.get("XDG_CACHE_HOME") or home / ".cache"
    )
    cache = Path(env.get("POETRY_CACHE_DIR") or Path(usual, "pypoetry"))
    mark = urlsafe_b64encode(sha256(os.fsencode(folder.resolve())).digest()).decode()[:8]
    return list(Path(env.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs").glob(f"*-{mark}-py*"))


def _upward(folder: Path) -> list[Path]:
    """As far as the top of its repository."""
    upward = [folder, *folder.parents]
    return upward[: 1 + next((at for at, each in enumerate(upward) if (each / ".git").exists()), 0)]


def _has_python(environment: Path) -> bool:
    # A dangling link counts: a broken environment is reported, not passed over.
    return os.path.lexists(environment / "bin" / "python")
