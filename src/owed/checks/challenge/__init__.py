"""Whether the proofs can fail: the code is made wrong in a scratch copy, and the scenarios should notice."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.challenge import alterations
from owed.checks.challenge.alterations import Alteration, Subjects, mutants_in
from owed.checks.challenge.new_tests import NewTests, changed_tests
from owed.checks.challenge.reading import Reader
from owed.checks.challenge.runner import ELSEWHERE, LAYER, AlterationRunner, Proof, not_checked
from owed.checks.owners import Owners
from owed.checks.protocol import Job
from owed.checks.scratch import copy_of
from owed.languages.protocol import titles_with
from owed.languages.syntax.model import Span
from owed.languages.syntax.stubs import Function
from owed.model.claims import Owned
from owed.model.contract import Contract
from owed.model.facts import BreakageUnnoticed, Fact, Key, SurvivingMutant, Unchecked
from owed.model.obligations import obligations_of

_MOST_MUTANTS = 40


class Ownership(Struct, frozen=True, kw_only=True):
    """An owner, with the scenarios of its rule that passed."""

    contract: Contract
    rule: str
    owner: Owned
    functions: tuple[Function, ...]
    proofs: tuple[Proof, ...]
    whole: bool
    """Whether those are all the rule's scenarios that run anything."""

    @property
    def name(self) -> str:
        return self.owner.path if self.owner.symbol == "*" else f"{self.owner.path}::{self.owner.symbol}"

    def among(self, sound: Collection[Proof]) -> "Ownership":
        kept = tuple(proof for proof in self.proofs if proof in sound)
        return replace(self, proofs=kept, whole=self.whole and kept == self.proofs)

    def note(self, text: str) -> Unchecked:
        return Unchecked(
            contract=self.contract.path,
            layer=LAYER,
            reason=f"`{self.name}`, the owner of `{self.rule}`: {text}",
        )


def challenge_owner(runner: AlterationRunner, ownership: Ownership, *, deep: bool) -> Iterator[Fact]:
    if not ownership.functions:
        yield ownership.note(f"it has no function in {titles_with('mutation')} to alter")
        return
    functions, proofs = ownership.functions, ownership.proofs
    unnoticed = []
    # Where a case builds as it runs, a guess that does not build would look like a wrong result.
    builds_unseen = not ownership.contract.settings.build and any(each.scenario.cases for each in proofs)
    guesses = () if builds_unseen else alterations.guesses(functions)
    for alteration in (*alterations.constants(functions), *guesses):
        reactions = set(runner.run(alteration, proofs))
        if "noticed" in reactions or any(_crash_counts(each, alteration) for each in proofs):
            yield from _survivors(runner, ownership) if deep else ()
            return
        if reactions == {"unnoticed"}:
            unnoticed.append(alteration)
    # Raising speaks only for the functions whose results could not be varied.
    unvaried = [each for each in functions if not (unnoticed and (each.varied or each.void))]
    for alteration in alterations.raising(unvaried):
        reactions = set(runner.run(alteration, proofs))
        if reactions & {"noticed", "crashed"}:
            yield ownership.note(
                "no constant that builds could show more, and raising shows only that it is reached"
            )
            yield from _survivors(runner, ownership) if deep else ()
            return
        if reactions == {"unnoticed"}:
            unnoticed.append(alteration)
    if not unnoticed:
        yield ownership.note("no altered copy of it could be built and loaded")
    elif not ownership.whole:
        yield ownership.note("no scenario needs it so far, but not all of the rule's could be challenged")
    elif runner.bypassing(unnoticed[0].paths, proofs):
        yield ownership.note(ELSEWHERE)
    else:
        yield BreakageUnnoticed(
            contract=ownership.contract.path,
            scenario=proofs[0].scenario.name,
            diff=unnoticed[0].diff(runner.subjects.sources),
            location=f"{ownership.owner.path}:{ownership.owner.line}",
            owner=ownership.name,
        )


def _crash_counts(proof: Proof, alteration: Alteration) -> bool:
    return proof.reactions[alteration] == "crashed" and not proof.reading.no_assertion


def _survivors(runner: AlterationRunner, ownership: Ownership) -> Iterator[Fact]:
    sources = runner.subjects.sources
    mutants = [
        Alteration("mutant", ((path, edit),))
        for path in dict.fromkeys(each.definition.path for each in ownership.functions)
        for edit in mutants_in(sources[path], _bodies(ownership.functions, path))
    ]
    if (count := len(mutants)) > _MOST_MUTANTS:
        mutants = [mutants[turn * count // _MOST_MUTANTS] for turn in range(_MOST_MUTANTS)]
        yield ownership.note(f"only {_MOST_MUTANTS} of its {count} mutants were tried")
    for mutant in mutants:
        if set(runner.run(mutant, ownership.proofs)) == {"unnoticed"}:
            path, edit = mutant.edits[0]
            old = sources[path].text[edit.span.start : edit.span.end]
            place = f"{path}:{sources[path].line_at(edit.span.start)}"
            yield SurvivingMutant(
                contract=ownership.contract.path,
                rule=ownership.rule,
                old=old,
                new=edit.text,
                location=place,
                diff=mutant.diff(sources),
            )


def _bodies(functions: Sequence[Function], path: str) -> list[Span]:
    return [
        each.definition.body for each in functions if each.definition.path == path and each.definition.body
    ]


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
    yield from not_checked(cases, "cases are challenged through their rule's `Owner:`, and there is none")
    deep = job.options.challenge == "deep"
    yield from not_checked(
        unowned if deep else (), "mutants are made of a rule's `Owner:`, and there is none"
    )
    wanted = [proof for key, proof in proofs.items() if proof in owned or key in edited]
    if not subjects.paths and not any(ownership.functions for ownership in ownerships):
        yield from not_checked(wanted, f"there is no code in {titles_with('mutation')} to alter")
    elif wanted:
        with copy_of(job) as copy:
            runner = AlterationRunner(copy, subjects, job.progress)
            failing = runner.failing_clean(wanted)
            sound = dict.fromkeys(proof for proof in wanted if proof not in failing)
            ownerships = [kept for each in ownerships if (kept := each.among(sound)).proofs]
            of_owners = [found for each in ownerships for found in challenge_owner(runner, each, deep=deep)]
            new = [proof for proof in sound if proof.key in edited]
            of_tests = list(NewTests(runner, new).facts([proof for proof in new if proof not in owned]))
        for reason in dict.fromkeys(failing.values()):
            alike = [proof for proof in failing if failing[proof] == reason]
            yield from not_checked(alike, f"it does not pass in an unaltered copy of the project: {reason}")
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
