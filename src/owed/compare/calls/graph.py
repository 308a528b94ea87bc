"""What a search needs to know of a program: who calls whom, and where that cannot be told."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct


class Call(Struct, frozen=True, omit_defaults=True):
    """A call whose target is certain. `callee` is a node of the same graph."""

    callee: str
    location: str  # `path:line` in source, the instruction's address in a binary


class Unresolved(Struct, frozen=True, omit_defaults=True):
    """A place where control may go on to a function of the target, and nothing says which."""

    reason: str
    location: str


class Calls(Struct, frozen=True):
    """Everything that leaves one function. With no `unresolved`, `resolved` is complete."""

    resolved: tuple[Call, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()


class CallGraph(Protocol):
    """Nodes are unique, readable names. A graph may work out each answer only when asked."""

    def find(self, name: str) -> Sequence[str]:
        """The nodes that a user's name or address may mean: none, one, or several."""

    def calls(self, node: str) -> Calls:
        """What a node calls. One whose body cannot be read has an `unresolved` entry."""
