"""The latest `owed check`, kept so that `owed report` can show it beside the diff, and run nothing."""

import os
from hashlib import sha256
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.base import Revision
from owed.checks.inputs import Identity
from owed.checks.protocol import Job
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES
from owed.model.results import NotChecked
from owed.phrases import printable
from owed.policy.report import ChangeReport, Report
from owed.repo.tree import Tree
from owed.state.own_files import tree_fingerprint
from owed.state.store import Store

_KEY = "last check"
MOST_FILE_BYTES = 2**19


class _Saved(Struct, frozen=True, kw_only=True):
    base: str
    commit: str
    files_sha256: str
    inputs: str
    paths: tuple[tuple[bytes, bytes], ...]
    """Each changed file's name at the base, and now."""
    change: ChangeReport
    not_checked: tuple[NotChecked, ...]


class ChangedFile(Struct, frozen=True):
    path: str
    old_path: str
    then: bytes | None
    now: bytes | None
    """Both are cut one byte past `MOST_FILE_BYTES`."""


class LastCheck(Struct, frozen=True, kw_only=True):
    base: str
    commit: str
    change: ChangeReport
    """With the findings on contracts too."""
    not_checked: tuple[NotChecked, ...]
    files: tuple[ChangedFile, ...]

    @property
    def passed(self) -> bool:
        return not any(each.owed for each in self.change.findings)


def save_check(job: Job, report: Report) -> None:
    assert report.change and job.changes and job.base
    identity, earlier = Identity(job.tree.root, job.store), job.store.read("facts", _KEY, _Saved)
    files = _with_contracts(job.tree, job.tree_sha256)
    # Taking the inputs looks at every installed file, which a run that was reused should not pay for.
    known = earlier.inputs if earlier and earlier.files_sha256 == files and report.change.is_reused else ""
    saved = _Saved(
        base=printable(job.options.base or ""),
        commit=job.base,
        files_sha256=files,
        inputs=known if known and not identity.change(known, job.files.entries) else identity.take(job),
        paths=tuple((os.fsencode(each.paths[0]), os.fsencode(each.path)) for each in job.changes.changes),
        change=replace(report.change, findings=tuple(replace(each, result=None) for each in report.findings)),
        not_checked=tuple(report.all_not_checked),
    )
    job.store.write("facts", _KEY, saved)


def read_check(tree: Tree) -> LastCheck | str | None:
    """Where it no longer holds, what has changed since."""
    store = Store(tree.root, read_only=True)
    if not ((saved := store.read("facts", _KEY, _Saved)) and tree.repository):
        return None
    fingerprint = tree_fingerprint(tree)
    if saved.files_sha256 != _with_contracts(tree, fingerprint.digest):
        return "a file"
    if change := Identity(tree.root, store).change(saved.inputs, fingerprint.entries):
        return change
    if not tree.repository.commit(saved.commit):
        return "the base"
    base, files = Revision(tree.repository, saved.commit), []
    for old, new in (map(os.fsdecode, names) for names in saved.paths):
        is_link = base.real(tree.root / old) != Path(os.path.normpath(tree.root / old))
        then, now = b"" if is_link else base.content(tree.root / old), _present(tree, new)
        files.append(ChangedFile(printable(new), printable(old), then and then[: MOST_FILE_BYTES + 1], now))
    return LastCheck(
        base=saved.base,
        commit=saved.commit,
        change=saved.change,
        not_checked=saved.not_checked,
        files=tuple(files),
    )


def _present(tree: Tree, path: str) -> bytes | None:
    """A link is shown as its target's name: the page is passed on, and the target may be private."""
    file = tree.root / path
    if file.is_symlink():
        return os.fsencode(file.readlink())
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        return opened.read(MOST_FILE_BYTES + 1)


def _with_contracts(tree: Tree, tree_sha256: str) -> str:
    """The fingerprint leaves them out."""
    paths = (path for path in tree.files if path.endswith(CONTRACT_AND_EVIDENCE_SUFFIXES))
    terms = [(path, sha256(tree.read(path)).hexdigest()) for path in paths]
    return sha256(ascii((tree_sha256, terms)).encode()).hexdigest()
