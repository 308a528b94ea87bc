"""The git hook: our lines, and how they join a hook that is already there."""

import os
import re
import shlex
import sys
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.repo.git import GitError, find_repository

_SHELL = re.compile(rb"#![^\n]*[/ ](?:ba|da|k|z)?sh(?: [^\n]*)?\n")
_ASIDE = "pre-commit.before-owed"
# Other branches, worktrees and repositories may share the hook, and have no contracts.
_LINES = """\
if [ -d {specs} ] || git cat-file -e HEAD:{specs} 2>/dev/null; then
  (
    PATH="$PATH":{fallback}
    command -v owed >/dev/null || {{
      echo "owed is not on PATH, so this commit was not checked. Install it, or use --no-verify." >&2
      exit 1
    }}
    owed guard{code}
  ) || exit 1
fi
"""
_CHAIN = f"""\
earlier="$(dirname "$0")/{_ASIDE}"
if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi
"""


class Plan(Struct, frozen=True):
    path: Path
    content: bytes
    aside: Path | None = None
    """Where the present hook goes, if our lines cannot go into it."""


def plan(root: Path) -> Plan:
    repository = find_repository(root.resolve())
    if repository is None:
        raise GitError(f"no git repository tracks {root.resolve()}. Run `git init`, or give --agent alone.")
    folder = repository.hooks_folder()
    if folder.exists() and not folder.is_dir():
        raise GitError(f"git looks for hooks in {folder}, which is no folder. Change `core.hooksPath`.")
    project = root.resolve().relative_to(repository.top)
    name = ascii(str(project))
    opening, closing = f"# owed begins: {name}\n".encode(), f"# owed ends: {name}\n".encode()
    versioned = folder.is_relative_to(repository.top) and ".git" not in folder.parts
    block = opening + _lines(project, versioned=versioned) + closing

    path = Path(os.path.relpath(folder)) / "pre-commit"
    if not os.path.lexists(path):
        return Plan(path, b"#!/bin/sh\n" + block)
    present = path.read_bytes() if path.exists() else b""
    before, _, rest = present.partition(opening)
    if closing in rest:
        return Plan(path, before + block + rest.partition(closing)[2])
    if (shebang := _SHELL.match(present)) and os.access(path, os.X_OK) and not path.is_symlink():
        # First, because the rest may end in `exit` or `exec`.
        return Plan(path, shebang[0] + block + present[shebang.end() :])
    if os.path.lexists(aside := path.with_name(_ASIDE)):
        message = f"{path} has to make way, and {aside} is taken. Nothing was installed; remove one of them."
        raise OwedError("hook-in-the-way", message)
    return Plan(path, b"#!/bin/sh\n" + block + _CHAIN.encode(), aside)


def _lines(project: Path, *, versioned: bool) -> bytes:
    # An editor commits without the shell's PATH. A hook that is shared must not name this machine's.
    folders = ['"$PWD"/' + shlex.quote(str(project / ".venv" / "bin"))]
    if not versioned:
        folders.append(shlex.quote(str(Path(sys.argv[0]).absolute().parent)))
    lines = _LINES.format(
        specs=shlex.quote(str(project / "specs")),
        fallback=":".join(folders),
        code="" if project == Path() else f" --code={shlex.quote(str(project))}",
    )
    return os.fsencode(lines)
