"""The gate against the bare test run that it wraps, and start-up against a bare interpreter."""

import shutil
import sys
from pathlib import Path

from harness import OWED, bound_contract, commit_all, compare, write

NAMES = [f"test_case_{number}" for number in range(300)]
LIFECYCLE = [OWED, "lifecycle", "specs/task.spec.md", "--format", "json"]


def bench_pytest(folder: Path) -> None:
    tests = "".join(f"def {name}():\n    time.sleep(0.005)\n    assert time.time() > 0\n\n" for name in NAMES)
    write(folder / "tests/test_many.py", f"import time\n\n{tests}")
    write(folder / "specs/task.spec.md", bound_contract(NAMES))
    commit_all(folder)
    compare("300 bound tests / pytest -q", LIFECYCLE, ["pytest", "-q"], cwd=folder, bar=1.2)


def bench_cargo(folder: Path) -> None:
    if not shutil.which("cargo"):
        print("300 bound tests / cargo test: not measured, as cargo is not installed")
        return
    write(folder / "Cargo.toml", '[package]\nname = "many"\nversion = "0.1.0"\nedition = "2021"\n')
    write(folder / ".gitignore", "target/\n")
    write(
        folder / "src/lib.rs",
        "".join(f"#[test]\nfn {name}() {{ assert_eq!(1 + 1, 2); }}\n" for name in NAMES),
    )
    write(folder / "specs/task.spec.md", bound_contract(NAMES))
    commit_all(folder)
    compare("300 bound tests / warm cargo test", LIFECYCLE, ["cargo", "test"], cwd=folder, bar=2, rounds=15)


def bench_start_up(folder: Path) -> None:
    write(folder / "task.spec.md", bound_contract(NAMES[:10]))
    bare = [sys.executable, "-c", "pass"]
    compare("--version / bare interpreter", [OWED, "--version"], bare, cwd=folder, bar=3, rounds=31)
    compare("lint / bare interpreter", [OWED, "lint", "task.spec.md"], bare, cwd=folder, bar=7, rounds=31)


def bench_resume(folder: Path) -> None:
    for number in range(50_000):
        write(folder / f"src/part{number // 250}/file{number}.py", f"VALUE = {number}\n" * 20)
    write(folder / "tests/test_one.py", "def test_one():\n    assert 1 + 1 == 2\n")
    write(folder / "specs/task.spec.md", bound_contract(["tests/test_one.py::test_one"]))
    commit_all(folder)
    start_up = f"{OWED} lifecycle --help"
    allowance = ["sh", "-c", f"git status; git status; git status; {start_up}"]
    name = "idle --resume, 50,000 files / (3 x git status + start-up)"
    compare(name, [*LIFECYCLE, "--resume"], allowance, cwd=folder, bar=1)
