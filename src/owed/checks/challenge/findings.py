"""The two things that a challenge can report: a doubt, and a question that it could not settle."""

from collections.abc import Sequence

from owed.checks.challenge.bench import Proof
from owed.checks.protocol import Finding
from owed.model.results import NotChecked, scenario_result
from owed.phrases import few_lines, first_names

LAYER = "challenge"
ELSEWHERE = (
    "nothing shows that the altered copy is what ran; the code may be loaded from an installed package, "
    "a build that is not redone, or an absolute path"
)
_NAMES_LISTED = 5


def doubt(proof: Proof, reason: str, diff: str, action: str, location: str) -> Finding:
    result = scenario_result(
        LAYER,
        proof.scenario,
        "uncertain",
        reason=reason,
        excerpt=few_lines(diff),
        next=action,
        location=location,
    )
    return Finding(proof.contract, result, proof.scenario)


def unsettled(proofs: Sequence[Proof], why: str) -> list[Finding]:
    """One note for each contract."""
    findings = []
    for contract in {proof.contract.path: proof.contract for proof in proofs}.values():
        names = [f"`{each.scenario.name}`" for each in proofs if each.contract.path == contract.path]
        findings.append(Finding(contract, NotChecked(LAYER, f"{first_names(names, _NAMES_LISTED)}: {why}")))
    return findings
