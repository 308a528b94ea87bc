"""`--ratchet`: runs at the base, as the base has them, the scenarios that do not pass now."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from owed.checks.base import approved_contract
from owed.checks.inputs import toolchain_digest
from owed.checks.protocol import Job
from owed.checks.reuse import question_digest
from owed.contract.places import key_of
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.languages.registry import any_language
from owed.model.contract import Contract
from owed.model.facts import BaseRun, Fact, Key, ScenarioRun, Unchecked
from owed.phrases import count, first_names
from owed.policy.scenarios import judge
from owed.ports.cases import program_of
from owed.ports.originals import Originals
from owed.ports.prebuilt import ignored_parts


def collect(job: Job) -> Iterator[Fact]:
    contracts = []
    for contract in (each for each in job.contracts if job.options.ratchet or each.path in job.held):
        names = [each.name for each in contract.scenarios if (contract.path, each.name) in job.unproven]
        approved = approved_contract(job, contract) if names else None
        known = {each.name for each in approved.scenarios} if approved else set()
        yield from (BaseRun(contract=contract.path, scenario=name) for name in names if name not in known)
        contracts += [approved.with_prerequisites(names)] if approved else []
    runs, error = dict[Key, ScenarioRun](), ""
    try:
        runs, left_out = _at_base(job, contracts)
        if left_out:
            listed = first_names([f"`{name}`" for name in sorted(left_out)], 3)
            yield Unchecked(layer="ratchet", reason=f"the base ran without {listed}: too large to copy")
    except OwedError as problem:
        error = problem.message
    for contract in contracts:
        prebuilt = next(_prebuilt(job, contract), None)
        for scenario in contract.scenarios:
            run = runs.get((contract.path, scenario.name))
            yield BaseRun(
                contract=contract.path,
                scenario=scenario.name,
                approved=scenario,
                run=run and replace(run, contract=None),
                error=error,
                prebuilt=prebuilt,
                removed_package=_removed_package(job, run),
                local_rebuild=(contract.settings.rebuild or "").startswith("./"),
            )


def _at_base(job: Job, contracts: Sequence[Contract]) -> tuple[dict[Key, ScenarioRun], tuple[str, ...]]:
    """The runs, kept while the question and the toolchain stay the same, and what the copy lacked."""
    root, originals = job.tree.root, Originals()
    tools = toolchain_digest(job)
    titles = {each.path: digest(["base", job.base, key_of(each.path, root), tools]) for each in contracts}
    kept = {
        path: job.store.read("facts", title, dict[str, ScenarioRun]) or {} for path, title in titles.items()
    }
    bindings = {
        (each.path, scenario.name): (each, scenario) for each in contracts for scenario in each.scenarios
    }
    questions = {
        key: digest([question_digest(*bindings[key], originals), job.options.layers]) for key in bindings
    }
    runs = {key: run for key in bindings if (run := kept[key[0]].get(questions[key]))}
    if not (due := [bindings[key] for key in bindings if key not in runs]):
        return runs, ()
    from owed.checks.scratch import copy_of

    job.progress(f"running {count(len(due), 'scenario')} at the base")
    with copy_of(job, commit=job.base) as copy:
        for key, run in copy.run(due).items():
            runs[key], result = run, judge(*bindings[key], run)
            # Any other trouble may be the machine's, and pass.
            if not copy.left_out and (result.verdict != "uncertain" or result.cause == "build"):
                kept[key[0]][questions[key]] = run
    for path in {contract.path for contract, _ in due}:
        job.store.write("facts", titles[path], kept[path])
    return runs, copy.left_out


def _removed_package(job: Job, run: ScenarioRun | None) -> str | None:
    missing = (each.missing_package for each in (run.tests.records if run and run.tests else ()))
    return next(
        (name for name in missing if name and _changed_dependencies(job) and not _is_own(job, name)), None
    )


def _prebuilt(job: Job, contract: Contract) -> Iterator[str]:
    """The parts of the rebuild that git ignores, if nothing makes them again."""
    program = None if contract.settings.build else program_of(contract.settings, "rebuild", job.tree.root)
    for file in ignored_parts(job.tree, program) if program else ():
        yield file.relative_to(job.tree.root).as_posix()


def _changed_dependencies(job: Job) -> bool:
    paths = job.changes.paths if job.changes else ()
    return any(map(any_language("dependency_files").search, paths))


def _is_own(job: Job, package: str) -> bool:
    return any(
        package in path.removesuffix(".py").split("/") for path in job.tree.files if path.endswith(".py")
    )
