"""The working-copy change of a Jujutsu repository."""

import os
from pathlib import Path

from owed import process
from owed.errors import OwedError

_ENTRY = r'status ++ "\0" ++ source.path() ++ "\0" ++ target.path() ++ "\0"'


def workspace(folder: Path) -> Path:
    return Path(os.fsdecode(_run(folder, "root")).removesuffix("\n")).resolve()


def change_id(folder: Path) -> str:
    asked = ("log", "--ignore-working-copy", "--no-graph", "--revisions=@", "--template=change_id.short()")
    return _run(folder, *asked).decode().strip()


def differences(top: Path) -> list[tuple[str, str, str]]:
    """The status, old path and new path of each changed file."""
    fields = os.fsdecode(_run(top, "diff", "--template", _ENTRY)).split("\0")[:-1]
    return list(zip(fields[0::3], fields[1::3], fields[2::3], strict=True))


def line_counts(top: Path) -> list[tuple[int, int]]:
    """Lines added and deleted, in the order of `differences`."""
    patches = (b"\n" + _run(top, "diff", "--git")).split(b"\ndiff --git ")[1:]
    hunks = (patch.partition(b"\n@@")[2] for patch in patches)
    return [(text.count(b"\n+"), text.count(b"\n-")) for text in hunks]


def _run(folder: Path, *arguments: str) -> bytes:
    argv = ("jj", "--no-pager", "--color=never", *arguments)
    try:
        finished = process.run(argv, cwd=folder, timeout=300, limit=None, keeper=False)
    except process.CannotStartError as error:
        said = error.message
    else:
        if finished.ok:
            return finished.stdout
        said = " ".join(finished.stderr.decode(errors="replace").split())
    fix = "It needs a current jj and a jj repository; under git alone, use `--change-scope worktree`"
    raise OwedError("jj", f"--change-scope jj failed in {folder}: {said}. {fix}.")
