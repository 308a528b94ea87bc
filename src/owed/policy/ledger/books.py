"""Evaluates claims and proofs. A run and `owed ledger` both come through here, so they cannot disagree."""

from collections.abc import Sequence

from owed.ledger.evaluate import evaluate
from owed.model.results import Result, scenario_result
from owed.policy.judgement import Account, Debt, actions_for
from owed.policy.ledger.advice import beyond_verdicts
from owed.policy.ledger.claims import Claim
from owed.policy.ledger.proofs import Proof
from owed.policy.ledger.request import Entry, build_request


def account_of(entries: Sequence[Entry]) -> Account:
    ledger = evaluate(build_request(entries))
    statuses = {obligation.obligation_id: obligation.status for obligation in ledger.obligations}
    debts = tuple(
        Debt(
            obligation_id=claim.obligation.id,
            status=statuses[claim.obligation.id],
            required=claim.obligation.required,
            location=claim.location,
            to_prove=tuple(actions_for(standing_results(claim, proof))),
            beyond_verdicts=beyond_verdicts(claim, statuses),
        )
        for claim, proof in entries
        if statuses[claim.obligation.id] != "verified"
    )
    return Account(ledger, debts)


def standing_results(claim: Claim, proof: Proof | None) -> tuple[Result, ...]:
    """The verdicts that hold now: the proof's, if it is for this very claim."""
    if proof and proof.claim_id == claim.id:
        return proof.results
    if proof is None:
        reason = "it has not been run here"
    else:
        changed = "contract or its recording" if proof.tree_sha256 == claim.tree_sha256 else "code"
        reason = f"the {changed} changed since it ran"
    action = f"run `owed lifecycle {claim.contract.path}`"
    return tuple(
        scenario_result("ledger", scenario, "skip", reason=reason, next=action)
        for scenario in claim.obligation.scenarios
    )
