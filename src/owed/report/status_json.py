"""Where things stand, as JSON."""

from collections.abc import Iterable

from msgspec import UNSET, Struct, UnsetType

from owed.app.status import Standing
from owed.model.results import Result, Summary, Verdict, summarise
from owed.policy.report import ContractReport
from owed.policy.results import by_urgency
from owed.report.gate_json import FindingJson, LedgerJson, findings, ledger


class Unproven(Struct, frozen=True):
    scenario_name: str
    verdict: Verdict
    reason: str


class Problem(Struct, frozen=True):
    code: str
    message: str


class ContractStatus(Struct, frozen=True, kw_only=True):
    path: str
    spec_name: str | UnsetType = UNSET
    passed: bool
    summary: Summary | UnsetType = UNSET
    ledger: LedgerJson | UnsetType | None = UNSET
    not_checked: list[str] | UnsetType = UNSET
    unproven: list[Unproven] | UnsetType = UNSET
    error: Problem | UnsetType = UNSET


class Status(Struct, frozen=True, kw_only=True):
    passed: bool
    next: list[str]
    findings: list[FindingJson]
    summary: Summary
    unproven: list[Unproven]
    contracts: list[ContractStatus]


def render(standing: Standing) -> Status:
    report = standing.report
    unreadable = (
        ContractStatus(path=str(path), passed=False, error=Problem(each.code, each.message))
        for path, each in standing.unreadable.items()
    )
    return Status(
        passed=standing.passed,
        next=standing.next,
        findings=findings(report.findings),
        summary=summarise(report.results),
        unproven=_unproven(report.checks),
        contracts=[*unreadable, *map(_contract, report.contracts)],
    )


def _contract(part: ContractReport) -> ContractStatus:
    return ContractStatus(
        path=str(part.contract.path),
        spec_name=part.contract.name,
        passed=part.passed,
        summary=part.summary,
        ledger=ledger(part),
        not_checked=[str(item) for item in part.not_checked],
        unproven=_unproven(part.results),
        error=Problem("lint", part.refusal) if part.refusal else UNSET,
    )


def _unproven(results: Iterable[Result]) -> list[Unproven]:
    return [Unproven(each.scenario_name, each.verdict, each.reason) for each in by_urgency(results)]
