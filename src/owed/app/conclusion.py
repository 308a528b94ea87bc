"""From what the layers found to each contract's verdicts: AI, people and prerequisites have their say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.app.memory import Key, Tried
from owed.checks import approvals
from owed.checks.protocol import Finding, Job
from owed.model.contract import Contract, Scenario
from owed.model.results import Advice, NotChecked, Result, overruled
from owed.policy import gaps, prerequisites
from owed.policy.judgement import Judgement, Run

if TYPE_CHECKING:
    from owed.checks.ai.request import Request


def conclude(
    job: Job,
    linted: Sequence[Judgement],
    findings: Sequence[Finding],
    tried: Mapping[Key, Tried],
    *,
    alone: bool,
) -> Run:
    """What concerns all contracts at once belongs to the contract itself, if it is judged `alone`."""
    filed: dict[Path | None, list[Finding]] = defaultdict(list)
    # Nobody reads a supporting contract's own report, so its checks stand in the run's.
    unread = {contract.path for contract in job.supporting}
    for finding in findings:
        contract = finding.contract
        if contract is None or (contract.path in unread and not finding.scenario):
            contract = job.contracts[0] if alone else None
        filed[contract.path if contract else None].append(finding)
    shared = [finding.outcome for finding in filed[None]]
    pending: list[Request] = []
    waiting: set[Path] = set()

    def concluded(judgement: Judgement) -> Judgement:
        if judgement.refusal:
            return judgement
        judged, requests = _conclude(job, judgement, filed[judgement.contract.path], tried)
        if requests:
            pending.extend(requests)
            waiting.add(judgement.contract.path)
        return judged

    judgements = [concluded(judgement) for judgement in linted]
    others = tuple(
        concluded(Judgement(contract=contract, options=job.options)) for contract in job.supporting
    )
    file = None
    if job.options.ai_mode == "caller":
        from owed.app.ai_requests import publish

        file = publish(job, pending)
    return Run(
        options=job.options,
        judgements=tuple(
            replace(each, ai_requests_file=file) if each.contract.path in waiting else each
            for each in judgements
        ),
        supporting=others,
        checks=tuple(outcome for outcome in shared if isinstance(outcome, Result)),
        not_checked=tuple(outcome for outcome in shared if isinstance(outcome, NotChecked)),
    )


def _conclude(
    job: Job, judgement: Judgement, findings: Sequence[Finding], tried: Mapping[Key, Tried]
) -> tuple[Judgement, Sequence["Request"]]:
    contract = judgement.contract
    own = [(scenario, tried[contract.path, scenario.name]) for scenario in contract.scenarios]
    outcomes = [each.outcome for each in findings if not (each.scenario and isinstance(each.outcome, Result))]
    results, unheeded = approvals.weigh_doubts(
        job, contract, {s.name: each.result for s, each in own}, findings
    )
    results = {
        scenario.name: _await_review(job, contract, scenario, results[scenario.name]) for scenario, _ in own
    }
    notes = [*gaps.unread(contract), *outcomes, *unheeded, *(note for _, each in own for note in each.notes)]
    requests: Sequence[Request] = ()
    if "ai" in job.options.layers and any(result.missing_test for result in results.values()):
        from owed.checks.ai import layer

        review = layer.review(job, contract, results)
        results, requests = review.results, review.pending
        notes += review.not_checked
    results, unsigned = approvals.sign_off(job, contract, results)
    results = prerequisites.apply(contract, results)
    judged = replace(
        judgement,
        checks=(*(each for each in outcomes if isinstance(each, Result)), *gaps.empty_rules(contract)),
        scenarios=tuple(_located(results[scenario.name], contract, scenario) for scenario, _ in own),
        advice=tuple(each for each in outcomes if isinstance(each, Advice)),
        not_checked=tuple(
            dict.fromkeys(each for each in (*notes, *unsigned) if isinstance(each, NotChecked))
        ),
    )
    return judged, requests


def _await_review(job: Job, contract: Contract, scenario: Scenario, result: Result) -> Result:
    if scenario.review != "human" or result.verdict != "pass":
        return result
    action = f"ask a person to review it and run: {approvals.approval_command(job, contract, scenario)}"
    return overruled(
        result, "pending_review", "it passed, and its contract asks for a person's review", action
    )


def _located(result: Result, contract: Contract, scenario: Scenario) -> Result:
    return result if result.location else replace(result, location=f"{contract.path}:{scenario.line}")
