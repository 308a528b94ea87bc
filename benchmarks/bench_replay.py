"""Replaying isolated cases against a bare shell loop over the same lines, and prysk against that loop."""

import shutil
import subprocess
from pathlib import Path

from harness import OWED, commit_all, compare, measure, write

SCENARIOS = 100
LINES = [f"printf 'a b {number}\\n' | wc -w" for number in range(1000)]
LOOP = ["sh", "-c", 'while IFS= read -r line; do sh -c "$line" </dev/null; done <lines']


def bench_replay(folder: Path) -> None:
    wc = shutil.which("wc")
    # Any other program would have a speed of its own.
    shutil.copy(str(wc), folder / "my-wc")
    scenarios = "".join(
        f"\nScenario: words {number}\n" + "".join(f"  Run: {line}\n" for line in LINES[number::SCENARIOS])
        for number in range(SCENARIOS)
    )
    front = f'spec: task\nname: "Benchmark"\noriginal: {wc}\nrebuild: ./my-wc\nledger: report\n---\n'
    write(folder / "specs/task.spec.md", f"{front}\n## Completion Criteria\n{scenarios}")
    write(folder / "lines", "".join(f"{line}\n" for line in LINES))
    measure([OWED, "record", "specs/task.spec.md"], folder)
    commit_all(folder)
    lifecycle = [OWED, "lifecycle", "specs/task.spec.md", "--format", "json"]
    compare("1,000 replayed cases / shell loop", lifecycle, LOOP, cwd=folder, bar=1.25, rounds=5)
    # A copy with the same bytes would be refused.
    with (folder / "my-wc").open("ab") as rebuild:
        rebuild.write(b"\0")
    hidden = [*lifecycle, "--base", "HEAD"]
    compare("1,000 cases in the sandbox / outside", hidden, lifecycle, cwd=folder, bar=None, rounds=3)


def bench_prysk(folder: Path) -> None:
    prysk = shutil.which("prysk")
    if not prysk:
        print("1,000 prysk files / shell loop: not measured, as prysk is not installed")
        return
    output = subprocess.check_output(LINES[0], shell=True, text=True)
    for number, line in enumerate(LINES):
        write(folder / f"cases/{number}.t", f"  $ {line}\n  {output}")
    write(folder / "lines", "".join(f"{line}\n" for line in LINES))
    compare("1,000 prysk files / shell loop", [prysk, "cases"], LOOP, cwd=folder, bar=None, rounds=1)
