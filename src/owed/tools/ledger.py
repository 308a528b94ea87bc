"""The tool that evaluates a request in REA's format. The types spell out the bundle for its schema."""

from owed.evidence.bundle import Envelope
from owed.evidence.records import Record
from owed.evidence.unknowns import Unknown
from owed.ledger.evaluate import evaluate
from owed.ledger.request import RequestJson, read_request
from owed.ledger.result import Ledger


class EvidenceBundle(Envelope, frozen=True):
    """Records, and every revision of every unknown. The five indexes may be left out together."""

    records: list[Record]
    unknowns: list[Unknown]


class LedgerRequest(RequestJson, frozen=True, kw_only=True):
    """Evidence, reviewed obligations and a manifest. `limits` and `page` belong to the versioned dialect."""

    evidence_bundle: EvidenceBundle  # type: ignore[assignment]


def build(arguments: object) -> Ledger:
    return evaluate(read_request(arguments))
