"""Whether some scenario of a rule needs the rule's owner, and which slips in it none would notice."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.challenge import alterations
from owed.checks.challenge.alterations import Alteration, mutants_in
from owed.checks.challenge.bench import Bench, Proof
from owed.checks.challenge.findings import ELSEWHERE, LAYER
from owed.languages.protocol import titles_with
from owed.languages.syntax.model import Span
from owed.languages.syntax.stubs import Function
from owed.model.claims import Owned
from owed.model.contract import Contract
from owed.model.facts import BreakageUnnoticed, Fact, SurvivingMutant, Unchecked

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


def challenge(bench: Bench, ownership: Ownership, *, deep: bool) -> Iterator[Fact]:
    if not ownership.functions:
        yield ownership.note(f"it has no function in {titles_with('mutation')} to alter")
        return
    functions, proofs = ownership.functions, ownership.proofs
    unnoticed = []
    # Where a case builds as it runs, a guess that does not build would look like a wrong result.
    builds_unseen = not ownership.contract.settings.build and any(each.scenario.cases for each in proofs)
    guesses = () if builds_unseen else alterations.guesses(functions)
    for alteration in (*alterations.constants(functions), *guesses):
        reactions = set(bench.run(alteration, proofs))
        if "noticed" in reactions or any(_crash_counts(each, alteration) for each in proofs):
            yield from _survivors(bench, ownership) if deep else ()
            return
        if reactions == {"unnoticed"}:
            unnoticed.append(alteration)
    # Raising speaks only for the functions whose results could not be varied.
    unvaried = [each for each in functions if not (unnoticed and (each.varied or each.void))]
    for alteration in alterations.raising(unvaried):
        reactions = set(bench.run(alteration, proofs))
        if reactions & {"noticed", "crashed"}:
            yield ownership.note(
                "no constant that builds could show more, and raising shows only that it is reached"
            )
            yield from _survivors(bench, ownership) if deep else ()
            return
        if reactions == {"unnoticed"}:
            unnoticed.append(alteration)
    if not unnoticed:
        yield ownership.note("no altered copy of it could be built and loaded")
    elif not ownership.whole:
        yield ownership.note("no scenario needs it so far, but not all of the rule's could be challenged")
    elif bench.bypassing(unnoticed[0].paths, proofs):
        yield ownership.note(ELSEWHERE)
    else:
        yield BreakageUnnoticed(
            contract=ownership.contract.path,
            scenario=proofs[0].scenario.name,
            diff=unnoticed[0].diff(bench.subjects.sources),
            location=f"{ownership.owner.path}:{ownership.owner.line}",
            owner=ownership.name,
        )


def _crash_counts(proof: Proof, alteration: Alteration) -> bool:
    return proof.reactions[alteration] == "crashed" and not proof.reading.hollow


def _survivors(bench: Bench, ownership: Ownership) -> Iterator[Fact]:
    sources = bench.subjects.sources
    mutants = [
        Alteration("mutant", ((path, edit),))
        for path in dict.fromkeys(each.definition.path for each in ownership.functions)
        for edit in mutants_in(sources[path], _bodies(ownership.functions, path))
    ]
    if (count := len(mutants)) > _MOST_MUTANTS:
        mutants = [mutants[turn * count // _MOST_MUTANTS] for turn in range(_MOST_MUTANTS)]
        yield ownership.note(f"only {_MOST_MUTANTS} of its {count} mutants were tried")
    for mutant in mutants:
        if set(bench.run(mutant, ownership.proofs)) == {"unnoticed"}:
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
