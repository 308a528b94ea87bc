"""Evaluates the ledger, and says what would close each obligation. A run and `owed ledger` both come here."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from owed.evidence.levels import meets
from owed.ledger.evaluate import evaluate
from owed.ledger.result import Ledger, Status
from owed.model.claims import Claim, Proof
from owed.model.obligations import level_of
from owed.model.results import Result
from owed.phrases import shell_word
from owed.policy import coverage, limits
from owed.policy.proofs import Proven, build_request, coverage_id, owing_coverage
from owed.policy.report import Account, Debt
from owed.policy.results import by_urgency, result

_WAY_TO = {
    "integration": "a `Test:` with `Level: integration`, or a `Run:` case",
    "protocol": "a `Request:` or `Run:` case",
    "native-abi": "a `Call:` of a `c:` library",
    "renderer": "a `Run:` case",
    "packaged-process": "a `Run:` case, or a library's `Call:`",
}


def accounts_of(lists: Mapping[Path, Sequence[Proven]]) -> dict[Path, Account]:
    """By contract. Where a long chain of needs was cut short, one ledger of them all settles the rest."""
    every = {claim.obligation.id for entries in lists.values() for claim, _ in entries}
    beyond = {path: _not_listed(entries) & every for path, entries in lists.items()}
    statuses = {}
    if any(beyond.values()):
        once = {(entry[0].contract.path, entry[0].id): entry for each in lists.values() for entry in each}
        statuses = _statuses(evaluate(build_request(list(once.values()))))
    return {
        path: account_of(entries, {name: statuses[name] for name in beyond[path]})
        for path, entries in lists.items()
    }


def _not_listed(entries: Sequence[Proven]) -> set[str]:
    needs = {needed for claim, _ in entries for needed in claim.obligation.needs}
    return needs.difference(claim.obligation.id for claim, _ in entries)


def _statuses(ledger: Ledger) -> dict[str, Status]:
    return {obligation.obligation_id: obligation.status for obligation in ledger.obligations}


def account_of(entries: Sequence[Proven], outside: Mapping[str, Status] | None = None) -> Account:
    ledger = evaluate(build_request(entries), outside=outside)
    statuses = {**(outside or {}), **_statuses(ledger)}
    debts = tuple(
        Debt(
            obligation_id=claim.obligation.id,
            status=statuses[claim.obligation.id],
            required=claim.obligation.required,
            location=claim.location,
            to_prove=tuple(
                dict.fromkeys(each.next for each in by_urgency(results_now(claim, proof)) if each.next)
            ),
            beyond_verdicts=_beyond_verdicts(claim, statuses),
        )
        for claim, proof in entries
        if statuses[claim.obligation.id] != "verified"
    )
    gaps = tuple(
        Debt(
            obligation_id=coverage_id(contract),
            status=statuses[coverage_id(contract)],
            required=each.is_short,
            location=f"{contract.path}:1",
            to_prove=(),
            beyond_verdicts=coverage.actions(contract, each),
        )
        for contract, each in owing_coverage(entries)
    )
    covered = {claim.contract.path: claim.coverage for claim, _ in entries if claim.coverage}
    return Account(ledger, debts + gaps, covered)


def results_now(claim: Claim, proof: Proof | None) -> tuple[Result, ...]:
    """The proof's verdicts, if it is for this very claim."""
    if proof and proof.claim_id == claim.id:
        return proof.results
    reason = "it has not been run here"
    if proof:
        changed = "contract or its recording" if proof.tree_sha256 == claim.tree_sha256 else "code"
        reason = f"{proof.outdated_by or f'the {changed}'} changed since it ran"
    action = f"run `owed lifecycle {shell_word(claim.contract.path)}`"
    return tuple(result("ledger", each, "not-run", reason, action) for each in claim.obligation.scenarios)


def _beyond_verdicts(claim: Claim, statuses: Mapping[str, str]) -> tuple[str, ...]:
    """What would still be owed if every scenario passed."""
    return (
        *(limits.of_contradiction(claim.contract, each).next for each in claim.contradictions),
        *_ownership(claim),
        *_kinds(claim),
        *_inference(claim),
        *_questions(claim),
        *_needs(claim, statuses),
    )


def _ownership(claim: Claim) -> Iterator[str]:
    ownership, identifier = claim.ownership, claim.obligation.id
    yield from ownership.problems
    if len(ownership.owners) > 1:
        places = ", ".join(f"{owner.path}::{owner.symbol}" for owner in ownership.owners)
        yield f"leave `{identifier}` one owner: it has {places}"
    if ownership.problems:
        return
    if not ownership.owners:
        yield f"put the comment `owed: owns {identifier}` above the definition that implements it"
    if ownership.types_required and not ownership.types:
        yield f"put the comment `owed: type {identifier}` above the type that it parses into"


def _kinds(claim: Claim) -> Iterator[str]:
    obligation = claim.obligation
    proving = {
        scenario.kind
        for _, scenario in claim.fixtures
        if meets(level_of(scenario, claim.contract.settings), obligation.level)
    }
    way = "a `Test:`" if obligation.level == "unit" else _WAY_TO.get(obligation.level)
    if way is None:
        yield f"lower the `Authority:` of `{obligation.id}`: no scenario proves at `{obligation.level}`"
    elif missing := [kind for kind in obligation.kinds if kind not in proving]:
        kinds = " and one with ".join(f"`Kind: {kind}`" for kind in missing)
        yield f"give `{obligation.id}` a scenario with {kinds}, proven by {way}"


def _inference(claim: Claim) -> Iterator[str]:
    for scenario in claim.obligation.scenarios:
        if scenario.review == "ai":
            yield f"AI closes nothing: bind `{scenario.name}` to a test, or make its rule optional"


def _questions(claim: Claim) -> Iterator[str]:
    for label in claim.obligation.open_questions:
        yield f"get the question {label} in {claim.contract.path} answered, and mark it `[x]`"


def _needs(claim: Claim, statuses: Mapping[str, str]) -> Iterator[str]:
    for needed in claim.obligation.needs:
        if needed not in statuses:
            yield f"correct `Needs: {needed}` at {claim.location}: no contract that loads has that obligation"
        elif statuses[needed] != "verified":
            yield f"close `{needed}`, which `{claim.obligation.id}` needs"
