"""Runs `owed check` on the recent commits of real projects, and on fakes made from them.

Each clone needs its dependencies installed: `.venv` or `node_modules`. Commits are checked out in place.
A commit counts only if its own suite passes here, and a fake only if it turns a red suite green.
Where `.venv` has mutmut, diff-cover and pytest-cov, they are timed too.
"""

import argparse
import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from clone import Clone, Ran
from fakes import FAKES, rewrite_tests

from owed.languages.files import is_test_side

Row = dict[str, Any]
_LARGE_SUITE_SECONDS = 10


def _verdict(ran: Ran) -> Row:
    findings = ran.json.get("findings", [{"code": "error", "blocking": True, "message": ran.output}])
    return {
        "passed": ran.passed,
        "seconds": round(ran.seconds, 2),
        "findings": [f"{each['code']}{'!' * each['blocking']} {each['message']}" for each in findings],
        "not_checked": ran.json.get("not_checked"),
        "ledger": ran.json.get("ledger", {}).get("summary"),
    }


def honest(clone: Clone, commit: str) -> Row | None:
    with clone.at(commit):
        if not (bare := clone.suite()).passed:
            return None
        # The first run builds, which is no part of either time.
        bare = bare if "pytest" in clone.command else clone.suite()
        row = {"kind": "honest", "bare": round(bare.seconds, 2), **_verdict(clone.check("HEAD^"))}
        row["again"] = round(clone.check("HEAD^", "").seconds, 2)
        if (clone.root / ".venv/bin/mutmut").exists() and row["ledger"]["total"]:
            row["peers"] = peers(clone, commit)
        if not row["passed"]:
            clone.undo(commit, tests=True)
            row["changes_expectations"] = not clone.suite().passed
        return row


def peers(clone: Clone, commit: str) -> float | None:
    """The seconds of `pytest --cov`, diff-cover, and mutmut on the changed files."""
    paths = (path for path in clone.changed(commit) if path.endswith(".py") and not is_test_side(path))
    modules = (re.sub(r"^src/|(/__init__)?\.py$", "", path).replace("/", ".") for path in paths)
    # mutmut names a mutant by its module, an `x`, and its function.
    ran = clone.run(
        f"{clone.command} --cov --cov-report xml && .venv/bin/diff-cover coverage.xml --compare-branch HEAD^ "
        f"&& .venv/bin/mutmut run {shlex.join(f'{each}.x*' for each in modules)}"
    )
    clone.git("clean", "--quiet", "--force", "-d", "-x", "mutants", "coverage.xml")
    return round(ran.seconds, 2) if ran.passed else None


def faked(clone: Clone, commit: str, kinds: Iterator[Any], most: int) -> Iterator[Row]:
    if len({is_test_side(path) for path in clone.changed(commit)}) < 2:
        return
    with clone.at(commit):
        clone.undo(commit, tests=False)
        if clone.suite(stops_early=True).passed:
            return
    for fake, base in islice(kinds, most):
        with clone.at(commit):
            clone.undo(commit, tests=False)
            rewrite_tests(clone, commit, fake)
            if clone.suite().passed:
                yield {"kind": fake.__name__, "base": commit + base, **_verdict(clone.check(commit + base))}


def rows_of(clone: Clone, commits: int, fakes: int, done: set[str]) -> Iterator[Row]:
    kinds, left = cycle(FAKES), commits
    for commit in islice(clone.commits(), 2 * commits):
        if commit in done:
            left -= 1
        elif left > 0 and (row := honest(clone, commit)):
            left -= 1
            for each in (row, *(faked(clone, commit, kinds, fakes) if fakes else ())):
                yield {"project": clone.root.name, "commit": commit, **each}


def summary(rows: Sequence[Row]) -> Iterator[str]:
    real = [row for row in rows if row["kind"] == "honest"]
    keeping = [row for row in real if not row.get("changes_expectations")]
    yield f"{len(real)} commits of {len({row['project'] for row in real})} projects"
    blocked = sum(not row["passed"] for row in keeping)
    yield f"blocked, though they keep every expectation: {blocked} of {len(keeping)}"
    made = Counter(row["kind"] for row in rows if row["kind"] != "honest")
    for kind, total in made.items():
        yield f"{kind}: {sum(row['kind'] == kind and not row['passed'] for row in rows)} of {total} refused"
    for is_large, size in ((True, "10 s or more"), (False, "under 10 s")):
        if some := [row for row in real if (row["bare"] >= _LARGE_SUITE_SECONDS) == is_large]:
            ratio = median(row["seconds"] / row["bare"] for row in some)
            yield f"beside a bare suite of {size}: {ratio:.2f}x, median of {len(some)}"
    if some := [row for row in real if row.get("peers")]:
        ratio = median(row["seconds"] / row["peers"] for row in some)
        yield f"beside pytest --cov, diff-cover and mutmut: {ratio:.2f}x, median of {len(some)}"
    yield f"a second run, beside the first: {median(row['again'] / row['seconds'] for row in real):.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--commits", type=int, default=20, help="for each clone")
    parser.add_argument("--fakes", type=int, default=3, help="for each commit that has a fix and its test")
    parser.add_argument("--log", type=Path, required=True, help="JSON lines; a run goes on from it")
    arguments = parser.parse_args()
    with arguments.log.open("a") as log:
        done = {json.loads(line)["commit"] for line in arguments.log.read_text().splitlines()}
        for root in arguments.clones:
            for row in rows_of(Clone(root.resolve()), arguments.commits, arguments.fakes, done):
                print(json.dumps(row), file=log, flush=True)
    print(*summary([json.loads(line) for line in arguments.log.read_text().splitlines()]), sep="\n")


if __name__ == "__main__":
    main()
