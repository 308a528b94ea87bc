"""Each scenario's expectations, read once for both the replay and the ledger."""

from pathlib import Path
from typing import TYPE_CHECKING

from owed.model.contract import Contract, Scenario

if TYPE_CHECKING:
    from owed.ports.expectations import Expectation
    from owed.ports.recording import Recording


class Originals:
    def __init__(self) -> None:
        self._recordings: dict[Path, Recording] = {}
        self._expectations: dict[tuple[Path, str], tuple[Expectation, ...]] = {}

    def of(self, contract: Contract, scenario: Scenario) -> tuple["Expectation", ...]:
        if not scenario.cases:
            return ()
        key = (contract.path, scenario.name)
        if key not in self._expectations:
            from owed.ports.expectations import expectations_of

            self._expectations[key] = tuple(expectations_of(contract, scenario, self._recording(contract)))
        return self._expectations[key]

    def counted(self, contract: Contract) -> dict[str, tuple[Scenario, "Expectation"]]:
        """The cases that count for coverage, by evidence id: those that the rebuild must pass."""
        optional = contract.optional_scenarios
        return {
            each.recorded.record.evidence_id: (scenario, each)
            for scenario in contract.scenarios
            if scenario.name not in optional
            for each in self.of(contract, scenario)
            if each.recorded and not each.instability
        }

    def _recording(self, contract: Contract) -> "Recording | None":
        if contract.settings.original is not None and contract.path not in self._recordings:
            from owed.ports.recording import Recording

            self._recordings[contract.path] = Recording.load(contract)
        return self._recordings.get(contract.path)
