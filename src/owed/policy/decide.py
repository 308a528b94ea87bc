"""Facts in, a report out. It starts no process, and reads no file and no clock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.model import facts as f
from owed.model.attempts import Attempts
from owed.model.claims import Claim, Proof
from owed.model.contract import Contract, Scenario
from owed.model.names import AI_REQUESTS_FILE
from owed.model.plan import Facts, Plan
from owed.model.results import Advice, NotChecked, Result
from owed.policy import ai, attempts, integrity, limits, prerequisites, ratchet, scenarios
from owed.policy.approvals import Validity
from owed.policy.change import with_change
from owed.policy.findings import refusal, with_findings
from owed.policy.held import with_held_tasks
from owed.policy.ledger import accounts_of
from owed.policy.proofs import prove
from owed.policy.report import ContractReport, Report
from owed.policy.results import PASS, is_unproven, overruled

TREE_CHANGED = NotChecked(
    "ledger",
    "files changed while the gate ran, so its proofs are stale already; have git ignore what tests write",
)

_Outcome = Result | NotChecked | Advice


def decide(plan: Plan, facts: Facts) -> Report:
    report = verdicts(plan, facts)
    report = replace(report, contracts=tuple(_with_attempts(part, facts) for part in report.contracts))
    if plan.options.ratchet or plan.held:
        report = _with_ratchet(report, plan, facts)
    if plan.options.judges_change:
        report = with_change(report, plan, facts)
    report = with_held_tasks(with_findings(_with_ledger(report, facts)), plan)
    return report.noting([TREE_CHANGED] * facts.tree_changed)


def verdicts(plan: Plan, facts: Facts) -> Report:
    """The results alone, with no ledger and no findings: enough for `collect` to tell what is left to run."""
    options, own = plan.options, {contract.path for contract in plan.contracts}
    contracts = {contract.path: contract for contract in (*plan.contracts, *plan.supporting)}
    about: dict[Path | None, list[f.Fact]] = defaultdict(list)
    # A supporting contract has no report of its own, so its checks are the run's.
    outcomes: dict[Path | None, list[_Outcome]] = defaultdict(list)
    shared = outcomes[plan.contracts[0].path if plan.alone and plan.contracts else None]
    shared += (NotChecked(layer, "left out by --layers") for layer in options.left_out if own)
    for fact in facts.found:
        about[fact.contract].append(fact)
        filed = outcomes[fact.contract] if fact.contract in own else shared
        filed += (
            _of_contract_fact(plan, facts, contracts[fact.contract], fact)
            if fact.contract
            else _of_fact(plan, fact)
        )

    def judged(contract: Contract) -> ContractReport:
        found = [
            *outcomes[contract.path],
            *(_contradictions(contract, facts) if contract.path in own else ()),
        ]
        return _of_contract(plan, facts, contract, about[contract.path], found)

    return Report(
        options=options,
        changed=plan.changed,
        alone=plan.alone,
        contracts=tuple(
            ContractReport(contract=contract, options=options, lint=lint, refusal=why)
            if (why := refusal(contract, lint, options.min_score))
            else replace(judged(contract), lint=lint)
            for contract, lint in plan.linted
        ),
        supporting=tuple(map(judged, plan.supporting)),
        checks=tuple(each for each in outcomes[None] if isinstance(each, Result)),
        not_checked=tuple(each for each in outcomes[None] if isinstance(each, NotChecked)),
    )


def _of_fact(plan: Plan, fact: f.Fact) -> Iterator[_Outcome]:
    match fact:
        case f.Unchecked():
            yield NotChecked(fact.layer, fact.reason)
        case f.PathMatches():
            yield limits.of_paths(fact)
        case f.LineCounts():
            yield limits.of_line_counts(fact)
        case f.FileChange():
            yield from integrity.of_file_change(plan, fact)
        case f.TestsRewritten():
            yield integrity.of_rewritten_tests(fact)
        case f.TestsMoved():
            text = "bound tests were moved or renamed: update their `Test:` lines before merging"
            yield Advice(
                fact.rule, text, "\n".join(f"-Test: {old}\n+Test: {new}" for old, new in fact.selectors)
            )
        case f.SurvivingMutant():
            text = f"no scenario notices `{fact.new}` in place of `{fact.old}` at {fact.location}"
            yield Advice(fact.rule, text, fact.diff)


def _of_contract_fact(plan: Plan, facts: Facts, contract: Contract, fact: f.Fact) -> Iterator[_Outcome]:
    match fact:
        case f.BanSearch():
            yield limits.of_ban(contract, fact)
        case f.SymbolSearch():
            yield limits.of_symbols(contract, fact)
        case f.Exploration():
            yield limits.of_exploration(contract, fact)
        case f.NewContract():
            yield from integrity.of_new_contract(plan, facts, contract, fact)
        case f.ContractChange():
            yield from integrity.of_contract_change(plan, facts, contract, fact)
        case f.RiggedCode():
            yield from integrity.of_rigged_code(Validity(plan, facts, contract), fact)
        case _:
            yield from _of_fact(plan, fact)


def _contradictions(contract: Contract, facts: Facts) -> Iterator[_Outcome]:
    for claim in facts.claims.get(contract.path, ()):
        for each in claim.contradictions if claim.contract.path == contract.path else ():
            if not each.replayed:
                reason = f"`{each.case}` was not replayed; a run without --shard or --layers replays it"
                yield NotChecked("counterexample", reason)
            if claim.obligation.required:
                yield limits.of_contradiction(contract, each)
            else:
                reason = f"`{each.case}` contradicts `{claim.obligation.id}`, which is not required"
                yield NotChecked("counterexample", reason)


def _of_contract(
    plan: Plan, facts: Facts, contract: Contract, found: Sequence[f.Fact], outcomes: Sequence[_Outcome]
) -> ContractReport:
    """Each scenario's run is judged first; then suspect passes, AI, reviews and prerequisites."""
    runs = {each.scenario: each for each in found if isinstance(each, f.ScenarioRun)}
    by_name, validity = {each.name: each for each in contract.scenarios}, Validity(plan, facts, contract)
    results = {name: scenarios.judge(contract, each, runs.get(name)) for name, each in by_name.items()}
    regressions = tuple(
        name
        for name, each in results.items()
        if each.verdict != "pass" and (contract.path, name) in facts.passed_last_time
    )
    for fact in found:
        # The first that overrules a pass is the one that is told.
        if (
            isinstance(fact, f.BaseTestFails | f.BreakageUnnoticed)
            and results[name := fact.scenario].verdict == "pass"
        ):
            results[name] = integrity.of_suspect_pass(validity, contract, by_name[name], results[name], fact)
    notes = [*limits.unread(contract), *(each for each in outcomes if isinstance(each, NotChecked))]
    notes += (note for name in by_name if name in runs for note in scenarios.notes(runs[name]))
    answers, awaiting = facts.ai.get(contract.path), dict[str, str]()
    for name, scenario in by_name.items():
        if answers and not ai.obstacle(scenario, results[name]):
            results[name], is_asked = ai.judge(plan.options, contract, scenario, results[name], answers)
            awaiting |= {name: results[name].reason} if is_asked else {}
        results[name] = _reviewed(validity, scenario, results[name])
    if answers and not answers.can_write_requests:
        notes.append(NotChecked(ai.LAYER, f"the requests could not be written to {AI_REQUESTS_FILE}"))
    own = (*limits.empty_rules(contract), *limits.ticked_tasks(contract, results))
    return ContractReport(
        contract=contract,
        options=plan.options,
        checks=(*(each for each in outcomes if isinstance(each, Result)), *own),
        scenarios=tuple(
            each if each.location else replace(each, location=f"{contract.path}:{by_name[name].line}")
            for name, each in prerequisites.apply(contract, results).items()
        ),
        not_checked=tuple(dict.fromkeys((*notes, *validity.notes))),
        advice=tuple(each for each in outcomes if isinstance(each, Advice)),
        regressions=regressions,
        no_sandbox=any(run.replay and run.replay.no_sandbox for run in runs.values()),
        awaiting_ai=awaiting,
    )


def _reviewed(validity: Validity, scenario: Scenario, result: Result) -> Result:
    if scenario.review == "human" and result.verdict == "pass":
        action = f"ask a person to review it and run: {validity.command(scenario)}"
        result = overruled(
            result, "needs-review", "it passed, and its contract asks for a person's review", action
        )
    if result.verdict != "pending_review":
        return result
    if approved := validity.of_review(scenario):
        return overruled(result, PASS, "", "", approved)
    if why_not := validity.why_not(scenario):
        return overruled(result, "needs-review", f"it passed, but {why_not[0]}", why_not[1])
    return result


def _with_attempts(part: ContractReport, facts: Facts) -> ContractReport:
    contract, options = part.contract, part.options
    past = facts.attempts.get(contract.path) or Attempts()
    return replace(
        part,
        checks=(*attempts.checks(contract, past, options.code), *part.checks),
        escalate=tuple(attempts.escalated(contract, part.scenarios, past, options, facts.tree_sha256)),
        remarks=past.remarks,
    )


def _with_ratchet(report: Report, plan: Plan, facts: Facts) -> Report:
    base: dict[Path | None, dict[str, f.BaseRun]] = defaultdict(dict)
    now: dict[Path | None, dict[str, f.ScenarioRun]] = defaultdict(dict)
    for fact in facts.found:
        if isinstance(fact, f.BaseRun):
            base[fact.contract][fact.scenario] = fact
        elif isinstance(fact, f.ScenarioRun):
            now[fact.contract][fact.scenario] = fact
    parts, notes = [], []
    for part in report.contracts:
        unproven = dict.fromkeys(each.scenario_name for each in part.scenarios if is_unproven(each))
        if part.contract.path in plan.held:
            part = replace(part, options=replace(part.options, ratchet=True))
        elif not plan.options.ratchet:
            parts.append(part)
            continue
        lost, own = ratchet.regressed(
            part.contract, unproven, base[part.contract.path], now[part.contract.path]
        )
        then, runs = base[part.contract.path], now[part.contract.path]
        cases = (ratchet.lost_cases(then[name].run, runs.get(name)) for name in lost if name in then)
        named = tuple(dict.fromkeys(case for own in cases for case in own))
        parts.append(replace(part, regressions=lost, regressed_cases=named))
        notes += own
    return replace(report, contracts=tuple(parts)).noting(notes)


def _with_ledger(report: Report, facts: Facts) -> Report:
    """A breach of integrity is part of every proof, since no pass means much beside it."""
    claims: dict[Path, dict[str, Claim]] = defaultdict(dict)
    for claim in (claim for own in facts.claims.values() for claim in own):
        claims[claim.contract.path][claim.obligation.id] = claim

    def proven(part: ContractReport) -> ContractReport:
        results = part.by_scenario
        breaches = [
            each
            for each in (*report.checks, *part.checks)
            if each.layer == integrity.LAYER and each.verdict != "pass"
        ]
        proofs = {
            identifier: prove(
                claim, [*(results[each.name] for each in claim.obligation.scenarios), *breaches]
            )
            for identifier, claim in claims[part.contract.path].items()
        }
        return replace(part, proofs=proofs)

    parts = [part if part.refusal else proven(part) for part in report.contracts]
    supporting = tuple(map(proven, report.supporting))
    proofs = {part.contract.path: part.proofs for part in (*parts, *supporting)}

    def entries(path: Path) -> list[tuple[Claim, Proof | None]]:
        own = facts.claims.get(path, ())
        return [(claim, proofs[claim.contract.path].get(claim.obligation.id)) for claim in own]

    accounts = accounts_of(
        {part.contract.path: entries(part.contract.path) for part in parts if not part.refusal}
    )
    accounted = (replace(part, account=accounts.get(part.contract.path)) for part in parts)
    return replace(report, contracts=tuple(accounted), supporting=supporting)
