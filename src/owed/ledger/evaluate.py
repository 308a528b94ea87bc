"""Obligations, a manifest and evidence in; the ledger out."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from owed.ledger.checks import Checks, OwnerDigests
from owed.ledger.closure import close
from owed.ledger.definition import Definition
from owed.ledger.request import Binding, Contradiction, Manifest, OriginalCase, Request, Target
from owed.ledger.result import Diagnostic, Ledger, Obligation, Status
from owed.ledger.sources import Sources

_Entry = TypeVar("_Entry", Binding, Contradiction)

_STATUS_BY_CODE: tuple[tuple[str, Status], ...] = (
    ("out-of-scope", "out-of-scope"),
    ("blocked", "blocked"),
    ("contradiction", "contradicted"),
    ("duplicate-definition", "unknown"),
    ("residual-unknown", "unknown"),
    ("unavailable-authority", "unknown"),
    ("missing-owner", "unowned"),
    ("ambiguous-owner", "unowned"),
)


def evaluate(
    request: Request, *, owner_digests: OwnerDigests | None = None, outside: Mapping[str, str] | None = None
) -> Ledger:
    """`owner_digests` holds, by module path and symbol, the digest in the files: None if it is gone.

    `outside` holds the statuses of dependencies that a wider ledger has settled.
    """
    sources = Sources(request.evidence_bundle)
    definitions = sources.definitions(request.reviewed_obligations)
    bindings = _by_obligation(request.manifest.bindings)
    contradictions = _by_obligation(request.manifest.contradictions)
    names = sorted(definitions)[: request.limits.max_obligations if request.limits else None]
    checks = Checks(sources, owner_digests or {})
    obligations = settle(
        [
            _judge(definitions[name], bindings.get(name, ()), contradictions.get(name, ()), checks)
            for name in names
        ],
        outside,
    )
    cited = _cited(request.manifest)
    listed = {unknown for found in obligations for unknown in found.residual_unknown_ids}
    omitted = len(definitions) - len(names)
    limitations = [
        *sources.limitations,
        *_scope_limitations(obligations, omitted),
        *_orphans("binding", bindings, definitions),
        *_orphans("contradiction", contradictions, definitions),
        *(
            f"The manifest cites {absent}, which is not in the bundle. Add that record."
            for absent in cited.difference(sources.records)
        ),
        *(
            f"The question {unknown} is open and no obligation lists it. Resolve it, or list it in one."
            for unknown in sources.unresolved - listed
        ),
    ]
    cited.update([reference.evidence_id for found in obligations for reference in found.authority_references])
    return close(
        obligations,
        request,
        limitations=limitations,
        links=cited,
        open_unknowns=(listed - sources.resolved) | sources.unresolved,
        omitted=omitted,
    )


def _by_obligation(entries: Iterable[_Entry]) -> dict[str, list[_Entry]]:
    grouped: dict[str, list[_Entry]] = {}
    for entry in entries:
        grouped.setdefault(entry.obligation_id, []).append(entry)
    return grouped


def _judge(
    definition: Definition,
    bindings: Sequence[Binding],
    contradictions: Sequence[Contradiction],
    checks: Checks,
) -> Obligation:
    terms = definition.terms
    binding = bindings[0] if len(bindings) == 1 else None
    cases = definition.cases + binding.original_cases if binding else definition.cases
    if len(cases) > 1:
        cases = _distinct(cases)
    diagnostics = checks.run(definition, bindings, cases, contradictions)
    return Obligation(
        obligation_id=terms.obligation_id,
        obligation_version=terms.obligation_version,
        title=terms.title or terms.obligation_id,
        origin=definition.origin,
        application_layer=terms.application_layer,
        family=terms.family,
        target=terms.target or Target(location=terms.obligation_id),
        required=terms.required,
        required_case_kinds=terms.required_case_kinds,
        required_original_authority=terms.required_original_authority,
        required_fixture_authority=terms.required_fixture_authority,
        required_verifier_authority=terms.required_verifier_authority,
        requires_parser_type=terms.requires_parser_type,
        dependency_obligation_ids=terms.dependency_obligation_ids,
        residual_unknown_ids=terms.residual_unknown_ids,
        unavailable_authority=terms.unavailable_authority,
        required_next_evidence=terms.required_next_evidence,
        authority_references=definition.references,
        source_state=definition.source_state,
        observed_cases=cases,
        binding=binding,
        status=_status(diagnostics) if diagnostics else "verified",
        diagnostics=in_order(diagnostics) if diagnostics else (),
    )


def _distinct(cases: Iterable[OriginalCase]) -> tuple[OriginalCase, ...]:
    keyed = {f"{case.kind}:{case.evidence_id}:{case.location}": case for case in cases}
    return tuple([keyed[key] for key in sorted(keyed)])


def _status(diagnostics: list[Diagnostic]) -> Status:
    codes = {found.code for found in diagnostics}
    for code, status in _STATUS_BY_CODE:
        if code in codes:
            return status
    return "implemented"


def _cited(manifest: Manifest) -> set[str]:
    bindings = manifest.bindings
    return {
        *[case.evidence_id for binding in bindings for case in binding.original_cases],
        *[cited for binding in bindings for fixture in binding.fixtures for cited in fixture.evidence_ids],
        *[binding.verifier.result_evidence_id for binding in bindings if binding.verifier],
        *[cited for contradiction in manifest.contradictions for cited in contradiction.evidence_ids],
    }


def _scope_limitations(obligations: Sequence[Obligation], omitted: int) -> Iterator[str]:
    if not obligations:
        yield "There are no obligations, so nothing was shown. Define at least one that is required."
    elif not any(found.required for found in obligations):
        yield "No obligation is required, so nothing had to be shown. Require at least one."
    if omitted:
        yield f"limits.max_obligations left {omitted} unevaluated. Raise the limit, or leave `limits` out."


def _orphans(entry: str, named: Collection[str], defined: Collection[str]) -> list[str]:
    return [
        f"A {entry} names {name}, which is not defined. Define the obligation, or remove the {entry}."
        for name in named
        if name not in defined
    ]


def in_order(diagnostics: list[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(set(diagnostics), key=lambda found: f"{found.code}:{found.detail}"))


def settle(obligations: list[Obligation], outside: Mapping[str, str] | None = None) -> list[Obligation]:
    """Blocks each obligation that rests on one that is missing or not verified."""
    dependents = [found for found in obligations if found.dependency_obligation_ids]
    if not dependents:
        return obligations
    given = [name for name, status in (outside or {}).items() if status == "verified"]
    verified = _verified_ids(obligations, dependents, given)
    if len(verified) == len(obligations) + len(given):
        return obligations
    own = {**(outside or {}), **{found.obligation_id: found.status for found in obligations}}
    return [
        found if verified.issuperset(found.dependency_obligation_ids) else _blocked(found, verified, own)
        for found in obligations
    ]


def _verified_ids(obligations: list[Obligation], dependents: list[Obligation], given: list[str]) -> set[str]:
    """Grows from what needs nothing else, so a cycle is never reached."""
    waiting: dict[str, int] = {}
    waiters: dict[str, list[str]] = {}
    for found in dependents:
        if found.status == "verified":
            waiting[found.obligation_id] = len(found.dependency_obligation_ids)
            for needed in found.dependency_obligation_ids:
                waiters.setdefault(needed, []).append(found.obligation_id)
    reached = given + [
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


def _blocked(found: Obligation, verified: set[str], own: Mapping[str, str]) -> Obligation:
    diagnostics = list(found.diagnostics)
    for needed in found.dependency_obligation_ids:
        if needed not in own:
            detail = f"It needs {needed}, which is not in the ledger. Define that, or drop the dependency."
            diagnostics.append(Diagnostic("dependency-missing", detail))
        elif needed not in verified:
            fix = (
                "Close what that waits for, or break the cycle" if own[needed] == "verified" else "Close that"
            )
            diagnostics.append(
                Diagnostic("dependency-open", f"It needs {needed}, which is not verified. {fix}.")
            )
    status = found.status if found.status in ("contradicted", "out-of-scope") else "blocked"
    ordered = in_order(diagnostics) if len(diagnostics) > 1 else tuple(diagnostics)
    return replace(found, status=status, diagnostics=ordered)
