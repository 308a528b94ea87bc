"""Runs a project's build, and again only when the project's files may have changed."""

import os
from collections.abc import Mapping

from owed import process
from owed.languages.runners.common import broken, ending
from owed.languages.runners.protocol import BUILD_SECONDS
from owed.model.facts import Record
from owed.phrases import one_line
from owed.repo.tree import Tree


def build(
    command: str, tree: Tree, *, package: str | None = None, env: Mapping[str, str] | None = None
) -> process.Finished:
    """The contract's `build:`, or what the package in the folder `package` runs before its tests."""
    env = env or tree.env
    if (last := tree.builds.get(package)) and last[0] == _state(command, tree, env):
        return last[1]
    folder = tree.root / (package or "")
    finished = process.run(["/bin/sh", "-c", command], cwd=folder, env=env, timeout=BUILD_SECONDS)
    tree.builds[package] = _state(command, tree, env), finished
    return finished


def build_failure(
    command: str, tree: Tree, *, package: str | None = None, env: Mapping[str, str] | None = None
) -> Record | None:
    """Builds, and gives the record that stands for every test if that fails."""
    try:
        finished = build(command, tree, package=package, env=env)
    except process.CannotStartError as error:
        return broken("the tests", error.message, cause="build")
    if finished.ok:
        return None
    how = "did not finish" if finished.timed_out else f"failed ({ending(finished)})"
    reason = f"the build `{one_line(command)}` {how}, so no test ran"
    return broken("the tests", reason, finished.text, "build")


def _state(command: str, tree: Tree, env: Mapping[str, str]) -> int:
    stamps = tuple((path, _stamp(f"{tree.root}/{path}")) for path in tree.files)
    return hash((command, frozenset(env.items()), stamps))


def _stamp(file: str) -> tuple[int, ...]:
    try:
        status = os.stat(file)  # noqa: PTH116 - a Path for each of many thousand files is slow
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
