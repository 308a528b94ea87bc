"""`--ratchet`: which of the scenarios that do not pass now passed at the approved revision."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.app.memory import Key, question_digest
from owed.checks.base.contracts import approved_contract
from owed.checks.protocol import Job
from owed.contract.places import key_of
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.languages.toolchain import toolchain_digest
from owed.model.contract import Contract, Scenario
from owed.model.results import NotChecked, Result
from owed.phrases import count, first_names
from owed.policy import prerequisites
from owed.policy.judgement import Judgement, Run, any_blocks
from owed.ports.cases import program_of
from owed.ports.originals import Originals
from owed.state.store import Shelf

LAYER = "ratchet"
_NAMES_LISTED = 3
# These are work that is owed. Any other red check is a breach.
_STILL_TO_COME = ("symbols", "rule", "counterexample")

_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.(txt|in)|Pipfile|environment\.ya?ml|package\.json"
    r"|package-lock\.json|pnpm-lock\.yaml|.*\.lock|go\.mod"
)
_MISSING_PACKAGE = re.compile(
    r"(?:No module named|could not import|(?:Cannot|Could not) find (?:module|package)|Failed to load url"
    r"|Failed to resolve import) ['\"]?(@?\w[\w-]*)"
)


def ratcheted(run: Run, lost: set[Key], notes: Sequence[NotChecked]) -> Run:
    """Says of each contract whether it kept its ground."""

    def held(judgement: Judgement) -> Judgement:
        names = (result.scenario_name for result in judgement.scenarios)
        regressions = tuple(name for name in names if (judgement.contract.path, name) in lost)
        checks = [each for each in (*run.checks, *judgement.checks) if each.layer not in _STILL_TO_COME]
        tampered = [result for result in judgement.scenarios if result.layer == "integrity"]
        sound = run.options.runs_every_check and not any_blocks([*checks, *tampered], run.options)
        holds = sound and not judgement.refusal and judgement.optional.issuperset(regressions)
        return replace(judgement, regressions=regressions, ratchet=holds)

    return replace(run, judgements=tuple(map(held, run.judgements)), not_checked=(*run.not_checked, *notes))


def slipped(
    job: Job, unproven: Sequence[tuple[Contract, Scenario]]
) -> tuple[set[Key], tuple[NotChecked, ...]]:
    """Each runs as its approved contract had it. One that the base cannot be tried on counts as slipped."""
    wanted: dict[Path, set[str]] = defaultdict(set)
    for contract, scenario in unproven:
        wanted[contract.path].add(scenario.name)
    contracts = [
        cut
        for contract in {contract.path: contract for contract, _ in unproven}.values()
        if (approved := approved_contract(job, contract))
        and (cut := _with_prerequisites(approved, wanted[contract.path])).scenarios
    ]
    try:
        results, left_out = _at_base(job, contracts)
    except OwedError as error:
        keys = {(each.path, scenario.name) for each in contracts for scenario in each.scenarios}
        keys = {(path, name) for path, name in keys if name in wanted[path]}
        return keys, (_untried([name for _, name in keys], error.message),)
    lost: set[Key] = set()
    untried: dict[str, list[str]] = defaultdict(list)
    unjudged: dict[str, list[str]] = defaultdict(list)
    for contract in contracts:
        own = {scenario.name: results[contract.path, scenario.name] for scenario in contract.scenarios}
        obstacles = {name: why for name, result in own.items() if (why := _obstacle(job, contract, result))}
        presumed = own | {name: replace(own[name], verdict="pass") for name in obstacles}
        judged = prerequisites.apply(contract, presumed)
        for scenario in (each for each in contract.scenarios if each.name in wanted[contract.path]):
            name, result = scenario.name, own[scenario.name]
            if judged[name].verdict == "pass":
                lost.add((contract.path, name))
                if name in obstacles:
                    untried[obstacles[name]].append(name)
            elif name not in obstacles and _is_open(scenario, result):
                unjudged[result.reason].append(name)
    notes = [
        *(_untried(names, why) for why, names in untried.items()),
        *(
            NotChecked(LAYER, f"the base gave no verdict on {_listed(names)}, so no slip can be seen: {why}")
            for why, names in unjudged.items()
        ),
    ]
    if left_out:
        notes.append(NotChecked(LAYER, f"the base ran without {_listed(left_out)}: too large to copy"))
    return lost, tuple(notes)


def _with_prerequisites(contract: Contract, names: Collection[str]) -> Contract:
    depends = {scenario.name: scenario.depends_on for scenario in contract.scenarios}
    needed = set(names)
    while more := {other for name in needed for other in depends.get(name, ())} - needed:
        needed |= more
    return replace(contract, scenarios=tuple(each for each in contract.scenarios if each.name in needed))


def _at_base(job: Job, contracts: Sequence[Contract]) -> tuple[dict[Key, Result], tuple[str, ...]]:
    """The results, kept while the question and the toolchain stay the same, and what the copy lacked."""
    root, originals = job.tree.root, Originals()
    shelf = Shelf(root, "ratchet", dict[str, Result], version=2)
    titles = {
        each.path: digest([job.base, key_of(each.path, root), toolchain_digest(root, [each])])
        for each in contracts
    }
    pages = {path: shelf.read(title) or {} for path, title in titles.items()}
    questions: dict[Key, str] = {}
    results: dict[Key, Result] = {}
    bindings = []
    for contract in contracts:
        for scenario in contract.scenarios:
            key = (contract.path, scenario.name)
            questions[key] = digest([question_digest(contract, scenario, originals), job.options.layers])
            if kept := pages[contract.path].get(questions[key]):
                results[key] = kept
            else:
                bindings.append((contract, scenario))
    if not bindings:
        return results, ()
    from owed.checks.scratch import copy_of

    job.progress(f"running {count(len(bindings), 'scenario')} at the base")
    with copy_of(job, commit=job.base) as copy:
        for key, result in copy.rerun(bindings).items():
            reason = result.reason.replace(f"{copy.root}/", "")
            results[key] = replace(result, evidence=(), step_results=(), excerpt="", reason=reason)
            # Any other trouble may be the machine's, and pass.
            if not copy.left_out and (result.verdict != "uncertain" or result.cause == "build"):
                pages[key[0]][questions[key]] = results[key]
    for path in {contract.path for contract, _ in bindings}:
        shelf.write(titles[path], pages[path])
    return results, copy.left_out


def _obstacle(job: Job, contract: Contract, result: Result) -> str | None:
    """Why what happened in the base's copy tells nothing about the base."""
    if result.verdict == "pass":
        return None
    if result.layer == "replay" and (program := next(_prebuilt(job, contract), None)):
        return f"{program} was built from the present code; add `build:` to {contract.path}"
    missing = _MISSING_PACKAGE.search(result.reason)
    if missing and _changed_dependencies(job) and not _is_own(job, missing[1]):
        return f"this branch changes the dependencies, and the base needs `{missing[1]}`; install it"
    if result.verdict != "uncertain" or result.location or result.cause in ("build", "no-program"):
        return None
    # A program that cannot start, though it did not depend on this machine, was not written yet.
    if result.layer == "replay" and (contract.settings.rebuild or "").startswith("./"):
        return None
    return result.reason


def _prebuilt(job: Job, contract: Contract) -> Iterator[str]:
    """The parts of the rebuild that git ignores, if nothing makes them again."""
    program = None if contract.settings.build else program_of(contract.settings, "rebuild", job.tree.root)
    for file in map(Path, program.argv if program else ()):
        if file.is_relative_to(job.tree.root) and os.path.isfile(file):  # noqa: PTH113 - any word may come
            path = file.relative_to(job.tree.root).as_posix()
            is_installed = "node_modules" in file.parts or (file.parent.parent / "pyvenv.cfg").exists()
            if path not in job.tree.files and not is_installed:
                yield path


def _changed_dependencies(job: Job) -> bool:
    paths = job.changes.paths if job.changes else ()
    return any(_MANIFEST.fullmatch(posixpath.basename(path)) or "requirements/" in path for path in paths)


def _is_own(job: Job, package: str) -> bool:
    return any(
        package in path.removesuffix(".py").split("/") for path in job.tree.files if path.endswith(".py")
    )


def _is_open(scenario: Scenario, result: Result) -> bool:
    is_unasked = result.verdict == "skip" and (result.layer == "replay" or scenario.review == "ai")
    return is_unasked or result.verdict == "uncertain"


def _untried(names: Collection[str], why: str) -> NotChecked:
    return NotChecked(
        LAYER, f"the base could not be tried on {_listed(names)}, which counts as a slip: {why}"
    )


def _listed(names: Collection[str]) -> str:
    return first_names([f"`{name}`" for name in sorted(names)], _NAMES_LISTED)
