"""How much of an exploration's time goes to the two programs and their sandbox."""

import shutil
import time
from pathlib import Path

from harness import write

from owed.contract.load import load_contract
from owed.ports.cases import make_program
from owed.ports.exploration.search import explore
from owed.ports.sandbox import obstacle

BAR = 0.8
CONTRACT = 'spec: task\nname: "Port"\n---\n\n## Completion Criteria\n\nScenario: plain\n  Run: '


def bench_explore_uniq(folder: Path) -> None:
    _measure(folder, "uniq", "busybox uniq", r"printf 'a\na\nb\n' | uniq")


def bench_explore_jq(folder: Path) -> None:
    _measure(folder, "jq", "gojq", """echo '{"a":[1,"b"]}' | jq .""")


def _measure(folder: Path, name: str, port: str, line: str) -> None:
    missing = [f"{word} is missing" for word in (name, port.split(maxsplit=1)[0]) if not shutil.which(word)]
    if cause := obstacle(strict=True) or ", ".join(missing):
        print(f"explore {name}: skipped, {cause}")
        return
    spec = folder / "port.spec.md"
    write(spec, f"{CONTRACT}{line}\n")
    original, rebuild = (make_program(each, name=name, root=folder) for each in (name, port))
    started = time.monotonic()
    found = explore(load_contract(spec), original, rebuild, cases=500)
    seconds = time.monotonic() - started
    share = found.running_seconds / seconds
    print(
        f"explore {name} against {port}: {share:.0%} of {seconds:.1f} s in programs and sandbox, "
        f"{found.cases} cases, {len(found.differences)} differences  "
        f"bar {BAR:.0%}: {'met' if share >= BAR else 'MISSED'}",
        flush=True,
    )
