"""Where things stand when nothing is run: a saved verdict counts only for the inputs that gave it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.evidence.canonical import digest
from owed.model.approvals import Approvals
from owed.model.attempts import Attempts
from owed.model.claims import Claim, Proof
from owed.model.contract import Contract
from owed.model.essence import essence
from owed.model.options import Options
from owed.model.plan import Facts, Plan
from owed.model.results import Advice, Approved, NotChecked, Result
from owed.phrases import shell_word
from owed.policy import attempts, limits
from owed.policy.approvals import for_present_terms
from owed.policy.findings import with_findings
from owed.policy.ledger import accounts_of, results_now
from owed.policy.proofs import Proven
from owed.policy.report import ContractReport, Report
from owed.policy.results import result

_NEVER_RUN = NotChecked("all layers", "no whole run of this contract is stored here")


class SavedRun(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is kept of the latest whole run on one contract, or on all the contracts at once."""

    proofs: dict[str, Proof] = {}
    checks: tuple[Result, ...] = ()
    checked: str = ""
    """The `checks_digest` for which `checks` hold."""
    not_checked: tuple[NotChecked, ...] = ()
    advice: tuple[Advice, ...] = ()
    escalate: tuple[str, ...] = ()
    flags: dict[str, object] | None = None
    lifecycle_flags: dict[str, object] | None = None
    """Those of the latest `lifecycle`, which `explain`, `matrix` and `stamp` take over."""

    @property
    def relies_on_approvals(self) -> bool:
        results = (each for proof in self.proofs.values() for each in proof.results)
        return any(isinstance(evidence, Approved) for each in results for evidence in each.evidence)


def outdated(proof: Proof, by: str) -> Proof:
    """It holds for no claim any more."""
    return replace(proof, claim_id="", record=None, outdated_by=by)


Saved = Mapping[Path | None, SavedRun]


def checks_digest(contract: Contract | None, tree_sha256: str) -> str:
    terms = [(member.constraints, member.boundaries) for member in contract.lineage] if contract else []
    return digest([tree_sha256, essence(tuple(terms))])


def proven(claims: Sequence[Claim], facts: Facts, saved: Saved) -> list[Proven]:
    """An approval can lapse or be withdrawn with no change to the claim that it helped to prove."""
    contracts = {claim.contract.path: claim.contract for claim in claims}
    valid = {
        path: for_present_terms(each, facts.approvals.get(path) or Approvals())
        for path, each in contracts.items()
    }

    def proof_of(claim: Claim) -> Proof | None:
        path = claim.contract.path
        proof = saved[path].proofs.get(claim.obligation.id)
        evidence = (each for one in (proof.results if proof else ()) for each in one.evidence)
        return (
            proof
            if all(each.evidence_id in valid[path] for each in evidence if isinstance(each, Approved))
            else None
        )

    return [(claim, proof_of(claim)) for claim in claims]


def decide_stored(plan: Plan, facts: Facts, saved: Saved, parents: Collection[Path]) -> Report:
    """As a run would report it, with what is stale or was never run as `skip`."""
    entries = {each.path: proven(facts.claims[each.path], facts, saved) for each in plan.contracts}
    accounts = accounts_of(entries)
    parts = (
        replace(
            _of_contract(plan, facts, saved, each, entries[each.path], is_parent=each.path in parents),
            account=accounts[each.path],
        )
        for each in plan.contracts
    )
    shared = saved[None].checks if saved[None].checked == checks_digest(None, facts.tree_sha256) else ()
    return with_findings(Report(options=plan.options, contracts=tuple(parts), checks=shared))


def _of_contract(
    plan: Plan, facts: Facts, saved: Saved, contract: Contract, entries: Sequence[Proven], *, is_parent: bool
) -> ContractReport:
    run, past = saved[contract.path], facts.attempts.get(contract.path) or Attempts()
    own = [(claim, proof) for claim, proof in entries if claim.contract.path == contract.path]
    checks = run.checks
    if run.checked != checks_digest(contract, facts.tree_sha256):
        checks = _unchecked(contract, own, is_parent=is_parent)
    results = {each.scenario_name: each for entry in own for each in results_now(*entry)}
    red = {name for name, each in results.items() if each.verdict in ("fail", "uncertain")}
    return ContractReport(
        contract=contract,
        options=Options.from_flags(run.flags, plan.options.code) or plan.options,
        # Disputes and counterexamples may have changed since the run, with no change to the tree.
        checks=(
            *attempts.checks(contract, past, plan.options.code),
            *(each for each in checks if each.layer != attempts.LAYER and each.code != "counterexample"),
            *(
                limits.of_contradiction(contract, each)
                for claim, _ in own
                if claim.obligation.required
                for each in claim.contradictions
            ),
        ),
        scenarios=tuple(results[scenario.name] for scenario in contract.scenarios),
        not_checked=(_NEVER_RUN,) if run.flags is None and contract.scenarios else run.not_checked,
        advice=run.advice,
        escalate=tuple(name for name in run.escalate if name in red),
        remarks=past.remarks,
    )


def _unchecked(contract: Contract, own: Sequence[Proven], *, is_parent: bool) -> tuple[Result, ...]:
    """In place of checks that no longer hold, unless stale scenarios or a child contract ask for a run."""
    checks = tuple(limits.empty_rules(contract))
    command, goes_unsaid = "owed guard", bool(contract.constraints) and not is_parent
    if contract.scenarios:
        command = f"owed lifecycle {shell_word(contract.path)}"
        goes_unsaid = all(proof and proof.claim_id == claim.id for claim, proof in own)
    if not goes_unsaid:
        return checks
    reason = "they have not been checked as they are now"
    return (*checks, result("contract", "bans and boundaries", "not-run", reason, f"run `{command}`"))
