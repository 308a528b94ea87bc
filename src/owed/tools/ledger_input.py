"""The ledger tool's input for its schema, with the bundle spelt out."""

from owed.evidence.bundle import Envelope
from owed.evidence.records import Record
from owed.evidence.unknowns import Unknown
from owed.ledger.request import RequestJson


class EvidenceBundle(Envelope, frozen=True):
    """Records, and every revision of every unknown. The five indexes may be left out together."""

    records: list[Record]
    unknowns: list[Unknown]


class LedgerRequest(RequestJson, frozen=True, kw_only=True):
    """Evidence, reviewed obligations and a manifest. `limits` and `page` belong to the versioned dialect."""

    evidence_bundle: EvidenceBundle  # type: ignore[assignment]
