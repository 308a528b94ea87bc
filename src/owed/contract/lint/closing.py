"""Rules of a contract that can never close as they are written."""

from collections.abc import Iterator

from owed.evidence.levels import meets
from owed.model.contract import Contract
from owed.model.lint import Diagnostic, at
from owed.model.obligations import Obligation, ledger_gates, level_of, obligations_of

# The levels that a scenario can reach, and what reaches each.
_PROOFS = {
    "unit": "a `Test:` or a case",
    "integration": "a `Test:` of `Level: integration`, or a case",
    "protocol": "a `Request:` or `Run:` case",
    "renderer": "a `Run:` case",
    "packaged-process": "a `Run:` case",
}


def provability(contract: Contract) -> Iterator[Diagnostic]:
    is_port = contract.settings.original is not None
    for owed in _gating(contract):
        if is_port and owed.level in ("unit", "integration"):
            message = f"{owed.id} has `Authority: {owed.level}`, but a port is proven by running the program"
            fix = "Remove `Authority:`, or write `packaged-process` or `protocol`."
            yield at(owed.line, "error", "unprovable-rule", message, fix)
        elif obstacle := _obstacle(owed, is_port=is_port):
            cause, fix = obstacle
            yield at(owed.line, "warning", "unprovable-rule", f"{owed.id} can never close: {cause}", fix)


def needs(contract: Contract) -> Iterator[Diagnostic]:
    if not (gating := _gating(contract)):
        return
    graph = {owed.id: owed.needs for owed in obligations_of(contract)}
    for owed in gating:
        for need in owed.needs:
            if _leads_to(graph, need, owed.id):
                message = f"{owed.id} can never close: through `{need}`, it needs itself"
                yield at(owed.line, "warning", "rule-needs", message, "Remove one `Needs:` of the circle.")


def _gating(contract: Contract) -> list[Obligation]:
    return [owed for owed in obligations_of(contract) if owed.required] if ledger_gates(contract) else []


def _obstacle(owed: Obligation, *, is_port: bool) -> tuple[str, str] | None:
    """What stands in the way, and how to fix it."""
    if owed.level not in _PROOFS:
        fix = f"In `Authority:`, write one of {', '.join(_PROOFS)}."
        return f"no scenario can reach `Authority: {owed.level}`", fix
    proof = _PROOFS[owed.level]
    if any(scenario.review == "ai" for scenario in owed.scenarios):
        fix = f"Give it {proof}, or move it to a rule with `Required: no`."
        return "it has a `Review: ai` scenario, and an opinion is no proof", fix
    usable = owed.fixtures
    strong = [scenario for scenario in usable if meets(level_of(scenario), owed.level)]
    if usable and not strong:
        return f"no scenario reaches `Authority: {owed.level}`", f"Give its scenarios {proof}, or lower it."
    proven = {scenario.kind for scenario in strong}
    if missing := ", ".join(f"`Kind: {kind}`" for kind in owed.kinds if kind not in proven):
        fix = f"Add a scenario for each, with {proof}, or list only the kinds that apply in `Requires:`."
        aside = " In a port, a `Test:` proves no kind." if is_port else ""
        return f"no scenario can prove {missing} at level {owed.level}", fix + aside
    return None


def _leads_to(graph: dict[str, tuple[str, ...]], start: str, goal: str) -> bool:
    seen, pending = {start}, [start]
    while pending and goal not in seen:
        fresh = set(graph.get(pending.pop(), ())) - seen
        seen |= fresh
        pending += fresh
    return goal in seen
