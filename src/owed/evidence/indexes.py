"""The five lists of a bundle that only restate its records."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec
from msgspec import UNSET

from owed.errors import OwedError
from owed.evidence.canonical import canonical
from owed.evidence.collation import collation_key
from owed.evidence.records import Record

INDEXES = ("artifacts", "providers", "environments", "scenarios", "captures")
_COLLATED = ("artifacts", "providers", "environments")

Entry = dict[str, Any]


def indexes_of(records: Collection[Record]) -> dict[str, list[Entry]]:
    artifacts = {
        (subject.digest.sha256, subject.format, subject.architecture)
        for record in records
        if (subject := record.subject) is not None and subject.digest is not UNSET
    }
    environments = {record.environment for record in records if record.environment is not None}
    return {
        "artifacts": _sorted(
            {"digest": {"sha256": sha256}, "format": kind, "architecture": architecture}
            for sha256, kind, architecture in artifacts
        ),
        "providers": _sorted(map(msgspec.structs.asdict, {record.provider for record in records})),
        "environments": _sorted(map(msgspec.structs.asdict, environments)),
        "scenarios": [
            {"evidence_id": record.evidence_id, "operation": record.operation, "authority": record.authority}
            for record in records
            if record.authority == "controlled-replay"
        ],
        "captures": [
            {"evidence_id": record.evidence_id, "predicate_type": record.predicate_type}
            for record in records
            if record.predicate_type.startswith("rea.process-capture") and _is_capture(record)
        ],
    }


def check_indexes(stated: Mapping[str, list[Any]], records: Collection[Record]) -> None:
    for name, expected in indexes_of(records).items():
        if name not in stated:
            problem = "is missing"
        elif stated[name] == expected or (name in _COLLATED and _is_collated(stated[name], expected)):
            continue
        elif name == "artifacts" and any(record.evidence_format == 2 for record in records):
            continue  # How this format indexes its subjects is not published, and no verdict reads it.
        else:
            problem = f"does not follow from the records ({_difference(stated[name], expected)})"
        raise OwedError(
            "invalid-bundle",
            f"evidence_bundle.{name} {problem}. Export the bundle again, or leave out all of "
            f"{', '.join(INDEXES)}",
        )


def _is_capture(record: Record) -> bool:
    if record.versioned:
        return record.predicate_type.startswith("rea.process-capture/")
    return record.predicate_type == "rea.process-capture"


def _sorted(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=_compact)


def _compact(entry: Entry) -> str:
    """Compact JSON with the keys in their own order, which is what REA sorts by."""
    return "{" + ",".join(f'"{key}":{canonical(value).decode()}' for key, value in entry.items()) + "}"


def _is_collated(stated: list[Any], expected: list[Entry]) -> bool:
    """Older REA sorts by its host's locale. Outside ASCII, where English order is unknown, any does."""
    if not all(_compact(entry).isascii() for entry in expected):
        return len(stated) == len(expected) and all(entry in stated for entry in expected)

    return stated == sorted(expected, key=lambda entry: collation_key(_compact(entry)))


def _difference(stated: list[Any], expected: list[Entry]) -> str:
    for position, entry in enumerate(expected):
        if position == len(stated) or stated[position] != entry:
            return f"entry {position} should be {_compact(entry)}"
    return f"it should end after {len(expected)} entries"
