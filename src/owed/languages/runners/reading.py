"""Reads a project's file for a guess at its tests."""

from pathlib import Path


def text_or_empty(file: Path) -> str:
    """A file that cannot be read is for the runner's own tool to complain about."""
    try:
        return file.read_text(encoding="utf-8", errors="replace").removeprefix("\ufeff")
    except (OSError, ValueError):
        return ""
