"""Which tests are new or edited, and whether each notices a wrong version of the code."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from owed.checks.base import Versions
from owed.checks.challenge import alterations
from owed.checks.challenge.alterations import Alteration, family_of, working
from owed.checks.challenge.runner import ELSEWHERE, STARTS_PROGRAMS, AlterationRunner, Proof, not_checked
from owed.checks.protocol import Job
from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.syntax.stubs import Function
from owed.languages.versions import text_of
from owed.model.contract import Contract
from owed.model.facts import BreakageUnnoticed, Fact


def changed_tests(job: Job, contract: Contract) -> set[str]:
    """Their names. Without a base, those of all that have a test."""
    selectors = {each.name: each.selector.filter for each in contract.scenarios if each.selector}
    if not job.base:
        return set(selectors)
    versions = Versions(job)
    changed = [path for path in versions.changed if holds_tests(path)]
    if not changed:
        return set()
    before = {
        test.essence for path in changed for test in declared_tests(path, text_of(versions.approved(path)))
    }
    now = [test for path in changed for test in declared_tests(path, text_of(versions.present(path)))]
    edited = [test for test in now if test.essence not in before]

    def is_changed(selector: str) -> bool:
        if any(test.may_be_bound_by(selector) for test in edited):
            return True
        if any(test.may_be_bound_by(selector) for test in now):
            return False
        # A macro, a loop or a doc comment may declare it, so it is unchanged only if it is seen elsewhere.
        word = max(re.findall(r"\w+", re.split(r"::|/", selector.partition("[")[0])[-1]) or [""], key=len)
        others = (path for path in job.tree.files if holds_tests(path) and path not in changed)
        return not any(
            test.may_be_bound_by(selector)
            for path in others
            if word in (text := text_of(versions.present(path))) or word in path
            for test in declared_tests(path, text)
        )

    return {name for name, selector in selectors.items() if is_changed(selector)}


_MOST_SINGLES = 6
_CHECKS = re.compile(r"\b(?:raise|throw|panic|assert)")
_READS_DATA = re.compile(r"(?i)^(?:open|read_?(?:text|bytes|file\w*|to_string|dir)|include_str|exists\w*)$")
_REACHED = "no constant made an assertion fail; a crash or raising shows only that the code is reached"
_UNBUILT = "no altered copy of the code could be built and loaded"
_NO_FUNCTION = "it seems to check data or constants, and no function that could be altered"


class NewTests:
    """Only a test that has noticed nothing so far is run again."""

    def __init__(self, runner: AlterationRunner, proofs: Sequence[Proof]) -> None:
        self._runner, self._subjects, self._proofs = runner, runner.subjects, proofs
        self._named = {
            proof: self._subjects.named(proof.reading.words, proof.reading.family)
            for proof in self._pending(proofs)
        }

    def facts(self, ownerless: Sequence[Proof]) -> Iterator[Fact]:
        # The likeliest alterations come first, and serve all the tests in one run.
        if self._pending(ownerless):
            self._try(alterations.constants(self._subjects.changed)[:1], ownerless)
        for family in dict.fromkeys(proof.reading.family for proof in self._pending(self._proofs)):
            alike = [proof for proof in self._proofs if proof.reading.family == family]
            self._together([proof for proof in self._pending(alike) if self._named[proof]])
            alike = self._using_the_code(alike, family)
            self._singly(alike)
            self._widely(alike, family)
        yield from self._conclusions()

    def _together(self, proofs: Sequence[Proof]) -> None:
        named = working(dict.fromkeys(each for proof in proofs for each in self._named[proof]))
        proofs = [proof for proof in proofs if not set(self._named[proof]).isdisjoint(named)]
        for alteration in alterations.constants(named):
            self._try([alteration], proofs)
            if all(proof.reactions.get(alteration, "void") == "void" for proof in proofs):
                return

    def _using_the_code(self, proofs: Sequence[Proof], family: str | None) -> list[Proof]:
        """One run spares many for a test that ignores wrong results and passes when every function raises."""
        deaf = [each for each in self._pending(proofs) if self._named[each] and each.met("unnoticed")]
        everything = self._subjects.every(family)
        reactions = self._runner.run(alterations.probe(everything), deaf)
        idle = [proof for proof, seen in zip(deaf, reactions, strict=True) if seen == "unnoticed"]
        for proof in idle:
            proof.reactions[alterations.raising(everything)[0]] = "unnoticed"
        return [each for each in proofs if each not in idle]

    def _singly(self, proofs: Sequence[Proof]) -> None:
        """Two functions that are compared with each other hide each other's constants."""
        for alter in (alterations.constants, alterations.guesses):
            left = {
                proof: [each for each in self._likeliest(proof) if self._untried(proof, alter([each]))]
                for proof in self._pending(proofs)
                if not (proof.reading.no_assertion and proof.met("unnoticed"))
            }
            for function, _ in Counter(each for named in left.values() for each in named).most_common():
                self._try(alter([function]), [proof for proof in left if function in left[proof]])

    def _likeliest(self, proof: Proof) -> Sequence[Function]:
        named = self._named[proof]
        return list(dict.fromkeys((*working(named), *named)))[:_MOST_SINGLES]

    def _untried(self, proof: Proof, attempts: Sequence[Alteration]) -> bool:
        tried = {edit for alteration in proof.met("unnoticed") for edit in alteration.edits}
        return len(self._named[proof]) > 1 or any(not tried.issuperset(each.edits) for each in attempts)

    def _widely(self, proofs: Sequence[Proof], family: str | None) -> None:
        """What a test reaches without naming it, and what has no constants to return."""
        everything = working(self._subjects.every(family))
        unproven = [proof for proof in proofs if not (proof.reading.no_assertion and proof.met("unnoticed"))]
        changed = [
            each for each in self._subjects.changed if family in (None, family_of(each.definition.path))
        ]
        groups: dict[tuple[Function, ...], list[Proof]] = defaultdict(list)
        for proof in self._pending(proofs):
            groups[tuple(each for each in self._named[proof] if self._raising_counts(proof, each))].append(
                proof
            )
        for functions, alike in groups.items():
            self._try(alterations.raising(functions), alike)
        self._try([*alterations.constants(changed), *alterations.constants(everything)], unproven)
        unnamed = [proof for proof in self._pending(unproven) if not self._named[proof]]
        self._try(alterations.raising([each for each in everything if each.void or not each.varied]), unnamed)
        self._try(
            alterations.raising(everything),
            [each for each in self._pending(unproven) if self._misses_an_alteration(each)],
        )

    def _raising_counts(self, proof: Proof, function: Function) -> bool:
        """To call a function that can only raise or not is to test it."""
        if proof.reading.no_assertion:
            return function.void and bool(_CHECKS.search(function.definition.text))
        return function.void or not function.varied

    def _try(self, attempts: Iterable[Alteration], proofs: Sequence[Proof]) -> None:
        for alteration in attempts:
            self._runner.run(alteration, self._pending(proofs))

    def _pending(self, proofs: Sequence[Proof]) -> list[Proof]:
        return [proof for proof in proofs if not (proof.met("noticed") or self._reaches(proof))]

    def _reaches(self, proof: Proof) -> bool:
        """A crash is weak evidence: enough for a test that asserts something, and none for another."""
        crashes = proof.met("crashed")
        if not proof.reading.no_assertion or not crashes:
            return bool(crashes)
        named = self._subjects.named(proof.reading.words, proof.reading.family)
        checkers = [each for each in named if self._raising_counts(proof, each)]
        return any(alteration in crashes for alteration in alterations.raising(checkers))

    def _shown(self, proof: Proof) -> Alteration | None:
        """An alteration that it did not notice, cut down to the functions that it names if there are any."""
        named = {(each.definition.path, edit) for each in self._named[proof] for edit in each.returning}
        for alteration in proof.met("unnoticed"):
            if edits := tuple(edit for edit in alteration.edits if edit in named):
                return Alteration(alteration.kind, edits)
        return next(iter(proof.met("unnoticed")), None)

    def _checks_data(self, proof: Proof) -> bool:
        """Such a test runs no function that could be altered, but it must get to an assertion."""
        reading, named = proof.reading, self._named[proof]
        if reading.no_assertion:
            return False
        # The options behind `--help` are declared by decorators, or at the top of a program.
        is_decorated = bool(named) and all(each.definition.text.startswith("@") for each in named)
        is_declared = is_decorated or any(map(STARTS_PROGRAMS.match, reading.words))
        if not ((is_declared and reading.failing) or self._names_data(proof)):
            return False
        failing = Alteration("probe", reading.failing)
        return not reading.failing or self._runner.run(failing, [proof]) != ["unnoticed"]

    def _names_data(self, proof: Proof) -> bool:
        if self._named[proof]:
            return proof in self._in_other_branch
        words, sources = proof.reading.words, (self._subjects.sources[path] for path in self._subjects.paths)
        defined = (found.names[0] for source in sources for found in source.definitions)
        return any(map(_READS_DATA.match, words)) or not words.isdisjoint(defined)

    @cached_property
    def _in_other_branch(self) -> set[Proof]:
        """They use an alias or a value, and the functions that they seem to name are never run here."""
        proofs = [
            proof
            for proof in self._pending(self._proofs)
            if self._named[proof] and all(map(self._subjects.is_conditional, self._named[proof]))
            if not proof.reading.no_assertion and not proof.reading.words.isdisjoint(self._subjects.assigned)
        ]
        named = dict.fromkeys(each for proof in proofs for each in self._named[proof])
        reactions = self._runner.run(alterations.probe(named), proofs)
        return {proof for proof, seen in zip(proofs, reactions, strict=True) if seen == "unnoticed"}

    def _conclusions(self) -> Iterator[Fact]:
        notes: dict[str, list[Proof]] = defaultdict(list)
        suspects: dict[tuple[str, ...], list[tuple[Proof, Alteration]]] = defaultdict(list)
        for proof in self._proofs:
            if proof.met("noticed"):
                continue
            if self._reaches(proof):
                notes[_REACHED].append(proof)
            elif self._checks_data(proof):
                notes[_NO_FUNCTION].append(proof)
            elif (shown := self._shown(proof)) and (
                proof.reading.no_assertion or not self._misses_an_alteration(proof)
            ):
                suspects[shown.paths].append((proof, shown))
            elif proof.reading.no_assertion:
                yield self._unnoticed(proof, next(iter(proof.met("crashed")), None))
            else:
                notes[_UNBUILT].append(proof)
        for paths, alike in suspects.items():
            # What asserts nothing is no proof, whichever copy it runs.
            elsewhere = self._runner.bypassing(
                paths, [each for each, _ in alike if not each.reading.no_assertion]
            )
            notes[ELSEWHERE] += elsewhere
            yield from (self._unnoticed(proof, shown) for proof, shown in alike if proof not in elsewhere)
        for why, proofs in notes.items():
            yield from not_checked(proofs, why)

    def _misses_an_alteration(self, proof: Proof) -> bool:
        """Whether a function that it may depend on was never altered in a copy that ran."""
        tried = {edit for alteration in proof.met("unnoticed") for edit in alteration.edits}
        functions = working(self._named[proof] or self._subjects.every(proof.reading.family))
        return any(
            tried.isdisjoint((each.definition.path, edit) for edit in (*each.returning, each.raising))
            for each in functions
        )

    def _unnoticed(self, proof: Proof, shown: Alteration | None) -> BreakageUnnoticed:
        return BreakageUnnoticed(
            contract=proof.contract.path,
            scenario=proof.scenario.name,
            diff=shown.diff(self._subjects.sources) if shown else "",
            location=proof.reading.location,
            only_crashes=not proof.met("unnoticed"),
            no_assertion=proof.reading.no_assertion,
        )
