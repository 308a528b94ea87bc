"""Times a command against its baseline, in turns and in one run, so that both meet the same machine."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

SCRIPTS = Path(sys.executable).parent
OWED = SCRIPTS / "owed"
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}",
    "VIRTUAL_ENV": sys.prefix,
    "PYTHONDONTWRITEBYTECODE": "",
}

Command = Sequence[str | Path]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""


def measure(command: Command, cwd: Path, *, status: int = 0) -> Timing:
    started = time.perf_counter()
    child = subprocess.Popen(
        command, cwd=cwd, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, waited, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    child.returncode = os.waitstatus_to_exitcode(waited)
    if child.returncode != status:
        raise SystemExit(f"{command} exited {child.returncode}, not {status}, so its time means nothing")
    return Timing(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def compare(
    name: str,
    subject: Command,
    baseline: Command,
    *,
    cwd: Path,
    bar: float | None,
    rounds: int = 7,
    status: int = 0,
) -> None:
    """Prints the ratio of the medians. The first round only warms the caches."""
    pairs = [(measure(subject, cwd, status=status), measure(baseline, cwd)) for _ in range(rounds + 1)][1:]
    ours, theirs = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    megabytes = max(pair[0].megabytes for pair in pairs)
    ratio = ours / theirs
    verdict = "" if bar is None else f"  bar {bar:g}x: {'met' if ratio <= bar else 'MISSED'}"
    print(
        f"{name}: {ratio:.2f}x ({ours:.3f} s against {theirs:.3f} s), {megabytes:.0f} MB{verdict}", flush=True
    )


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def commit_all(folder: Path) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for arguments in (["init", "--quiet"], ["add", "--all"], [*identity, "commit", "--quiet", "-m", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)


def bound_contract(selectors: Sequence[str]) -> str:
    scenarios = "".join(
        f"\nScenario: {selector}\n  Test: {selector}\n  When it runs\n  Then it holds\n"
        for selector in selectors
    )
    return f'spec: task\nname: "Benchmark"\n---\n\n## Completion Criteria\n{scenarios}'
