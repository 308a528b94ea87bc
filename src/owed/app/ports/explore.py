"""One exploration of one contract: builds, searches, and keeps or adds what was found."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from owed.app.ports import adding
from owed.checks import new_counterexamples
from owed.checks.counterexamples import Casebook
from owed.contract import places
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract, Dimension
from owed.phrases import few_lines
from owed.ports import hiding
from owed.ports.building import build
from owed.ports.cases import program_of
from owed.ports.exploration import search
from owed.ports.exploration.findings import Difference, Exploration
from owed.ports.launcher import locate
from owed.ports.model import Program, Secret
from owed.ports.sandbox import Sandbox, require_for_guessing
from owed.repo.tree import Tree

DEFAULT_CASES = 500


class Found(Struct, frozen=True, kw_only=True):
    run: str
    """The shell line, or the requests, one to a line."""
    dimension: Dimension
    summary: str
    diff: str
    obligation: str | None
    scenario: str
    """The one that it grew from, whose `Env:` and terms of comparison apply."""
    count: int
    similar: tuple[str, ...]


class Outcome(Struct, frozen=True, kw_only=True):
    differences: tuple[Found, ...]
    uncovered_flags: tuple[str, ...]
    cases: int
    inconclusive: int
    seed: int
    added: tuple[str, ...]
    not_checked: tuple[str, ...]


def explore(
    spec: Path,
    code: Path,
    *,
    cases: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    add: bool = False,
    sandboxed: bool = True,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Outcome:
    tree, contract = places.open_tree(code), load_contract(spec)
    original, rebuild = _programs(contract, tree.root)
    if sandboxed:
        require_for_guessing(original.name)
    if (command := contract.settings.build) and not (built := build(command, tree, progress)).ok:
        message = f"the build of {contract.path} failed, so nothing was tried. Make it pass: {command}"
        raise OwedError("build-failed", f"{message}\n{few_lines(built.text)}".strip())
    for program in (original, rebuild):
        locate(program)
    hidden, gaps = _hidden(contract, tree, rebuild, sandboxed=sandboxed)
    found = search.explore(
        contract,
        original,
        rebuild,
        cases=cases or (None if seconds else DEFAULT_CASES),
        seconds=seconds,
        seed=seed,
        sandboxed=sandboxed,
        jobs=jobs,
        progress=progress,
        hidden=hidden,
    )
    _refuse_an_empty_search(contract, found)
    kept = new_counterexamples.of(
        contract, found.differences, original.name, found.flags, sandboxed=sandboxed
    )
    if found.differences and not Casebook(tree.root).enter(contract, kept) and not add:
        message = (
            f"cannot keep the counterexamples in {tree.root / '.owed'}. Make it writable, or use `--add`."
        )
        raise OwedError("cannot-write", message)
    added: tuple[str, ...] = ()
    if add and found.differences:
        added = adding.add(
            contract, tree.root, found.differences, Sandbox(strict=True) if sandboxed else None
        )
    return Outcome(
        differences=tuple(_found(contract, each) for each in found.differences),
        uncovered_flags=found.uncovered_flags,
        cases=found.cases,
        inconclusive=found.inconclusive,
        seed=seed,
        added=added,
        not_checked=(*gaps, *found.not_checked),
    )


def _programs(contract: Contract, root: Path) -> tuple[Program, Program]:
    original = program_of(contract.settings, "original", root)
    rebuild = program_of(contract.settings, "rebuild", root)
    if not (original and rebuild):
        key = "rebuild" if original else "original"
        message = f"{contract.path} names no {key} to compare. Add `{key}: COMMAND` to its front matter."
        raise OwedError("nothing-to-explore", message)
    if not any(scenario.cases for scenario in contract.scenarios):
        message = f"{contract.path} has no case to start from. Add a scenario with `Run:` or `Request:`."
        raise OwedError("nothing-to-explore", message)
    return original, rebuild


def _hidden(
    contract: Contract, tree: Tree, rebuild: Program, *, sandboxed: bool
) -> tuple[tuple[tuple[str, Secret], ...], tuple[str, ...]]:
    """What the rebuild must not see, and what could not be kept from it."""
    plan = hiding.plan(tree, contract, rebuild)
    if plan.is_original:
        raise OwedError(
            "nothing-to-explore",
            f"the rebuild `{contract.settings.rebuild}` is the original, or a copy of it. "
            f"Name the port in {contract.path}.",
        )
    if not (sandboxed and plan.sandbox):
        return (), ("without a sandbox, the original was not hidden from the rebuild",)
    return plan.sandbox.hidden, plan.gaps


def _refuse_an_empty_search(contract: Contract, found: Exploration) -> None:
    """Finding nothing must not pass for good news where nothing was compared."""
    if not found.cases:
        causes = "; ".join(found.not_checked) or "its cases give the program nothing to vary"
        message = f"{contract.path} has no case to start from: {causes}. Add a plain call of the program."
        raise OwedError("nothing-to-explore", message)
    if found.inconclusive >= found.cases:
        raise OwedError(
            "nothing-to-explore",
            f"none of {found.cases} cases could be compared: the original hung, flooded or disagreed with "
            f"itself, or a mask took too long. `owed record {contract.path}` suggests a `Mask:` or "
            "`Timeout:`.",
        )


def _found(contract: Contract, difference: Difference) -> Found:
    scenario = next(each for each in contract.scenarios if each.name == difference.probe.scenario)
    return Found(
        run=difference.run,
        dimension=difference.dimension,
        summary=difference.summary,
        diff=difference.diff,
        obligation=contract.obligation_id(scenario.rule),
        scenario=scenario.name,
        count=difference.count,
        similar=difference.similar,
    )
