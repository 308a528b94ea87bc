"""One pass over the bundle: what its records show, prove and oblige."""

from collections.abc import Iterable

import msgspec

from owed.evidence.bundle import Bundle
from owed.evidence.records import Record
from owed.ledger.authority import CAPTURE_OPERATION, shown_by
from owed.ledger.definition import Definition, UnreadableError, merge
from owed.ledger.proofs import PROOF_OPERATION, Proofs
from owed.ledger.request import ReviewedObligation
from owed.ledger.result import AuthorityReference, SourceState

_GRAPH_OPERATIONS = frozenset(
    {"analyze_javascript_application", "reconcile_javascript_runtime", "project_managed_application_graph"}
)


class Sources:
    def __init__(self, bundle: Bundle) -> None:
        self.records = bundle.records
        self.versioned = bundle.dialect == "versioned"
        self.proofs = Proofs()
        self.limitations: list[str] = []
        self.executables: dict[str, str | None] = {}
        """By record, the program that each readable capture ran."""
        self.resolved = {name for name, unknown in bundle.unknowns.items() if unknown.status == "resolved"}
        self.unresolved = bundle.unknowns.keys() - self.resolved
        self._generated: list[Definition] = []
        self._shown: dict[str, frozenset[str]] = {}
        self._reviews: dict[tuple[str, ...], tuple[AuthorityReference, ...]] = {}
        for record in self.records.values():
            operation = record.operation
            if operation == PROOF_OPERATION:
                self.proofs.add(record)
            elif operation in _GRAPH_OPERATIONS or _is_foreign_capture(record):
                self._generate(record)

    def shown(self, evidence_id: str) -> frozenset[str]:
        """The original authorities that a record satisfies: none, if it is absent."""
        shown = self._shown.get(evidence_id)
        if shown is None:
            record = self.records.get(evidence_id)
            readable = evidence_id in self.executables
            shown = frozenset() if record is None else shown_by(record, readable_capture=readable)
            self._shown[evidence_id] = shown
        return shown

    def definitions(self, reviewed: Iterable[ReviewedObligation]) -> dict[str, Definition]:
        found = self._generated + [
            Definition(terms, "reviewed", self._references(terms.review_evidence_ids)) for terms in reviewed
        ]
        by_id = {definition.terms.obligation_id: definition for definition in found}
        if len(by_id) < len(found):
            same_id: dict[str, list[Definition]] = {}
            for definition in found:
                same_id.setdefault(definition.terms.obligation_id, []).append(definition)
            by_id.update({name: merge(group) for name, group in same_id.items() if len(group) > 1})
        return by_id

    def _references(self, reviews: tuple[str, ...]) -> tuple[AuthorityReference, ...]:
        references = self._reviews.get(reviews)
        if references is None:
            references = self._reviews[reviews] = tuple(map(self._reference, reviews))
        return references

    def _reference(self, review: str) -> AuthorityReference:
        authority, shown = self.records[review].authority, self.shown(review)
        state: SourceState = "candidate" if authority == "shipped-artifact" else "reviewed"
        if "process" in shown or "external" in shown:
            state = "observed"
        return AuthorityReference(review, authority, state, f"/evidence/{review}")

    def _generate(self, record: Record) -> None:
        try:
            if record.operation == CAPTURE_OPERATION:
                from owed.ledger.captures import read_capture

                found, limitations = read_capture(record, versioned=self.versioned)
                target = found[0].terms.target
                self.executables[record.evidence_id] = target.artifact_sha256 if target else None
            else:
                from owed.ledger.graphs import read_graph

                found, limitations = read_graph(record, self.records, versioned=self.versioned)
        except (UnreadableError, msgspec.ValidationError, UnicodeEncodeError) as error:
            self.limitations.append(
                f"The {record.operation} record {record.evidence_id} cannot be read ({error}), so its "
                "obligations are not known. Make the record again, or take it out of the bundle."
            )
        else:
            self._generated += found
            self.limitations += limitations


def _is_foreign_capture(record: Record) -> bool:
    return record.operation == CAPTURE_OPERATION and record.predicate_type.startswith("rea.process-capture")
