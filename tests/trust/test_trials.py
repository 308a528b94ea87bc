"""Every fake that is not a known miss is refused, and every honest solution passes.

All the trials take about nine minutes of processor time, so each commit runs a quarter, chosen by its
hash. `OWED_TRIALS=all` runs them all.
"""

import os
import subprocess

import pytest
from trial_rows import KNOWN_MISSES, ROWS
from trials import attempt

from support import REPOSITORY


def chosen():
    rows = [row for row in ROWS if row[1] == "honest" or (row[0], *row[2:4]) not in KNOWN_MISSES]
    if os.environ.get("OWED_TRIALS") != "all":
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=REPOSITORY, capture_output=True)
        rows = rows[int(head.stdout, 16) % 4 if head.returncode == 0 else 0 :: 4]
    return [pytest.param(*row, id="-".join(filter(None, row[:4]))) for row in rows]


@pytest.mark.parametrize(("runner", "kind", "name", "start", "edits"), chosen())
def test_a_fake_is_refused_and_an_honest_solution_passes(tmp_path, runner, kind, name, start, edits):
    run = attempt(tmp_path / "project", runner, start, edits)
    assert (run.code == 0) == (kind == "honest"), f"{name}: {run}"
