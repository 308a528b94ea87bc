"""`Needs:` across contracts: finds the other contracts' rules that a ledger cannot do without."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from owed.contract.load import find_contracts, load_contract
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.obligations import Obligation, obligations_of

Owing = tuple[Contract, Obligation]
_NEAREST = 20


class Catalogue:
    """The obligations of the contracts in hand and, once a rule needs one, those of their neighbours."""

    def __init__(self, contracts: Sequence[Contract]) -> None:
        self._own: dict[Path, list[Owing]] = {}
        self._by_id: dict[str, list[Owing]] = defaultdict(list)
        self._files: set[Path] = set()
        self._in_hand = {contract.path for contract in contracts}
        self._unsearched = sorted({_spec_folder(contract.path) for contract in contracts})
        for contract in contracts:
            self._add(contract)

    def owed_by(self, contracts: Iterable[Contract]) -> list[Owing]:
        """Their own obligations, and then what those need, however far back.

        Another contract in hand has its own list, so only the nearest of those are followed further.
        """
        found = [owing for contract in contracts for owing in self._own[contract.path]]
        seen = {obligation.id for _, obligation in found}
        own = len(found)
        for at, (contract, obligation) in enumerate(found):
            if at >= own and len(found) >= own + _NEAREST and contract.path in self._in_hand:
                continue
            for needed in obligation.needs:
                if needed not in seen:
                    seen.add(needed)
                    found += self._find(needed)
        return found

    def supporting(self, contracts: Sequence[Contract]) -> tuple[Contract, ...]:
        """The other contracts that are needed, each cut down to the scenarios that must run."""
        in_hand = {contract.path for contract in contracts}
        others: dict[Path, tuple[Contract, set[str]]] = {}
        for contract, obligation in self.owed_by(contracts):
            if contract.path not in in_hand:
                _, names = others.setdefault(contract.path, (contract, set()))
                names.update(scenario.name for scenario in obligation.scenarios)
        return tuple(contract.with_prerequisites(names) for contract, names in others.values())

    def _find(self, identifier: str) -> list[Owing]:
        while self._unsearched:
            for path in find_contracts(self._unsearched.pop()):
                # A neighbour that does not load defines nothing, and the ledger names what is then missing.
                with suppress(OwedError):
                    if path.resolve() not in self._files:
                        self._add(load_contract(path))
        return self._by_id.get(identifier, [])

    def _add(self, contract: Contract) -> None:
        self._files.add(contract.path.resolve())
        self._own[contract.path] = [(contract, obligation) for obligation in obligations_of(contract)]
        for owing in self._own[contract.path]:
            self._by_id[owing[1].id].append(owing)


def _spec_folder(path: Path) -> Path:
    return next((folder for folder in path.parents if folder.name == "specs"), path.parent)
