"""Whether the proofs can fail: the code is made wrong in a scratch copy, and the scenarios should notice."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from owed.checks.challenge import owners
from owed.checks.challenge.bench import Bench, Proof
from owed.checks.challenge.changed_tests import changed_tests
from owed.checks.challenge.findings import unsettled
from owed.checks.challenge.new_tests import NewTests
from owed.checks.challenge.owners import Ownership
from owed.checks.challenge.reading import Reader
from owed.checks.challenge.subjects import Subjects
from owed.checks.owners import Owners
from owed.checks.protocol import Job
from owed.checks.scratch import copy_of
from owed.languages.protocol import titles_with
from owed.model.facts import Fact, Key
from owed.model.obligations import obligations_of


def collect(job: Job) -> Iterator[Fact]:
    job, passed = replace(job, contracts=job.runnable), job.passed
    subjects = Subjects(job)
    reader = Reader(subjects)
    proofs = {
        key: Proof(contract, scenario, reader.read(passed[key].tests))
        for contract in job.contracts
        for scenario in contract.scenarios
        if (key := (contract.path, scenario.name)) in passed and (scenario.selector or scenario.cases)
    }
    edited = {(contract.path, name) for contract in job.contracts for name in changed_tests(job, contract)}
    ownerships = list(_ownerships(job, subjects, proofs))
    owned = {proof for ownership in ownerships for proof in ownership.proofs}
    unowned = [proof for proof in proofs.values() if proof not in owned]
    cases = [proof for proof in unowned if not proof.scenario.selector]
    yield from unsettled(cases, "cases are challenged through their rule's `Owner:`, and there is none")
    deep = job.options.challenge == "deep"
    yield from unsettled(unowned if deep else (), "mutants are made of a rule's `Owner:`, and there is none")
    wanted = [proof for key, proof in proofs.items() if proof in owned or key in edited]
    if not subjects.paths and not any(ownership.functions for ownership in ownerships):
        yield from unsettled(wanted, f"there is no code in {titles_with('mutation')} to alter")
    elif wanted:
        with copy_of(job) as copy:
            bench = Bench(copy, subjects, job.progress)
            failing = bench.failing_clean(wanted)
            sound = dict.fromkeys(proof for proof in wanted if proof not in failing)
            ownerships = [kept for each in ownerships if (kept := each.among(sound)).proofs]
            of_owners = [found for each in ownerships for found in owners.challenge(bench, each, deep=deep)]
            new = [proof for proof in sound if proof.key in edited]
            of_tests = list(NewTests(bench, new).facts([proof for proof in new if proof not in owned]))
        for reason in dict.fromkeys(failing.values()):
            alike = [proof for proof in failing if failing[proof] == reason]
            yield from unsettled(alike, f"it does not pass in an unaltered copy of the project: {reason}")
        yield from (*of_tests, *of_owners)


def _ownerships(job: Job, subjects: Subjects, proofs: Mapping[Key, Proof]) -> Iterator[Ownership]:
    finder = Owners(job.tree)
    for contract in job.contracts:
        for obligation in obligations_of(contract):
            keys = [
                (contract.path, each.name) for each in obligation.scenarios if each.selector or each.cases
            ]
            found = tuple(proofs[key] for key in keys if key in proofs)
            for owner in finder.of(obligation.id, obligation.rule).owners if found else ():
                yield Ownership(
                    contract=contract,
                    rule=obligation.id,
                    owner=owner,
                    functions=subjects.of_owner(owner),
                    proofs=found,
                    whole=len(found) == len(keys),
                )
