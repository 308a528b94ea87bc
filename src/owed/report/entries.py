"""A run as one flat list of its findings and its passes, for the formats that CI systems read."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.model.results import Result
from owed.policy.report import ContractReport, Finding, Report
from owed.report.tally import hints

State = Literal["proven", "disproved", "owed", "tolerated"]


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    state: State
    """`tolerated` is not proven, and yet lets the gate pass."""
    layer: str
    verdict: str
    code: str = ""
    reason: str = ""
    details: tuple[str, ...] = ()
    location: str = ""
    contract: Path | None = None
    line: int = 1
    """In the contract."""
    duration_ms: int = 0

    @property
    def blocks(self) -> bool:
        return self.state in ("disproved", "owed")

    @property
    def story(self) -> str:
        return "\n".join(filter(None, (self.reason, *self.details)))


def entries(report: Report) -> list[Entry]:
    """One of them blocks if, and only if, the run has not passed. `--ratchet` excuses none."""
    found = list(_entries(report.checks, report.shared, None))
    return found + [
        entry for part in report.contracts for entry in _entries(part.results, part.findings, part)
    ]


def _entries(
    results: Iterable[Result], findings: Sequence[Finding], part: ContractReport | None
) -> Iterator[Entry]:
    lines = {each.name: each.line for each in part.contract.scenarios} if part else {}
    of_results = {id(each.result): each for each in findings}
    for result in results:
        entry = Entry(
            name=result.scenario_name,
            state="proven",
            layer=result.layer,
            verdict=result.verdict,
            location=result.location,
            contract=part.contract.path if part else None,
            line=lines.get(result.scenario_name, 1),
            duration_ms=result.duration_ms,
        )
        finding = of_results.get(id(result))
        yield _unproven(entry, finding, result.excerpt, *hints(result)) if finding else entry
    for each in (each for each in findings if not each.result):
        entry = Entry(
            name=each.title,
            state="owed",
            layer=each.layer,
            verdict=each.verdict,
            location=each.location,
            contract=each.contract,
        )
        lint = (part.lint.errors or part.lint.diagnostics) if part and part.lint and part.refusal else ()
        yield _unproven(
            entry, each, *(f"line {one.span.start_line}: {one.message} ({one.rule})" for one in lint)
        )


def _unproven(entry: Entry, finding: Finding, *details: str) -> Entry:
    state: State = "tolerated" if not finding.owed else "disproved" if finding.verdict == "fail" else "owed"
    steps = (f"next: {action}" for action in finding.actions)
    return replace(
        entry,
        state=state,
        verdict=finding.verdict,
        reason=finding.message,
        details=(*details, *steps),
        code=finding.code,
    )
