"""The second step of a run: the checks, stage by stage, and then all else that `decide` needs to know."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.checks import registry
from owed.checks.protocol import Job
from owed.checks.reuse import Earlier
from owed.model import facts as f
from owed.model.approvals import Approvals
from owed.model.attempts import Attempts
from owed.model.claims import Claim, Contradiction, Observation, claim_of
from owed.model.contract import Contract
from owed.model.coverage import Coverage
from owed.model.decision import AiAnswers
from owed.model.names import evidence_path
from owed.model.plan import Facts
from owed.policy.ai import obstacle
from owed.policy.coverage import coverage_of
from owed.policy.decide import verdicts
from owed.policy.findings import is_red
from owed.policy.results import is_unproven
from owed.policy.scenarios import judge
from owed.repo.tree import Tree
from owed.state.own_files import tree_fingerprint

_ASKS_FOR_APPROVAL = (f.NewContract, f.ContractChange, f.RiggedCode, f.BaseTestFails, f.BreakageUnnoticed)


def collect(job: Job) -> tuple[Job, Facts]:
    """Also gives the job as the run left it."""
    if not (job.contracts or job.options.judges_change):
        return job, Facts()
    earlier = Earlier(job)

    def stage(name: registry.Stage) -> list[f.Fact]:
        found: list[f.Fact] = []
        for check in registry.due(job, name):
            job.progress(check.activity)
            found += earlier.facts_of(check, job)
        return found

    found = stage("before") if not job.share or job.share.is_first else []
    job = _run(replace(job, runs=earlier.runs(), carried_cases=earlier.carried_cases()))
    job = replace(job, carried_cases={})
    # A carried pass is run again only once nothing else is red.
    if any(run.carried for run in job.runs.values()) and not _is_red(job, found):
        job = _run(replace(job, runs={key: run for key, run in job.runs.items() if not run.carried}))
    found += stage("after")
    facts = complete(job, [*found, *job.runs.values()], may_ask=True)
    if job.options.ratchet or job.held:
        job = replace(job, unproven=_unproven(job, facts))
        facts = replace(facts, found=(*facts.found, *stage("last")))
    if not job.options.runs_every_check or job.share:
        earlier.forget_failed(job)
        return job, facts
    job = replace(job, inputs=earlier.keep_runs(job))
    return job, replace(facts, passed_last_time=earlier.passes & job.fresh)


def complete(job: Job, found: Sequence[f.Fact], *, may_ask: bool = False) -> Facts:
    """Adds what is read afresh for every decision. Only with `may_ask` is a model called."""
    ai = dict(_ai_answers(job, found, may_ask=may_ask))
    asked = {fact.contract for fact in found if isinstance(fact, _ASKS_FOR_APPROVAL)} | ai.keys()
    reviewed = [
        each
        for each in job.runnable
        if each.path in asked
        or (job.options.judges_change and each.path not in job.held)
        or any(one.review == "human" for one in each.scenarios)
    ]
    return Facts(
        found=tuple(found),
        tree_sha256=job.tree_sha256,
        tree_changed=job.tree_changed,
        claims=claims(job, found),
        approvals=approvals(job, reviewed, verify=True),
        ai=ai,
        attempts=attempts(job),
    )


def claims(job: Job, found: Sequence[f.Fact]) -> dict[Path, tuple[Claim, ...]]:
    owing, tree_sha256 = job.catalogue.owed_by(job.contracts), job.tree_sha256
    against = _contradictions(job, found, {contract.path: contract for contract, _ in owing}.values())
    made = {}
    for contract, obligation in owing:
        observations = tuple(
            Observation(scenario, held.record, stable=not each.instability)
            for scenario in obligation.scenarios
            for each in job.originals.of(contract, scenario)
            for held in (each.recorded, each.accepted)
            if held
        )
        key = contract.path, obligation.id
        claim = claim_of(contract, obligation, job.ownerships[key], observations, tree_sha256)
        made[key] = replace(claim, contradictions=tuple(against[key])) if key in against else claim
    covered = {each.path: _coverage(job, each) for each in job.contracts if each.settings.original}
    made |= {
        key: replace(claim, coverage=covered[key[0]]) for key, claim in made.items() if key[0] in covered
    }
    return {
        each.path: tuple(made[one.path, it.id] for one, it in job.catalogue.owed_by([each]))
        for each in job.contracts
    }


def _coverage(job: Job, contract: Contract) -> Coverage:
    from owed.ports.coverage import stored

    return coverage_of(contract, stored.still_valid(contract, job.tree.root), job.originals.counted(contract))


def approvals(job: Job, contracts: Iterable[Contract], *, verify: bool) -> dict[Path, Approvals]:
    members = {each.path: each for contract in contracts for each in contract.lineage}
    if not (filed := [each for path, each in members.items() if evidence_path(path).exists()]):
        return {}
    from owed.checks.approvals import read

    return {each.path: read(job, each, verify=verify) for each in filed}


def attempts(job: Job) -> dict[Path, Attempts]:
    members = (each for contract in job.contracts for each in contract.lineage)
    if not job.contracts or not (
        job.store.files("discipline") or any(evidence_path(each.path).exists() for each in members)
    ):
        return {}
    from owed.checks.attempts import collect

    return collect(job)


def _run(job: Job) -> Job:
    """Runs the scenarios that have no run yet."""

    def is_due(key: f.Key) -> bool:
        return key not in job.runs and (not job.share or key in job.share.scenarios)

    due = [
        replace(each, scenarios=tuple(one for one in each.scenarios if is_due((each.path, one.name))))
        for each in job.runnable
    ]
    if not (fresh := registry.run_scenarios(job, due)):
        return job
    return replace(
        job,
        runs={**job.runs, **fresh},
        fresh=job.fresh.union(fresh),
        after=tree_fingerprint(Tree(job.tree.root)),
    )


def _is_red(job: Job, found: Sequence[f.Fact]) -> bool:
    report = verdicts(job, complete(job, [*found, *job.runs.values()]))
    results = (*report.checks, *(each for part in report.contracts for each in part.required))
    awaits_model = job.options.ai_mode == "command"
    return any(
        is_red(each, job.options)
        for each in results
        if each.rechecked and not (awaits_model and each.missing_test)
    )


def _unproven(job: Job, facts: Facts) -> frozenset[f.Key]:
    parts = verdicts(job, facts).contracts
    keys = (
        (part.contract.path, each.scenario_name)
        for part in parts
        for each in part.scenarios
        if is_unproven(each)
    )
    return frozenset(key for key in keys if key in job.runs)


def _contradictions(
    job: Job, found: Sequence[f.Fact], contracts: Iterable[Contract]
) -> dict[tuple[Path, str], list[Contradiction]]:
    against: dict[tuple[Path, str], list[Contradiction]] = defaultdict(list)
    ran = [fact for fact in found if isinstance(fact, f.Counterexamples)]
    if ran or registry.has_counterexamples(job):
        from owed.checks.counterexamples import contradictions, kept

        for contract in contracts:
            own = [fact for fact in ran if fact.contract == contract.path]
            for each in contradictions(contract, kept(job.store, job.tree.root, contract), own):
                against[contract.path, contract.obligation_id(each.scenario.rule)].append(each)
    return against


def _ai_answers(job: Job, found: Sequence[f.Fact], *, may_ask: bool) -> Iterator[tuple[Path, AiAnswers]]:
    """A supporting contract takes part only to close an obligation, which a model cannot do."""
    runs = {(each.contract, each.scenario): each for each in found if isinstance(each, f.ScenarioRun)}
    for contract in job.contracts if "ai" in job.options.layers and not job.share else ():
        untested = {
            each.name: result
            for each in contract.scenarios
            if not ((run := runs.get((contract.path, each.name))) and run.tests and run.tests.records)
            if not each.cases and not obstacle(each, result := judge(contract, each, run))
        }
        if untested:
            from owed.checks.ai import answers

            yield contract.path, answers.collect(job, contract, untested, may_ask=may_ask)
