"""Residual unknowns: open questions, each kept as a chain of whole revisions."""

from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.evidence.parts import Authority, Confidence, Digest, EvidenceId, Filled, Isolation, Part
from owed.evidence.records import name_of, plain

UnknownId = Annotated[str, Meta(pattern="^unk_[0-9a-f]{64}$", max_length=68)]
Text = Annotated[str, Meta(pattern=r"\S")]
# ECMAScript's white space, which is not quite Python's.
_SPACES = dict.fromkeys(
    [*b"\t\n\v\f\r\xa0", 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000, 0xFEFF], " "
)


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
