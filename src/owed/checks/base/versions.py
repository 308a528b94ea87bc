"""A file as it was approved, and as it is now. Paths are relative to the code root."""

from functools import cached_property

from owed.checks.base.revision import approved_revision
from owed.checks.protocol import Job
from owed.languages.versions import Edits as Edits
from owed.languages.versions import text_of as text_of
from owed.repo.git import is_checkout


class Versions:
    def __init__(self, job: Job) -> None:
        assert job.changes
        self.tree = job.tree
        self._job, self._changes = job, job.changes
        self._approved: Edits = {}

    @cached_property
    def changed(self) -> tuple[str, ...]:
        """The files that differ, with both names of a rename."""
        return tuple(path for path in self._changes.paths if not is_checkout(self.tree.root / path))

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The present path, by the approved one."""
        return {change.old_path: change.path for change in self._changes.changes if change.old_path}

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Every file of either revision."""
        return tuple(sorted({*self.tree.files, *self.changed}))

    def present(self, path: str) -> bytes | None:
        file = self.tree.root / path
        return self.tree.read(path) if file.is_file() else None

    def approved(self, path: str) -> bytes | None:
        if path not in self._changed:
            return self.present(path)
        if path not in self._approved:
            self._approved[path] = approved_revision(self._job).content(self.tree.root / path)
        return self._approved[path]

    @cached_property
    def _changed(self) -> frozenset[str]:
        return frozenset(self.changed)
