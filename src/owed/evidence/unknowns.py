"""Residual unknowns: open questions, each kept as a chain of whole revisions."""

from collections.abc import Container, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict

from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.evidence.records import (
    Authority,
    Confidence,
    Digest,
    EvidenceId,
    Filled,
    Isolation,
    Part,
    Record,
    name_of,
    plain,
)

UnknownId = Annotated[str, Meta(pattern="^unk_[0-9a-f]{64}$", max_length=68)]
Text = Annotated[str, Meta(pattern=r"\S")]
# ECMAScript's white space, which is not quite Python's.
_SPACES = dict.fromkeys(
    [*b"\t\n\v\f\r\xa0", 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000, 0xFEFF], " "
)
_MUTATION = "rea.residual-unknown-mutation"
_STRONGEST_FIRST = get_args(Confidence)


class RequiredEnvironment(Part, frozen=True):
    id: Filled | None
    platform: Filled | None
    architecture: Filled | None
    isolation: Isolation | None


class Probe(Part, frozen=True):
    operation: Text
    rationale: Text


class Relationship(Part, frozen=True):
    type: Literal["depends-on", "related-to", "contradicts"]
    unknown_id: UnknownId


class Resolution(Part, frozen=True):
    disposition: Literal["verified", "withdrawn", "out-of-scope"]
    rationale: Text
    evidence_ids: tuple[EvidenceId, ...]


class Unknown(Part, frozen=True, kw_only=True):
    """One revision."""

    registry_version: Literal[1] | UnsetType = UNSET
    unknown_id: UnknownId
    revision: Annotated[int, Meta(ge=1)]
    previous_revision_digest: Digest | None
    revision_digest: Digest
    scope_digest: Digest | None
    question: Text
    domain: Text
    status: Literal["open", "investigating", "blocked", "contradicted", "resolved"]
    severity: Literal["low", "medium", "high", "critical"]
    supporting_evidence_ids: tuple[EvidenceId, ...]
    contradicting_evidence_ids: tuple[EvidenceId, ...]
    required_authority: Authority | None
    required_confidence: Confidence
    required_environment: RequiredEnvironment | None
    recommended_probes: tuple[Probe, ...]
    relationships: tuple[Relationship, ...]
    resolution: Resolution | None
    mutation_evidence_ids: Annotated[tuple[EvidenceId, ...], Meta(min_length=1)]


def unknown_id(domain: str, question: str, scope_digest: str | None = None) -> str:
    words = " ".join(word for word in question.translate(_SPACES).split(" ") if word)
    trimmed = domain.strip(" " + "".join(map(chr, _SPACES)))
    return "unk_" + digest({"domain": trimmed, "question": words, "scope_digest": scope_digest})


def read_unknown(raw: object) -> Unknown:
    """Checks what one revision can show alone."""
    try:
        unknown = msgspec.convert(raw, Unknown)
    except ValueError as error:
        raise refusal(name_of(raw, "unknown_id"), str(error)) from None
    for holds, problem in _rules(unknown):
        if not holds:
            raise refusal(f"{unknown.unknown_id} (revision {unknown.revision})", problem)
    return unknown


def refusal(name: str, problem: str) -> OwedError:
    return OwedError(
        "invalid-unknown", f"unknown {name} is not valid: {problem}. Restore it, or export the bundle again"
    )


def _rules(unknown: Unknown) -> list[tuple[bool, str]]:
    content = plain(unknown)
    stated_digest = content.pop("revision_digest")
    cited = unknown.supporting_evidence_ids + unknown.contradicting_evidence_ids
    resolution = unknown.resolution
    return [
        (stated_digest == digest(content), "it does not match its `revision_digest`"),
        (
            unknown.registry_version is not UNSET
            or unknown.unknown_id == unknown_id(unknown.domain, unknown.question, unknown.scope_digest),
            "its id does not follow from its domain, question and scope",
        ),
        (
            (unknown.revision == 1) == (unknown.previous_revision_digest is None),
            "`previous_revision_digest` must be null at revision 1, and only there",
        ),
        (
            all(
                len(set(items)) == len(items)
                for items in (cited, unknown.mutation_evidence_ids, unknown.relationships)
            ),
            "it repeats a record or a relationship",
        ),
        (
            all(other.unknown_id != unknown.unknown_id for other in unknown.relationships),
            "it is related to itself",
        ),
        (
            unknown.status != "contradicted" or bool(unknown.contradicting_evidence_ids),
            "it is `contradicted`, but cites no contradicting record",
        ),
        (
            (unknown.status == "resolved") == (resolution is not None),
            "it must have a `resolution` when `resolved`, and only then",
        ),
        (
            not (resolution and resolution.disposition == "verified" and unknown.contradicting_evidence_ids),
            "it is resolved as `verified` while a record contradicts it",
        ),
    ]


def read_histories(
    raw: Sequence[object], records: Mapping[str, Record], *, versioned: bool, ordered: bool
) -> dict[str, Unknown]:
    """The current revision of each unknown, by id."""
    stated = [read_unknown(revision) for revision in raw]
    revisions = sorted(stated, key=lambda unknown: (unknown.unknown_id, unknown.revision))
    names = {unknown.unknown_id for unknown in revisions}
    current: dict[str, Unknown] = {}
    for unknown, in_its_place in zip(revisions, stated, strict=True):
        name = unknown.unknown_id
        if ordered and unknown is not in_its_place:
            raise refusal(name, "`unknowns` must be sorted by id, then by revision")
        if (unknown.registry_version is not UNSET) != versioned:
            raise refusal(name, "it must have `registry_version` exactly when the bundle has a version")
        before = current.get(name)
        follows = (before.revision + 1, before.revision_digest) if before else (1, None)
        if (unknown.revision, unknown.previous_revision_digest) != follows:
            raise refusal(name, f"revision {unknown.revision} does not follow the one before it")
        _check_citations(unknown, records, names)
        current[name] = unknown
    _check_no_cycle(current)
    return current


def _check_citations(unknown: Unknown, records: Mapping[str, Record], unknowns: Container[str]) -> None:
    name = f"{unknown.unknown_id} (revision {unknown.revision})"
    resolving = unknown.resolution.evidence_ids if unknown.resolution else ()
    cited = (*unknown.supporting_evidence_ids, *unknown.contradicting_evidence_ids, *resolving)
    absent = [cite for cite in (*cited, *unknown.mutation_evidence_ids) if cite not in records]
    absent += [other.unknown_id for other in unknown.relationships if other.unknown_id not in unknowns]
    if absent:
        raise refusal(name, f"it cites {absent[0]}, which is not in the bundle")
    verified = unknown.resolution is not None and unknown.resolution.disposition == "verified"
    if verified and not any(_settles(records[cite], unknown) for cite in resolving):
        raise refusal(
            name,
            "it is resolved as `verified`, but its resolution cites no supporting record of the required "
            "authority, confidence and environment",
        )


def _settles(record: Record, unknown: Unknown) -> bool:
    wanted = unknown.required_environment
    return (
        record.evidence_id in unknown.supporting_evidence_ids
        and record.evidence_id not in unknown.mutation_evidence_ids
        and record.predicate_type.partition("/")[0] != _MUTATION
        and unknown.required_authority in (None, record.authority)
        and _STRONGEST_FIRST.index(record.confidence) <= _STRONGEST_FIRST.index(unknown.required_confidence)
        and (
            wanted is None
            or (
                record.environment is not None
                and all(
                    value in (None, getattr(record.environment, key)) for key, value in asdict(wanted).items()
                )
            )
        )
    )


def _check_no_cycle(current: Mapping[str, Unknown]) -> None:
    needs = {
        name: [other.unknown_id for other in unknown.relationships if other.type == "depends-on"]
        for name, unknown in current.items()
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        first, second, *_ = error.args[1]
        raise refusal(first, f"it is in a `depends-on` cycle with {second}") from None
