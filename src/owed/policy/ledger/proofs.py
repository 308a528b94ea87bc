"""Turns the verdicts on a claim into a proof record."""

from collections.abc import Sequence

from msgspec import Struct

from owed.evidence.records import Record, mint
from owed.ledger.proofs import PROOF_OPERATION, PROOF_PREDICATE
from owed.ledger.request import VerifierStatus
from owed.model.results import Result
from owed.policy.ledger.claims import VERIFIER, Claim


class Proof(Struct, frozen=True):
    """What one run found for one claim."""

    claim_id: str
    tree_sha256: str
    results: tuple[Result, ...]
    record: Record | None
    """Absent unless the obligation had exactly one owner."""


def prove(claim: Claim, results: Sequence[Result]) -> Proof:
    owned = len(claim.ownership.owners) == 1
    record = _record(claim, results) if owned else None
    return Proof(claim.id, claim.tree_sha256, tuple(results), record)


def verifier_status(results: Sequence[Result]) -> VerifierStatus:
    outcomes = [_outcome(result) for result in results]
    if False in outcomes:
        return "fail"
    if outcomes and all(outcomes):
        return "pass"
    return "unknown" if any(result.verdict != "skip" for result in results) else "skipped"


def _outcome(result: Result) -> bool | None:
    """Only what was computed, for this very code, proves or disproves."""
    if result.provenance != "computational" or not result.rechecked:
        return None
    return {"pass": True, "fail": False}.get(result.verdict)


def _record(claim: Claim, results: Sequence[Result]) -> Record:
    outcomes = {result.scenario_name: _outcome(result) for result in results}
    status = verifier_status(results)
    verifier = {"verifier_id": VERIFIER, "claim_id": claim.id, "passed": status == "pass"}
    binding = {
        "obligation_id": claim.obligation.id,
        "obligation_version": claim.obligation.version,
        "owner_sha256": claim.ownership.owners[0].sha256,
        "fixtures": [
            {"fixture_id": identifier, "case_kind": scenario.kind, "passed": outcomes[scenario.name]}
            for identifier, scenario in claim.fixtures
            if outcomes[scenario.name] is not None
        ],
        "verifiers": [verifier] if status in ("pass", "fail") else [],
    }
    return mint(
        predicate_type=PROOF_PREDICATE,
        operation=PROOF_OPERATION,
        parameters={"text_sha256": claim.text_sha256, "tree_sha256": claim.tree_sha256},
        result={"bindings": [binding]},
        authority="controlled-replay",
    )
