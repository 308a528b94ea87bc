"""A run as JSON: agent-spec's keys, and ours beside them. The MCP schemas are made from these types."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from owed.ledger.result import Summary as LedgerSummary
from owed.model.decision import Unapplied
from owed.model.lint import LintReport
from owed.model.options import LAYERS
from owed.model.results import Advice, CaseComparison, CaseCounts, Remark, Result, Summary, summarise
from owed.policy.cases import added_up, groups_in
from owed.policy.report import ChangeReport, ContractReport, Finding, Report
from owed.report.coverage import Tally, tally_json
from owed.report.gate_text import failure_summary
from owed.report.tally import candidates_json


class _Json(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class FindingJson(_Json, frozen=True, kw_only=True):
    id: str
    code: str
    blocking: bool
    message: str
    path: str | None
    line: int | None
    symbol: str | None
    tests: tuple[str, ...]
    next: str


class CaseName(_Json, frozen=True, kw_only=True):
    scenario: str
    case: str
    file: str | None = None


class GroupJson(_Json, frozen=True, kw_only=True):
    id: str
    cause: str
    count: int
    example: CaseComparison
    """The smallest."""
    members: list[CaseName]


class Owing(_Json, frozen=True, kw_only=True):
    obligation_id: str
    status: str
    next: tuple[str, ...]


class LedgerJson(_Json, frozen=True, kw_only=True):
    status: str
    closure_digest: str
    summary: LedgerSummary
    required: bool
    owed: tuple[Owing, ...]


class Verification(_Json, frozen=True, kw_only=True):
    spec_name: str
    summary: Summary
    results: tuple[Result, ...]


class Lifecycle(_Json, frozen=True, kw_only=True):
    stage: Literal["lint", "complete", "resolve-ai"]
    passed: bool
    next: list[str]
    cases: CaseCounts | None = None
    groups: list[GroupJson] | None = None
    findings: list[FindingJson]
    not_checked: list[str]
    regressed_cases: tuple[str, ...] = ()
    regressions: tuple[str, ...]
    escalate: tuple[str, ...]
    ledger: LedgerJson | None
    coverage: Tally | None = None
    ratchet: dict[str, bool] | None = None
    message: str | None = None
    lint_report: LintReport | None = None
    quality_score: float | None = None
    lint_issues: int | None = None
    layers: tuple[str, ...] | None = None
    optimization_candidates: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()
    advice: tuple[Advice, ...] = ()
    candidates: dict[str, Any] | None = None
    ai_pending: bool = False
    ai_requests_file: str | None = None
    qa_missing_evidence: tuple[str, ...] = ()
    failure_summary: str | UnsetType | None = UNSET
    verification: Verification | None = None
    unapplied_decisions: tuple[Unapplied, ...] | UnsetType = UNSET


class Check(_Json, frozen=True, kw_only=True):
    """What `guard` gives for a run of `owed check`."""

    passed: bool
    next: list[str]
    findings: list[FindingJson]
    base: str
    tests: dict[str, Any]
    ledger: dict[str, Any]
    not_checked: list[str]
    regressions: list[str]
    escalate: list[str]
    summary: Summary
    results: tuple[Result, ...]
    contracts: list[dict[str, Any]]


def lifecycle(report: Report) -> Lifecycle:
    return _contract(report.with_shared(report.sole), _ratchet(report, report.findings))


def resolution(report: Report, unapplied: tuple[Unapplied, ...]) -> Lifecycle:
    return replace(
        lifecycle(report),
        stage="lint" if report.sole.refusal else "resolve-ai",
        unapplied_decisions=unapplied,
    )


def verify(report: Report) -> dict[str, object]:
    """`lifecycle`'s keys with `verification` spread among them, and without those of lint's score."""
    answer = replace(
        lifecycle(report),
        quality_score=None,
        lint_issues=None,
        ratchet=None,
        failure_summary=UNSET,
        verification=None,
    )
    keys: dict[str, object] = msgspec.to_builtins(answer)
    del keys["stage"]
    return keys | asdict(_verification(report.sole))


def guard(report: Report) -> dict[str, object]:
    parts = report.contracts
    return {
        "passed": report.passed,
        **({"ratchet": ratchet} if (ratchet := _ratchet(report, report.findings)) else {}),
        "next": report.next,
        **cases([each for part in parts for each in part.scenarios]),
        "findings": findings(report.findings),
        **(_change(report, report.change) if report.change else {}),
        "not_checked": [str(item) for item in report.not_checked],
        "regressions": [name for part in parts for name in part.regressions],
        "escalate": [name for part in parts for name in part.escalate],
        "summary": summarise(report.results),
        "results": report.checks,
        "contracts": [
            {"path": str(part.contract.path)}
            | msgspec.to_builtins(_contract(part, _ratchet(report, (*report.shared, *part.findings))))
            for part in parts
        ],
    }


def _change(report: Report, change: ChangeReport) -> dict[str, object]:
    definitions = [
        {
            "obligation_id": f"{each.path}::{each.symbol}",
            "status": status,
            "path": each.path,
            "line": each.line,
            "lines": each.lines,
            "unreached": each.unreached,
            "tests": each.tests,
        }
        for each, status in change.definitions
    ]
    return {
        "base": report.options.base,
        "tests": {"passed": change.tests_passed, "runners": change.runners, "reused": change.is_reused},
        "ledger": {
            "status": change.status,
            "required": report.options.ledger == "required",
            "summary": {"total": len(definitions), "verified": change.verified},
            "obligations": definitions,
        },
    }


def cases(results: Sequence[Result]) -> dict[str, Any]:
    """The keys `cases` and `groups`, where there are cases."""
    groups = [
        GroupJson(
            id=group.id,
            cause=group.cause,
            count=len(group.members),
            example=group.example,
            members=[
                CaseName(scenario=each.scenario, case=each.case.case, file=each.case.file)
                for each in group.members
            ],
        )
        for group in groups_in(results)
    ]
    return {"cases": counts, "groups": groups} if (counts := added_up(results)) else {}


def findings(found: Iterable[Finding]) -> list[FindingJson]:
    return [
        FindingJson(
            id=each.id,
            code=each.code,
            blocking=each.blocking,
            message=each.message,
            path=each.place[0],
            line=each.place[1],
            symbol=each.symbol,
            tests=each.tests,
            next="; ".join(each.actions),
        )
        for each in found
    ]


def ledger(part: ContractReport) -> LedgerJson | None:
    if (account := part.account) is None:
        return None
    return LedgerJson(
        status=account.ledger.status,
        closure_digest=account.ledger.closure_digest,
        summary=account.ledger.summary,
        required=part.required_account is not None,
        owed=tuple(
            Owing(obligation_id=each.obligation_id, status=each.status, next=each.actions)
            for each in part.debts
        ),
    )


def _ratchet(report: Report, found: Iterable[Finding]) -> dict[str, bool] | None:
    return {"holds": not any(each.blocking for each in found)} if report.options.ratchet else None


def _verification(part: ContractReport) -> Verification:
    return Verification(spec_name=part.contract.name, summary=part.summary, results=part.results)


def _contract(part: ContractReport, ratchet: dict[str, bool] | None) -> Lifecycle:
    answer = Lifecycle(
        stage="complete",
        passed=part.passed,
        next=part.next,
        **cases(part.scenarios),
        findings=findings(part.findings),
        regressed_cases=part.regressed_cases,
        not_checked=[str(item) for item in part.not_checked],
        regressions=part.regressions,
        escalate=part.escalate,
        ledger=ledger(part),
        coverage=tally_json(part.coverage),
        ratchet=ratchet,
    )
    if part.refusal:
        return replace(answer, stage="lint", message=part.refusal, lint_report=part.lint)
    passes = {each.scenario_name for each in part.scenarios if each.verdict == "pass"}
    return replace(
        answer,
        quality_score=part.lint.quality_score.overall if part.lint else None,
        lint_issues=len(part.lint.diagnostics) if part.lint else None,
        layers=part.options.layers if part.options.layers != LAYERS else None,
        optimization_candidates=tuple(
            each.name for each in part.contract.scenarios if each.mode == "optimize" and each.name in passes
        ),
        remarks=part.remarks,
        advice=part.advice,
        candidates=candidates_json(part),
        ai_pending=part.ai_requests_file is not None,
        ai_requests_file=part.ai_requests_file,
        qa_missing_evidence=part.missing_for_risk,
        failure_summary=None if part.passed else failure_summary(part),
        verification=_verification(part),
    )
