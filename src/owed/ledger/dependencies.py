"""Dependencies, settled in one pass whatever their depth."""

from collections.abc import Mapping

from msgspec.structs import replace

from owed.ledger.result import Diagnostic, Obligation


def in_order(diagnostics: list[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(set(diagnostics), key=lambda found: f"{found.code}:{found.detail}"))


def settle(obligations: list[Obligation]) -> list[Obligation]:
    """Blocks each obligation that rests on one that is missing or not verified."""
    dependents = [found for found in obligations if found.dependency_obligation_ids]
    if not dependents:
        return obligations
    grounded = _grounded(obligations, dependents)
    if len(grounded) == len(obligations):
        return obligations
    own = {found.obligation_id: found.status for found in obligations}
    return [
        found if grounded.issuperset(found.dependency_obligation_ids) else _blocked(found, grounded, own)
        for found in obligations
    ]


def _grounded(obligations: list[Obligation], dependents: list[Obligation]) -> set[str]:
    """Grows from what needs nothing else, so a cycle is never reached."""
    waiting: dict[str, int] = {}
    waiters: dict[str, list[str]] = {}
    for found in dependents:
        if found.status == "verified":
            waiting[found.obligation_id] = len(found.dependency_obligation_ids)
            for needed in found.dependency_obligation_ids:
                waiters.setdefault(needed, []).append(found.obligation_id)
    reached = [
        found.obligation_id
        for found in obligations
        if found.status == "verified" and not found.dependency_obligation_ids
    ]
    for name in reached:
        for waiter in waiters.get(name, ()):
            waiting[waiter] -= 1
            if not waiting[waiter]:
                reached.append(waiter)
    return set(reached)


def _blocked(found: Obligation, grounded: set[str], own: Mapping[str, str]) -> Obligation:
    diagnostics = list(found.diagnostics)
    for needed in found.dependency_obligation_ids:
        if needed not in own:
            detail = f"It needs {needed}, which is not in the ledger. Define that, or drop the dependency."
            diagnostics.append(Diagnostic("dependency-missing", detail))
        elif needed not in grounded:
            fix = (
                "Close what that waits for, or break the cycle" if own[needed] == "verified" else "Close that"
            )
            diagnostics.append(
                Diagnostic("dependency-open", f"It needs {needed}, which is not verified. {fix}.")
            )
    status = found.status if found.status in ("contradicted", "out-of-scope") else "blocked"
    ordered = in_order(diagnostics) if len(diagnostics) > 1 else tuple(diagnostics)
    return replace(found, status=status, diagnostics=ordered)
