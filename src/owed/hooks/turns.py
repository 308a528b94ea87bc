"""What the project held when the agent's turn began, so that its work is told from the person's."""

import os
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from owed.checks.inputs import Identity
from owed.contract.load import find_contracts
from owed.hooks.events import Event
from owed.model.names import CONTRACT_AND_EVIDENCE_SUFFIXES
from owed.phrases import printable
from owed.policy.stored import SavedRun
from owed.repo.changes import find_changes
from owed.repo.git import GitError
from owed.repo.tree import Tree
from owed.state.own_files import tree_fingerprint
from owed.state.store import Store

SPECS = Path("specs")
_TERMS = (*CONTRACT_AND_EVIDENCE_SUFFIXES, "allowed_signers")

Files = dict[str, str]
"""A digest for each path."""


class Turn(Struct, frozen=True, kw_only=True):
    files: Files
    head: str | None
    inputs: str = ""
    """The key of how the toolchain and the ignored files, which saved results rest on, were then."""
    guessed: bool = False
    """Nobody saw it begin, so git's history stands in."""
    over: bool = False
    unsettled: Files = {}
    """What the paths changed by earlier turns that did not pass held before. Empty for an added one."""
    unsettled_since: str | None = None
    """The commit at which the first of those turns began."""
    least_owed: int | None = None
    blocks: int = 0
    """Since `least_owed` last fell."""

    def changed(self, now: Files) -> Files:
        """The paths to judge, each with what it held before."""
        before = self.files | self.unsettled
        paths = sorted(before.keys() | now.keys())
        return {path: before.get(path, "") for path in paths if before.get(path, "") != now.get(path, "")}


def read(root: Path, session: str) -> Turn | None:
    return Store(root).read("turns", session, Turn)


def write(root: Path, session: str, turn: Turn) -> bool:
    return Store(root).write("turns", session, turn)


def holds_terms(path: str) -> bool:
    return path.endswith(_TERMS)


def find_root(event: Event) -> Path | None:
    """The agent may have gone into a subfolder, or out of the project, or have deleted its contracts."""
    for start in (*event.folders, *_launched_in()):
        folders = []
        for folder in (start.resolve(), *start.resolve().parents):
            folders.append(folder)
            if (folder / ".git").exists():
                break
        known = [folder for folder in folders if read(folder, event.session)]
        for folder in known or folders:
            if known or ((folder / SPECS).is_dir() and find_contracts(folder / SPECS)):
                return folder
    return None


def find_top(event: Event) -> Path | None:
    """The root of a project that has no contracts."""
    starts = (each.resolve() for each in (*_launched_in(), *event.folders))
    return next((up for each in starts for up in (each, *each.parents) if (up / ".git").exists()), None)


def _launched_in() -> list[Path]:
    return [Path(name) for name in [os.environ.get("CLAUDE_PROJECT_DIR")] if name]


def files_of(tree: Tree) -> Files:
    """The tree's fingerprint leaves contracts and their evidence out, and here they count."""
    files = {printable(path): entry for path, entry in tree_fingerprint(tree).entries.items()}
    listed = (path.relative_to(tree.root).as_posix() for path in (tree.root / SPECS).rglob("*"))
    for path in filter(holds_terms, {*tree.files, *listed}):
        if (tree.root / path).is_file():
            files[printable(path)] = sha256(tree.read(path)).hexdigest()
    return files


def inputs_of(tree: Tree, files: Files) -> str:
    store = Store(tree.root)
    keys = (proof.inputs for run in store.read_all("proofs", SavedRun) for proof in run.proofs.values())
    return Identity(tree.root, store).retake(keys, files)


def is_idle(turn: Turn, tree: Tree, now: Files) -> bool:
    """Whether no input of the gate has changed since the turn began."""
    return turn.files == now and not (
        turn.inputs and Identity(tree.root, Store(tree.root)).change(turn.inputs, now)
    )


def head_of(tree: Tree) -> str | None:
    return tree.repository.commit("HEAD") if tree.repository else None


def begin(tree: Tree, session: str) -> None:
    last = read(tree.root, session)
    # A prompt in the middle of a turn, or after an interruption, does not start a new one.
    if last and not last.over:
        return
    head = head_of(tree)
    # A person who commits what the agent left has taken it over.
    unsettled, since = (last.unsettled, last.unsettled_since) if last and last.head == head else ({}, None)
    files = files_of(tree)
    inputs = inputs_of(tree, files)
    turn = Turn(files=files, head=head, inputs=inputs, unsettled=unsettled, unsettled_since=since)
    write(tree.root, session, turn)


def guess(tree: Tree, now: Files, base: str | None) -> Turn:
    """All that is on this branch alone, or not pushed, or not committed, may be the agent's."""
    repository, head = tree.repository, head_of(tree)
    if not (repository and head):
        return Turn(files={}, head=None, guessed=True)
    start = base or repository.branch_point()
    if start == head and repository.commit("@{upstream}"):
        start = "@{upstream}"
    try:
        found = find_changes(tree, paths=(), scope="none", base=start)
    except GitError:
        found = None
    if found is None:
        return Turn(files={}, head=None, guessed=True)
    files = dict(now)
    for change in found.changes:
        for path in map(printable, change.paths):
            if change.status == "added":
                files.pop(path, None)
            elif not path.startswith("../"):
                files[path] = "as committed"
    return Turn(files=files, head=found.base, guessed=True)
