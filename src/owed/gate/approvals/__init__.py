"""A person's sign-off, kept in the contract's evidence file and bound to what was approved."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from owed.contract.model import Contract
from owed.gate.layers.protocol import Job
from owed.gate.results import Approved, NotChecked, Result, overruled
from owed.store.evidence_file import evidence_path


def sign_off(
    job: Job, contract: Contract, results: Mapping[str, Result]
) -> tuple[dict[str, Result], tuple[NotChecked, ...]]:
    """All of `results`, with each `pending_review` that a person has approved as a pass."""
    signed_off = dict(results)
    waiting = {name for name, result in results.items() if result.verdict == "pending_review"}
    if not waiting or not evidence_path(contract.path).exists():
        return signed_off, ()
    from owed.gate.approvals.standing import Approvals

    approvals = Approvals(job, contract)
    for scenario in contract.scenarios:
        if scenario.name not in waiting:
            continue
        result = results[scenario.name]
        if approved := approvals.of_scenario(scenario) or approvals.of_work():
            signed_off[scenario.name] = overruled(result, "pass", "", "", approved)
        elif objection := approvals.objection(scenario):
            reason = f"it passed, but {objection.reason}"
            signed_off[scenario.name] = overruled(result, "pending_review", reason, objection.next)
    return signed_off, approvals.not_checked


def undermined(spec: Path, results: Iterable[Result]) -> set[str]:
    """The scenarios among stored `results` whose approval is gone, or was for other terms than today's."""
    relied_on = {
        result.scenario_name: evidence.evidence_id
        for result in results
        for evidence in result.evidence
        if isinstance(evidence, Approved)
    }
    if not relied_on:
        return set()
    from owed.gate.approvals.standing import for_present_terms

    upheld = for_present_terms(spec)
    return {name for name, identifier in relied_on.items() if identifier not in upheld}
