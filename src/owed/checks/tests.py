"""Runs the tests that scenarios are bound to, and turns what became of them into verdicts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from owed.checks.protocol import Finding, Job
from owed.languages.runners import registry
from owed.languages.runners.nearest import NearestNames
from owed.languages.runners.protocol import Answers, Batch, Outcome, Query, Record
from owed.model.contract import Contract, RunnerName, Scenario, Selector
from owed.model.results import NotChecked, Result, TestOutput, Verdict, scenario_result
from owed.phrases import count, few_lines, one_line
from owed.state.outputs import Outputs
from owed.state.shortening import FAILING_CHARS, PASSING_CHARS, shorten

LAYER = "tests"
DEFAULT_TIMEOUT_SECONDS = 300.0
_NAMES_LISTED = 20

# The first outcome that any matching test has decides.
_VERDICTS: dict[Outcome, Verdict] = {
    "failed": "fail",
    "broken": "uncertain",
    "skipped": "skip",
    "passed": "pass",
}
_NEXT: dict[Outcome, str] = {
    "failed": "fix the code so that `{test}` passes",
    "broken": "mend what kept `{test}` from giving a result",
    "skipped": "make `{test}` run and pass: a test that is skipped or expected to fail proves nothing",
    "passed": "",
}

_Setup = tuple[RunnerName | None, str | None, str | None]
_Binding = tuple[Contract, Scenario, Selector]


def check(job: Job) -> Iterator[Finding]:
    with Outputs(job.tree.root) as outputs:
        for setup, bindings in _by_setup(job.contracts).items():
            answers = _run(job, setup, bindings)
            nearest = NearestNames(name for found in answers.values() for name in found.known)
            for contract, scenario, selector in bindings:
                result = _judge(
                    scenario, selector, _time_limit(contract, scenario), answers, nearest, outputs
                )
                yield Finding(contract, result, scenario)
                if _is_wary(job):
                    yield from (Finding(contract, gap, scenario) for gap in _canary_gaps(selector, answers))


def _is_wary(job: Job) -> bool:
    return bool(job.base or job.options.challenge)


def _canary_gaps(selector: Selector, answers: Mapping[RunnerName, Answers]) -> Iterator[NotChecked]:
    for answer in answers.values():
        if answer.no_canary and answer.records.get(Query(selector.filter, selector.package)):
            yield NotChecked("canary", f"{answer.no_canary}, so a rigged reporter would go unseen")


def _by_setup(contracts: Sequence[Contract]) -> dict[_Setup, list[_Binding]]:
    groups: dict[_Setup, list[_Binding]] = defaultdict(list)
    for contract in contracts:
        settings = contract.settings
        for scenario in contract.scenarios:
            if scenario.selector:
                setup = (settings.runner, settings.test_command, settings.test_report)
                groups[setup].append((contract, scenario, scenario.selector))
    return groups


def _run(job: Job, setup: _Setup, bindings: Sequence[_Binding]) -> dict[RunnerName, Answers]:
    runner, command, report = setup
    timeouts: dict[Query, float] = {}
    for contract, scenario, selector in bindings:
        query = Query(selector.filter, selector.package)
        timeouts[query] = max(_time_limit(contract, scenario), timeouts.get(query, 0.0))
    job.progress(f"running the tests of {count(len(bindings), 'scenario')}")
    with registry.scratch_folder() as scratch:
        batch = Batch(
            tree=job.tree,
            timeouts=timeouts,
            scratch=scratch,
            command=command,
            report=report,
            wary=_is_wary(job),
        )
        return registry.answer(batch, runner)


def _time_limit(contract: Contract, scenario: Scenario) -> float:
    return scenario.timeout or contract.settings.timeout or DEFAULT_TIMEOUT_SECONDS


def _in_time(record: Record, limit: float) -> Record:
    """A test that two scenarios share runs to the longer limit, and may miss the shorter."""
    if record.outcome != "passed" or record.timed_seconds <= limit:
        return record
    return replace(record, outcome="broken", reason=f"the test took more than its `timeout` of {limit:g}s")


def _judge(
    scenario: Scenario,
    selector: Selector,
    limit: float,
    answers: Mapping[RunnerName, Answers],
    nearest: NearestNames,
    outputs: Outputs,
) -> Result:
    if not answers:
        return scenario_result(
            LAYER, scenario, "skip", reason=registry.NO_RUNNER, next=registry.NAME_A_RUNNER, missing_test=True
        )
    query = Query(selector.filter, selector.package)
    found = {name: answer.records[query] for name, answer in answers.items() if answer.records.get(query)}
    records = [_in_time(record, limit) for share in found.values() for record in share]
    if not records:
        return _no_such_test(scenario, selector, nearest)
    outcome = next(outcome for outcome in _VERDICTS if any(record.outcome == outcome for record in records))
    deciding = [record for record in records if record.outcome == outcome]
    first = deciding[0]
    return scenario_result(
        LAYER,
        scenario,
        _VERDICTS[outcome],
        reason=_reason(selector, deciding, records),
        cause=first.cause,
        excerpt=""
        if outcome == "passed" or first.excerpt.strip() == first.reason
        else few_lines(first.excerpt),
        next=_NEXT[outcome].format(test=one_line(first.name)),
        location=f"{first.file}:{first.line}" if first.file and first.line else first.file or "",
        evidence=[_evidence(selector, ", ".join(found), records, outputs)],
        seconds=sum(record.seconds for record in records),
    )


def _no_such_test(scenario: Scenario, selector: Selector, nearest: NearestNames) -> Result:
    reason = f"no test matches `{selector.filter}`" + (
        f" in `{selector.package}`" if selector.package else ""
    )
    action = f"write the test `{selector.filter}`"
    if names := nearest.to(selector.filter):
        reason += "; nearest: " + ", ".join(f"`{name}`" for name in names)
        action += ", or mend the selector if it is mistyped"
    return scenario_result(LAYER, scenario, "skip", reason=reason, next=action, missing_test=True)


def _reason(selector: Selector, deciding: Sequence[Record], records: Sequence[Record]) -> str:
    first = deciding[0]
    if first.outcome == "passed":
        return ""
    reason = one_line(first.reason or f"the test {first.outcome}")
    # A broken record may stand for a file or for the whole run, and then nobody knows how many there are.
    if len(records) == 1 or any(record.outcome == "broken" for record in records):
        return reason
    return f"{len(deciding)} of the {len(records)} tests of `{selector.filter}` {first.outcome}: {reason}"


def _evidence(selector: Selector, runner: str, records: Sequence[Record], outputs: Outputs) -> TestOutput:
    unproven = [record for record in records if record.outcome != "passed"]
    ordered = [*unproven, *(record for record in records if record.outcome == "passed")]
    whole = "\n".join(f"{record.outcome}: {record.name}\n{_said(record)}".rstrip() for record in ordered)
    shown = shorten(whole, FAILING_CHARS if unproven else PASSING_CHARS, outputs)
    return TestOutput(
        test_name=f"{selector.package}::{selector.filter}" if selector.package else selector.filter,
        stdout=shown.text,
        passed=not unproven,
        package=selector.package,
        level=selector.level,
        test_double=selector.test_double,
        targets=selector.targets,
        runner=runner,
        matched=len(records),
        tests=tuple(record.name for record in ordered[:_NAMES_LISTED]),
        omitted_chars=shown.omitted_chars,
        output_id=shown.output_id,
    )


def _said(record: Record) -> str:
    return record.output or record.excerpt or record.reason
