"""A person's sign-off, kept in the contract's evidence file and bound to what was approved."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from owed.checks.protocol import Finding, Job
from owed.model.contract import Contract, Scenario
from owed.model.results import Approved, NotChecked, Result, overruled
from owed.state.evidence_file import evidence_path


def sign_off(
    job: Job, contract: Contract, results: Mapping[str, Result]
) -> tuple[dict[str, Result], tuple[NotChecked, ...]]:
    """All of `results`, with each `pending_review` that a person has approved as a pass."""
    signed_off = dict(results)
    waiting = {name for name, result in results.items() if result.verdict == "pending_review"}
    if not waiting or not evidence_path(contract.path).exists():
        return signed_off, ()
    from owed.checks.approvals.standing import Approvals

    approvals = Approvals(job, contract)
    for scenario in contract.scenarios:
        if scenario.name not in waiting:
            continue
        result = results[scenario.name]
        approved = (
            approvals.of_scenario(scenario) or approvals.of_work() or approvals.of_finished_work(scenario)
        )
        if approved:
            signed_off[scenario.name] = overruled(result, "pass", "", "", approved)
        elif objection := approvals.objection(scenario):
            reason = f"it passed, but {objection.reason}"
            signed_off[scenario.name] = overruled(result, "pending_review", reason, objection.next)
    return signed_off, approvals.not_checked


def weigh_doubts(
    job: Job, contract: Contract, results: Mapping[str, Result], findings: Iterable[Finding]
) -> tuple[dict[str, Result], tuple[NotChecked, ...]]:
    """All of `results`, with each pass that a finding doubts overruled, unless a person has approved it."""
    weighed = dict(results)
    doubts = [
        (each.scenario, each.outcome)
        for each in findings
        if each.scenario and isinstance(each.outcome, Result)
    ]
    if not doubts:
        return weighed, ()
    from owed.checks.approvals.standing import Approvals

    approvals = Approvals(job, contract)
    for scenario, doubt in doubts:
        result = weighed[scenario.name]
        if result.verdict != "pass" or doubt.verdict == "pass":
            continue
        # An unsigned approval could have been slipped into the base ahead of the work that it excuses.
        given = filter(None, (approvals.of_scenario(scenario), approvals.of_work()))
        if approved := next((each for each in given if each.signed or not job.base), None):
            evidence = result.evidence if approved in result.evidence else (*result.evidence, approved)
            weighed[scenario.name] = replace(result, evidence=evidence)
            continue
        action = (
            f"{doubt.next}; or, if it is meant, a person runs: {approval_command(job, contract, scenario)}"
        )
        weighed[scenario.name] = replace(
            doubt, evidence=(*doubt.evidence, *result.evidence), next=action, duration_ms=result.duration_ms
        )
    return weighed, approvals.not_checked


def approval_command(job: Job, contract: Contract, scenario: Scenario | None = None) -> str:
    """What a person types to approve a scenario, or else the contract."""
    from shlex import join

    words = ["owed", "approve", str(contract.path)]
    if scenario is None:
        words.append("--contract")
    else:
        name = scenario.name
        words += [f"--scenario={name}"] if name.startswith("-") else ["--scenario", name]
    words += ["--code", str(job.options.code)] if job.options.code != Path() else []
    return join([*words, "--key", "KEY"] if job.base else words)


def with_lapsed_approval(spec: Path, results: Iterable[Result]) -> set[str]:
    """The scenarios among stored `results` whose approval is gone, or was for other terms than today's."""
    relied_on = {
        result.scenario_name: evidence.evidence_id
        for result in results
        for evidence in result.evidence
        if isinstance(evidence, Approved)
    }
    if not relied_on:
        return set()
    from owed.checks.approvals.standing import for_present_terms

    upheld = for_present_terms(spec)
    return {name for name, identifier in relied_on.items() if identifier not in upheld}
