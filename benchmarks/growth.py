"""What `explore --grow` reaches of outside originals, from one case, and how many planted slips it exposes.

    python benchmarks/growth.py [--seconds 300] FOLDER...

Each folder holds the original in `old/`, and `specs/port.spec.md` with `source: ./old` and one case.
It may hold `build.sh`, which builds `old/` for coverage, and `slips.json`, a list of {path, line, old, new}.
The baseline is what all the inputs of a plain `owed explore` of the same length reach together.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from msgspec.structs import replace

from owed.app.ports.grow import grow
from owed.app.ports.record import record
from owed.contract.load import load_contract
from owed.model.contract import Contract
from owed.policy.coverage import out_of_scope
from owed.ports.cases import program_of, terms_of, trials_of
from owed.ports.compare import compare
from owed.ports.coverage import measuring
from owed.ports.exploration import search
from owed.ports.exploration.probing import TrialPool
from owed.ports.guessing import runner
from owed.ports.model import Program, Trial
from owed.ports.sandbox import Sandbox

SPEC = "specs/port.spec.md"
LINES_BAR, SLIPS_BAR, COST_BAR = 0.8, 0.9, 2.0
run = runner(sandboxed=True, jobs=None, progress=lambda _: None)


def build(folder: Path) -> None:
    if (folder / "build.sh").exists():
        subprocess.run(["sh", "build.sh"], cwd=folder, check=True)


def original_in(folder: Path, contract: Contract) -> Program:
    program = program_of(contract.settings, "original", folder)
    assert program
    return program


def black_box(folder: Path, seconds: float) -> tuple[float, int]:
    """The share of lines that all of its inputs reach together, and their number."""
    contract, tried = load_contract(folder / SPEC), dict[Trial, None]()
    original, pool_run = original_in(folder, contract), TrialPool.run

    def noting(pool, side, trials):
        tried.update(dict.fromkeys(trials if side == "original" else ()))
        return pool_run(pool, side, trials)

    with patch.object(TrialPool, "run", noting):
        search.explore(contract, original, original, cases=None, seconds=seconds)
    counting, points = measuring.metered(original, folder / "old", list(tried), run)
    lines = {each for each in points if each.kind == "line"} - out_of_scope(contract, points).keys()
    reached = {point for seen in run(counting, list(tried)) for point in seen.points}
    return len(lines & reached) / len(lines), len(tried)


def cost(folder: Path) -> float:
    """Of a whole case whose counters are read, against one whose counters are not. The build is the same."""
    contract = load_contract(folder / SPEC)
    trials = [trial for each in contract.scenarios for trial in trials_of(contract, each)][:20]
    plain = original_in(folder, contract)
    counting, _ = measuring.metered(plain, folder / "old", trials, run)
    sandbox, ratios = Sandbox(strict=True, shared=True), []
    with TrialPool(
        {"original": counting, "rebuild": plain}, {"original": sandbox, "rebuild": sandbox}, 1
    ) as pool:
        for trial in trials:
            start = time.monotonic()
            pool.run("rebuild", [trial])
            middle = time.monotonic()
            pool.run("original", [trial])
            ratios.append((time.monotonic() - middle) / (middle - start))
    return statistics.median(ratios)


def survivors(folder: Path, slips: list[dict]) -> list[str]:
    contract = load_contract(folder / SPEC)
    cases = [
        (it, terms_of(contract, each)) for each in contract.scenarios for it in trials_of(contract, each)
    ]
    original, trials = original_in(folder, contract), [replace(trial, timeout=5) for trial, _ in cases]
    expected, left = run(original, trials), []

    def differs() -> bool:
        pairs = (
            pair
            for at in range(0, len(trials), 40)
            for pair in zip(expected[at:], run(original, trials[at : at + 40]), cases[at:], strict=False)
        )
        return any(compare(old, new, terms).status == "changed" for old, new, (_, terms) in pairs)

    assert not differs(), "the original differs from itself, so any slip would seem exposed"
    for slip in slips:
        file = folder / "old" / slip["path"]
        whole = file.read_text()
        lines = whole.split("\n")
        assert slip["old"] in lines[slip["line"] - 1], slip
        lines[slip["line"] - 1] = lines[slip["line"] - 1].replace(slip["old"], slip["new"], 1)
        file.write_text("\n".join(lines))
        build(folder)
        left += [] if differs() else [f"{slip['path']}:{slip['line']}"]
        file.write_text(whole)
    return left


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=300)
    arguments, planted, missed = parser.parse_args(), 0, 0
    sys.stdout.reconfigure(line_buffering=True)
    for given in arguments.folders:
        with TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(given, Path(scratch).resolve() / "port"))
            build(folder)
            record([folder / SPEC], folder, "new", jobs=None, progress=lambda _: None)
            baseline, inputs = black_box(folder, arguments.seconds)
            growth = grow(folder / SPEC, folder, seconds=arguments.seconds)
            lines, ratio = growth.after.deciding, cost(folder)
            print(
                f"{given.name}: {growth.before.deciding.percent} to {lines.percent} of {lines.total} lines, "
                f"by {len(growth.found)} cases from {growth.runs} runs in {arguments.seconds:g} s: "
                f"{verdict(lines.covered >= LINES_BAR * lines.total)}. Black box: {baseline:.0%} by {inputs} "
                f"inputs. A measured case costs {ratio:.1f} plain ones: {verdict(ratio <= COST_BAR)}"
            )
            slips = json.loads(file.read_text()) if (file := folder / "slips.json").exists() else []
            left = survivors(folder, slips)
            planted, missed = planted + len(slips), missed + len(left)
            print(f"{given.name}: {len(slips) - len(left)} of {len(slips)} slips exposed", *left)
    if planted:
        exposed = planted - missed
        print(f"{exposed} of {planted} slips exposed: {verdict(exposed >= SLIPS_BAR * planted)}")


if __name__ == "__main__":
    main()
