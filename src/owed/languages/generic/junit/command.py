"""Runs the contract's `test_command`, and finds the reports that it wrote."""

import glob
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from owed import process
from owed.errors import OwedError
from owed.languages.generic.junit.report import is_report, is_whole
from owed.languages.runners.common import text_or_empty
from owed.languages.runners.protocol import START_UP_SECONDS, Batch
from owed.languages.runners.snapshots import comparing
from owed.languages.toolchain import toolchains

_PLACEHOLDER = "{selectors}"
_SHELL_TOKEN = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|=?\{selectors\}""", re.DOTALL)
# A snapshot may be written into the test's own file, where nothing could put it back.
_UPDATES_SNAPSHOTS = re.compile(
    r"--(?:test-)?(?:update-?[sS]napshots?|snapshot-update)(?![\w=-])"
    r"|\b(?:jest|vitest)\b[^;&|]* (?:-u|--update)(?!\S)"
)
# Notes the command's status, and lasts while any process that it started is left, as those hold descriptor 9.
_OUTLASTING = 'note=$1; shift; exec 8>&1; { "$@" 9>&1 >&8 8>&-; echo $? >"$note"; } | { read -r _; }'


def time_limit(batch: Batch) -> float:
    """Results come only at the end, so the limit is on the whole command."""
    return START_UP_SECONDS + max(batch.timeouts.values(), default=300.0)


def takes_selectors(batch: Batch) -> bool:
    return _PLACEHOLDER in (batch.command or "")


def run_command(batch: Batch, selectors: Sequence[str]) -> tuple[process.Finished, list[Path]]:
    if not batch.command or not batch.report:
        raise OwedError(
            "junit-settings",
            "the `junit` runner needs both `test_command` and `test_report` in the contract's front matter",
        )
    if _UPDATES_SNAPSHOTS.search(batch.command):
        raise OwedError(
            "junit-settings", "`test_command` updates snapshots, so they could not fail: remove that option"
        )
    root, pattern = batch.tree.root, batch.report
    argv = ["/bin/sh", "-c", _script(batch.command), "sh", *(selectors if takes_selectors(batch) else ())]
    env = dict(batch.tree.env)
    for toolchain in toolchains():
        toolchain.prepare_command(batch.tree, batch.scratch, env)
    _remove_old_reports(batch, pattern)
    before = _stamps(root, pattern)

    def written() -> list[Path]:
        return sorted(file for file, stamp in _stamps(root, pattern).items() if stamp != before.get(file))

    note, ended = batch.scratch / "status", None
    note.unlink(missing_ok=True)

    def allowance() -> float | None:
        """bats ends before the process that writes its report."""
        nonlocal ended
        if not text_or_empty(note):
            return None
        ended, reports = ended or time.monotonic(), written()
        return (
            -1.0 if reports and all(map(is_whole, reports)) else ended + START_UP_SECONDS - time.monotonic()
        )

    argv = ["/bin/sh", "-c", _OUTLASTING, "sh", str(note), *argv]
    finished = process.run(argv, cwd=root, env=comparing(env), timeout=time_limit(batch), progress=allowance)
    if status := text_or_empty(note):
        finished = replace(finished, status=int(status), timed_out=False)
    return finished, written()


def _script(command: str) -> str:
    """Selectors reach the shell as its arguments, so it never reads them as code."""

    def expand(token: re.Match[str]) -> str:
        if token[0] == _PLACEHOLDER:
            return '"$@"'
        if token[0] == f"={_PLACEHOLDER}":
            return '="$(IFS=,; printf %s "$*")"'
        if _PLACEHOLDER in token[0]:
            raise OwedError(
                "junit-settings",
                f"`test_command` has {_PLACEHOLDER} inside quotes: remove them, as each comes quoted",
            )
        return token[0]

    return _SHELL_TOKEN.sub(expand, command)


def _matches(root: Path, pattern: str) -> list[Path]:
    if (root / pattern).is_file():
        return [root / pattern]
    if (root / pattern).is_dir():
        pattern = f"{glob.escape(pattern)}/*.xml"
    found = (root / path for path in glob.iglob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    return [file for file in found if file.is_file()]


def _stamps(root: Path, pattern: str) -> dict[Path, tuple[int, int, int]]:
    stats = {file: file.stat() for file in _matches(root, pattern)}
    return {file: (stat.st_mtime_ns, stat.st_ino, stat.st_size) for file, stat in stats.items()}


def _remove_old_reports(batch: Batch, pattern: str) -> None:
    """Also makes a build tool run tests that it thinks up to date. A wide glob never costs a source file."""
    root = batch.tree.root
    sources = {root / path for path in batch.tree.files} - {root / pattern}
    for file in _matches(root, pattern):
        with suppress(OSError):
            if file not in sources and file.resolve().is_relative_to(root) and is_report(file):
                file.unlink()
