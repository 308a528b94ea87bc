"""The vocabulary of a record, and the objects inside one."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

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
