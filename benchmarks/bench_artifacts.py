"""Two large trees, against the standard tools that say as much."""

import random
from pathlib import Path

from harness import OWED, compare


def bench_two_trees_of_50000_files(folder: Path) -> None:
    chance = random.Random(0)
    for package in range(500):
        for side in "ab":
            (folder / side / f"package{package}").mkdir(parents=True)
        for module in range(100):
            content = chance.randbytes(chance.randrange(4096))
            for side in "ab":
                (folder / side / f"package{package}" / f"module{module}.py").write_bytes(content)
    compare(
        "compare artifacts, 50,000 files a side",
        [OWED, "compare", "artifacts", "a", "b"],
        ["sh", "-c", "diff -rq a b && find a b -type f -exec sha256sum {} +"],
        cwd=folder,
        bar=1,
        rounds=3,
    )
