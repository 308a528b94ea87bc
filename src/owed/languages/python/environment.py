"""Finds a project's own Python environment, and makes sure that it runs the sources as they are now."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from owed.languages.runners.protocol import Batch
from owed.repo.tree import Tree


def find_environment(folder: Path, env: Mapping[str, str]) -> Path | None:
    """The active environment or the project's, whichever first has pytest."""
    local = list(_local_environments(folder))
    active, conda = (env.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    # It may have been activated only to get at `owed`.
    if active and local and Path(active).resolve() == Path(sys.prefix).resolve():
        active = None
    named = [Path(each) for each in (active, None if local else conda) if each]
    found = [*filter(_has_python, named), *local]
    with_pytest = (each for each in found if any(each.glob("lib/*/site-packages/pytest")))
    return next(with_pytest, found[0] if found else None)


def prepare(batch: Batch, environment: Path | None) -> dict[str, str]:
    """Drop stale bytecode, and give the variables of a shell in which `environment` is active."""
    env = dict(batch.tree.env)
    if environment:
        env["PATH"] = f"{environment / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
        if (environment / "pyvenv.cfg").exists():
            env["VIRTUAL_ENV"] = str(environment)
    # Committed bytecode need not be its source's, and is not ours to delete.
    if not any(path.endswith(".pyc") and "__pycache__/" in path for path in batch.tree.files):
        with suppress(OSError):
            _drop_stale_bytecode(batch.tree, env.get("PYTHONPYCACHEPREFIX"))
            return env
    return {**env, "PYTHONPYCACHEPREFIX": str(batch.scratch / "bytecode")}


def _has_python(environment: Path) -> bool:
    # A dangling link counts: a broken environment is reported, not passed over.
    return os.path.lexists(environment / "bin" / "python")


def _local_environments(folder: Path) -> Iterator[Path]:
    """In the folder and, as in a workspace, above it as far as the top of its repository."""
    upward = [folder, *folder.parents]
    top = next((at for at, each in enumerate(upward) if (each / ".git").exists()), 0)
    for each in upward[: top + 1]:
        yield from filter(_has_python, (each / ".venv", each / "venv"))


def _drop_stale_bytecode(tree: Tree, prefix: str | None) -> None:
    """Python trusts a .pyc if the source has the same size and whole second, so it misses quick edits."""
    for folder in {path.rpartition("/")[0] for path in tree.files if path.endswith(".py")}:
        sources = tree.root / folder
        cache = tree.root / prefix / sources.relative_to("/") if prefix else sources / "__pycache__"
        for compiled in cache.glob("*.pyc"):
            try:
                source = (sources / f"{compiled.name.partition('.')[0]}.py").stat()
                if source.st_ctime_ns >= compiled.stat().st_mtime_ns:
                    compiled.unlink()
            except FileNotFoundError:
                continue
