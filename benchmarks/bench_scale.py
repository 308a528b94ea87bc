"""Large inputs against a tenth of each. Growth that is linear stays under 10x, in time and in memory."""

import resource
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import OWED, Timing, commit_all, measure, write

BAR = 12
SPEC = "specs/task.spec.md"
# A ready-made report, so that no test runner's own growth is measured.
BY_REPORT = "runner: junit\ntest_command: cp ready.txt report.xml\ntest_report: report.xml\n"
GATE = ("lifecycle", SPEC, "--format", "json")


def bench_scenarios(folder: Path) -> None:
    commands = [("lint", SPEC), GATE, (*GATE, "--resume"), ("ledger",), ("report", "--out", "../page.html")]
    _against_a_tenth("scenarios", 10_000, folder, _scenarios, commands)


def bench_contracts(folder: Path) -> None:
    def lay_out(root: Path, count: int) -> None:
        _tests(root, count * 10)
        for number in range(count):
            write(root / f"specs/task-{number}.spec.md", _bound(range(number * 10, number * 10 + 10)))

    _against_a_tenth("contracts of 10 scenarios", 1000, folder, lay_out, [("guard",), ("ledger",)])


def bench_chain_of_rules(folder: Path) -> None:
    def lay_out(root: Path, count: int) -> None:
        _tests(root, count)
        write(root / SPEC, _contract(BY_REPORT, "".join(_link(n, f"rule-{n - 1}") for n in range(count))))

    commands = [("lint", SPEC), GATE, ("ledger",), ("report", "--out", "../page.html")]
    _against_a_tenth("rules in a chain", 8000, folder, lay_out, commands)


def bench_chain_of_contracts(folder: Path) -> None:
    def lay_out(root: Path, count: int) -> None:
        _tests(root, count)
        for n in range(count):
            write(
                root / f"specs/task-{n}.spec.md", _contract(BY_REPORT, _link(n, f"task-{n - 1}.rule-{n - 1}"))
            )

    _against_a_tenth("contracts in a chain", 1000, folder, lay_out, [("guard",), ("ledger",)])


def bench_globs(folder: Path) -> None:
    def lay_out(root: Path, count: int) -> None:
        _tests(root, count)
        write(root / SPEC, _bound(range(count)).replace("Test: test_", "Test: *_").replace("_holds", "_h*"))

    _against_a_tenth("glob selectors", 5000, folder, lay_out, [GATE])


def bench_cases(folder: Path) -> None:
    def lay_out(root: Path, count: int) -> None:
        echo = shutil.which("echo")
        shutil.copy(str(echo), root / "rebuilt")
        scenarios = "".join(
            f"\nScenario: from {first}\n" + "".join(f"  Run: say {first + step}\n" for step in range(10))
            for first in range(0, count, 10)
        )
        front = f"program: say\noriginal: {echo}\nrebuild: ./rebuilt\nledger: report\n"
        write(root / SPEC, _contract(front, scenarios))

    _against_a_tenth("cases", 10_000, folder, lay_out, [("record", SPEC), GATE])


def bench_tree(folder: Path) -> None:
    def lay_out(root: Path, count: int) -> None:
        _tests(root, 1)
        write(root / SPEC, _bound([0]) + "\n## Constraints\n\n### Must NOT\n- Do not call `eval`\n")
        for number in range(count):
            write(root / f"src/part{number // 100}/file{number}.py", f"VALUE = {number}\n")

    _against_a_tenth("files", 50_000, folder, lay_out, [GATE, ("ledger",)])


def _against_a_tenth(
    what: str,
    count: int,
    folder: Path,
    lay_out: Callable[[Path, int], None],
    commands: Sequence[Sequence[str]],
) -> None:
    timings = []
    for size in (count // 10, count):
        root = folder / str(size)
        write(root / ".gitignore", "report.xml\n")
        lay_out(root, size)
        commit_all(root)
        timings.append([_processor_time(command, root) for command in commands])
    for command, small, large in zip(commands, *timings, strict=True):
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        name = " ".join(word for word in command if word in (command[0], "--resume"))
        print(
            f"{name} of {count:,} {what} / a tenth: {time:.1f}x CPU "
            f"({large.seconds:.2f} s against {small.seconds:.2f} s), {memory:.1f}x memory "
            f"({large.megabytes:.0f} MB)  bar {BAR}x: {'met' if max(time, memory) <= BAR else 'MISSED'}",
            flush=True,
        )


def _processor_time(command: Sequence[str], root: Path) -> Timing:
    """One round is enough, since other work on the machine hardly changes it."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = measure([OWED, *command], root).megabytes
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, megabytes)


def _scenarios(root: Path, count: int) -> None:
    _tests(root, count)
    write(root / SPEC, _bound(range(count)))


def _tests(root: Path, count: int) -> None:
    cases = "".join(f'<testcase classname="all" name="test_{number}_holds"/>' for number in range(count))
    write(root / "ready.txt", f"<testsuite>{cases}</testsuite>")
    write(root / "app.py", "VALUE = 1\n")


def _bound(numbers: Sequence[int]) -> str:
    """Five scenarios to a rule, so that the ledger grows too."""
    parts = []
    for number in numbers:
        if number % 5 == 0:
            parts.append(f"\n### Rule: rule-{number}\nOwner: app.py\n")
        parts.append(
            f"\nScenario: case {number}\n  Test: test_{number}_holds\n  When it runs\n  Then it holds\n"
        )
    return _contract(BY_REPORT, "".join(parts))


def _link(number: int, needed: str) -> str:
    needs = f"Needs: {needed}\n" if number else ""
    scenario = f"Scenario: case {number}\n  Test: test_{number}_holds\n  When it runs\n  Then it holds\n"
    return f"\n### Rule: rule-{number}\nOwner: app.py\n{needs}\n{scenario}"


def _contract(front: str, criteria: str) -> str:
    return f'spec: task\nname: "Benchmark"\n{front}---\n\n## Completion Criteria\n{criteria}'
