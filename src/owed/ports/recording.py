"""What the original did, as kept beside the contract: one record for each trial."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.evidence.records import OWED, Record, mint
from owed.model.contract import Contract
from owed.model.names import evidence_path
from owed.ports.capture_json import parse_capture, to_json
from owed.ports.cases import trials_of
from owed.ports.inputs import FORMAT, InputReader, Inputs
from owed.ports.model import DIMENSIONS, Capture, Trial
from owed.state import evidence_file
from owed.state.evidence_file import RESTORE, Entry

PREDICATE = "owed.process-capture"
OPERATION = "capture_process_scenario"


class Recorded(Struct, frozen=True):
    record: Record
    first: Capture
    second: Capture
    """The same object as `first` if the two runs agreed byte for byte."""


class _Result(Struct, frozen=True, forbid_unknown_fields=True):
    runs: Annotated[list[Any], Meta(min_length=1, max_length=2)]


class Recording:
    def __init__(self, contract: Contract, entries: Iterable[Entry]) -> None:
        self.path = evidence_path(contract.path)
        self.held = _held(entries, self.path)
        self.inputs_of: Callable[[Trial], Inputs] = InputReader(contract.settings).of
        self._contract = contract

    @classmethod
    def load(cls, contract: Contract) -> Self:
        return cls(contract, evidence_file.read_entries(evidence_path(contract.path)))

    def find(self, trial: Trial) -> Recorded | Literal["missing", "stale"]:
        """`stale` if a record that no case uses any more differs in the command alone, or has the command."""
        inputs = self.inputs_of(trial)
        if recorded := self.held.get(inputs):
            return recorded
        return "stale" if not self._left_over.isdisjoint(_halves(inputs)) else "missing"

    def save(self, fresh: Mapping[Inputs, Recorded], *, dropping: Collection[Inputs] = ()) -> None:
        """Merged with the file as it is now, so what another run or an approval added stays."""

        def merged(entries: list[Entry]) -> list[Record]:
            held = {key: item for key, item in _held(entries, self.path).items() if key not in dropping}
            held.update(fresh)
            order = sorted(held, key=lambda inputs: (inputs.commands, msgspec.json.encode(inputs)))
            others = (entry.record for entry in entries if not _is_capture(entry.record))
            return [*(held[inputs].record for inputs in order), *others]

        if fresh or dropping:
            evidence_file.update(self.path, merged)

    @cached_property
    def _left_over(self) -> set[object]:
        unused = set(self.held)
        for scenario in self._contract.scenarios:
            for trial in trials_of(self._contract, scenario):
                with suppress(OwedError):  # That scenario reports its own missing folder.
                    unused.discard(self.inputs_of(trial))
        return {half for inputs in unused for half in _halves(inputs)}


def recorded_from(inputs: Inputs, first: Capture, second: Capture) -> Recorded:
    first, second = (run.without(DIMENSIONS if run.timed_out else run.cut) for run in (first, second))
    agreed = first == second
    record = mint(
        predicate_type=PREDICATE,
        operation=OPERATION,
        parameters=msgspec.to_builtins(inputs),
        result={"runs": [to_json(first)] if agreed else [to_json(first), to_json(second)]},
        authority="controlled-replay",
    )
    return Recorded(record, first, first if agreed else second)


def _halves(inputs: Inputs) -> tuple[object, object]:
    return inputs.commands, replace(inputs, run=None, requests=())


def _is_capture(record: Record) -> bool:
    return record.predicate_type == PREDICATE and record.provider.id == OWED.id


def _held(entries: Iterable[Entry], path: Path) -> dict[Inputs, Recorded]:
    held: dict[Inputs, Recorded] = {}
    lines: dict[Inputs, int] = {}
    for line, record in evidence_file.own_entries(entries, path, [PREDICATE], FORMAT):
        try:
            inputs, recorded = _read(record)
        except OwedError as error:
            raise OwedError(error.code, f"{path}:{line}: {error.message}") from None
        if held.setdefault(inputs, recorded).record.evidence_id != record.evidence_id:
            raise OwedError(
                "doubled-record",
                f"{path}:{line}: this line and line {lines[inputs]} record the same case differently. "
                "Delete both, and run `owed record`.",
            )
        lines[inputs] = line
    return held


def _read(record: Record) -> tuple[Inputs, Recorded]:
    try:
        inputs = msgspec.convert(record.parameters, Inputs)
        runs = [parse_capture(run) for run in msgspec.convert(record.normalized_result, _Result).runs]
        if any(len(run.responses) > len(inputs.requests) for run in runs):
            raise ValueError("it holds more responses than requests")
    except (msgspec.ValidationError, ValueError) as cause:
        raise OwedError("invalid-record", f"this is no recording of a case: {cause}. {RESTORE}") from None
    return inputs, Recorded(record, runs[0], runs[-1])
