"""What one obligation lacks, dependencies aside. Each detail says what would close it."""

from collections.abc import Mapping, Sequence

from owed.evidence.levels import MET_BY
from owed.ledger.authority import BACKED_BY, SHOWN_BY
from owed.ledger.definition import Definition
from owed.ledger.proofs import Outcomes, Worth, failures
from owed.ledger.request import Binding, Contradiction, OriginalCase, Owner, ReviewedObligation, Verifier
from owed.ledger.result import Code, Diagnostic
from owed.ledger.sources import Sources

OwnerDigests = Mapping[tuple[str, str], str | None]

_FOR_THIS_CODE = "for this owner digest and obligation version"


class Checks:
    def __init__(self, sources: Sources, owner_digests: OwnerDigests) -> None:
        self._sources = sources
        self._records = sources.records
        self._proofs = sources.proofs
        self._owner_digests = owner_digests
        self._found: list[Diagnostic] = []

    def run(
        self,
        definition: Definition,
        bindings: Sequence[Binding],
        cases: Sequence[OriginalCase],
        contradictions: Sequence[Contradiction],
    ) -> list[Diagnostic]:
        self._found = []
        terms = definition.terms
        self._standing(definition)
        self._originals(definition, cases)
        if len(bindings) == 1:
            self._binding(terms, bindings[0])
        elif bindings:
            owners = ", ".join(sorted({_name(binding.owner) for binding in bindings}))
            self._owe("ambiguous-owner", f"{len(bindings)} bindings claim it ({owners}). Keep exactly one.")
        else:
            self._owe("missing-owner", "No code owns it. Bind it to the one definition that implements it.")
        for contradiction in contradictions:
            self._contradiction(contradiction)
        return self._found

    def _owe(self, code: Code, detail: str) -> None:
        self._found.append(Diagnostic(code, detail))

    def _standing(self, definition: Definition) -> None:
        terms = definition.terms
        if definition.duplicated:
            self._owe(
                "duplicate-definition", "The id is defined more than once. Keep one, or rename the rest."
            )
        if terms.disposition == "blocked":
            self._owe("blocked", "It is marked as blocked. Clear the obstacle, then make it active.")
        elif terms.disposition == "out-of-scope":
            self._owe("out-of-scope", "It is marked as out of scope. Make it active, or stop requiring it.")
        for unknown in terms.residual_unknown_ids:
            if unknown not in self._sources.resolved:
                self._owe("residual-unknown", f"The question {unknown} is open. Record its resolution.")
        for gap in terms.unavailable_authority:
            self._owe("unavailable-authority", f"Get evidence for what could not be observed: {gap}")

    def _originals(self, definition: Definition, cases: Sequence[OriginalCase]) -> None:
        terms, sources = definition.terms, self._sources
        needed = terms.required_original_authority
        shown = set()
        for case in cases:
            cited = case.evidence_id
            if needed in sources.shown(cited):
                if cited not in sources.executables or self._ran_the_target(cited, terms):
                    shown.add(case.kind)
            elif cited not in self._records:
                self._owe("missing-original-case", _absent(f"The {case.kind} original case", cited))
        if not shown.issuperset(terms.required_case_kinds):
            given = {case.kind for case in cases}
            for kind in set(terms.required_case_kinds) - shown:
                if kind in given:
                    detail = (
                        f"No {kind} case shows the original at {needed} authority. Cite {SHOWN_BY[needed]}."
                    )
                    self._owe("weak-original-case-authority", detail)
                else:
                    self._owe(
                        "missing-original-case", f"It has no {kind} original case. Cite {SHOWN_BY[needed]}."
                    )
        if not shown and not self._was_seen(definition):
            self._owe("static-only", f"Nothing shows the original behaviour yet. Cite {SHOWN_BY[needed]}.")

    def _ran_the_target(self, capture: str, terms: ReviewedObligation) -> bool:
        """A capture of one program says nothing about the process of another."""
        if terms.required_original_authority != "process" or terms.target is None:
            return True
        return terms.target.artifact_sha256 in (None, self._sources.executables[capture])

    def _was_seen(self, definition: Definition) -> bool:
        needed = definition.terms.required_original_authority
        states = ("observed", "candidate") if needed == "static" else ("observed",)
        return any(
            reference.state in states and needed in self._sources.shown(reference.evidence_id)
            for reference in definition.references
        )

    def _binding(self, terms: ReviewedObligation, binding: Binding) -> None:
        owner = binding.owner
        if self._owner_digests:
            self._owner(owner)
        if terms.requires_parser_type and binding.parser_type is None:
            self._owe(
                "missing-parser-type", "Its input has no type. Name the parser, schema and domain type."
            )
        fixtures, verifiers = self._proofs.outcomes(
            terms.obligation_id, terms.obligation_version, owner.owner_sha256
        )
        self._fixtures(terms, binding, fixtures)
        if binding.verifier is None:
            level = terms.required_verifier_authority
            self._owe(
                "missing-verifier", f"Nothing verifies it. Run a verifier at {level} level that names it."
            )
        else:
            self._verifier(terms, binding.verifier, verifiers)

    def _owner(self, owner: Owner) -> None:
        actual = self._owner_digests.get((owner.module_path, owner.symbol), owner.owner_sha256)
        if actual is None:
            self._owe("stale-owner", f"{_name(owner)} is not in the code. Restore it, or bind its successor.")
        elif actual != owner.owner_sha256:
            self._owe(
                "stale-owner", f"{_name(owner)} now has the digest {actual}. Bind that and prove it again."
            )

    def _fixtures(self, terms: ReviewedObligation, binding: Binding, outcomes: Outcomes) -> None:
        needed, kinds = terms.required_fixture_authority, terms.required_case_kinds
        failed_in = failures(outcomes) if False in outcomes.values() else None
        covered = set()
        worths: list[tuple[str, str, Worth]] = []
        for fixture in binding.fixtures:
            name, kind, level = fixture.fixture_id, fixture.case_kind, fixture.authority
            covered.add(kind)
            for cited in fixture.evidence_ids:
                worth: Worth = "absent"
                if cited in self._records:
                    worth = self._proofs.worth(cited, level, outcomes.get((cited, name, kind)))
                else:
                    self._owe("missing-case", _absent(f"The fixture {name}", cited))
                if worth != "good" and kind in kinds:
                    worths.append((name, kind, worth))
                    if worth == "weak":
                        self._owe("weak-fixture-authority", _unbacked(f"the fixture {name}", level))
            if level not in MET_BY[needed] and kind in kinds:
                self._owe("weak-fixture-authority", _too_low(f"The fixture {name}", level, needed))
            if failed_in and kind in kinds and self._any_backs(failed_in.get((name, kind), ()), level):
                worths.append((name, kind, "failed"))
        if worths:
            self._unproven_fixtures(worths)
        if not covered.issuperset(kinds):
            for kind in set(kinds) - covered:
                self._owe("missing-case", f"It has no {kind} fixture. Add one at {needed} level and run it.")

    def _unproven_fixtures(self, worths: list[tuple[str, str, Worth]]) -> None:
        failed_kinds = {kind for _, kind, worth in worths if worth == "failed"}
        for name, kind, worth in worths:
            if worth == "failed":
                self._owe(
                    "fixture-failed", f"The {kind} fixture {name} failed. Fix the code and run it again."
                )
            elif kind not in failed_kinds:
                detail = f"The {kind} fixture {name} lacks a usable proof {_FOR_THIS_CODE}. Run it again."
                self._owe("inapplicable-fixture-proof", detail)

    def _verifier(self, terms: ReviewedObligation, verifier: Verifier, outcomes: Outcomes) -> None:
        name, claim, level = verifier.verifier_id, verifier.claim_id, verifier.authority
        cited, needed = verifier.result_evidence_id, terms.required_verifier_authority
        if terms.obligation_id not in verifier.enumerated_obligation_ids:
            detail = f"The verifier {name} does not name it. Have the verifier check it and list its id."
            self._owe("verifier-does-not-enumerate", detail)
        if level not in MET_BY[needed]:
            self._owe("weak-verifier-authority", _too_low(f"The verifier {name}", level, needed))
        if cited not in self._records:
            self._owe("missing-verifier-result", _absent(f"The verifier {name}", cited))
        elif (worth := self._proofs.worth(cited, level, outcomes.get((cited, name, claim)))) == "weak":
            self._owe("weak-verifier-authority", _unbacked(f"the verifier {name}", level))
        elif worth == "inapplicable":
            detail = f"The result of the verifier {name} is no proof {_FOR_THIS_CODE}. Run it again."
            self._owe("inapplicable-verifier-proof", detail)
        if verifier.status == "fail" or (
            False in outcomes.values() and self._any_backs(failures(outcomes).get((name, claim), ()), level)
        ):
            self._owe("verifier-failed", f"The verifier {name} failed. Fix the code and run it again.")
        if verifier.status not in ("pass", "fail"):
            detail = f"The verifier {name} gave no verdict ({verifier.status}). Run it to the end."
            self._owe("verifier-unavailable", detail)

    def _any_backs(self, proofs: Sequence[str], level: str) -> bool:
        return any(self._proofs.authorities[cited] in BACKED_BY[level] for cited in proofs)

    def _contradiction(self, contradiction: Contradiction) -> None:
        absent = [cited for cited in contradiction.evidence_ids if cited not in self._records]
        for cited in absent:
            self._owe("contradiction-evidence-missing", _absent("A contradiction", cited))
        present = sorted(set(contradiction.evidence_ids).difference(absent))
        # Citing one more record, which is absent, must not soften a conflict between those that are here.
        if not absent or len(present) > 1:
            detail = f"The records {', '.join(present)} disagree. Settle which holds, then withdraw this."
            self._owe("contradiction", detail)


def _name(owner: Owner) -> str:
    return f"{owner.module_path}::{owner.symbol}"


def _absent(citer: str, cited: str) -> str:
    return f"{citer} cites {cited}, which is not in the bundle. Add that record."


def _too_low(check: str, level: str, needed: str) -> str:
    return f"{check} runs at {level} level, which does not meet {needed}. Use {' or '.join(MET_BY[needed])}."


def _unbacked(check: str, level: str) -> str:
    return f"The proof of {check} cannot back {level} level. Cite one from {' or '.join(BACKED_BY[level])}."
