"""Runs tests in a copy with no network, and with nothing but the copy's scratch folder to write in."""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path

from owed.checks.scratch import Copy
from owed.checks.tests import DEFAULT_TIMEOUT_SECONDS, run_tests
from owed.languages.runners.protocol import EVERY_TEST, Query
from owed.model.contract import Settings
from owed.ports.sandbox import bwrap_command
from owed.process import child
from owed.process.family import memory_limited

_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from owed.checks.change.refactor.sandboxed import serve; serve()"
)


def run_sandboxed(
    copy: Copy, settings: Settings, tests: list[str] | None, variables: Mapping[str, str], seconds: float
) -> None:
    """`None` stands for the whole suite. The results do not matter: the calls that the tests make do."""
    (temporary := copy.scratch / "tmp").mkdir(exist_ok=True)
    tree, scratch = copy.tree.with_variables({**variables, "TMPDIR": str(temporary)}), str(copy.scratch)
    packages = [*(str(Path(each).absolute()) for each in sys.path if each), str(Path(__file__).parents[4])]
    inside = ["--bind", scratch, scratch, sys.executable, "-ISXutf8", "-c", _START, *packages]
    with memory_limited():
        child.run(
            [*bwrap_command(strict=True), *inside],
            cwd=copy.root,
            env=tree.env,
            timeout=seconds,
            stdin=pickle.dumps((tree, copy.relocated(settings), tests)),
        )


def serve() -> None:
    tree, settings, tests = pickle.load(sys.stdin.buffer)
    queries = [EVERY_TEST] if tests is None else map(Query, tests)
    run_tests(tree, settings, dict.fromkeys(queries, DEFAULT_TIMEOUT_SECONDS), whole=tests is None)
