"""The list of claims, as a user or REA writes it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from owed.compare.functions.comparison import DIMENSIONS as FUNCTION_DIMENSIONS
from owed.compare.pages import DEFAULT_LIMIT
from owed.compare.recorded import REA_PROCESS_DIMENSIONS
from owed.contract.values import mask_fault
from owed.errors import OwedError
from owed.evidence.canonical import collation_key, digest
from owed.evidence.records import EvidenceId, Filled, Offset
from owed.model.contract import OutputFormat
from owed.ports.model import DIMENSIONS

Kind = Literal["behavioral", "structural-function", "structural-artifact"]
OVERALL = "overall"

_DIMENSIONS: dict[Kind, tuple[str, ...]] = {
    "behavioral": DIMENSIONS,
    "structural-function": FUNCTION_DIMENSIONS,
    "structural-artifact": (),
}


class Claim(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Asserts that nothing differs. It cites a comparison, or names `left` (the original) and `right`."""

    claim_id: Filled
    kind: Kind
    title: str = ""
    dimension: str = OVERALL
    comparison_evidence_id: EvidenceId | None = None
    left: Filled | None = None
    right: Filled | None = None
    run: tuple[Filled, ...] = ()
    program: Filled | None = None
    files: Filled | None = None
    masks: tuple[Filled, ...] = ()
    format: OutputFormat = "text"


class Specification(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schema_version: Literal[1] = 1
    name: str = ""
    claims: tuple[Claim, ...]


class ClaimsRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    specification: Specification
    evidence_bundle: dict[str, Any] | None = None
    offset: Offset = 0
    limit: Annotated[int, Meta(ge=1)] = DEFAULT_LIMIT
    unknown_registry_approved: bool = False
    """Accepted for REA's callers. No unknown is filed."""


def read_request(raw: object) -> tuple[ClaimsRequest, str]:
    """A request or a bare specification, with the claims in REA's order, and the specification's digest."""
    given: Any = raw
    try:
        if isinstance(given, dict) and "specification" in given:
            request, given = msgspec.convert(given, ClaimsRequest), given["specification"]
        else:
            request = ClaimsRequest(specification=msgspec.convert(given, Specification))
    except ValueError as error:
        kinds = f"; the kinds are {', '.join(_DIMENSIONS)}" if str(error).endswith(".kind`") else ""
        raise refusal(
            f"{error}{kinds}. `owed schema verify_reconstruction` shows what a claim holds"
        ) from None
    _check(request.specification.claims)
    claims = tuple(sorted(request.specification.claims, key=lambda claim: collation_key(claim.claim_id)))
    written = sorted(given["claims"], key=lambda claim: collation_key(claim["claim_id"]))
    specification = msgspec.structs.replace(request.specification, claims=claims)
    return msgspec.structs.replace(request, specification=specification), digest(given | {"claims": written})


def refusal(cause: str, claim: Claim | None = None) -> OwedError:
    return OwedError("invalid-claims", f"claim `{claim.claim_id}` {cause}" if claim else cause)


def _check(claims: tuple[Claim, ...]) -> None:
    if not claims:
        raise refusal("there are no claims, so nothing can pass. Add one to `claims`")
    names: set[str] = set()
    assertions: dict[Claim, str] = {}
    for claim in claims:
        _check_sides(claim)
        _check_dimension(claim)
        if claim.claim_id in names:
            raise refusal("is listed twice. Give each claim its own `claim_id`", claim)
        names.add(claim.claim_id)
        first = assertions.setdefault(msgspec.structs.replace(claim, claim_id="", title=""), claim.claim_id)
        if first != claim.claim_id:
            raise refusal(f"says the same as `{first}`. Remove one", claim)


def _check_sides(claim: Claim) -> None:
    cites = claim.comparison_evidence_id is not None
    if (claim.left or claim.right) if cites else not (claim.left and claim.right):
        raise refusal("needs either `comparison_evidence_id`, or both `left` and `right`", claim)
    if not cites and claim.kind == "behavioral":
        if not claim.run:
            raise refusal("has no case. Give `run` a list of shell lines that call the program", claim)
    elif claim.run or claim.program or claim.files or claim.masks or claim.format != "text":
        raise refusal("runs no program, so leave out `run`, `program`, `files`, `masks` and `format`", claim)
    if any(
        "\0" in (text or "") for text in (claim.left, claim.right, claim.program, claim.files, *claim.run)
    ):
        raise refusal("has a NUL in a path or a command. Remove it", claim)
    for mask in claim.masks:
        if fault := mask_fault(mask):
            raise refusal(f"has a mask that is no regular expression, `{mask}`: {fault}", claim)


def _check_dimension(claim: Claim) -> None:
    known = (OVERALL, *_DIMENSIONS[claim.kind])
    if claim.kind == "behavioral" and claim.comparison_evidence_id:
        known = tuple(dict.fromkeys(known + REA_PROCESS_DIMENSIONS))
    if claim.dimension not in known:
        raise refusal(f"cannot have the dimension `{claim.dimension}`. Use one of: {', '.join(known)}", claim)
