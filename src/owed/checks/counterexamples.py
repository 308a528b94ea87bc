"""The counterexamples kept under `.owed/`, and which of them stand against the contract as it is now."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from owed.contract.places import key_of
from owed.model.contract import Case, Contract
from owed.state.store import Shelf

if TYPE_CHECKING:
    from owed.checks.objections import Objection

LAYER = "counterexample"


class Counterexample(Struct, frozen=True, kw_only=True):
    """A case on which the two programs once differed, with what each did when it last ran."""

    scenario: str
    """The one that it grew from."""
    rule: str | None
    cases: tuple[Case, ...]
    flags: tuple[tuple[str, ...], ...]
    """The spellings of each flag in it that the scenario's own cases lack."""
    setting: str
    """Digests all else that the original's answer depends on."""
    sandboxed: bool
    original: dict[str, Any]
    rebuild: dict[str, Any]

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.rule, self.setting, *(case.text for case in self.cases))


class Casebook:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._shelf = Shelf(root, "counterexamples", list[Counterexample], version=1)
        self._objections: dict[Path, tuple[Objection, ...]] = {}

    def of(self, contract: Contract) -> tuple["Objection", ...]:
        """Those that bind today, whether or not the rebuild has come to match them."""
        if contract.path not in self._objections:
            self._weigh(contract, self._read(contract))
        return self._objections[contract.path]

    def enter(self, contract: Contract, fresh: Iterable[Counterexample]) -> bool:
        """Whether they were written. They count in this run either way."""
        held = self._read(contract)
        known = (*held, *(each.counterexample for each in self.of(contract)), *fresh)
        merged = list({each.identity: each for each in known}.values())
        self._weigh(contract, merged)
        return merged == held or self._shelf.write(key_of(contract.path, self._root), merged)

    def _read(self, contract: Contract) -> list[Counterexample]:
        if contract.settings.original is None:
            return []
        return self._shelf.read(key_of(contract.path, self._root)) or []

    def _weigh(self, contract: Contract, kept: list[Counterexample]) -> None:
        self._objections[contract.path] = ()
        if kept:
            from owed.checks.objections import binding

            self._objections[contract.path] = tuple(binding(contract, kept))
