"""The obligation that one of REA's process captures implies."""

from typing import Any

import msgspec
from msgspec import Struct

from owed.evidence.levels import CaseKind
from owed.evidence.records import Digest, Record
from owed.ledger.authority import REA_CAPTURES
from owed.ledger.definition import Definition, UnreadableError, generated_id
from owed.ledger.request import OriginalCase, ReviewedObligation, Target
from owed.ledger.result import AuthorityReference

_HARNESSES = ("REA process capture", "REA deterministic process harness")


class _Manifest(Struct, frozen=True):
    executable_sha256: Digest
    full_scenario_sha256: Digest


class _Exit(Struct, frozen=True):
    code: int | None
    signal: int | str | None
    reason: str


class _Gap(Struct, frozen=True):
    scope: str
    reason: str


class _Capture(Struct, frozen=True):
    manifest: _Manifest
    exit: _Exit
    frames: list[Any]
    truncated: bool
    residual_unknowns: tuple[_Gap, ...]


def read_capture(record: Record, *, versioned: bool) -> tuple[list[Definition], list[str]]:
    """The capture's obligation, and the limitations that it puts on the ledger."""
    provider = record.provider
    known = provider.id == "rea-process" and provider.version == "3" and provider.name in _HARNESSES
    if record.predicate_type not in REA_CAPTURES or not (known or versioned):
        raise UnreadableError("its predicate or provider is not that of a known process harness")
    capture = msgspec.convert(record.normalized_result, _Capture)
    executable, scenario = capture.manifest.executable_sha256, capture.manifest.full_scenario_sha256
    cited = record.evidence_id
    location = f"/evidence/{cited}/normalized_result"
    terms = ReviewedObligation(
        obligation_id=generated_id(f"process:{executable}:{scenario}", versioned=versioned),
        obligation_version=1,
        title=f"Process {executable[:12]} in scenario {scenario[:12]}",
        application_layer="process",
        family="packaged-process-lifecycle",
        target=Target(artifact_sha256=executable, location=f"process:{scenario}"),
        required=True,
        required_case_kinds=("positive", "negative", "cancellation", "teardown"),
        required_original_authority="process",
        required_fixture_authority="packaged-process",
        required_verifier_authority="packaged-process",
        requires_parser_type=False,
        dependency_obligation_ids=(),
        residual_unknown_ids=(),
        unavailable_authority=tuple(f"{gap.scope}: {gap.reason}" for gap in capture.residual_unknowns),
    )
    cases = tuple(
        OriginalCase(kind=kind, evidence_id=cited, location=location) for kind in _kinds(capture.exit)
    )
    reference = AuthorityReference(cited, record.authority, "observed", location)
    cut = f"The capture {cited} was cut short. Capture the scenario again with higher limits."
    return [Definition(terms, "generated", (reference,), cases, "observed")], [cut] * capture.truncated


def _kinds(ending: _Exit) -> list[CaseKind]:
    kinds: list[CaseKind] = ["positive" if ending.code == 0 else "negative", "teardown"]
    # Linux reports signal 0 for a process that nobody interrupted.
    if ending.signal or ending.reason != "exited":
        kinds.append("cancellation")
    return kinds
