"""What was asked and what was decided, each bound to the code and the contract of its time."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from owed.contract.places import key_of
from owed.evidence.canonical import digest
from owed.model.contract import Contract
from owed.model.decision import Decision
from owed.model.essence import essence
from owed.model.options import Options
from owed.model.results import NotChecked
from owed.phrases import printable
from owed.state.store import Store


class Kept(Struct, frozen=True):
    decision: Decision
    back_end: str | None = None
    """The digest of the command that gave it: the command itself may hold a key."""


class _Decided(Struct, frozen=True):
    tree_sha256: str
    contract_sha256: str
    decisions: tuple[Kept, ...]


class Asked(Struct, frozen=True, kw_only=True):
    """The run that last wrote requests for a contract."""

    contract_sha256: str
    files: dict[str, str]
    """The fingerprint's entries, so that a change can be named and the decisions file left out."""
    flags: dict[str, object]
    """Those that bear on the verdict."""


def spec_path(contract: Contract, root: Path) -> str:
    return printable(key_of(contract.path, root))


class AiMemory:
    def __init__(self, root: Path, contract: Contract) -> None:
        self._contract = contract
        self._key = spec_path(contract, root)
        self._store = Store(root)

    @property
    def contract_sha256(self) -> str:
        return digest(essence(self._contract))

    def decisions(self, tree_sha256: str) -> dict[str, Kept]:
        found = self._store.read("ai-decisions", self._key, _Decided)
        if not found or found.tree_sha256 != tree_sha256 or found.contract_sha256 != self.contract_sha256:
            return {}
        return {kept.decision.scenario_name: kept for kept in found.decisions}

    def keep(self, tree_sha256: str, decisions: Iterable[Kept]) -> bool:
        merged = self.decisions(tree_sha256) | {kept.decision.scenario_name: kept for kept in decisions}
        return self._store.write(
            "ai-decisions", self._key, _Decided(tree_sha256, self.contract_sha256, (*merged.values(),))
        )

    def asked(self) -> Asked | None:
        return self._store.read("ai-requests", self._key, Asked)

    def note(self, asked: Asked) -> None:
        self._store.write("ai-requests", self._key, asked)


def back_end_of(options: Options) -> str:
    return sha256(os.fsencode(options.ai_command or "")).hexdigest()


NOT_KEPT = NotChecked("ai", "the decisions could not be written to .owed/, so the next run will lack them")
