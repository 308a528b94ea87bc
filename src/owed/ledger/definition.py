"""An obligation before it is judged, whoever defined it."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.evidence.canonical import canonical, digest
from owed.ledger.request import OriginalCase, ReviewedObligation
from owed.ledger.result import AuthorityReference, SourceState

_STRONGEST_FIRST: tuple[SourceState, ...] = ("observed", "candidate", "reviewed", "unknown")


class Definition(Struct, frozen=True, gc=False):
    terms: ReviewedObligation
    origin: Literal["generated", "reviewed"]
    references: tuple[AuthorityReference, ...]
    cases: tuple[OriginalCase, ...] = ()
    source_state: SourceState = "reviewed"
    duplicated: bool = False


class UnreadableError(Exception):
    """A record that should yield obligations is not what its operation promises."""


def generated_id(key: str, *, versioned: bool) -> str:
    schema = "rea.reconstruction-obligation/v1" if versioned else "ReconstructionObligation"
    return "obl_" + digest({"schema": schema, "key": key})


def strongest_state(references: Iterable[AuthorityReference]) -> SourceState:
    return min((found.state for found in references), key=_STRONGEST_FIRST.index, default="unknown")


def merge(same_id: list[Definition]) -> Definition:
    """One definition for an id that has several. No order of them can drop a demand or change a status."""
    ranked = sorted(same_id, key=_rank)
    every = [found.terms for found in ranked]
    references = tuple(dict.fromkeys(cited for found in ranked for cited in found.references))
    terms = replace(
        every[0],
        required=any(terms.required for terms in every),
        dependency_obligation_ids=_pool(terms.dependency_obligation_ids for terms in every),
        residual_unknown_ids=_pool(terms.residual_unknown_ids for terms in every),
        unavailable_authority=_pool(terms.unavailable_authority for terms in every),
    )
    return Definition(
        terms,
        ranked[0].origin,
        references,
        tuple(case for found in ranked for case in found.cases),
        strongest_state(references),
        # Seeing the same behaviour twice is not a second definition of it.
        duplicated=any(found.origin == "reviewed" for found in ranked),
    )


def _rank(found: Definition) -> tuple[bool, bool, int, bytes]:
    terms = found.terms
    return found.origin == "reviewed", not terms.required, -terms.obligation_version, canonical(terms)


def _pool(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry for entries in lists for entry in entries))
