"""Runs a contract's `test_command`, and finds the reports that this very run wrote."""

import glob
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from owed import process
from owed.errors import OwedError
from owed.languages.generic.junit.report import is_report
from owed.languages.python import environment
from owed.languages.runners.protocol import START_UP_SECONDS, Batch

_PLACEHOLDER = "{selectors}"
_SHELL_TOKEN = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|=?\{selectors\}""", re.DOTALL)


def time_limit(batch: Batch) -> float:
    """Nothing is heard of single tests until the end, so the limit is on the whole command."""
    return START_UP_SECONDS + max(batch.timeouts.values(), default=300.0)


def takes_selectors(batch: Batch) -> bool:
    return _PLACEHOLDER in (batch.command or "")


def run_command(batch: Batch, selectors: Sequence[str]) -> tuple[process.Finished, list[Path]]:
    if not batch.command or not batch.report:
        raise OwedError(
            "junit-settings",
            "the `junit` runner needs both `test_command` and `test_report` in the contract's front matter",
        )
    root = batch.tree.root
    argv = ["/bin/sh", "-c", _script(batch.command), "sh", *(selectors if takes_selectors(batch) else ())]
    env = environment.prepare(batch, environment.find_environment(root, batch.tree.env))
    env.pop("PYTEST_ADDOPTS", None)
    _remove_old_reports(batch, batch.report)
    before = _stamps(root, batch.report)
    finished = process.run(argv, cwd=root, env=env, timeout=time_limit(batch))
    after = _stamps(root, batch.report)
    return finished, [file for file in sorted(after) if after[file] != before.get(file)]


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
