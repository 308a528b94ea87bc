"""Runs a contract's `build` line."""

from collections.abc import Callable
from pathlib import Path

from owed import process
from owed.languages.runners.protocol import BUILD_SECONDS


def build(command: str, root: Path, progress: Callable[[str], None]) -> process.Finished:
    progress(f"building: {command}")
    return process.run(["sh", "-c", command], cwd=root, timeout=BUILD_SECONDS)
