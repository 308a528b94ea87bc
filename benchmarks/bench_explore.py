"""How much of an exploration's time goes to the two programs and their sandbox."""

import shutil
import tempfile
import time
from pathlib import Path

from harness import write

from owed.contract.load import load_contract
from owed.replay.cases import make_program
from owed.replay.exploration.search import explore
from owed.replay.sandbox import obstacle

BAR = 0.8
PAIRS = (
    ("uniq", "busybox uniq", r"printf 'a\na\nb\n' | uniq"),
    ("jq", "gojq", """echo '{"a":[1,"b"]}' | jq ."""),
)


def bench_explore() -> None:
    for name, port, line in PAIRS:
        if cause := obstacle(strict=True) or "".join(
            f"{word} is missing" for word in (name, port.split()[0]) if not shutil.which(word)
        ):
            print(f"explore {name}: skipped, {cause}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            spec = Path(folder, "port.spec.md")
            write(
                spec,
                f'spec: task\nname: "Port"\n---\n\n## Completion Criteria\n\nScenario: one\n  Run: {line}\n',
            )
            original, rebuild = (make_program(each, name=name, root=Path(folder)) for each in (name, port))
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
