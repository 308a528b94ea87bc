"""Paths as a CI system wants them: from the top of the repository."""

import os
from pathlib import Path

from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES
from owed.repo.git import find_repository
from owed.report.entries import Entry


class Locations:
    def __init__(self, code: Path) -> None:
        self._code = code.resolve()
        repository = find_repository(self._code)
        self._top = repository.top if repository else Path.cwd()

    def name(self, file: Path) -> str:
        return Path(os.path.relpath(file.parent.resolve() / file.name, self._top)).as_posix()

    def of(self, entry: Entry) -> tuple[str, int] | None:
        """The line that the verdict names, if that is in the repository; else the contract's."""
        path, _, line = entry.location.rpartition(":")
        if not (line.isascii() and line.isdigit()):
            path, line = entry.location, "1"
        # A contract goes by the path that was typed, and source by its path from the code root.
        root = Path() if path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES) else self._code
        for file in (root / path, self._top / path):
            if os.path.isfile(file) and not self.name(file).startswith("../"):  # noqa: PTH113 - never raises
                return self.name(file), max(1, int(line))
        return self.in_contract(entry)

    def in_contract(self, entry: Entry) -> tuple[str, int] | None:
        return (self.name(entry.contract), entry.line) if entry.contract else None
