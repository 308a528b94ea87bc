"""Where things stand, as JSON."""

from owed.app.status import Standing
from owed.model.results import Result, summarise
from owed.policy.judgement import Judgement, by_urgency, holds_back
from owed.report.gate_json import ledger


def render(standing: Standing) -> dict[str, object]:
    unreadable = [
        {"path": str(path), "passed": False, "error": {"code": error.code, "message": error.message}}
        for path, error in standing.unreadable.items()
    ]
    return {
        "passed": standing.passed,
        "next": standing.next,
        "summary": summarise(standing.run.results),
        "unproven": [_unproven(result) for result in by_urgency(standing.run.checks)],
        "contracts": [*unreadable, *map(_contract, standing.run.judgements)],
    }


def _contract(judgement: Judgement) -> dict[str, object]:
    refused = {"error": {"code": "lint", "message": judgement.refusal}} if judgement.refusal else {}
    return {
        "path": str(judgement.contract.path),
        "spec_name": judgement.contract.name,
        "passed": not holds_back(judgement),
        "summary": judgement.summary,
        "ledger": ledger(judgement),
        "not_checked": [str(item) for item in judgement.not_checked],
        "unproven": [_unproven(result) for result in by_urgency(judgement.results)],
        **refused,
    }


def _unproven(result: Result) -> dict[str, str]:
    return {"scenario_name": result.scenario_name, "verdict": result.verdict, "reason": result.reason}
