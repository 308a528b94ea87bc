"""The project's own files."""

from functools import cached_property
from pathlib import Path


class Tree:
    """The files below a code root, listed once however many layers ask."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    @cached_property
    def files(self) -> tuple[str, ...]:
        """Sorted paths, relative to the root, with `/` between their parts."""
        skipped = {".git", ".owed", ".venv", "node_modules", "target", "__pycache__"}
        found = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return tuple(sorted(path.as_posix() for path in found if skipped.isdisjoint(path.parts)))

    def read(self, path: str) -> bytes:
        """The content of one of `files`."""
        return (self.root / path).read_bytes()
