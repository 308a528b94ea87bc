"""Runs a contract's `build` line."""

from collections.abc import Callable

from owed import process
from owed.languages.runners.protocol import BUILD_SECONDS
from owed.repo.tree import Tree


def build(command: str, tree: Tree, progress: Callable[[str], None]) -> process.Finished:
    progress(f"building: {command}")
    return process.run(["sh", "-c", command], cwd=tree.root, env=tree.env, timeout=BUILD_SECONDS)
