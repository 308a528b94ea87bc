"""Proof records, indexed by what they were made for."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from owed.evidence.levels import CaseKind
from owed.evidence.records import Part, Record
from owed.ledger.authority import BACKED_BY

PROOF_PREDICATE = "rea.reconstruction-proof"
PROOF_OPERATION = "verify_reconstruction_obligations"

Worth = Literal["good", "failed", "weak", "inapplicable", "absent"]
Outcomes = dict[tuple[str, str, str], bool]
"""Whether a check passed, by record id and the check's pair of names."""


class _FixtureOutcome(Part, frozen=True):
    fixture_id: str
    case_kind: CaseKind
    passed: bool


class _VerifierOutcome(Part, frozen=True):
    verifier_id: str
    claim_id: str
    passed: bool


class _Entry(Part, frozen=True):
    obligation_id: str
    obligation_version: int
    owner_sha256: str
    fixtures: tuple[_FixtureOutcome, ...]
    verifiers: tuple[_VerifierOutcome, ...]


class _Result(Part, frozen=True):
    bindings: Annotated[tuple[_Entry, ...], Meta(min_length=1)]


class _VersionedResult(_Result, frozen=True, forbid_unknown_fields=False):
    """May also hold flat lists, which name no digest or version and so prove nothing."""


_RESULTS = {PROOF_PREDICATE: _Result, f"{PROOF_PREDICATE}/v1": _VersionedResult}


class Proofs:
    def __init__(self) -> None:
        self.authorities: dict[str, str] = {}
        """By record id, for each record that has the form of a proof."""
        self._entries: dict[str, list[tuple[str, _Entry]]] = {}

    def add(self, record: Record) -> None:
        shape = _RESULTS.get(record.predicate_type)
        if shape is None or record.confidence != "observed":
            return
        try:
            result = msgspec.convert(record.normalized_result, shape)
        except (msgspec.ValidationError, UnicodeEncodeError):
            return
        cited = record.evidence_id
        self.authorities[cited] = record.authority
        for entry in result.bindings:
            self._entries.setdefault(entry.obligation_id, []).append((cited, entry))

    def outcomes(self, obligation_id: str, version: int, owner_sha256: str) -> tuple[Outcomes, Outcomes]:
        """What the bundle says of the fixtures and of the verifiers of exactly this implementation."""
        fixtures: Outcomes = {}
        verifiers: Outcomes = {}
        for cited, entry in self._entries.get(obligation_id, ()):
            if entry.owner_sha256 == owner_sha256 and entry.obligation_version == version:
                for fixture in entry.fixtures:
                    key: tuple[str, str, str] = (cited, fixture.fixture_id, fixture.case_kind)
                    fixtures[key] = fixture.passed and fixtures.get(key, True)
                for verifier in entry.verifiers:
                    key = (cited, verifier.verifier_id, verifier.claim_id)
                    verifiers[key] = verifier.passed and verifiers.get(key, True)
        return fixtures, verifiers

    def worth(self, cited: str, level: str, passed: bool | None) -> Worth:
        """Judges a record that is in the bundle, given the outcome that it holds for the check."""
        authority = self.authorities.get(cited)
        if authority is None:
            return "inapplicable"
        if authority not in BACKED_BY[level]:
            return "weak"
        if passed is None:
            return "inapplicable"
        return "good" if passed else "failed"


def failures(outcomes: Outcomes) -> dict[tuple[str, str], list[str]]:
    """By check, the records in which it failed. Leaving one out of the manifest does not undo it."""
    failed: dict[tuple[str, str], list[str]] = {}
    for (cited, name, qualifier), passed in outcomes.items():
        if not passed:
            failed.setdefault((name, qualifier), []).append(cited)
    return failed
