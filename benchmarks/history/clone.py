"""A clone of a real project, with its dependencies installed, and its own test command."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from owed.languages.files import is_test_side
from owed.languages.registry import language_of

OWED = Path(sys.executable).with_name("owed")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
_SECONDS = 900
# The budget goes by the clock, so a busy machine needs more than the default.
_BUDGET = os.environ.get("BUDGET", "60s")
_SUITES = {
    "go.mod": "go test -count=1 ./...",
    "Cargo.toml": "cargo test --no-fail-fast",
    "node_modules/.bin/vitest": "node_modules/.bin/vitest run",
    "node_modules/.bin/jest": "node_modules/.bin/jest",
    "node_modules/.bin/mocha": "npm test",
    ".venv": ".venv/bin/python -m pytest -q",
    "package.json": "node --test",
}


class Ran(NamedTuple):
    passed: bool
    seconds: float
    """Of processor time, which other work on the machine disturbs least."""
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


class Clone:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.command = next(command for mark, command in _SUITES.items() if (root / mark).exists())
        if self.git("status", "--porcelain"):
            raise SystemExit(f"{root} has changes that are not committed, and they would be lost")

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.root, text=True, errors="replace")

    def commits(self) -> Iterator[str]:
        """Those that change code, newest first. A merged branch counts as one."""
        for commit in self.git("rev-list", "--first-parent", "--abbrev-commit", "HEAD").split()[:-1]:
            if any(map(language_of, self.changed(commit))):
                yield commit

    def changed(self, commit: str) -> list[str]:
        return self.git("diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit).split("\0")[:-1]

    def text(self, commit: str, path: str) -> str:
        return self.git("show", f"{commit}:{path}") if self.git("ls-tree", commit, "--", path) else ""

    @contextmanager
    def at(self, commit: str) -> Iterator[None]:
        head = self.git("branch", "--show-current").strip() or self.git("rev-parse", "HEAD").strip()
        self.git("checkout", "--quiet", "--detach", commit)
        try:
            yield
        finally:
            self.git("checkout", "--quiet", "--force", head)
            self.git("clean", "--quiet", "--force", "-d")

    def undo(self, commit: str, *, tests: bool) -> None:
        """Takes back the commit's changes to the tests, or to all the rest."""
        if paths := [path for path in self.changed(commit) if is_test_side(path) == tests]:
            self.git("restore", "--source", f"{commit}^", "--", *paths)

    def run(self, command: str, seconds: int = _SECONDS) -> Ran:
        started = sum(os.times()[2:4])
        done = subprocess.run(
            ["timeout", str(seconds), "sh", "-c", command],
            cwd=self.root,
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            errors="replace",
        )
        return Ran(done.returncode == 0, sum(os.times()[2:4]) - started, done.stdout or done.stderr)

    def suite(self, *, stops_early: bool = False, seconds: int = _SECONDS) -> Ran:
        return self.run(self.command + " -x" * (stops_early and "pytest" in self.command), seconds)

    def check(self, base: str, flags: str = "--fresh") -> Ran:
        return self.run(f"{OWED} check --base {base} --budget {_BUDGET} --format json {flags}")
