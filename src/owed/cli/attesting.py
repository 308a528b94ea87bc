"""`--attest FILE`: notes which files are about to be judged, and writes the statement about them."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from owed.cli import output
from owed.contract import places
from owed.errors import OwedError, UsageError
from owed.policy.report import Report
from owed.repo.byproducts import Caches
from owed.repo.git import Snapshot
from owed.report import attestation
from owed.state.files import write_atomically
from owed.state.own_files import paths_aside, set_aside


class Witness:
    def __init__(self, file: Path, code: Path, reports: Sequence[str]) -> None:
        """`reports` are the files that `merge` reads, which the shards did not see."""
        self._reports = {Path(report).resolve() for report in reports}
        self._file, self._root = file.resolve(), code.resolve()
        _withdraw_earlier(file, self._root)
        if not (repository := places.open_tree(code).repository):
            raise OwedError(
                "git", f"--attest names a git tree, and {code} is in no repository; run `git init`"
            )
        self._repository = repository
        self._in_sight = self._file.is_relative_to(repository.top) and not repository.ignores(self._file)
        if self._in_sight and self._file.suffix != ".json":
            raise UsageError(
                f"--attest: the next run would take {file} for a change to the work; "
                "end its name in .json, have git ignore it, or put it outside the repository"
            )
        self._before = self._snapshot()

    def attest(self, report: Report) -> None:
        base = self._repository.merge_base(report.options.base) if report.options.base else None
        statement = attestation.statement(report, self._before, self._snapshot(), base)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, output.json_bytes(statement))
        if self._in_sight:
            set_aside(self._root, self._file)

    def _snapshot(self) -> Snapshot:
        top = self._repository.top
        caches = Caches(top)
        aside = self._reports | {(self._root / path).resolve() for path in paths_aside(self._root)}
        return self._repository.snapshot(lambda path: caches.covers(path) or top / path in aside)


def withdraw_named(words: Sequence[str]) -> None:
    """For a command line that may not have been understood. Only an untracked statement is removed."""
    for flag, value in pairwise(part for word in words for part in word.split("=", word.startswith("--"))):
        with suppress(OwedError, OSError):
            if flag == "--attest":
                _withdraw_earlier(Path(value), Path(value).resolve().parent)


def _withdraw_earlier(named: Path, root: Path) -> None:
    """An earlier PASSED must not outlive a run that ends in an error."""
    file = named.resolve()
    if not file.exists():
        return
    content = file.read_bytes() if file.is_file() else None
    if content is None or (content and not _is_statement(content)):
        raise UsageError(f"--attest: {named} exists and is no test-result statement; name another file")
    repository = places.open_tree(root).repository
    if repository and file.is_relative_to(repository.top) and repository.tracks(file):
        raise UsageError(f"--attest: git tracks {named}, and no tree can hold its own id; name another file")
    file.unlink()


def _is_statement(content: bytes) -> bool:
    try:
        return msgspec.json.decode(content, type=dict).get("predicateType") == attestation.PREDICATE_TYPE
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False
