"""What no single contract shows: one that is gone, the list of signers, and the gate's own state."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from owed.checks.base.contracts import approved_paths
from owed.checks.base.revision import Revision, approved_revision
from owed.checks.protocol import Job
from owed.contract.load import read_contract
from owed.errors import OwedError
from owed.model.approvals import SIGNERS
from owed.model.facts import FileChange
from owed.phrases import printable
from owed.state.files import STATE_FOLDER


def vanished(job: Job, revision: Revision) -> list[Path]:
    """The approved contracts, in the folders that this run draws on, that are no longer in their place."""
    gone = {revision.real(path.parent) / path.name for path in approved_paths(job) if not path.is_file()}
    return sorted(path for path in gone if _was_a_contract(revision, path))


def _was_a_contract(revision: Revision, path: Path) -> bool:
    """RPM and PyInstaller have `.spec` files too."""
    try:
        read_contract(path, revision)
    except OwedError:
        return False
    return True


def changes(job: Job, gone: Iterable[Path]) -> Iterator[FileChange]:
    root, revision = job.tree.root, approved_revision(job)

    def shown(file: Path) -> str:
        return printable(os.path.relpath(file))

    yield from (FileChange(kind="contract-removed", path=shown(file)) for file in gone)
    # Each list that could apply to this code root.
    for file in (folder / SIGNERS for folder in (root, *root.parents) if revision.covers(folder)):
        try:
            now = _signers(file.read_bytes())
        except OSError:
            now = set()
        then = _signers(revision.content(file) or b"")
        if lines := (
            *(f"- {line}" for line in sorted(then - now)),
            *(f"+ {line}" for line in sorted(now - then)),
        ):
            yield FileChange(
                kind="signers-changed" if revision.is_file(file) else "signers-added",
                path=shown(file),
                lines=lines,
            )
    # Untracked files there are in no change set, so these were added to git.
    kept = (
        each.path
        for each in (job.changes.changes if job.changes else ())
        if each.status not in ("deleted", "named")
    )
    if lines := tuple(f"+ {printable(path)}" for path in kept if path.partition("/")[0] == STATE_FOLDER):
        yield FileChange(kind="state-committed", path=shown(root / STATE_FOLDER), lines=lines)


def _signers(content: bytes) -> set[str]:
    lines = (" ".join(line.split()) for line in content.decode("utf-8-sig", "replace").split("\n"))
    return {line for line in lines if line and not line.startswith("#")}
