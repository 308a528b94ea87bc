"""Where `owed capture` finds cases. Each source is one module that meets `Source`."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from owed.evidence.levels import CaseKind
from owed.model.contract import Case
from owed.ports.model import Capture


class File(Struct, frozen=True):
    name: str
    content: bytes
    is_executable: bool = False


class Draft(Struct, frozen=True, kw_only=True):
    """The cases of one trial, with what they need."""

    cases: tuple[Case, ...]
    kind: CaseKind = "positive"
    files: tuple[File, ...] = ()
    setup: tuple[str, ...] = ()
    rule: str | None = None


class Lost(Struct, frozen=True):
    """What was seen, and cannot be a case."""

    reason: str
    example: str = ""
    """Empty if it would show a secret."""


class Found(Struct, frozen=True, kw_only=True):
    noun: str
    """What was counted, such as `call`."""
    seen: int
    duplicates: int
    drafts: tuple[Draft, ...]
    """On each, the original did again what it was seen to do."""
    lost: tuple[Lost, ...]
    status: int | None = None
    """The suite's own."""


Replay = Callable[[Sequence[Draft]], list[Capture]]
"""Runs drafts on the original."""


class Source(Protocol):
    def __call__(self, replay: Replay) -> Found: ...
