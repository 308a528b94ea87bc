"""From judged obligations to the whole ledger: its status, totals, graphs and digests."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import get_args

import msgspec
from msgspec import UNSET

from owed.evidence.canonical import digest
from owed.evidence.records import Authority
from owed.ledger.request import Layer, Request
from owed.ledger.result import (
    Count,
    Coverage,
    DependencyEdge,
    Ledger,
    LedgerStatus,
    Obligation,
    OwnershipEdge,
    Reports,
    SourceState,
    Status,
    Summary,
)

FAILURES = frozenset({"contradiction", "verifier-failed", "fixture-failed"})


def close(
    obligations: Sequence[Obligation],
    request: Request,
    *,
    limitations: Collection[str],
    links: Collection[str],
    open_unknowns: Collection[str],
    omitted: int,
) -> Ledger:
    versioned = request.evidence_bundle.dialect == "versioned"
    unverified = [found for found in obligations if found.status != "verified"]
    owed = [found for found in unverified if found.required]
    limits = request.limits
    draft = Ledger(
        schema_version=1 if versioned else UNSET,
        ledger_id="",
        closure_digest="",
        status=_status(owed, limited=bool(limitations)),
        coverage=Coverage(
            status="partial" if limitations else "complete",
            truncated=omitted > 0 if limits else UNSET,
            omitted_count=omitted if limits else UNSET,
            max_obligations=limits.max_obligations if limits else UNSET,
        ),
        summary=_summary(obligations, len(unverified), len(owed), versioned=versioned),
        limitations=tuple(sorted(set(limitations))),
        reports=Reports(
            missing_owner_obligation_ids=_having("missing-owner", unverified),
            missing_verifier_obligation_ids=_having("missing-verifier", unverified),
            contradicted_obligation_ids=_having("contradiction", unverified),
            residual_unknown_ids=tuple(sorted(open_unknowns)),
        ),
        ownership_graph=_ownership(obligations, versioned=versioned),
        dependency_graph=_dependencies(obligations, versioned=versioned),
        obligations=tuple(obligations),
        evidence_links=tuple(sorted(links)),
    )
    return _sealed(draft, sorted(request.evidence_bundle.records), versioned=versioned)


def _status(owed: Sequence[Obligation], *, limited: bool) -> LedgerStatus:
    codes = {diagnostic.code for found in owed for diagnostic in found.diagnostics}
    if codes & FAILURES:
        return "failed"
    if limited or "dependency-missing" in codes or any(found.status == "unknown" for found in owed):
        return "unknown"
    return "open" if owed else "ready"


def _summary(obligations: Sequence[Obligation], unverified: int, owed: int, *, versioned: bool) -> Summary:
    by_state = _counts(get_args(SourceState), [found.source_state for found in obligations])
    authorities = (
        authority
        for found in obligations
        for authority in {reference.authority for reference in found.authority_references}
    )
    return Summary(
        total=len(obligations),
        required=sum([found.required for found in obligations]),
        verified=len(obligations) - unverified,
        required_open=owed,
        by_status=_counts(get_args(Status), [found.status for found in obligations]),
        by_application_layer=_counts(get_args(Layer), [found.application_layer for found in obligations]),
        by_source_state=UNSET if versioned else by_state,
        by_evidence_authority=by_state if versioned else _counts(get_args(Authority), authorities),
    )


def _counts(keys: Iterable[str], values: Iterable[str]) -> tuple[Count, ...]:
    counted = Counter(values)
    return tuple(Count(key, counted[key]) for key in keys)


def _having(code: str, obligations: Iterable[Obligation]) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(
            [found.obligation_id for found in obligations for owed in found.diagnostics if owed.code == code]
        )
    )


# Edges sort by their JSON text, whose first key is the obligation when versioned and the other end otherwise.
def _ownership(obligations: Iterable[Obligation], *, versioned: bool) -> tuple[OwnershipEdge, ...]:
    edges = [
        OwnershipEdge(found.obligation_id, found.binding.owner.module_path, found.binding.owner.symbol)
        for found in obligations
        if found.binding
    ]
    return tuple(edges if versioned else sorted(edges, key=lambda edge: edge.module_path + '"'))


def _dependencies(obligations: Iterable[Obligation], *, versioned: bool) -> tuple[DependencyEdge, ...]:
    edges = [
        DependencyEdge(found.obligation_id, needed)
        for found in obligations
        if found.dependency_obligation_ids
        for needed in sorted(found.dependency_obligation_ids)
    ]
    return tuple(edges if versioned else sorted(edges, key=lambda edge: edge.depends_on_obligation_id))


def _sealed(draft: Ledger, evidence_ids: list[str], *, versioned: bool) -> Ledger:
    closure = msgspec.structs.asdict(draft)
    for outside in ("schema_version", "ledger_id", "closure_digest"):
        del closure[outside]
    closure["schema"] = (
        "rea.reconstruction-obligation-closure/v1" if versioned else "ReconstructionObligationClosure"
    )
    closure_digest = _digest(closure)
    identity = {
        "schema": "rea.reconstruction-obligation-ledger/v1" if versioned else draft.schema,
        "evidence_ids": evidence_ids,
        "obligation_ids": [found.obligation_id for found in draft.obligations],
        "closure_digest": closure_digest,
    }
    return msgspec.structs.replace(draft, closure_digest=closure_digest, ledger_id=f"rol_{_digest(identity)}")


def _digest(value: object) -> str:
    """A ledger has only ASCII keys and small integers, and for those sorted JSON is canonical JSON."""
    try:
        return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
    except UnicodeEncodeError:
        return digest(value)
