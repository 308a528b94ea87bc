"""Takes contracts through the layers: lint, then those that inspect the work, run it, and doubt it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from owed.app.memory import Key, Memory, Tried
from owed.checks import bans, boundaries, line_ratio, replay, symbols, tests
from owed.checks.counterexamples import Casebook
from owed.checks.protocol import Finding, Job, Layer
from owed.contract.lint import lint
from owed.model.contract import Contract, Scenario
from owed.model.options import Options
from owed.model.results import NotChecked, Result, gravest, scenario_result
from owed.phrases import count
from owed.policy.judgement import Judgement

_INSPECTING: dict[str, Layer] = {
    "structural": bans,
    "boundaries": boundaries,
    "symbols": symbols,
    "complexity": line_ratio,
}
_PROVING: dict[str, Layer] = {"tests": tests, "replay": replay}
_BLIND_TO_CHANGES = ("structural", "symbols")


def admit(contract: Contract, options: Options) -> Judgement:
    """Lint, which may refuse a contract before anything runs."""
    if not options.lint or "lint" not in options.layers:
        return Judgement(contract=contract, options=options)
    report = lint(contract, allow_unbound=options.asks_ai)
    score = report.quality_score.overall
    refusal = None
    if errors := len(report.errors):
        refusal = f"lint found {count(errors, 'error')}, so nothing was run"
    # The score measures scenarios, and a parent needs none.
    elif contract.scenarios and not report.quality_score.reaches(options.min_score):
        refusal = f"the lint score, {score:.3g}, is under the minimum of {options.min_score:g}"
    return Judgement(contract=contract, options=options, lint=report, refusal=refusal)


def inspect(job: Job, memory: Memory, *, recall: bool) -> Iterator[Finding]:
    yield from (Finding(None, NotChecked(name, "left out by --layers")) for name in job.options.left_out)
    if job.base and "integrity" in job.options.layers:
        from owed.checks.integrity import patterns, terms

        job.progress("comparing with the approved revision")
        yield from terms.check(job)
        yield from patterns.check(job)
    for name, layer in _INSPECTING.items():
        if name in job.options.layers:
            job.progress(f"checking {name}")
            findings = (
                memory.recall_layer(name, job.tree_sha256) if recall and name in _BLIND_TO_CHANGES else None
            )
            if findings is None:
                findings = list(layer.check(job))
                if findings and name in _BLIND_TO_CHANGES:
                    memory.remember_layer(name, job.tree_sha256, findings)
            yield from findings


def following_moves(job: Job, contracts: Sequence[Contract]) -> tuple[Contract, ...]:
    """Under `--base`, a selector follows a test that moved to another file."""
    if not (job.base and "integrity" in job.options.layers):
        return tuple(contracts)
    from owed.checks.integrity.moved_tests import MovedTests

    moved = MovedTests(job)
    return tuple(replace(each, scenarios=tuple(map(moved.followed, each.scenarios))) for each in contracts)


def prove(job: Job, contracts: Sequence[Contract], *, known: Collection[Key]) -> dict[Key, Tried]:
    """Run every scenario that is not `known`."""
    cut = [
        replace(contract, scenarios=scenarios)
        for contract in contracts
        if (
            scenarios := tuple(each for each in contract.scenarios if (contract.path, each.name) not in known)
        )
    ]
    found: dict[Key, list[object]] = defaultdict(list)
    for name, layer in _PROVING.items():
        for finding in layer.check(replace(job, contracts=tuple(cut))) if name in job.options.layers else ():
            assert finding.contract and finding.scenario
            found[finding.contract.path, finding.scenario.name].append(finding.outcome)
    return {
        (contract.path, scenario.name): _joined(contract, scenario, found[contract.path, scenario.name])
        for contract in cut
        for scenario in contract.scenarios
    }


def examines(job: Job) -> bool:
    options = job.options
    return bool(
        (job.base and "integrity" in options.layers) or (options.challenge and "challenge" in options.layers)
    )


def examine(job: Job, tried: Mapping[Key, Tried]) -> Iterator[Finding]:
    """Doubts about the passes: a finding on a scenario overrules it, unless a person has approved."""
    passed = {
        key: each for key, each in tried.items() if each.result.verdict == "pass" and each.result.rechecked
    }
    job = replace(job, contracts=(*job.contracts, *job.supporting))
    if passed and job.base and "integrity" in job.options.layers:
        from owed.checks.integrity import approved_tests

        yield from approved_tests.examine(job, passed)
    if passed and job.options.challenge and "challenge" in job.options.layers:
        from owed.checks import challenge

        yield from challenge.examine(replace(job, contracts=following_moves(job, job.contracts)), passed)


def contest(
    job: Job, casebook: Casebook, tried: Mapping[Key, Tried], fresh: Mapping[Key, Tried]
) -> Iterator[Finding]:
    """Counterexamples, old and new. Nothing here is ever recalled, so `--resume` skips none."""
    for contract in job.contracts:
        if casebook.of(contract) or (job.options.explores and contract.scenarios):
            from owed.checks import explore

            yield from explore.check(job, contract, casebook, tried, fresh)


def _joined(contract: Contract, scenario: Scenario, found: Sequence[object]) -> Tried:
    """A scenario may have a test and cases too, and each must have been judged."""
    parts = [outcome for outcome in found if isinstance(outcome, Result)]
    for layer, binding in {"tests": scenario.selector, "replay": scenario.cases}.items():
        if binding and all(part.layer != layer for part in parts):
            reason, action = f"the {layer} layer was left out", "run the gate without --layers"
            parts.append(scenario_result(layer, scenario, "skip", reason=reason, next=action))
    if not parts:
        reason, action = (
            "it is bound to no test",
            f"add a `Test:` line to `{scenario.name}` in {contract.path}",
        )
        if scenario.review == "ai":
            reason, action = "it is left to AI, which is off", "run the gate with --ai-mode caller"
        return Tried(
            scenario_result("tests", scenario, "skip", reason=reason, next=action, missing_test=True)
        )
    whole = replace(
        gravest(parts),
        evidence=tuple(evidence for part in parts for evidence in part.evidence),
        duration_ms=sum(part.duration_ms for part in parts),
        missing_test=all(part.missing_test for part in parts),
    )
    return Tried(whole, tuple(outcome for outcome in found if isinstance(outcome, NotChecked)))
