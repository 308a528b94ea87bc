"""What earlier attempts at a contract left: what failed, under which terms, and what was said of it."""

from typing import Literal

from msgspec import Struct

from owed.model.results import Remark

Kind = Literal["scenario", "ban", "forbidden path", "allowed paths", "symbol"]
FailureKey = tuple[Kind, str]
Leeway = Literal["none", "grow", "append", "shrink", "rise"]


class Term(Struct, frozen=True, array_like=True):
    values: tuple[str, ...]
    leeway: Leeway = "none"
    """The one way in which the values may change, because it asks for more."""


Terms = dict[str, Term]


class Failure(Struct, frozen=True, kw_only=True):
    kind: Kind
    name: str
    """A scenario's name, or a bullet's text."""
    terms: Terms
    runs: int = 0
    """How many times in a row it failed."""
    counted_on: str | None = None
    """The tree's fingerprint at the last of those."""
    fewest_different: int = 0
    """The fewest cases that differed in any of those."""
    inferred: bool = False
    seen_by_vcs: bool = False
    """The change set that showed it was not one of paths named by hand."""

    @property
    def key(self) -> FailureKey:
        return self.kind, self.name

    @property
    def title(self) -> str:
        if self.kind == "allowed paths":
            return "the list of allowed paths"
        return f"scenario `{self.name}`" if self.kind == "scenario" else f"{self.kind} {self.name}"


class Dispute(Struct, frozen=True, kw_only=True):
    scenario: str
    reason: str


class EditedFailure(Struct, frozen=True):
    """An item that was failing, and that the contract has since changed or dropped."""

    failure: Failure
    removed: bool
    diff: tuple[str, ...]


class Attempts(Struct, frozen=True, kw_only=True):
    failures: dict[FailureKey, Failure] = {}
    edited: dict[FailureKey, EditedFailure] = {}
    deleted: dict[str, tuple[Failure, ...]] = {}
    """Other contracts, by their paths from the code root, that were deleted while they were failing."""
    former_paths: tuple[str, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    """Those that are open."""
    remarks: tuple[Remark, ...] = ()
