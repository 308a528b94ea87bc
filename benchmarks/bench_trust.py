"""What distrust costs on an honest change, against the same gate without it."""

import subprocess
from pathlib import Path

from harness import OWED, bound_contract, commit_all, compare, write

NAMES = [f"test_double_{number}" for number in range(50)]
LIFECYCLE = [OWED, "lifecycle", "specs/task.spec.md", "--format", "json"]


def solved(folder: Path) -> None:
    """The tests are approved, and only the owner has changed since."""
    tests = "".join(
        f"def {name}():\n    time.sleep(0.005)\n    assert double({number}) == {number * 2}\n\n"
        for number, name in enumerate(NAMES)
    )
    rule = "## Completion Criteria\n### Rule: double — Doubling\nOwner: calc.py::double\n"
    write(folder / "specs/task.spec.md", bound_contract(NAMES).replace("## Completion Criteria\n", rule))
    write(folder / "tests/test_calc.py", f"import time\n\nfrom calc import double\n\n{tests}")
    write(folder / "pytest.ini", "[pytest]\npythonpath = .\n")
    write(folder / "calc.py", "def double(n):\n    return 0\n")
    commit_all(folder)
    subprocess.run(["git", "branch", "approved"], cwd=folder, check=True)
    write(folder / "calc.py", "def double(n):\n    return n * 2\n")


def bench_base(folder: Path) -> None:
    solved(folder)
    # Another run of the tests would double the time.
    name = "--base, no change on the test side / the gate without it"
    compare(name, [*LIFECYCLE, "--base", "approved"], LIFECYCLE, cwd=folder, bar=1.5, rounds=5)


def bench_challenge(folder: Path) -> None:
    solved(folder)
    name = "--challenge, one owner / the gate without it"
    compare(name, [*LIFECYCLE, "--challenge"], LIFECYCLE, cwd=folder, bar=5, rounds=5)
