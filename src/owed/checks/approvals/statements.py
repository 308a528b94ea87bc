"""The evidence record that holds an approval."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from owed.errors import OwedError
from owed.evidence.records import Digest, Record, mint
from owed.model.approvals import ContractTerms, Statement, contract_terms
from owed.model.claims import Ownership
from owed.model.contract import Contract
from owed.ports.recording import PREDICATE as CAPTURE
from owed.state.evidence_file import Entry, own_entries

PREDICATE = "owed.approval"
FORMAT = 1


class _Seal(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    statement_sha256: Digest
    """Written out so that git can search history for it."""
    signature: str | None


class StoredApproval(Struct, frozen=True):
    statement: Statement
    signature: str | None
    record: Record


def owner_digest(ownership: Ownership | None) -> str | None:
    return ownership.owners[0].sha256 if ownership and len(ownership.owners) == 1 else None


def present_terms(contract: Contract, entries: Iterable[Entry]) -> ContractTerms:
    return contract_terms(
        contract, (each.record.evidence_id for each in entries if each.record.predicate_type == CAPTURE)
    )


def approval_of(statement: Statement, signature: str | None) -> StoredApproval:
    record = mint(
        predicate_type=PREDICATE,
        operation="approve",
        parameters=msgspec.to_builtins(statement),
        result=_Seal(statement_sha256=statement.sha256, signature=signature),
        authority="analyst-inference",
    )
    return StoredApproval(statement, signature, record)


def approvals_in(entries: Iterable[Entry], path: Path) -> list[StoredApproval]:
    """`path` names the file in messages."""
    found = []
    for line, record in own_entries(entries, path, [PREDICATE], FORMAT):
        try:
            statement = msgspec.convert(record.parameters, Statement)
            seal = msgspec.convert(record.normalized_result, _Seal)
            if seal.statement_sha256 != statement.sha256:
                raise msgspec.ValidationError("it does not match its digest")
        except msgspec.ValidationError as error:
            message = f"this is no approval: {ascii(str(error))[1:-1]}. Delete the line, and approve again."
            raise OwedError("invalid-record", f"{path}:{line}: {message}") from None
        found.append(StoredApproval(statement, seal.signature, record))
    return found
