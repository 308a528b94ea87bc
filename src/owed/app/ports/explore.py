"""One exploration of one contract: builds, searches, and keeps or adds what was found."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.counterexamples import from_differences, is_written, keep, put_on_file
from owed.contract import places
from owed.contract.draft import with_scenario
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.evidence.levels import CaseKind
from owed.model.contract import Contract, Dimension, Scenario
from owed.model.facts import Secret
from owed.phrases import few_lines, shell_word
from owed.ports import hiding
from owed.ports.capture import build, capture_all
from owed.ports.cases import program_of, trials_of
from owed.ports.exploration import search
from owed.ports.exploration.grouping import Difference
from owed.ports.launcher import locate
from owed.ports.model import Capture, Program, Trial
from owed.ports.recording import Inputs, Recorded, Recording, recorded_from
from owed.ports.sandbox import Sandbox, require_for_guessing
from owed.ports.variation.probe import Probe
from owed.repo.tree import Tree
from owed.state.files import write_atomically
from owed.state.store import Store

DEFAULT_CASES = 500

_CALLS_FOR_A_RUN = 10
_NAME_CHARS = 50
_TRAITS = {
    "a NUL byte": rb"\0",
    "CR line ends": rb"\r",
    "bytes beyond ASCII": rb"[\x80-\xff]",
    "a long line": rb"(?m)^[^\n]{200}",
    "a blank line": rb"(?m)^\n",
    "a repeated line": rb"(?m)^([^\n]*\n)\1",
    "upper case": rb"[A-Z]",
    "no final newline": rb"[^\n]\Z",
}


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
    passed: bool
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
        cases=cases or (None if seconds else DEFAULT_CASES * (_CALLS_FOR_A_RUN if original.library else 1)),
        seconds=seconds,
        seed=seed,
        sandboxed=sandboxed,
        jobs=jobs,
        progress=progress,
        hidden=hidden,
    )
    _refuse_an_empty_search(contract, found)
    kept = list(
        from_differences(contract, found.differences, original.name, found.flags, sandboxed=sandboxed)
    )
    if kept and not add:
        put_on_file(contract, kept)
    keep(Store(tree.root), tree.root, contract, kept)
    added: tuple[str, ...] = ()
    if add and found.differences:
        sandbox = Sandbox(strict=True) if sandboxed else None
        added = add_recorded(
            spec, tree.root, lambda now: _scenarios(now, found.differences, original.name), sandbox
        )
    return Outcome(
        passed=not found.differences,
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
        message = (
            f"{contract.path} has no case to start from. Add a scenario with `Run:`, `Request:` or `Call:`."
        )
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


def _refuse_an_empty_search(contract: Contract, found: search.Exploration) -> None:
    """Finding nothing must not pass for good news where nothing was compared."""
    if not found.cases:
        causes = "; ".join(found.not_checked) or "its cases give the program nothing to vary"
        message = f"{contract.path} has no case to start from: {causes}. Add a plain call of the program."
        raise OwedError("nothing-to-explore", message)
    if found.inconclusive >= found.cases:
        raise OwedError(
            "nothing-to-explore",
            f"none of {found.cases} cases could be compared: the original hung, flooded or disagreed with "
            f"itself, or a mask took too long. `owed record {shell_word(contract.path)}` "
            "suggests a `Mask:` or `Timeout:`.",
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


def add_recorded(
    path: Path,
    code: Path,
    scenarios: Callable[[Contract], list[tuple[Scenario, str]]],
    sandbox: Sandbox | None,
) -> tuple[str, ...]:
    """Writes and records scenarios. Each comes with the name of one whose rule it joins."""
    # Read again, since a search is long enough for someone to have edited the file.
    data = path.read_bytes()
    contract = load_contract(path)
    original = program_of(contract.settings, "original", code)
    assert original
    new = scenarios(contract)
    if not new:
        return ()
    edited = data
    for scenario, parent in new:
        edited = with_scenario(edited, path, scenario, like=parent)
    recording = Recording.load(contract)
    recorded = confined_records(
        recording, [it for each, _ in new for it in trials_of(contract, each)], original, sandbox
    )
    if path.read_bytes() != data:
        raise OwedError("cannot-add", f"{path} changed meanwhile, so nothing was added. Run it again.")
    # First, so that no guessed case is ever left for `owed record`, which has no sandbox.
    recording.save(recorded)
    try:
        write_atomically(path, edited, durable=True)
    except OSError as error:
        message = f"{path}: cannot write the contract: {error.strerror}. Fix that, and run this again."
        raise OwedError("cannot-add", message) from None
    return tuple(scenario.name for scenario, _ in new)


def confined_records(
    recording: Recording, trials: Sequence[Trial], original: Program, sandbox: Sandbox | None
) -> dict[Inputs, Recorded]:
    """The arguments were guessed, so they are recorded where they were found: in the sandbox."""
    due = {key: trial for trial in trials if (key := recording.inputs_of(trial)) not in recording.held}
    runs = [(original, trial) for trial in due.values() for _ in range(2)]
    captures = list(capture_all(runs, jobs=None, sandbox=sandbox))
    pairs = zip(due, captures[::2], captures[1::2], strict=True)
    return {key: recorded_from(key, first, second) for key, first, second in pairs}


def _scenarios(
    contract: Contract, differences: Sequence[Difference], program: str
) -> list[tuple[Scenario, str]]:
    """Each with the name of the one that it grew from."""
    parents = {scenario.name: scenario for scenario in contract.scenarios}
    names, new = set(parents), []
    for difference in differences:
        parent = parents.get(difference.probe.scenario)
        if parent is None:
            message = f"{contract.path} no longer has `{difference.probe.scenario}`. Explore it again."
            raise OwedError("cannot-add", message)
        cases = difference.probe.cases(program)
        if is_written(contract, parent, cases):
            continue
        scenario = replace(
            scenario_like(parent, difference.probe),
            name=free_name(_name(difference.probe, program), names),
            kind=kind_by_outcome(difference.original, parent),
            cases=cases,
        )
        contract = replace(contract, scenarios=(*contract.scenarios, scenario))
        names.add(scenario.name)
        new.append((scenario, parent.name))
    return new


def scenario_like(parent: Scenario, probe: Probe) -> Scenario:
    """With its terms, and as yet no name and no case."""
    return Scenario(
        name="",
        line=0,
        end_line=0,
        rule=parent.rule,
        files=parent.files if probe.setup.files else None,
        env=parent.env,
        compare=parent.compare,
        masks=parent.masks,
        format=parent.format,
        terminal=probe.setup.terminal,
        timeout=parent.timeout,
        setup=parent.setup,
        ignore=parent.ignore,
        normalize=parent.normalize,
        by_path=parent.by_path,
        tolerance=parent.tolerance,
    )


def kind_by_outcome(original: Capture, parent: Scenario) -> CaseKind:
    """By how the original took it."""
    status = original.responses[-1].status if original.responses else None
    if (status < 400) if status else original.exit == 0:
        return "positive"
    misused = status == 400 or re.search(rb"(?i)usage|--help|invalid|unrecogni[sz]ed", original.stderr)
    return "malformed" if misused or parent.kind == "malformed" else "negative"


def _name(probe: Probe, program: str) -> str:
    words = probe.title(program)
    plain = (
        word if re.fullmatch(r"[\w./=:+-]+", word, re.ASCII) else "…" if word else "''" for word in words
    )
    call = " ".join(plain)
    call = call if len(call) <= _NAME_CHARS else f"{call[:_NAME_CHARS].rstrip()}…"
    data = [probe.stdin or b"", *(content for _, content in probe.files)]
    traits = (name for name, sign in _TRAITS.items() if any(re.search(sign, each) for each in data))
    trait = next(traits, "" if any(data) or probe.features()[1] else "no input")
    return f"{call} matches the original{f' given {trait}' if trait else ''}"


def free_name(name: str, taken: Collection[str]) -> str:
    numbered = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(each for each in numbered if each not in taken)
