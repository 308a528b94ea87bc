"""What the evaluator is asked: evidence, the obligations that someone reviewed, and the manifest."""

import re
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from owed.errors import OwedError
from owed.evidence.bundle import Bundle, bundle_json, read_bundle
from owed.evidence.levels import CaseKind, ProofLevel
from owed.evidence.records import Digest, EvidenceId, Part
from owed.ledger.authority import OriginalAuthority

Layer = Literal[
    "cli",
    "protocol",
    "electron",
    "persistence",
    "process",
    "runtime",
    "packaging",
    "native-abi",
    "application",
    "other",
]
Disposition = Literal["active", "blocked", "out-of-scope"]
VerifierStatus = Literal["pass", "fail", "unknown", "unsupported", "skipped"]

# Python's `$` also matches before a final line break, and JSON Schema has no `\Z`.
Name = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9._:/-]*$(?!\n)")]
ApplicationNodeId = Annotated[str, Meta(pattern=r"^jag_node_[0-9a-f]{64}$", max_length=73)]
SemanticNodeId = Annotated[str, Meta(pattern=r"^jsrg_node_[0-9a-f]{64}$", max_length=74)]
# Beyond this bound two versions would be one number in canonical JSON.
Version = Annotated[int, Meta(ge=1, le=2**53 - 1)]
_SOME = Meta(min_length=1)
_CHOICES = {
    "application_layer": Layer,
    "required_case_kinds": CaseKind,
    "kind": CaseKind,
    "case_kind": CaseKind,
    "required_original_authority": OriginalAuthority,
    "required_fixture_authority": ProofLevel,
    "required_verifier_authority": ProofLevel,
    "authority": ProofLevel,
    "disposition": Disposition,
    "status": VerifierStatus,
}
_FIXES = (
    ("A-Za-z", "A name starts with a letter and goes on with letters, digits and . _ : / -"),
    ("^ev_", "An evidence id is ev_ and 64 lowercase hex digits"),
    ("0-9a-f", "A digest is 64 lowercase hex digits"),
    ("missing required field", "Add the field"),
    ("unknown field", "Remove the field or correct its name"),
    ("blank text", "Write something there"),
)


class _Trimmed(Part, frozen=True):
    """Its text is trimmed. Callers test for the need first, as a call for each part would be felt."""

    def _trim(self, *fields: str) -> None:
        for field in fields:
            given = getattr(self, field)
            trimmed = given.strip() if isinstance(given, str) else tuple(map(str.strip, given))
            if trimmed == "" or (isinstance(trimmed, tuple) and "" in trimmed):
                raise ValueError(f"`{field}` holds blank text")
            force_setattr(self, field, trimmed)


class Target(_Trimmed, frozen=True, kw_only=True):
    artifact_sha256: Digest | None = None
    application_node_id: ApplicationNodeId | None = None
    semantic_node_id: SemanticNodeId | None = None
    location: str

    def __post_init__(self) -> None:
        if not self.location or self.location.strip() != self.location:
            self._trim("location")


class ReviewedObligation(_Trimmed, frozen=True, kw_only=True):
    obligation_id: Name
    obligation_version: Version
    title: str | None = None
    application_layer: Layer
    family: str
    target: Target | None = None
    required: bool
    required_case_kinds: Annotated[tuple[CaseKind, ...], _SOME]
    required_original_authority: OriginalAuthority
    required_fixture_authority: ProofLevel
    required_verifier_authority: ProofLevel
    requires_parser_type: bool
    dependency_obligation_ids: tuple[Name, ...]
    residual_unknown_ids: tuple[Name, ...]
    unavailable_authority: tuple[str, ...] = ()
    required_next_evidence: tuple[str, ...] = ()
    disposition: Disposition = "active"
    review_evidence_ids: tuple[EvidenceId, ...] = ()

    def __post_init__(self) -> None:
        if not self.family or self.family.strip() != self.family:
            self._trim("family")
        if self.title is not None and (not self.title or self.title.strip() != self.title):
            self._trim("title")
        if self.unavailable_authority or self.required_next_evidence:
            self._trim("unavailable_authority", "required_next_evidence")


class Owner(_Trimmed, frozen=True, kw_only=True):
    module_path: str
    symbol: str
    owner_sha256: Digest

    def __post_init__(self) -> None:
        path, symbol = self.module_path, self.symbol
        if not (path and symbol) or path.strip() != path or symbol.strip() != symbol:
            self._trim("module_path", "symbol")


class ParserType(_Trimmed, frozen=True, kw_only=True):
    parser: str
    schema: str
    domain_type: str

    def __post_init__(self) -> None:
        self._trim("parser", "schema", "domain_type")


class OriginalCase(_Trimmed, frozen=True, kw_only=True):
    kind: CaseKind
    evidence_id: EvidenceId
    location: str

    def __post_init__(self) -> None:
        if not self.location or self.location.strip() != self.location:
            self._trim("location")


class Fixture(Part, frozen=True, kw_only=True):
    fixture_id: Name
    case_kind: CaseKind
    authority: ProofLevel
    evidence_ids: Annotated[tuple[EvidenceId, ...], _SOME]


class Nondeterminism(_Trimmed, frozen=True, kw_only=True):
    mode: Literal["total-order", "partial-order", "finite-traces"]
    specification: str

    def __post_init__(self) -> None:
        if not self.specification or self.specification.strip() != self.specification:
            self._trim("specification")


class Verifier(_Trimmed, frozen=True, kw_only=True):
    verifier_id: Name
    claim_id: Name
    command: str
    authority: ProofLevel
    status: VerifierStatus
    result_evidence_id: EvidenceId
    enumerated_obligation_ids: Annotated[tuple[Name, ...], _SOME]
    nondeterminism: Nondeterminism

    def __post_init__(self) -> None:
        if not self.command or self.command.strip() != self.command:
            self._trim("command")


class Binding(Part, frozen=True, kw_only=True):
    obligation_id: Name
    owner: Owner
    parser_type: ParserType | None
    original_cases: tuple[OriginalCase, ...]
    fixtures: tuple[Fixture, ...]
    verifier: Verifier | None


class Contradiction(Part, frozen=True, kw_only=True):
    obligation_id: Name
    evidence_ids: Annotated[tuple[EvidenceId, ...], Meta(min_length=2)]


class Manifest(Part, frozen=True, kw_only=True, omit_defaults=True):
    schema_version: Literal[1] | None = None
    bindings: tuple[Binding, ...]
    contradictions: tuple[Contradiction, ...]


class Limits(Part, frozen=True, kw_only=True):
    max_obligations: Annotated[int, Meta(ge=1, le=10_000)]


class Page(Part, frozen=True, kw_only=True):
    offset: Annotated[int, Meta(ge=0, le=10_000)]
    limit: Annotated[int, Meta(ge=1, le=100)]


class RequestJson(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A request as it is written. `limits` and `page` belong to the versioned dialect."""

    evidence_bundle: dict[str, Any]
    reviewed_obligations: tuple[ReviewedObligation, ...]
    manifest: Manifest
    limits: Limits | None = None
    page: Page | None = None


class Request(Struct, frozen=True, kw_only=True):
    evidence_bundle: Bundle
    reviewed_obligations: tuple[ReviewedObligation, ...]
    manifest: Manifest
    limits: Limits | None = None


def read_request(raw: object) -> Request:
    """Checks decoded JSON in either dialect, or in shorthand."""
    try:
        written = msgspec.convert(raw, RequestJson)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise OwedError("invalid-request", _explain(error, raw)) from None
    bundle = read_bundle(written.evidence_bundle)
    records = bundle.records
    for index, obligation in enumerate(written.reviewed_obligations):
        for cited in obligation.review_evidence_ids:
            if cited not in records:
                raise OwedError(
                    "invalid-request",
                    f"reviewed_obligations[{index}] ({obligation.obligation_id}) cites the review {cited}, "
                    "which is not in the bundle. Add that record, or take it out of review_evidence_ids.",
                )
    return Request(
        evidence_bundle=bundle,
        reviewed_obligations=written.reviewed_obligations,
        manifest=written.manifest,
        limits=written.limits,
    )


def request_json(request: Request) -> dict[str, object]:
    """In the later dialect, for a request with no unknowns and no limits, as a contract's is."""
    return {
        "evidence_bundle": bundle_json(request.evidence_bundle.records.values()),
        "reviewed_obligations": request.reviewed_obligations,
        "manifest": request.manifest,
    }


def _explain(error: Exception, raw: object) -> str:
    """A validation error as a sentence with the place and the fix."""
    cause, _, path = str(error).partition(" - at `$")
    place = path.strip(".`")
    steps = re.findall(r"\w+", place)
    field = next((step for step in reversed(steps) if not step.isdigit()), "")
    if "enum value" in cause and field in _CHOICES:
        fix = f"Use one of {', '.join(get_args(_CHOICES[field]))}"
    else:
        fix = next((fix for sign, fix in _FIXES if sign in cause), "Correct the value")
    name = _obligation_at(steps, raw)
    where = f"{place or 'the request'}{f' (obligation {name!r})' if name else ''}"
    return f"{where}: {cause}. {fix} (`owed schema` lists the formats)."


def _obligation_at(steps: list[str], value: Any) -> object:
    name = None
    for step in steps:
        try:
            value = value[int(step) if step.isdigit() else step]
        except (LookupError, TypeError):
            break
        if isinstance(value, dict):
            name = value.get("obligation_id", name)
    return name
