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


def bench_corpus(folder: Path) -> None:
    """`Each:` on 10,000 files, and `--resume` while 20 of them fail."""
    wc = str(shutil.which("wc"))
    shutil.copy(wc, folder / "my-wc")
    for number in range(10_000):
        write(folder / f"specs/corpus/{number}.txt", "a b\n" * (number % 500))
    front = f'spec: task\nname: "Benchmark"\noriginal: {wc}\nrebuild: ./my-wc\nledger: report\n---\n'
    scenario = 'Scenario: words\n  Each: corpus/*.txt\n  Run: wc -w "$FILE"\n'
    write(folder / "specs/task.spec.md", f"{front}\n## Completion Criteria\n\n{scenario}")
    measure([OWED, "record", "specs/task.spec.md"], folder)
    commit_all(folder)
    lifecycle = [OWED, "lifecycle", "specs/task.spec.md", "--format", "text"]
    loop = ["sh", "-c", """for FILE in specs/corpus/*; do FILE=$FILE sh -c 'wc -w "$FILE"'; done"""]
    compare("10,000 cases / shell loop", lifecycle, loop, cwd=folder, bar=1, rounds=2)
    broken = f'#!/bin/sh\ncase $2 in *[27]77.txt) exit 1;; esac\nexec {wc} "$@"\n'
    write(folder / "my-wc", broken)
    full = measure(lifecycle, folder, status=1).seconds
    write(folder / "my-wc", f"{broken}# edited\n")
    again = measure([*lifecycle, "--resume"], folder, status=1).seconds
    print(
        f"a red from --resume / full run: {again / full:.2f}x ({again:.3f} s against {full:.3f} s), bar 0.1x"
    )
