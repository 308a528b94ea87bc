"""Turns the verdicts on a claim into a proof, and claims with their proofs into a request for the ledger."""

from collections.abc import Sequence

from owed.evidence.bundle import bundle_of
from owed.evidence.levels import meets
from owed.evidence.records import Record, mint
from owed.ledger.proofs import PROOF_OPERATION, PROOF_PREDICATE
from owed.ledger.request import (
    Binding,
    Contradiction,
    Fixture,
    Layer,
    Manifest,
    Nondeterminism,
    OriginalCase,
    Owner,
    ParserType,
    Request,
    ReviewedObligation,
    Target,
    Verifier,
    VerifierStatus,
)
from owed.model.claims import Claim, Owned, Proof
from owed.model.contract import Contract
from owed.model.coverage import Coverage
from owed.model.obligations import level_of
from owed.model.results import Result
from owed.policy.coverage import describe

VERIFIER = "owed.lifecycle"
Proven = tuple[Claim, Proof | None]
"""The proof is the latest for the obligation, and may be for an earlier claim."""


def prove(claim: Claim, results: Sequence[Result]) -> Proof:
    owned = len(claim.ownership.owners) == 1
    record = _record(claim, results) if owned else None
    return Proof(claim.id, claim.tree_sha256, tuple(results), record)


def _verifier_status(results: Sequence[Result]) -> VerifierStatus:
    outcomes = [_outcome(result) for result in results]
    if False in outcomes:
        return "fail"
    if outcomes and all(outcomes):
        return "pass"
    return "unknown" if any(result.verdict != "skip" for result in results) else "skipped"


def _outcome(result: Result) -> bool | None:
    """Only what was computed, for this very code, proves or disproves."""
    if result.provenance != "computational" or not result.rechecked:
        return None
    return {"pass": True, "fail": False}.get(result.verdict)


def _record(claim: Claim, results: Sequence[Result]) -> Record:
    outcomes = {result.scenario_name: _outcome(result) for result in results}
    status = _verifier_status(results)
    verifier = {"verifier_id": VERIFIER, "claim_id": claim.id, "passed": status == "pass"}
    binding = {
        "obligation_id": claim.obligation.id,
        "obligation_version": claim.obligation.version,
        "owner_sha256": claim.ownership.owners[0].sha256,
        "fixtures": [
            {"fixture_id": identifier, "case_kind": scenario.kind, "passed": outcomes[scenario.name]}
            for identifier, scenario in claim.fixtures
            if outcomes[scenario.name] is not None
        ],
        "verifiers": [verifier] if status in ("pass", "fail") else [],
    }
    return mint(
        predicate_type=PROOF_PREDICATE,
        operation=PROOF_OPERATION,
        parameters={"text_sha256": claim.text_sha256, "tree_sha256": claim.tree_sha256},
        result={"bindings": [binding]},
        authority="controlled-replay",
    )


def build_request(entries: Sequence[Proven]) -> Request:
    records, obligations, bindings, contradictions = [], [], [], []
    for claim, proof in entries:
        statement = _statement(claim)
        records += [statement, *(seen.record for seen in claim.observations)]
        if proof and proof.record:
            records.append(proof.record)
        obligations.append(_obligation(claim, statement))
        bindings += [_binding(claim, owner, statement, proof) for owner in claim.ownership.owners]
        for found in claim.contradictions:
            records += found.captures
            cited = tuple(record.evidence_id for record in found.captures)
            contradictions.append(Contradiction(obligation_id=claim.obligation.id, evidence_ids=cited))
    for contract, coverage in owing_coverage(entries):
        records.append(statement := _coverage_statement(contract, coverage))
        obligations.append(_coverage_obligation(contract, coverage, statement))
    return Request(
        evidence_bundle=bundle_of(records),
        reviewed_obligations=tuple(obligations),
        manifest=Manifest(bindings=tuple(bindings), contradictions=tuple(contradictions)),
    )


def owing_coverage(entries: Sequence[Proven]) -> list[tuple[Contract, Coverage]]:
    """The ports with a part that no case reaches. Each has one more obligation, required by `cover:`."""
    found = {claim.contract.path: (claim.contract, claim.coverage) for claim, _ in entries if claim.coverage}
    return [(contract, each) for contract, each in found.values() if each.is_short or each.owed]


def coverage_id(contract: Contract) -> str:
    """No rule's id has a colon."""
    return f"{contract.id}:coverage"


def _coverage_statement(contract: Contract, coverage: Coverage) -> Record:
    return mint(
        predicate_type="owed.contract",
        operation="read_coverage",
        parameters={"obligation_id": coverage_id(contract)},
        result={"covered": coverage.deciding.covered, "total": coverage.deciding.total},
        authority="historical-reference",
    )


def _coverage_obligation(contract: Contract, coverage: Coverage, statement: Record) -> ReviewedObligation:
    return ReviewedObligation(
        obligation_id=coverage_id(contract),
        obligation_version=1,
        title=coverage.sentence,
        application_layer="cli",
        family=contract.id,
        target=Target(location=coverage_id(contract)),
        required=coverage.is_short,
        required_case_kinds=("positive",),
        required_original_authority="process",
        required_fixture_authority="packaged-process",
        required_verifier_authority="packaged-process",
        requires_parser_type=False,
        dependency_obligation_ids=(),
        residual_unknown_ids=(),
        unavailable_authority=tuple(map(describe, coverage.owed)) or (coverage.sentence,),
        review_evidence_ids=(statement.evidence_id,),
    )


def _statement(claim: Claim) -> Record:
    """The contract as evidence. Where there is no original, this is the observation."""
    return mint(
        predicate_type="owed.contract",
        operation="read_contract",
        parameters={"obligation_id": claim.obligation.id},
        result={"text_sha256": claim.text_sha256},
        authority="historical-reference",
    )


def _obligation(claim: Claim, statement: Record) -> ReviewedObligation:
    obligation, is_port = claim.obligation, claim.contract.settings.original is not None
    port_layer: Layer = "protocol" if obligation.level == "protocol" else "cli"
    port_layer = "native-abi" if obligation.level == "native-abi" else port_layer
    return ReviewedObligation(
        obligation_id=obligation.id,
        obligation_version=obligation.version,
        title=obligation.title.strip() or None,
        application_layer=port_layer if is_port else "application",
        family=claim.contract.id,
        target=Target(location=obligation.id),
        required=obligation.required,
        required_case_kinds=obligation.kinds,
        required_original_authority="process" if is_port else "contract",
        required_fixture_authority=obligation.level,
        required_verifier_authority=obligation.level,
        requires_parser_type=claim.ownership.types_required,
        dependency_obligation_ids=tuple(map(_as_name, obligation.needs)),
        residual_unknown_ids=_unknowns(claim),
        review_evidence_ids=(statement.evidence_id,),
    )


def _unknowns(claim: Claim) -> tuple[str, ...]:
    questions = [f"{claim.contract.id}.{label}" for label in claim.obligation.open_questions]
    unstable = [
        f"unstable-original.{seen.record.evidence_id}" for seen in claim.observations if not seen.stable
    ]
    return tuple(dict.fromkeys(map(_as_name, questions + unstable)))


def _original_cases(claim: Claim, statement: Record) -> tuple[OriginalCase, ...]:
    if claim.contract.settings.original is None:
        sightings = [(scenario, statement) for scenario in claim.obligation.scenarios]
    else:
        sightings = [(seen.scenario, seen.record) for seen in claim.observations]
    return tuple(
        OriginalCase(kind=scenario.kind, evidence_id=record.evidence_id, location=scenario.name)
        for scenario, record in sightings
    )


def _binding(claim: Claim, owner: Owned, statement: Record, proof: Proof | None) -> Binding:
    types, parser = claim.ownership.types, f"{owner.path}::{owner.symbol}"
    cited = proof.record.evidence_id if proof and proof.record else None
    return Binding(
        obligation_id=claim.obligation.id,
        owner=Owner(module_path=owner.path, symbol=owner.symbol, owner_sha256=owner.sha256),
        parser_type=ParserType(parser=parser, schema=types[0], domain_type=types[-1]) if types else None,
        original_cases=_original_cases(claim, statement),
        fixtures=_fixtures(claim, cited) if cited else (),
        verifier=_verifier(claim, proof, cited) if proof and cited else None,
    )


def _fixtures(claim: Claim, cited: str) -> tuple[Fixture, ...]:
    return tuple(
        Fixture(
            fixture_id=name,
            case_kind=scenario.kind,
            authority=level_of(scenario, claim.contract.settings),
            evidence_ids=(cited,),
        )
        for name, scenario in claim.fixtures
    )


def _verifier(claim: Claim, proof: Proof, cited: str) -> Verifier:
    levels = [level_of(scenario, claim.contract.settings) for _, scenario in claim.fixtures]
    return Verifier(
        verifier_id=VERIFIER,
        claim_id=claim.id,
        command="owed lifecycle",
        authority=next((level for level in levels if meets(level, claim.obligation.level)), "unit"),
        status=_verifier_status(proof.results) if proof.claim_id == claim.id else "unknown",
        result_evidence_id=cited,
        enumerated_obligation_ids=(claim.obligation.id,),
        nondeterminism=Nondeterminism(mode="total-order", specification="every scenario of the rule passes"),
    )


def _as_name(text: str) -> str:
    """A ledger name is ASCII and starts with a letter, while a question's label may be Chinese."""
    name = "".join(
        char if char.isascii() and (char.isalnum() or char in "._:/-") else f"u{ord(char):04x}"
        for char in text
    )
    return name if name[:1].isalpha() else f"n{name}"
