"""Writes claims and their proofs as a ledger request, in REA's later dialect."""

from collections.abc import Sequence

import msgspec

from owed.contract.obligations import level_of
from owed.evidence.bundle import bundle_json
from owed.evidence.records import Record, mint, read_record
from owed.gate.accounts.claims import VERIFIER, Claim
from owed.gate.accounts.owners import Owned
from owed.gate.accounts.proofs import Proof, verifier_status
from owed.ledger.authority import meets

Json = dict[str, object]
Entry = tuple[Claim, Proof | None]
"""The proof is the latest for the obligation, and may be for an earlier claim."""


def build_request(entries: Sequence[Entry]) -> Json:
    records: dict[str, Record] = {}
    obligations, bindings, contradictions = [], [], []
    for claim, proof in entries:
        statement = _statement(claim)
        proven = read_record(proof.record) if proof and proof.record else None
        records |= {record.evidence_id: record for record in (statement, proven) if record}
        records |= {seen.record.evidence_id: seen.record for seen in claim.observations}
        obligations.append(_obligation(claim, statement))
        bindings += [_binding(claim, owner, statement, proof, proven) for owner in claim.ownership.owners]
        for objection in claim.objections:
            captures = {record.evidence_id: record for record in objection.records}
            records |= captures
            contradictions.append({"obligation_id": claim.obligation.id, "evidence_ids": list(captures)})
    return {
        "evidence_bundle": msgspec.to_builtins(bundle_json(list(records.values()))),
        "reviewed_obligations": obligations,
        "manifest": {"bindings": bindings, "contradictions": contradictions},
    }


def _statement(claim: Claim) -> Record:
    """The contract as evidence. Where there is no original, this is the observation."""
    return mint(
        predicate_type="owed.contract",
        operation="read_contract",
        parameters={"obligation_id": claim.obligation.id},
        result={"text_sha256": claim.text_sha256},
        authority="historical-reference",
    )


def _obligation(claim: Claim, statement: Record) -> Json:
    obligation, is_port = claim.obligation, claim.contract.settings.original is not None
    port_layer = "protocol" if obligation.level == "protocol" else "cli"
    return {
        "obligation_id": obligation.id,
        "obligation_version": obligation.version,
        "title": obligation.title,
        "application_layer": port_layer if is_port else "application",
        "family": claim.contract.id,
        "target": {
            "artifact_sha256": None,
            "application_node_id": None,
            "semantic_node_id": None,
            "location": obligation.id,
        },
        "required": obligation.required,
        "required_case_kinds": list(obligation.kinds),
        "required_original_authority": "process" if is_port else "contract",
        "required_fixture_authority": obligation.level,
        "required_verifier_authority": obligation.level,
        "requires_parser_type": claim.ownership.types_required,
        "dependency_obligation_ids": [as_name(needed) for needed in obligation.needs],
        "residual_unknown_ids": _unknowns(claim),
        "unavailable_authority": [],
        "required_next_evidence": [],
        "disposition": "active",
        "review_evidence_ids": [statement.evidence_id],
    }


def _unknowns(claim: Claim) -> list[str]:
    questions = [f"{claim.contract.id}.{label}" for label in claim.obligation.open_questions]
    unstable = [
        f"unstable-original.{seen.record.evidence_id}" for seen in claim.observations if not seen.stable
    ]
    return list(dict.fromkeys(map(as_name, questions + unstable)))


def _original_cases(claim: Claim, statement: Record) -> list[Json]:
    if claim.contract.settings.original is None:
        sightings = [(scenario, statement) for scenario in claim.obligation.scenarios]
    else:
        sightings = [(seen.scenario, seen.record) for seen in claim.observations]
    return [
        {"kind": scenario.kind, "evidence_id": record.evidence_id, "location": scenario.name}
        for scenario, record in sightings
    ]


def _binding(
    claim: Claim, owner: Owned, statement: Record, proof: Proof | None, proven: Record | None
) -> Json:
    types = claim.ownership.types
    parser = f"{owner.path}::{owner.symbol}"
    return {
        "obligation_id": claim.obligation.id,
        "owner": {"module_path": owner.path, "symbol": owner.symbol, "owner_sha256": owner.sha256},
        "parser_type": {"parser": parser, "schema": types[0], "domain_type": types[-1]} if types else None,
        "original_cases": _original_cases(claim, statement),
        "fixtures": _fixtures(claim, proven) if proven else [],
        "verifier": _verifier(claim, proof, proven) if proof and proven else None,
    }


def _fixtures(claim: Claim, proven: Record) -> list[Json]:
    return [
        {
            "fixture_id": identifier,
            "case_kind": scenario.kind,
            "authority": level_of(scenario),
            "evidence_ids": [proven.evidence_id],
        }
        for identifier, scenario in claim.fixtures
    ]


def _verifier(claim: Claim, proof: Proof, proven: Record) -> Json:
    levels = [level_of(scenario) for _, scenario in claim.fixtures]
    return {
        "verifier_id": VERIFIER,
        "claim_id": claim.id,
        "command": "owed lifecycle",
        "authority": next((level for level in levels if meets(level, claim.obligation.level)), "unit"),
        "status": verifier_status(proof.results) if proof.claim_id == claim.id else "unknown",
        "result_evidence_id": proven.evidence_id,
        "enumerated_obligation_ids": [claim.obligation.id],
        "nondeterminism": {"mode": "total-order", "specification": "every scenario of the rule passes"},
    }


def as_name(text: str) -> str:
    """A ledger name is ASCII and starts with a letter, while a question's label may be Chinese."""
    name = "".join(
        char if char.isascii() and (char.isalnum() or char in "._:/-") else f"u{ord(char):04x}"
        for char in text
    )
    return name if name[:1].isalpha() else f"n{name}"
