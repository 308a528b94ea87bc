"""Runs the tests that scenarios are bound to, with one start of each runner."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from owed.checks.protocol import Job
from owed.languages.runners import registry
from owed.languages.runners.builds import build_failure
from owed.languages.runners.nearest import NearestNames
from owed.languages.runners.protocol import Answers, Batch, Outcomes, Query, Trial
from owed.model.contract import Contract, RunnerName, Scenario, Selector, Settings
from owed.model.facts import Record, ScenarioRun, TestRun
from owed.phrases import count
from owed.repo.tree import Tree
from owed.state.outputs import FAILING_CHARS, PASSING_CHARS, Outputs, shorten

DEFAULT_TIMEOUT_SECONDS = 300.0


_Setup = tuple[object, ...]
_Binding = tuple[Contract, Scenario, Selector]


def collect(job: Job) -> Iterator[ScenarioRun]:
    with Outputs(job.tree.root) as outputs:
        for bindings in _by_setup(job.contracts).values():
            answers = _run(job, bindings)
            nearest = NearestNames(name for found in answers.values() for name in found.known)
            for contract, scenario, selector in bindings:
                limit, queries = _time_limit(contract, scenario), _queries(scenario)
                tests = _test_run(job, selector, queries, limit, answers, nearest, outputs)
                yield ScenarioRun(contract=contract.path, scenario=scenario.name, tests=tests)


def prepared(tree: Tree, settings: Settings) -> tuple[Tree, Record | None]:
    """Runs `build:`. Gives the tree with `env:` set, and what stands for every test if the build failed."""
    failure = build_failure(settings.build, tree) if settings.build else None
    return tree.with_variables(dict(settings.env)) if settings.env else tree, failure


def run_tests(
    tree: Tree,
    settings: Settings,
    timeouts: Mapping[Query, float],
    *,
    wary: bool = False,
    whole: bool = False,
) -> dict[RunnerName, Answers]:
    """Every run of tests, in the project or in a copy, starts here."""
    tree, failure = prepared(tree, settings)
    if failure:
        return {settings.runner or "build": Answers({query: [failure] for query in timeouts})}
    with registry.scratch_folder() as scratch:
        batch = Batch(
            tree=tree,
            timeouts=timeouts,
            scratch=scratch,
            command=settings.test_command,
            report=settings.test_report,
            wary=wary,
            whole=whole,
        )
        return registry.answer(batch, settings.runner)


@contextmanager
def serve_tests(
    tree: Tree, settings: Settings, runner: RunnerName, names: Sequence[str]
) -> Iterator[Callable[[Trial], Outcomes | None]]:
    """Loads these tests once, for many trials, where the runner can."""
    tree, failure = prepared(tree, settings)
    if failure:
        yield lambda _: None
        return
    with registry.scratch_folder() as scratch:
        timeouts = dict.fromkeys(map(Query, names), DEFAULT_TIMEOUT_SECONDS)
        batch = Batch(tree=tree, timeouts=timeouts, scratch=scratch, command=settings.test_command)
        with registry.serving(batch, runner) as ask:
            yield ask


def _by_setup(contracts: Sequence[Contract]) -> dict[_Setup, list[_Binding]]:
    groups: dict[_Setup, list[_Binding]] = defaultdict(list)
    for contract in contracts:
        settings = contract.settings
        for scenario in contract.scenarios:
            if scenario.selector:
                setup = (
                    settings.runner,
                    settings.test_command,
                    settings.test_report,
                    settings.build,
                    settings.env,
                )
                port = (settings.rebuild, settings.program, settings.original)
                groups[*setup, *port].append((contract, scenario, scenario.selector))
    return groups


def _run(job: Job, bindings: Sequence[_Binding]) -> dict[RunnerName, Answers]:
    timeouts: dict[Query, float] = {}
    for contract, scenario, _ in bindings:
        for query in _queries(scenario):
            timeouts[query] = max(_time_limit(contract, scenario), timeouts.get(query, 0.0))
    job.progress(f"running the tests of {count(len(bindings), 'scenario')}")
    contract = bindings[0][0]

    def run(tree: Tree) -> dict[RunnerName, Answers]:
        return run_tests(tree, contract.settings, timeouts, wary=job.is_wary)

    if not contract.settings.rebuild:
        return run(job.tree)
    from owed.checks.port_tests import on_the_rebuild

    return on_the_rebuild(job.tree, contract, run)


def _queries(scenario: Scenario) -> list[Query]:
    return [Query(each.filter, each.package) for each in scenario.selectors]


def _time_limit(contract: Contract, scenario: Scenario) -> float:
    return scenario.timeout or contract.settings.timeout or DEFAULT_TIMEOUT_SECONDS


def _in_time(record: Record, limit: float) -> Record:
    """A test that two scenarios share runs to the longer limit, and may miss the shorter."""
    if record.outcome != "passed" or record.timed_seconds <= limit:
        return record
    return replace(record, outcome="broken", reason=f"the test took more than its `timeout` of {limit:g}s")


def _test_run(
    job: Job,
    selector: Selector,
    queries: Sequence[Query],
    limit: float,
    answers: Mapping[RunnerName, Answers],
    nearest: NearestNames,
    outputs: Outputs,
) -> TestRun:
    found = {name: answer for name, answer in answers.items() if any(map(answer.records.get, queries))}
    own = (answer.records.get(query, ()) for answer in found.values() for query in queries)
    records = [_in_time(record, limit) for some in own for record in some]
    if not records:
        return TestRun(
            selector=selector, runners=() if answers else None, nearest=tuple(nearest.to(selector.filter))
        )
    records.sort(key=lambda record: record.outcome == "passed")
    whole = "\n".join(
        f"{each.outcome}: {each.name}\n{each.output or each.excerpt or each.reason}".rstrip()
        for each in records
    )
    return TestRun(
        selector=selector,
        runners=tuple(found),
        records=tuple(replace(record, output="") for record in records),
        output=shorten(whole, PASSING_CHARS if records[0].outcome == "passed" else FAILING_CHARS, outputs),
        no_canary=tuple(each.no_canary for each in found.values() if each.no_canary and job.is_wary),
    )
