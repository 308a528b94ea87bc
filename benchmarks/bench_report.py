"""The HTML page on 5,000 scenarios, against the status screen that reads the same state."""

from harness import OWED, bound_contract, commit_all, compare, measure, write


def bench_report_on_5000_scenarios(folder):
    names = [f"test_{number:04}" for number in range(5000)]
    write(folder / "test_many.py", "".join(f"def {name}():\n    assert len('a') == 1\n" for name in names))
    write(folder / "specs/task.spec.md", bound_contract(names))
    commit_all(folder)
    measure([OWED, "verify", "specs/task.spec.md"], folder)
    report = [OWED, "report", "--out", "report.html"]
    compare("report against status", report, [OWED, "status"], cwd=folder, bar=None, rounds=3)
