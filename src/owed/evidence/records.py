"""Evidence records, whose id is the digest of their content."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from owed.errors import OwedError
from owed.evidence.canonical import digest, shallow_digest

# The lengths keep out a final newline, which Python's `$` lets through.
Digest = Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
EvidenceId = Annotated[str, Meta(pattern="^ev_[0-9a-f]{64}$", max_length=67)]
Filled = Annotated[str, Meta(min_length=1)]
Offset = Annotated[int, Meta(ge=0)]
Confidence = Literal["observed", "derived", "inferred"]
Authority = Literal[
    "shipped-artifact", "controlled-replay", "historical-reference", "external-service", "analyst-inference"
]
Isolation = Literal["none", "process", "container", "virtual-machine"]


class Part(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """There are very many and none is in a cycle, so the collector skips them."""


class Checksum(Part, frozen=True):
    sha256: Digest


class Subject(Part, frozen=True):
    """Holds `identity` in evidence format 2, and before it `digest`, `format` and `architecture`."""

    name: Filled
    local_path: str
    digest: Checksum | UnsetType = UNSET
    format: Filled | UnsetType = UNSET
    architecture: Filled | UnsetType | None = UNSET
    identity: dict[str, Any] | UnsetType = UNSET


class Provider(Part, frozen=True):
    id: Filled
    name: Filled
    version: str | None


class Profile(Part, frozen=True):
    provider: Provider
    parameters: dict[str, Any]
    digest: Digest
    schema_version: Literal[1] | UnsetType = UNSET
    provider_profile_schema_version: Annotated[int, Meta(ge=1)] | UnsetType = UNSET


class Environment(Part, frozen=True):
    id: Filled
    platform: Filled
    architecture: Filled
    isolation: Isolation


class Address(Part, frozen=True, tag_field="kind", tag="address"):
    address: Filled


class AddressRange(Part, frozen=True, tag_field="kind", tag="address-range"):
    start: Filled
    end: Filled


class ArtifactPath(Part, frozen=True, tag_field="kind", tag="artifact-path"):
    path: Filled


class FileOffset(Part, frozen=True, tag_field="kind", tag="file-offset"):
    offset: Offset


class FileOffsetRange(Part, frozen=True, tag_field="kind", tag="file-offset-range"):
    start: Offset
    end: Offset


Location = Address | AddressRange | ArtifactPath | FileOffset | FileOffsetRange


# The version is the format's and not the program's, so that ids survive an upgrade.
OWED = Provider("owed", "owed", "1")
_UNHASHED = ("caller_input_path", "caller_input_paths", "provider_selection", "evidence_format")


class Record(Part, frozen=True, kw_only=True):
    """Any known layout. A field that the layout lacks is `UNSET`, so a record encodes as it was read."""

    schema_version: Literal[2] | UnsetType = UNSET
    evidence_format: Literal[2] | UnsetType = UNSET
    evidence_id: str
    subject: Subject | None
    provider: Provider
    analysis_profile: Profile | UnsetType | None = UNSET
    relationship_coverage: dict[str, Any] | UnsetType | None = UNSET
    predicate_type: Filled
    operation: Filled
    parameters: dict[str, Any]
    raw_result: Any
    normalized_result: Any
    confidence: Confidence
    authority: Authority
    environment: Environment | None
    limitations: tuple[str, ...]
    locations: tuple[Location, ...]
    evidence_links: tuple[EvidenceId, ...]
    caller_input_path: Any = UNSET
    caller_input_paths: Any = UNSET
    provider_selection: Any = UNSET

    @property
    def versioned(self) -> bool:
        return self.schema_version is not UNSET


def mint(
    *,
    predicate_type: str,
    operation: str,
    parameters: Mapping[str, object],
    result: object,
    authority: Authority,
    confidence: Confidence = "observed",
    links: Iterable[str] = (),
    limitations: Iterable[str] = (),
) -> Record:
    """A record of ours. It equals what reading its JSON gives: Structs become objects, and tuples lists."""
    record = Record(
        evidence_id="",
        subject=None,
        provider=OWED,
        analysis_profile=None,
        relationship_coverage=None,
        predicate_type=predicate_type,
        operation=operation,
        parameters=plain(dict(parameters)),
        raw_result=None,
        normalized_result=plain(result),
        confidence=confidence,
        authority=authority,
        environment=None,
        limitations=tuple(limitations),
        locations=(),
        evidence_links=tuple(links),
    )
    return replace(record, evidence_id="ev_" + shallow_digest(content_of(record)))


def content_of(record: Record) -> dict[str, object]:
    """What the id of a record of ours is the digest of."""
    return {
        key: value for key, value in asdict(record).items() if value is not UNSET and key != "evidence_id"
    }


def plain(value: object) -> Any:
    """The value as a JSON decoder would give it."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {key: item if type(item) is str else plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [item if type(item) is str else plain(item) for item in value]
    built = msgspec.to_builtins(value)
    try:
        # Turns the tuples into lists far faster than a walk does. Unlike JSON, it keeps a NaN.
        return msgspec.msgpack.decode(msgspec.msgpack.encode(built))
    except (ValueError, OverflowError):
        return plain(built)


def read_record(raw: object, *, fix: str = "Restore it, or produce it again") -> Record:
    if not isinstance(raw, dict):
        raise OwedError("invalid-record", "an evidence record must be a JSON object")
    try:
        try:
            record = msgspec.convert(raw, Record)
        except msgspec.ValidationError:
            if "schema_version" not in raw:
                raise
            raw = _without_stray_keys(raw)
            record = msgspec.convert(raw, Record)
        _check_layout(record)
        intact = _matches_id(record, raw)
    except (ValueError, OwedError) as error:
        raise OwedError(
            "invalid-record",
            f"evidence record {name_of(raw, 'evidence_id')} is not valid: {error}. {fix}",
        ) from None
    if not intact:
        raise OwedError(
            "record-id-mismatch",
            f"evidence record {name_of(raw, 'evidence_id')} does not match its id, so it was changed after "
            f"it was made. {fix}",
        )
    return record


def name_of(raw: object, key: str) -> str:
    """An id that nothing has checked yet, made safe for a terminal."""
    name = raw.get(key) if isinstance(raw, dict) else None
    return ascii(name[:80])[1:-1] if isinstance(name, str) and name else "without an id"


def _matches_id(record: Record, raw: dict[str, Any]) -> bool:
    content = raw.copy()
    del content["evidence_id"]
    for key in _UNHASHED:
        if key in content:
            del content[key]
    if (subject := content["subject"]) is not None:
        content["subject"] = (
            subject["identity"]
            if "identity" in subject
            else {key: subject[key] for key in ("digest", "format", "architecture")}
        )
    if record.evidence_id == "ev_" + shallow_digest(content):
        return True
    # REA 6.5 wrote the same fields as 6.6, but did not hash a null coverage.
    if record.relationship_coverage is not None:
        return False
    del content["relationship_coverage"]
    return record.evidence_id == "ev_" + digest(content)


def _check_layout(record: Record) -> None:
    if record.schema_version is not UNSET:
        for key in ("relationship_coverage", *_UNHASHED):
            if getattr(record, key) is not UNSET:
                raise ValueError(f"`{key}` cannot stand beside `schema_version`")
        if record.analysis_profile is None:
            raise ValueError("beside `schema_version`, `analysis_profile` is an object or is left out")
    if record.subject is not None or record.evidence_format is not UNSET:
        _check_subject(record)
    coverage = record.relationship_coverage
    if isinstance(coverage, dict) and coverage.get("status") not in ("complete", "partial", "unknown"):
        raise ValueError("`relationship_coverage.status` must be complete, partial or unknown")
    if isinstance(record.analysis_profile, Profile):
        _check_profile(record, record.analysis_profile)


def _check_subject(record: Record) -> None:
    keys = ["digest", "format", "architecture"] if record.evidence_format is UNSET else ["identity"]
    keys = ["name", "local_path", *keys]
    if keys != [key for key in Subject.__struct_fields__ if getattr(record.subject, key, UNSET) is not UNSET]:
        raise ValueError(f"`subject` must hold exactly {', '.join(keys)}")


def _check_profile(record: Record, profile: Profile) -> None:
    versions = (profile.schema_version, profile.provider_profile_schema_version)
    if any((version is not UNSET) != record.versioned for version in versions):
        raise ValueError("`analysis_profile` has its two version fields exactly when the record has one")
    if profile.provider != record.provider or profile.provider.version is None:
        raise ValueError("`analysis_profile.provider` must be the record's provider, with a version")
    if profile.digest != digest(replace(profile, digest=UNSET)):
        raise ValueError("`analysis_profile` does not match its digest")


def _without_stray_keys(raw: dict[str, Any]) -> dict[str, Any]:
    """The versioned dialect ignores keys that it does not know in these objects, and hashes the rest."""

    def only(value: object, keys: Iterable[str]) -> object:
        return {key: value[key] for key in keys if key in value} if isinstance(value, dict) else value

    def location(value: object) -> object:
        for kind in get_args(Location):
            if isinstance(value, dict) and value.get("kind") == kind.__struct_config__.tag:
                return only(value, ("kind", *kind.__struct_fields__))
        return value

    known = {
        "subject": ("name", "local_path", "digest", "format", "architecture"),
        "provider": Provider.__struct_fields__,
        "environment": Environment.__struct_fields__,
    }
    kept: dict[str, Any] = {key: only(raw[key], known[key]) if key in known else raw[key] for key in raw}
    if isinstance(subject := kept.get("subject"), dict) and "digest" in subject:
        subject["digest"] = only(subject["digest"], ["sha256"])
    if isinstance(kept.get("locations"), list):
        kept["locations"] = [location(value) for value in kept["locations"]]
    return kept
