"""Run logs in agent-spec's shape: one JSON file for each run, in a folder `.agent-spec/runs`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct

from owed.errors import OwedError
from owed.model.results import Summary
from owed.phrases import printable
from owed.policy.report import ContractReport
from owed.repo import jj
from owed.repo.tree import Tree
from owed.state.files import write_atomically

RUNS = Path(".agent-spec", "runs")
_SUMMARY = re.compile(r"(\d{1,9})/(\d{1,9}) passed, (\d{1,9}) failed, (\d{1,9}) skipped, (\d{1,9}) uncertain")
_LONGEST_NAME = 160


class Revision(Struct, frozen=True, omit_defaults=True):
    vcs_type: str
    change_ref: str


class RunLog(Struct, frozen=True, kw_only=True, omit_defaults=True):
    spec_name: str
    spec_path: str = ""
    spec_fingerprint: str = ""
    passing: bool
    summary: str
    timestamp: int
    vcs: Revision | None = None

    @property
    def counts(self) -> Summary | None:
        if not (found := _SUMMARY.match(self.summary)):
            return None
        passed, total, *others = map(int, found.groups())
        failed, skipped, uncertain = others
        return Summary(total, passed, failed, skipped, uncertain, max(0, total - passed - sum(others)))


def worded(summary: Summary) -> str:
    waiting = f", {summary.pending_review} pending review" if summary.pending_review else ""
    return (
        f"{summary.passed}/{summary.total} passed, {summary.failed} failed, "
        f"{summary.skipped} skipped, {summary.uncertain} uncertain{waiting}"
    )


def folder_for(asked: Path) -> Path:
    """`asked/.agent-spec/runs`, without repeating what `asked` ends in already."""
    asked = Path(os.path.abspath(asked))  # noqa: PTH100 - a link keeps the name that was typed
    if asked.parts[-2:] == RUNS.parts:
        return asked
    return asked / RUNS.name if asked.name == RUNS.parent.name else asked / RUNS


def write(folder: Path, part: ContractReport, seconds: int, tree: Tree) -> None:
    contract = part.contract
    log = RunLog(
        spec_name=contract.name,
        spec_path=printable(str(contract.path.resolve())),
        spec_fingerprint=_fnv1a(contract.path.read_bytes()),
        passing=part.passed,
        summary=worded(part.summary),
        timestamp=seconds,
        vcs=_revision(tree),
    )
    folder.mkdir(parents=True, exist_ok=True)
    # A folder that has logs and no such file may be one that its owner commits.
    if not any(folder.glob("*.json")) and not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    name = re.sub(r"[^\w-]", "_", contract.name).encode()[:_LONGEST_NAME].decode(errors="ignore")
    _create(folder, f"{seconds}-{name}", msgspec.json.format(msgspec.json.encode(log)) + b"\n")


def read(folder: Path) -> Iterator[tuple[str, RunLog]]:
    """Each readable log with its file's name."""
    with suppress(OSError, ValueError):
        # A second's first log has the shortest name.
        for file in sorted(folder.glob("*.json"), key=lambda file: (len(file.name), file.name)):
            with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
                if file.is_file():
                    yield file.name, msgspec.json.decode(file.read_bytes(), type=RunLog)


def jj_change(root: Path) -> str | None:
    with suppress(OwedError):
        if any((folder / ".jj").is_dir() for folder in (root, *root.parents)):
            return jj.change_id(root)
    return None


def _revision(tree: Tree) -> Revision | None:
    if change := jj_change(tree.root):
        return Revision("jj", change)
    with suppress(OwedError):
        if tree.repository and (commit := tree.repository.commit("HEAD")):
            return Revision("git", commit[:7])
    return None


def _create(folder: Path, stem: str, content: bytes) -> None:
    """The file appears whole, under a name that no other run has."""
    draft = folder / f".{os.urandom(6).hex()}.tmp"
    try:
        draft.write_bytes(content)
        for attempt in count(1):
            with suppress(FileExistsError):
                _claim(draft, folder / (f"{stem}.json" if attempt == 1 else f"{stem}_{attempt}.json"))
                return
    finally:
        draft.unlink(missing_ok=True)


def _claim(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)
    except OSError:
        # Not every file system has links. A name that is taken fails here too.
        target.touch(exist_ok=False)
        draft.replace(target)


def _fnv1a(content: bytes) -> str:
    digest = 0xCBF29CE484222325
    for byte in content:
        digest = (digest ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return f"{digest:016x}"
