"""A difference in the code, as it is reported."""

from typing import Literal

from msgspec import Struct

CAVEAT = "A static difference is a candidate. Its match with a failure is a hypothesis, never a cause."


class Candidate(Struct, frozen=True, kw_only=True):
    reference: str
    """`path::symbol`. A path alone is what stands in no definition, or a file that is compared whole."""
    location: str
    status: Literal["changed", "added", "removed", "unknown"]
    dimensions: tuple[str, ...]
    classification: Literal["static_candidate", "hypothesis"]
    """`hypothesis` if it is part of the owner of a rule that was seen to fail."""
    owner_of: tuple[str, ...]
    """Obligation ids."""
    evidence_id: str | None
    """Of the comparison of its two versions, for a function."""
