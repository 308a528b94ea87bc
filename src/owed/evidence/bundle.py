"""A bundle: records, the revisions of unknowns, and indexes that follow from the records."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from owed.errors import OwedError
from owed.evidence.canonical import canonical, collation_key
from owed.evidence.records import Record, plain, read_record

if TYPE_CHECKING:
    from owed.evidence.unknowns import Unknown

Dialect = Literal["versioned", "later"]
INDEXES = ("artifacts", "providers", "environments", "scenarios", "captures")
_COLLATED = ("artifacts", "providers", "environments")

Entry = dict[str, Any]


class Bundle(Struct, frozen=True, kw_only=True):
    records: Mapping[str, Record]
    """By id, in the order of the ids."""
    unknowns: "Mapping[str, Unknown]"
    """The current revision of each, by id."""
    dialect: Dialect


class Envelope(Struct, frozen=True, forbid_unknown_fields=True):
    records: list[Any]
    unknowns: list[Any]
    bundle_version: Literal[2] | UnsetType = UNSET
    evidence_format: Literal[1, 2] | UnsetType = UNSET
    artifacts: list[Any] | UnsetType = UNSET
    providers: list[Any] | UnsetType = UNSET
    environments: list[Any] | UnsetType = UNSET
    scenarios: list[Any] | UnsetType = UNSET
    captures: list[Any] | UnsetType = UNSET


def read_bundle(raw: object) -> Bundle:
    """A bundle with no index at all is shorthand, and its lists may come in any order."""
    try:
        envelope = msgspec.convert(raw, Envelope)
    except ValueError as error:
        raise _invalid(f"{error}. The least it holds is the lists `records` and `unknowns`") from None
    versioned = envelope.bundle_version is not UNSET
    if versioned and envelope.evidence_format is not UNSET:
        raise _invalid("it has both `bundle_version` and `evidence_format`. Keep the one its records use")
    stated = {name: index for name in INDEXES if (index := getattr(envelope, name)) is not UNSET}
    records = _read_records(envelope, ordered=bool(stated))
    if stated:
        check_indexes(stated, records.values())
    unknowns: Mapping[str, Unknown] = {}
    if envelope.unknowns:
        from owed.evidence.unknowns import read_histories

        unknowns = read_histories(envelope.unknowns, records, versioned=versioned, ordered=bool(stated))
    return Bundle(records=records, unknowns=unknowns, dialect="versioned" if versioned else "later")


def bundle_of(records: Iterable[Record]) -> Bundle:
    """A later-dialect bundle of records that are known to be intact. Order and repeats do not matter."""
    by_id = {record.evidence_id: record for record in records}
    return Bundle(records=dict(sorted(by_id.items())), unknowns={}, dialect="later")


def bundle_json(records: Iterable[Record]) -> dict[str, Any]:
    ordered = list(bundle_of(records).records.values())
    return {**indexes_of(ordered), "unknowns": [], "records": _as_json(ordered)}


def _as_json(records: list[Record]) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(records))
    except ValueError:  # An unpaired surrogate, as in a file name that is not UTF-8.
        return plain(records)


def _read_records(envelope: Envelope, *, ordered: bool) -> dict[str, Record]:
    records: dict[str, Record] = {}
    version = envelope.bundle_version
    layout = 2 if envelope.evidence_format == 2 else UNSET
    previous = ""
    for position, raw in enumerate(envelope.records):
        try:
            record = read_record(raw)
        except OwedError as error:
            raise OwedError(error.code, f"evidence_bundle.records[{position}]: {error.message}") from None
        name = record.evidence_id
        if record.schema_version != version or record.evidence_format != layout:
            raise _invalid(
                f"record {name} is in another format than the bundle. `bundle_version` goes with "
                "`schema_version` on every record, and `evidence_format` 2 with the same on every record"
            )
        if name in records:
            raise _invalid(f"record {name} is listed twice. Remove one")
        if ordered and name < previous:
            raise _invalid(f"record {name} is out of order. Sort `records` by `evidence_id`")
        records[name] = record
        previous = name
    return records if ordered else {name: records[name] for name in sorted(records)}


def _invalid(problem: str) -> OwedError:
    return OwedError("invalid-bundle", f"evidence_bundle is not valid: {problem}")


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
