"""A run as JSON: agent-spec's keys, and ours beside them."""

from owed.model.options import LAYERS, Options
from owed.model.results import summarise
from owed.policy.judgement import Judgement, Run, holds_back
from owed.report import candidates
from owed.report.gate_markdown import failure_summary


def lifecycle(judgement: Judgement) -> dict[str, object]:
    answer: dict[str, object] = {
        "stage": "lint" if judgement.refusal else "complete",
        "passed": judgement.passed,
    }
    answer |= _standing(judgement) | _ratchet(judgement.ratchet, judgement.options)
    if judgement.refusal:
        return answer | {"message": judgement.refusal, "lint_report": judgement.lint}
    if judgement.lint:
        answer["quality_score"] = judgement.lint.quality_score.overall
        answer["lint_issues"] = len(judgement.lint.diagnostics)
    answer |= _optional(judgement)
    answer["failure_summary"] = None if judgement.passed else failure_summary(judgement)
    answer["verification"] = _verification(judgement)
    return answer


def verify(judgement: Judgement) -> dict[str, object]:
    return (
        {"passed": judgement.passed} | _standing(judgement) | _optional(judgement) | _verification(judgement)
    )


def guard(run: Run) -> dict[str, object]:
    return {
        "passed": run.passed,
        **_ratchet(run.ratchet, run.options),
        "next": run.next,
        "not_checked": [str(item) for item in run.not_checked],
        "regressions": [name for judgement in run.judgements for name in judgement.regressions],
        "escalate": [name for judgement in run.judgements for name in judgement.escalate],
        "summary": summarise(run.results),
        "results": run.checks,
        "contracts": [_guarded(judgement) for judgement in run.judgements],
    }


def _guarded(judgement: Judgement) -> dict[str, object]:
    answer = {"path": str(judgement.contract.path)} | lifecycle(judgement)
    if not judgement.scenarios and not holds_back(judgement):
        answer |= {"passed": True, "next": [], "failure_summary": None}
    return answer


def _ratchet(holds: bool | None, options: Options) -> dict[str, object]:
    return {"ratchet": {"holds": bool(holds)}} if options.ratchet else {}


def _standing(judgement: Judgement) -> dict[str, object]:
    return {
        "next": judgement.next,
        "not_checked": [str(item) for item in judgement.not_checked],
        "regressions": judgement.regressions,
        "escalate": judgement.escalate,
        "ledger": ledger(judgement),
    }


def ledger(judgement: Judgement) -> dict[str, object] | None:
    if (account := judgement.account) is None:
        return None
    return {
        "status": account.ledger.status,
        "closure_digest": account.ledger.closure_digest,
        "summary": account.ledger.summary,
        "required": judgement.gating_account is not None,
        "owed": [
            {"obligation_id": debt.obligation_id, "status": debt.status, "next": debt.actions}
            for debt in judgement.debts
        ],
    }


def _verification(judgement: Judgement) -> dict[str, object]:
    return {"spec_name": judgement.contract.name, "summary": judgement.summary, "results": judgement.results}


def _optional(judgement: Judgement) -> dict[str, object]:
    scenarios = zip(judgement.contract.scenarios, judgement.scenarios, strict=not judgement.refusal)
    answer = {
        "layers": judgement.options.layers if judgement.options.layers != LAYERS else None,
        "optimization_candidates": [
            scenario.name
            for scenario, result in scenarios
            if scenario.mode == "optimize" and result.verdict == "pass"
        ],
        "remarks": judgement.remarks,
        "advice": judgement.advice,
        "candidates": candidates.as_json(judgement),
        "ai_pending": judgement.ai_requests_file is not None,
        "ai_requests_file": judgement.ai_requests_file,
        "qa_missing_evidence": judgement.missing_for_risk,
    }
    return {key: value for key, value in answer.items() if value}
