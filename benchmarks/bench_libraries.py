"""Replays 10,000 calls, against a bare loop that makes them and dumps each result as JSON."""

import json
import statistics
import sys
from pathlib import Path

from harness import OWED, commit_all, measure, write

CALLS = 10_000
LOOP = """
import json, {0}
for text in json.load(open("texts.json")):
    print(json.dumps({0}.{1}(text)))
"""


def bench_parsing(folder: Path) -> None:
    texts = [f'name = "p{n}"\nsize = {n}\n[tool]\ntags = ["a", "b"]\nratio = {n / 8}\n' for n in range(CALLS)]
    _replay(folder, "tomllib", "loads", texts)


def bench_a_function_that_costs_nothing(folder: Path) -> None:
    _replay(folder, "html", "escape", [f"<b>{n}</b>" for n in range(CALLS)])


def _replay(folder: Path, module: str, function: str, texts: list[str]) -> None:
    """Start-up is the time of a contract with one call. It is taken off ours, and left in the loop's."""
    write(folder / "texts.json", json.dumps(texts))
    head = f"spec: task\noriginal: python:{module}\nrebuild: python:{module}\nledger: report\n---\n"
    for name, some in (("one", texts[:1]), ("all", texts)):
        calls = "".join(f"  Call: {function}({json.dumps(text)})\n" for text in some)
        write(folder / f"{name}.spec", f"{head}## Completion Criteria\nScenario: reads\n{calls}")
        measure([OWED, "record", f"{name}.spec"], folder)
    commit_all(folder)
    commands = [[OWED, "lifecycle", f"{name}.spec", "--format", "text"] for name in ("all", "one")]
    rounds = [
        [
            measure(each, folder).seconds
            for each in (*commands, [sys.executable, "-c", LOOP.format(module, function)])
        ]
        for _ in range(4)
    ]
    whole, start, loop = map(statistics.median, zip(*rounds[1:], strict=True))
    ratio = (whole - start) / loop
    print(
        f"{CALLS:,} calls of {module}.{function}: {ratio:.2f}x "
        f"({whole:.2f} s, of which {start:.2f} s start-up, against {loop:.2f} s)"
        f"  bar 5x: {'met' if ratio <= 5 else 'MISSED'}"
    )
