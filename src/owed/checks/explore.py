"""Replays the counterexamples that are kept and, with `--explore N`, looks for new ones."""

from collections.abc import Generator, Iterator, Mapping, Sequence

from msgspec.structs import replace

from owed.app.memory import Key, Tried
from owed.checks import new_counterexamples
from owed.checks.counterexamples import LAYER as KEPT
from owed.checks.counterexamples import Casebook, Counterexample
from owed.checks.protocol import Finding, Job
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.results import NotChecked, check_result
from owed.ports import hiding
from owed.ports.capture import build, capture_all
from owed.ports.capture_json import to_json
from owed.ports.cases import program_of
from owed.ports.compare import compare
from owed.ports.model import Program
from owed.ports.sandbox import Sandbox, obstacle

LAYER = "explore"
_VARIATIONS = "variations of the cases"


def check(
    job: Job, contract: Contract, casebook: Casebook, tried: Mapping[Key, Tried], fresh: Mapping[Key, Tried]
) -> Iterator[Finding]:
    """`fresh` is the part of `tried` that ran just now."""
    known = {each.counterexample.identity for each in casebook.of(contract)}
    replays = bool(known) and "replay" in job.options.layers
    passed = [each for each in contract.scenarios if _is_seed(job, contract, each, tried)]
    if job.options.explores and not passed:
        reason = f"{contract.path} has no passing case that an original answers, so nothing was varied"
        yield Finding(contract, NotChecked(LAYER, reason))
    explores = job.options.explores and bool(passed)
    if replays or explores:
        layer = KEPT if replays else LAYER
        try:
            rebuild = _built(job, contract, fresh)
            hidden = _hidden(job, contract, rebuild)
            if replays:
                _replay(job, contract, casebook, rebuild, hidden)
            if explores:
                layer = LAYER
                # What is found again is this run's finding, or a second try would get past `--ratchet`.
                known -= yield from _explore(job, contract, passed, casebook, rebuild, hidden)
        except OwedError as error:
            title = _VARIATIONS if layer == LAYER else "the kept counterexamples"
            action = f"make the programs of {contract.path} runnable here"
            action += ", or leave out --explore" * (layer == LAYER)
            yield Finding(
                contract, check_result(layer, title, "uncertain", reason=error.message, next=action)
            )
    optional = {rule.id for rule in contract.rules if rule.required is False}
    for each in casebook.of(contract):
        if each.stands and each.scenario.rule in optional:
            reason = f"`{each.title}` contradicts `{each.obligation_id}`, which is not required"
            yield Finding(contract, NotChecked(KEPT, reason))
        elif each.stands:
            yield Finding(contract, each.result(KEPT if each.counterexample.identity in known else LAYER))


def _is_seed(job: Job, contract: Contract, scenario: Scenario, tried: Mapping[Key, Tried]) -> bool:
    return bool(
        job.options.explores
        and contract.settings.original
        and scenario.cases
        and tried[contract.path, scenario.name].result.verdict == "pass"
    )


def _built(job: Job, contract: Contract, fresh: Mapping[Key, Tried]) -> Program:
    """A resumed run may have replayed nothing, and so built nothing."""
    rebuild = program_of(contract.settings, "rebuild", job.tree.root)
    if rebuild is None:
        raise OwedError("no-rebuild", "the contract names no `rebuild`")
    ran = (fresh.get((contract.path, each.name)) for each in contract.scenarios if each.cases)
    is_built = any(each and each.result.verdict == "pass" for each in ran)
    command = contract.settings.build
    if command and not is_built and not build(command, job.tree, job.progress).ok:
        raise OwedError("build-failed", f"the build failed: {command}")
    return rebuild


def _hidden(job: Job, contract: Contract, rebuild: Program) -> Sandbox | None:
    """What the replay of the contract's own cases hid."""
    if not (job.base or job.options.challenge):
        return None
    return hiding.plan(job.tree, contract, rebuild, base=job.base, beside=job.contracts).sandbox


def _replay(
    job: Job, contract: Contract, casebook: Casebook, rebuild: Program, hidden: Sandbox | None
) -> None:
    job.progress(f"replaying the counterexamples of {contract.name}")
    for strict in (False, True):
        due = [each for each in casebook.of(contract) if each.counterexample.sandboxed == strict]
        if not due:
            continue
        if strict and (cause := obstacle(strict=True)):
            raise OwedError("no-sandbox", f"guessed cases run only in a sandbox, and {cause}.")
        sandbox = replace(hidden or Sandbox(), strict=True) if strict else hidden
        runs = [(rebuild, each.trial) for each in due]
        captures = capture_all(runs, jobs=job.options.jobs, sandbox=sandbox)
        latest: list[Counterexample] = [
            replace(each.counterexample, rebuild=to_json(capture.without(capture.cut)))
            for each, capture in zip(due, captures, strict=True)
        ]
        casebook.enter(contract, latest)


def _explore(
    job: Job,
    contract: Contract,
    seeds: Sequence[Scenario],
    casebook: Casebook,
    rebuild: Program,
    hidden: Sandbox | None,
) -> Generator[Finding, None, set[tuple[object, ...]]]:
    """Returns the identity of each counterexample that it found."""
    from owed.ports.exploration import search

    original = program_of(contract.settings, "original", job.tree.root)
    assert original
    cause = obstacle(strict=True)
    _refuse_another_original(job, contract, seeds, original, None if cause else Sandbox(strict=True))
    found = search.explore(
        replace(contract, scenarios=tuple(seeds)),
        original,
        rebuild,
        cases=job.options.explore,
        seconds=None,
        seed=int(job.tree_sha256[-12:], 16),
        narrow=True,
        sandboxed=not cause,
        jobs=job.options.jobs,
        progress=job.progress,
        hidden=hidden.hidden if hidden else (),
    )
    new = list(new_counterexamples.of(contract, found.differences, original.name, (), sandboxed=not cause))
    gaps = [*found.not_checked, *([f"the variations ran without a sandbox: {cause}"] if cause else [])]
    if not casebook.enter(contract, new):
        gaps.append("the counterexamples could not be written to .owed/, so later runs will not know them")
    if not found.cases:
        gaps.append(f"the cases of {contract.path} have no data to vary")
    if found.differences and not any(each.stands for each in casebook.of(contract)):
        gaps.append(f"the only differences are in cases that {contract.path} settles itself")
    yield from (Finding(contract, NotChecked(LAYER, gap)) for gap in gaps)
    if found.differences or not found.cases:
        return {each.identity for each in new}
    if settled := found.cases - found.inconclusive:
        yield Finding(contract, check_result(LAYER, f"no difference in {settled} variations", "pass"))
    else:
        reason = f"on all {found.cases}, the original hung, flooded or disagreed with itself"
        action = f"add a `Mask:` for what changes between runs to {contract.path}, or leave out --explore"
        yield Finding(contract, check_result(LAYER, _VARIATIONS, "uncertain", reason=reason, next=action))
    return set()


def _refuse_another_original(
    job: Job, contract: Contract, seeds: Sequence[Scenario], original: Program, sandbox: Sandbox | None
) -> None:
    """One that is missing, or was swapped for the rebuild's twin, would make every variation worthless."""
    expected = [job.originals.of(contract, scenario)[0] for scenario in seeds]
    runs = [(original, each.trial) for each in expected]
    captures = list(capture_all(runs, jobs=job.options.jobs, sandbox=sandbox))
    if not any(
        each.recorded and compare(each.recorded.first, capture, each.terms).status == "unchanged"
        for each, capture in zip(expected, captures, strict=True)
    ):
        message = f"the original `{contract.settings.original}` is missing here, or does not do as recorded"
        raise OwedError("no-original", message)
