"""Amendments and disputes, as records in a contract's evidence file, so that they travel with the branch."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from owed.errors import OwedError
from owed.evidence.records import Record, mint
from owed.model.attempts import Dispute
from owed.model.names import evidence_path
from owed.state import evidence_file
from owed.state.evidence_file import Entry

FORMAT = 1
_AMENDMENT, _DISPUTE = "owed.amendment", "owed.dispute"


class Amendment(Struct, frozen=True, kw_only=True):
    reason: str
    failing: tuple[str, ...] = ()
    """What was failing when it was made."""
    changes: tuple[str, ...] = ()
    """What had been done to those by then."""


class Statements(Struct, frozen=True):
    """Both kinds by evidence id, in the file's order."""

    amendments: dict[str, Amendment]
    disputes: dict[str, Dispute]
    settled: frozenset[str]
    last_number: int

    @property
    def open_disputes(self) -> dict[str, Dispute]:
        return {key: dispute for key, dispute in self.disputes.items() if key not in self.settled}


def read(contract: Path) -> Statements:
    path = evidence_path(contract)
    return among(evidence_file.read_entries(path, mentioning=(_AMENDMENT, _DISPUTE)), path)


def among(entries: Iterable[Entry], path: Path) -> Statements:
    amendments, disputes, last_number = {}, {}, 0
    settled: set[str] = set()
    for line, record in evidence_file.own_entries(entries, path, (_AMENDMENT, _DISPUTE), FORMAT):
        try:
            last_number = max(last_number, msgspec.convert(record.parameters.get("number"), int))
            if record.predicate_type == _DISPUTE:
                disputes[record.evidence_id] = msgspec.convert(record.normalized_result, Dispute)
            else:
                amendments[record.evidence_id] = msgspec.convert(record.normalized_result, Amendment)
                settled.update(record.evidence_links)
        except msgspec.ValidationError as error:
            message = f"{path}:{line}: this is no amendment or dispute: {error}. Restore the file from git."
            raise OwedError("invalid-record", message) from None
    return Statements(amendments, disputes, frozenset(settled), last_number)


def record_of(statement: Amendment | Dispute, earlier: Statements, settling: Sequence[str] = ()) -> Record:
    """Numbered, because the same words said again are a new statement, and no clock may enter an id."""
    disputes = isinstance(statement, Dispute)
    return mint(
        predicate_type=_DISPUTE if disputes else _AMENDMENT,
        operation="dispute" if disputes else "amend",
        parameters={"format": FORMAT, "number": earlier.last_number + 1},
        result=statement,
        authority="analyst-inference",
        confidence="inferred",
        links=settling,
    )
