"""What no single contract shows: one that is gone, the list of signers, and the gate's own state."""

from collections.abc import Iterator
from pathlib import Path

from owed.checks.approvals.trust import SIGNERS
from owed.checks.base.contracts import approved_paths
from owed.checks.base.revision import Revision
from owed.checks.protocol import Job
from owed.contract.load import read_contract
from owed.errors import OwedError
from owed.repo.changes import relative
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


def signer_departures(job: Job, revision: Revision) -> Iterator[tuple[str, list[str]]]:
    """Each list that could apply to this code root, with its lines that went or came."""
    root = job.tree.root
    for file in (folder / SIGNERS for folder in (root, *root.parents) if revision.covers(folder)):
        try:
            now = _signers(file.read_bytes())
        except OSError:
            now = set()
        then = _signers(revision.content(file) or b"")
        lines = [f"- {line}" for line in sorted(then - now)] + [f"+ {line}" for line in sorted(now - then)]
        if lines:
            yield relative(file, root), lines


def _signers(content: bytes) -> set[str]:
    lines = (" ".join(line.split()) for line in content.decode("utf-8-sig", "replace").split("\n"))
    return {line for line in lines if line and not line.startswith("#")}


def committed_state(job: Job) -> list[str]:
    """Untracked files there are in no change set, so these were added to git."""
    changes = job.changes.changes if job.changes else ()
    kept = (change.path for change in changes if change.status not in ("deleted", "named"))
    return [path for path in kept if path.partition("/")[0] == STATE_FOLDER]
