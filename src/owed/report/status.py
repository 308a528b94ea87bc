"""Where things stand: as JSON, or on one screen with what is owed, what is proven and the next action."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import UNSET, Struct, UnsetType

from owed.app.status import Standing
from owed.ledger.result import Ledger
from owed.model.results import CaseCounts, Result, Summary, Verdict, summarise
from owed.phrases import count
from owed.policy.proofs import coverage_id
from owed.policy.report import ContractReport, Report
from owed.policy.results import by_urgency
from owed.report.coverage import Tally, tally_json
from owed.report.gate_json import FindingJson, LedgerJson, findings, ledger
from owed.report.tally import outcome, waiting_sentence
from owed.report.terminal import Style, one_line, safe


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
    cases: CaseCounts | UnsetType = UNSET
    ledger: LedgerJson | UnsetType | None = UNSET
    coverage: Tally | UnsetType = UNSET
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


def status_json(standing: Standing) -> Status:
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
        cases=part.cases or UNSET,
        ledger=ledger(part),
        coverage=tally_json(part.coverage) or UNSET,
        not_checked=[str(item) for item in part.not_checked],
        unproven=_unproven(part.results),
        error=Problem("lint", part.refusal) if part.refusal else UNSET,
    )


def _unproven(results: Iterable[Result]) -> list[Unproven]:
    return [Unproven(each.scenario_name, each.verdict, each.reason) for each in by_urgency(results)]


_LINES = 16
_WIDTH = 160
_START = """\
No contracts under {folder}/, so nothing is proven yet. To start:

  owed init --name NAME --from-tests    draft a contract from the tests that exist
  owed init --name NAME                 or write one from a template
  owed lifecycle specs/NAME.spec.md     run the gate

`owed --help` lists every command."""


def status_text(standing: Standing, style: Style) -> str:
    if standing.is_empty:
        return _START.format(folder=safe(str(standing.folder)))
    parts = standing.report.contracts
    owing = [part for part in parts if not part.passed]
    proven = [part for part in parts if part.scenarios and part.passed]
    blocks = [[f"{style.red('broken')}  {safe(error.message)}"] for error in standing.unreadable.values()]
    if shared := list(_reasons(standing.report.checks)):
        blocks.append([f"{style.yellow('owed')}    all contracts", *shared])
    blocks += (
        [_row(style.yellow("owed  "), each, style), *_why(each)] for each in owing if not each.only_carried
    )
    total = len(proven) + len(owing) + len(standing.unreadable)
    banner = style.green("NOTHING OWED") if standing.passed else style.red("STILL OWED")
    lines = [
        f"{style.bold(banner)} {len(proven):,} of {count(total, 'contract')} proven",
        "",
        *_fitted(blocks),
    ]
    if waiting := sum(each.only_carried for each in owing):
        lines.append(f"{style.yellow('owed')}    {waiting_sentence(waiting)}")
    if len(lines) + len(proven) <= _LINES + 2:
        lines += (_row(style.green("proven"), part, style) for part in proven)
    elif proven:
        lines.append(f"{style.green('proven')}  {count(len(proven), 'contract')}: --format json lists them")
    if not standing.passed:
        lines += ["", f"{style.bold('next:')} {safe(standing.next[0])}"]
    elif caveats := list(_caveats(standing.report)):
        lines += ["", *map(style.dim, caveats)]
    return "\n".join(lines)


def beside_a_ledger(report: Report, ledger: Ledger, style: Style) -> Iterator[str]:
    """A ledger covers rules only and need not gate, so its status is not the gate's verdict."""
    listed = {each.obligation_id for each in ledger.obligations}
    for part in report.contracts:
        if part.coverage and coverage_id(part.contract) not in listed:
            yield safe(f"{part.contract.path}: {part.coverage.sentence}")
    if ledger.status == "ready" and not report.passed:
        yield f"{style.bold(style.red('The gate has not passed'))}: it judges more than the ledger's rules."
        yield from islice(
            _reasons([*report.checks, *(each for one in report.contracts for each in one.required)]), 3
        )
        yield f"{style.bold('next:')} {safe(report.next[0])}"
    elif reported := _only_reported(report):
        yield (
            f"The gate has {'' if report.passed else 'not '}passed. The ledger does not gate {reported}: "
            "the verdicts alone decide, unless the front matter says `ledger: required`."
        )


def _caveats(report: Report) -> Iterator[str]:
    if layers := dict.fromkeys(note.layer for each in report.contracts for note in each.not_checked):
        yield f"not checked in the last run: {', '.join(layers)}; --format json says why"


def _only_reported(report: Report) -> str | None:
    """Names the contracts whose ledger is not ready and does not gate."""
    paths = [
        safe(str(each.contract.path))
        for each in report.contracts
        if each.scenarios
        and each.account
        and each.account.ledger.status != "ready"
        and not (each.required_account or each.debts)
    ]
    return count(len(paths), "contract") if len(paths) > 1 else next(iter(paths), None)


def _row(word: str, part: ContractReport, style: Style) -> str:
    return f"{word}  {style.bold(safe(str(part.contract.path)))}  {outcome(part)}"


def _why(part: ContractReport) -> Iterator[str]:
    yield from _reasons(part.required)
    explained = {result.next for result in part.required}
    actions = dict.fromkeys(action for debt in part.debts for action in debt.beyond_verdicts)
    yield from (_detail(action) for action in actions if action not in explained)


def _reasons(results: Iterable[Result]) -> Iterator[str]:
    causes: dict[tuple[str, str], list[str]] = {}
    for result in by_urgency(results):
        causes.setdefault((result.verdict, result.reason), []).append(result.scenario_name)
    for (verdict, reason), (first, *others) in causes.items():
        yield _detail(f"{verdict}: {first}{f' and {len(others):,} more' if others else ''}: {reason}")


def _detail(text: str) -> str:
    line = one_line(text)
    return f"          {line if len(line) <= _WIDTH else line[:_WIDTH] + ' ...'}"


def _fitted(blocks: Sequence[list[str]]) -> Iterator[str]:
    """Each block gets an even share of the screen, and what does not fit is counted."""
    shown = blocks[: _LINES // 2]
    for block in shown:
        share = _LINES // len(shown)
        yield from block[:share]
    hidden_reasons = sum(len(block[_LINES // len(shown) :]) for block in shown)
    hidden = {"reason": hidden_reasons, "contract": len(blocks) - len(shown)}
    if left_out := " and ".join(count(number, f"more {noun}") for noun, number in hidden.items() if number):
        yield f"        {left_out}: --format json lists them"
