"""Evaluates claims and proofs. A run and `owed ledger` both come through here, so they cannot disagree."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from owed.gate.accounts.advice import beyond_verdicts
from owed.gate.accounts.claims import Claim
from owed.gate.accounts.proofs import Proof
from owed.gate.accounts.request import Entry, Json, build_request
from owed.gate.judgement import Account, Debt, actions_for
from owed.gate.results import Result, scenario_result
from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request
from owed.ledger.result import Ledger


class Books(Struct, frozen=True):
    request: Json
    ledger: Ledger
    debts: tuple[Debt, ...]

    @property
    def account(self) -> Account:
        return Account(self.ledger, self.debts)

    @property
    def advice(self) -> Mapping[str, tuple[str, ...]]:
        return {debt.obligation_id: (*debt.to_prove, *debt.beyond_verdicts) for debt in self.debts}


def balance(entries: Sequence[Entry]) -> Books:
    request = build_request(entries)
    ledger = evaluate(read_request(request))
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
    return Books(request, ledger, debts)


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
