"""Replays the counterexamples that are kept and, with `--explore N`, looks for new ones."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from owed.checks.counterexamples import Binding, binding, from_differences, kept
from owed.checks.protocol import Job
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.facts import Counterexample, Counterexamples, Exploration, Fact, Unchecked
from owed.policy.scenarios import judge
from owed.ports import hiding
from owed.ports.capture import build, capture_all
from owed.ports.capture_json import to_json
from owed.ports.cases import program_of
from owed.ports.compare import compare
from owed.ports.model import Program
from owed.ports.sandbox import Sandbox, obstacle


def collect(job: Job) -> Iterator[Fact]:
    for contract in (each for each in job.contracts if each.scenarios and _is_ours(job, each)):
        known = (
            list(binding(contract, kept(job.store, job.tree.root, contract)))
            if "replay" in job.options.layers
            else []
        )
        seeds = []
        if job.options.runs("explore"):
            seeds = [
                each
                for each in contract.scenarios
                if contract.settings.original and each.cases and _passed(job, contract, each)
            ]
            if not seeds:
                reason = (
                    f"{contract.path} has no passing case that an original answers, so nothing was varied"
                )
                yield Unchecked(contract=contract.path, layer="explore", reason=reason)
        if not (known or seeds):
            continue
        replaying = bool(known)
        try:
            rebuild = _built(job, contract)
            hidden = _hidden(job, contract, rebuild)
            yield Counterexamples(
                contract=contract.path, known=tuple(_replay(job, contract, known, rebuild, hidden))
            )
            replaying = False
            yield from _explore(job, contract, seeds, rebuild, hidden) if seeds else ()
        except OwedError as error:
            yield Exploration(contract=contract.path, error=error.message, replaying=replaying)


def _is_ours(job: Job, contract: Contract) -> bool:
    """Of several shards, one that has built the rebuild takes the contract."""
    first = next(((contract.path, each.name) for each in contract.scenarios if each.cases), None)
    return not job.share or (first in job.share.scenarios if first else job.share.is_first)


def _passed(job: Job, contract: Contract, scenario: Scenario) -> bool:
    return judge(contract, scenario, job.runs.get((contract.path, scenario.name))).verdict == "pass"


def _built(job: Job, contract: Contract) -> Program:
    """A resumed run may have replayed nothing, and so built nothing."""
    rebuild = program_of(contract.settings, "rebuild", job.tree.root)
    if rebuild is None:
        raise OwedError("no-rebuild", "the contract names no `rebuild`")
    is_built = any(
        each.cases and (contract.path, each.name) in job.fresh and _passed(job, contract, each)
        for each in contract.scenarios
    )
    command = contract.settings.build
    if command and not is_built and not build(command, job.tree, job.progress).ok:
        raise OwedError("build-failed", f"the build failed: {command}")
    return rebuild


def _hidden(job: Job, contract: Contract, rebuild: Program) -> Sandbox | None:
    """What the replay of the contract's own cases hid."""
    if not job.is_wary:
        return None
    return hiding.plan(job.tree, contract, rebuild, base=job.base, beside=job.contracts).sandbox


def _replay(
    job: Job, contract: Contract, known: Sequence[Binding], rebuild: Program, hidden: Sandbox | None
) -> Iterator[Counterexample]:
    for strict in (False, True):
        if not (due := [each for each in known if each.counterexample.sandboxed == strict]):
            continue
        job.progress(f"replaying the counterexamples of {contract.name}")
        if strict and (cause := obstacle(strict=True)):
            raise OwedError("no-sandbox", f"guessed cases run only in a sandbox, and {cause}.")
        sandbox = replace(hidden or Sandbox(), strict=True) if strict else hidden
        captures = capture_all(
            [(rebuild, each.trial) for each in due], jobs=job.options.jobs, sandbox=sandbox
        )
        for each, capture in zip(due, captures, strict=True):
            yield replace(each.counterexample, rebuild=to_json(capture.without(capture.cut)))


def _explore(
    job: Job,
    contract: Contract,
    seeds: Sequence[Scenario],
    rebuild: Program,
    hidden: Sandbox | None,
) -> Iterator[Fact]:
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
    new = list(from_differences(contract, found.differences, original.name, (), sandboxed=not cause))
    gaps = [*found.not_checked, *([f"the variations ran without a sandbox: {cause}"] if cause else [])]
    if not found.cases:
        gaps.append(f"the cases of {contract.path} have no data to vary")
    if found.differences and not any(each.differs for each in binding(contract, new)):
        gaps.append(f"the only differences are in cases that {contract.path} settles itself")
    yield from (Unchecked(contract=contract.path, layer="explore", reason=gap) for gap in gaps)
    yield Counterexamples(contract=contract.path, found=tuple(new))
    if found.cases and not found.differences:
        yield Exploration(contract=contract.path, cases=found.cases, inconclusive=found.inconclusive)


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
