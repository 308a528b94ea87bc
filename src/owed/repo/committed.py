"""A commit's files as a checkout gives them: through filters such as LFS, and with their line endings."""

import os
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from owed.repo.git import Repository

_NO_SPLIT = ("-c", "core.splitIndex=false")


class Committed(Repository):
    """The attributes are the commit's own, so that a change cannot alter how its base reads."""

    def __init__(self, top: Path, revision: str) -> None:
        super().__init__(top)
        self.revision = revision

    def file(self, path: str) -> bytes | None:
        stored, has_crlf = self.content(f"{self.revision}:{path}"), _has_crlf(self.top / path)
        if stored is None or not (has_crlf or self._has_filters):
            return stored
        with tempfile.TemporaryDirectory(prefix="owed-") as folder:
            self.write([path], Path(folder), crlf=has_crlf)
            file = Path(folder, path)
            return stored if file.is_symlink() else file.read_bytes()

    def write(self, paths: Sequence[str], folder: Path, *, crlf: bool = False) -> None:
        """`core.autocrlf` applies only with `crlf`, since the file on disk may never have been converted."""
        with tempfile.TemporaryDirectory(prefix="owed-index-") as scratch:
            git = Repository(self.top, Path(scratch, "index"))
            git._run(*_NO_SPLIT, "read-tree", self.revision)
            options = (*(() if crlf else ("-c", "core.autocrlf=false")), f"--work-tree={folder}")
            git._run(*options, "checkout-index", "--force", "-z", "--stdin", paths=paths)

    @cached_property
    def _has_filters(self) -> bool:
        rewriting = "[[:space:]](filter=|working-tree-encoding=|ident)"
        return self._try("grep", "-qE", rewriting, self.revision, "--", ":(glob)**/.gitattributes").ok


def _has_crlf(file: Path) -> bool:
    if not (os.access(file, os.R_OK) and file.is_file()):
        return False
    with file.open("rb") as opened:
        return opened.readline(2**24).endswith(b"\r\n")
