"""Every check, in the order in which they run. A check's module is imported only if it has work to do."""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Literal, NamedTuple

from msgspec.structs import replace

from owed.checks.protocol import Check, Job
from owed.model.contract import Contract
from owed.model.facts import Fact, Key, ScenarioRun
from owed.model.names import KEPT_COUNTEREXAMPLE, evidence_path
from owed.model.obligations import ban_bullets
from owed.state.evidence_file import read_entries

Stage = Literal["before", "run", "after", "last"]
"""Before the scenarios run, running them, after that, and once it is known which are unproven."""


class Registered(NamedTuple):
    module: str
    layer: str | None
    """Its name in `--layers`."""
    stage: Stage
    has_work: Callable[[Job], object] = lambda _: True
    reusable: bool = False
    """Its facts depend only on the inputs, the base, the contracts and what passed."""
    runs_code: bool = True
    """If not, the toolchain and ignored files cannot change its facts."""
    restricts: bool = False
    """It applies what a task allows and forbids, which binds only while the task is in hand."""

    @property
    def activity(self) -> str:
        if self.layer == "integrity":
            return "comparing with the approved revision"
        return f"checking {self.layer or self.module}"

    def collect(self, job: Job) -> Iterable[Fact]:
        check: Check = import_module(f"owed.checks.{self.module}")
        if self.restricts and job.held:
            job = replace(job, contracts=tuple(each for each in job.contracts if each.path not in job.held))
        return check.collect(job)


def _any(has: Callable[[Contract], object]) -> Callable[[Job], bool]:
    return lambda job: any(has(member) for contract in job.contracts for member in contract.lineage)


def has_counterexamples(job: Job) -> bool:
    files = (evidence_path(each.path) for each in (*job.contracts, *job.supporting) if each.settings.original)
    return bool(job.store.files("counterexamples")) or any(
        read_entries(file, mentioning=[KEPT_COUNTEREXAMPLE]) for file in files
    )


CHECKS = (
    Registered("change", None, "before", lambda job: job.options.judges_change, reusable=True),
    Registered("integrity.terms", "integrity", "before"),
    Registered("integrity.patterns", "integrity", "before"),
    Registered(
        "bans", "structural", "before", _any(ban_bullets), reusable=True, runs_code=False, restricts=True
    ),
    Registered("boundaries", "boundaries", "before", _any(lambda each: each.boundaries), restricts=True),
    Registered(
        "symbols",
        "symbols",
        "before",
        _any(lambda each: any(b.category == "symbols" for b in each.boundaries)),
        reusable=True,
        runs_code=False,
        restricts=True,
    ),
    Registered("line_ratio", "complexity", "before", _any(lambda each: each.constraints), restricts=True),
    Registered("tests", "tests", "run", _any(lambda each: any(s.selector for s in each.scenarios))),
    Registered("replay", "replay", "run", _any(lambda each: any(s.cases for s in each.scenarios))),
    Registered("integrity.rewritten", "integrity", "after", lambda job: job.tree_changed),
    Registered("integrity.approved_tests", "integrity", "after", lambda job: job.passed, reusable=True),
    Registered("challenge", "challenge", "after", lambda job: job.passed, reusable=True),
    Registered("explore", None, "after", lambda job: job.options.explore or has_counterexamples(job)),
    Registered("ratchet", None, "last", lambda job: job.options.ratchet or job.held),
)


def due(job: Job, stage: Stage) -> list[Registered]:
    return [
        each
        for each in CHECKS
        if each.stage == stage and (not each.layer or job.options.runs(each.layer)) and each.has_work(job)
    ]


def run_scenarios(job: Job, contracts: Sequence[Contract]) -> dict[Key, ScenarioRun]:
    """Runs all the scenarios of `contracts`, and joins each one's tests and cases."""
    runs = {
        (contract.path, scenario.name): ScenarioRun(contract=contract.path, scenario=scenario.name)
        for contract in contracts
        for scenario in contract.scenarios
    }
    job = replace(job, contracts=tuple(each for each in contracts if each.scenarios))
    for fact in (fact for check in due(job, "run") for fact in check.collect(job)):
        assert isinstance(fact, ScenarioRun) and fact.contract
        run = runs[fact.contract, fact.scenario]
        runs[fact.contract, fact.scenario] = replace(
            fact, tests=fact.tests or run.tests, replay=fact.replay or run.replay
        )
    return runs
