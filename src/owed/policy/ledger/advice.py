"""What would close an obligation, in the contract's own words."""

from collections.abc import Iterator, Mapping

from owed.evidence.levels import meets
from owed.model.obligations import level_of
from owed.policy.ledger.claims import Claim

_WAY_TO = {
    "integration": "a `Test:` with `Level: integration`, or a `Run:` case",
    "protocol": "a `Request:` or `Run:` case",
    "renderer": "a `Run:` case",
    "packaged-process": "a `Run:` case",
}


def beyond_verdicts(claim: Claim, statuses: Mapping[str, str]) -> tuple[str, ...]:
    """What would still be owed if every scenario passed."""
    return (
        *(objection.action for objection in claim.objections),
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
    proving = {scenario.kind for _, scenario in claim.fixtures if meets(level_of(scenario), obligation.level)}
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
            yield f"mend `Needs: {needed}` at {claim.location}: no contract that loads has that obligation"
        elif statuses[needed] != "verified":
            yield f"close `{needed}`, which `{claim.obligation.id}` needs"
