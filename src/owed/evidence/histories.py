"""What the unknowns of a bundle must satisfy together, and against its records."""

from collections.abc import Container, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import get_args

from msgspec import UNSET
from msgspec.structs import asdict

from owed.evidence.parts import Confidence
from owed.evidence.records import Record
from owed.evidence.unknowns import Unknown, read_unknown, refusal

_MUTATION = "rea.residual-unknown-mutation"
_STRONGEST_FIRST = get_args(Confidence)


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
