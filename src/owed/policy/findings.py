"""The pass rule: which verdicts become findings, and which findings block."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from owed.evidence.canonical import digest
from owed.model.contract import Contract
from owed.model.lint import LintReport
from owed.model.options import Options
from owed.model.results import Result, TestOutput
from owed.phrases import count, shell_word
from owed.policy.proofs import coverage_id
from owed.policy.report import ContractReport, Finding, Report
from owed.policy.results import by_urgency

# Under `--ratchet` these are work that is still to come. Any other red check blocks.
_STILL_TO_COME = ("symbols", "rule", "tasks", "counterexample")


def refusal(contract: Contract, lint: LintReport | None, min_score: float) -> str | None:
    """Why lint stops a contract before anything runs."""
    if lint and lint.errors:
        return f"lint found {count(len(lint.errors), 'error')}, so nothing was run"
    # The score measures scenarios, and a parent needs none.
    if lint and contract.scenarios and not lint.quality_score.reaches(min_score):
        return f"the lint score, {lint.quality_score.overall:.3g}, is under the minimum of {min_score:g}"
    return None


def is_red(result: Result, options: Options) -> bool:
    return result.verdict != "pass" and (
        result.verdict != "pending_review" or options.review_mode == "strict"
    )


def with_findings(report: Report) -> Report:
    options = report.options
    parts = tuple(
        _of_contract(replace(part, missing_for_risk=_missing_for_risk(part)), report)
        for part in report.contracts
    )
    shared = [*report.change.findings] if report.change else []
    shared += (_of_result(each, options, None) for each in by_urgency(report.checks))
    found = [*shared, *(each for part in parts for each in part.findings)]
    if not (report.change or any(part.scenarios for part in parts)) and not any(each.owed for each in found):
        action = "add a contract with a scenario: `owed init` writes one"
        shared.append(
            _other("no-scenario", "no contract has a scenario, so nothing is proven", action, options)
        )
    if options.ratchet and not options.runs_every_check:
        finding = _other("not-run", "the ratchet needs every layer", "run the gate without --layers", options)
        shared.append(replace(finding, owed=False, blocking=True))
    return replace(report, contracts=parts, shared=tuple(_identified(each, None) for each in shared))


def _identified(finding: Finding, contract: Contract | None) -> Finding:
    identifier = digest([finding.code, contract and contract.id, finding.title])[:12]
    return replace(finding, id=identifier, contract=contract.path if contract else None)


def _of_contract(part: ContractReport, report: Report) -> ContractReport:
    findings = [_refused(part)] if part.refusal else list(_of_verdicts(part))
    if not part.refusal:
        findings += _beyond_verdicts(part, alone=report.alone, is_owing=any(each.owed for each in findings))
    return replace(part, findings=tuple(_identified(each, part.contract) for each in findings))


def _refused(part: ContractReport) -> Finding:
    path, diagnostics = part.contract.path, (part.lint.errors or part.lint.diagnostics) if part.lint else ()
    return Finding(
        code="lint",
        owed=True,
        blocking=True,
        title="[lint] the contract can be judged",
        message=part.refusal or "",
        actions=(f"fix the contract: owed lint {shell_word(path)}",),
        layer="lint",
        verdict="fail",
        location=f"{path}:{max(1, diagnostics[0].span.start_line) if diagnostics else 1}",
    )


def _of_verdicts(part: ContractReport) -> Iterator[Finding]:
    options, optional, regressed = part.options, part.contract.optional_scenarios, set(part.regressions)
    names = {each.scenario_name for each in part.scenarios}
    for each in by_urgency(part.results):
        name = each.scenario_name
        finding = _of_result(each, options, name if name in names else None)
        if name in optional:
            # An edited test is a breach, even under a rule that is not required.
            is_breach = options.ratchet and finding.blocking
            yield replace(
                finding, owed=False, blocking=is_breach, message=f"not required: {each.reason}", actions=()
            )
        else:
            yield replace(finding, blocking=True) if options.ratchet and name in regressed else finding
    yield from _carried(part.scenarios, options)
    for debt in part.debts:
        finding = _other("obligation-open", f"the obligation is {debt.status}", "", options)
        if part.coverage and debt.obligation_id == coverage_id(part.contract):
            finding = replace(finding, code="under-covered", message=part.coverage.sentence)
        yield replace(
            finding,
            title=f"[ledger] {debt.obligation_id}",
            actions=debt.actions,
            layer="ledger",
            verdict=debt.status,
            location=debt.location,
            symbol=debt.obligation_id,
        )


def _of_result(result: Result, options: Options, scenario: str | None) -> Finding:
    owed = is_red(result, options)
    is_breach = result.layer == "integrity" if scenario else result.layer not in _STILL_TO_COME
    return Finding(
        code=result.code,
        owed=owed,
        blocking=owed and (is_breach or not options.ratchet),
        title=result.scenario_name,
        message=result.reason,
        actions=(result.next,) if result.next else (),
        layer=result.layer,
        verdict=result.verdict,
        location=result.location,
        symbol=scenario,
        tests=tuple(
            dict.fromkeys(
                name for each in result.evidence if isinstance(each, TestOutput) for name in each.tests
            )
        ),
        result=result,
    )


def _carried(results: Iterable[Result], options: Options) -> Iterator[Finding]:
    for each in results:
        if not each.rechecked:
            yield replace(
                _of_result(each, options, each.scenario_name),
                code="carried",
                owed=True,
                blocking=True,
                message="it passed on earlier code, and was not run again",
                actions=("run the gate again once the rest is green: that rechecks the carried passes",),
                verdict="carried",
            )


def _beyond_verdicts(part: ContractReport, *, alone: bool, is_owing: bool) -> Iterator[Finding]:
    contract, options, account = part.contract, part.options, part.required_account
    # Among other contracts, a parent needs no scenario of its own.
    if len(part.scenarios) == len(contract.optional_scenarios) and (alone or contract.level == "task"):
        action = f"add a required scenario to {contract.path}: without one it proves nothing"
        yield _other("no-scenario", "the contract has no required scenario", action, options)
    # The rest would only repeat a cause that is already named.
    elif is_owing:
        return
    elif part.missing_for_risk:
        needs = ", ".join(part.missing_for_risk).replace("adversarial_review", "a run with --challenge")
        yield _other("risk", text := f"risk {contract.risk} also needs {needs}", text, options)
    elif account and account.ledger.status != "ready":
        action = f"see why the ledger is not ready: owed ledger {shell_word(contract.path)}"
        yield _other("obligation-open", f"the ledger is {account.ledger.status}", action, options)


def _other(code: str, message: str, action: str, options: Options) -> Finding:
    return Finding(
        code=code,
        owed=True,
        blocking=not options.ratchet,
        title="[gate] nothing is owed",
        message=message,
        actions=(action,),
        layer="gate",
        verdict="open",
    )


def _missing_for_risk(part: ContractReport) -> tuple[str, ...]:
    """What the contract's `risk` class asks for beyond a pass, by agent-spec's names."""
    risk = (part.contract.risk or "").upper()
    if not risk or not part.scenarios:
        return ()
    missing = [] if all(each.verdict == "pass" for each in part.results) else ["lifecycle"]
    if risk == "A":
        if any(each.verdict != "pass" or each.provenance != "computational" for each in part.scenarios):
            missing.append("targeted_tests")
        if not part.options.challenge or "challenge" not in part.options.layers:
            missing.append("adversarial_review")
    return tuple(missing)
