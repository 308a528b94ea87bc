"""Takes contracts through the layers, and gathers what each one is owed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.code.changes import find_changes
from owed.code.tree import Tree
from owed.contract.lint import lint
from owed.contract.model import Contract, Scenario
from owed.gate import gaps, prerequisites
from owed.gate.judgement import Judgement, Run
from owed.gate.layers import boundaries, complexity, replay, structural, symbols, tests
from owed.gate.layers.protocol import Finding, Job, Layer
from owed.gate.options import LAYERS, Options
from owed.gate.originals import Originals
from owed.gate.results import NotChecked, Result, gravest, overruled, scenario_result

_LAYERS: dict[str, Layer] = {
    "structural": structural,
    "boundaries": boundaries,
    "symbols": symbols,
    "tests": tests,
    "replay": replay,
    "complexity": complexity,
}


def judge(
    linted: Sequence[Judgement],
    supporting: tuple[Contract, ...],
    options: Options,
    *,
    tree: Tree,
    originals: Originals,
    named: frozenset[Path],
    progress: Callable[[str], None],
) -> Run:
    job = Job(
        contracts=tuple(judgement.contract for judgement in linted if not judgement.refusal),
        supporting=supporting,
        named=named,
        tree=tree,
        changes=find_changes(tree, paths=options.changes, scope=options.change_scope, base=options.base),
        originals=originals,
        jobs=options.jobs,
        progress=progress,
    )
    findings: dict[Path | None, list[Finding]] = defaultdict(list)
    for finding in _run_layers(job, options):
        findings[finding.contract.path if finding.contract else None].append(finding)
    return Run(
        options=options,
        judgements=tuple(
            judgement if judgement.refusal else _conclude(judgement, findings[judgement.contract.path])
            for judgement in linted
        ),
        supporting=tuple(
            _conclude(Judgement(contract=contract, options=options), findings[contract.path])
            for contract in supporting
        ),
        checks=_checks(findings[None]),
        not_checked=_not_checked(findings[None]),
    )


def admit(contract: Contract, options: Options) -> Judgement:
    """Lint, which may refuse a contract before anything runs."""
    if not options.lint or "lint" not in options.layers:
        return Judgement(contract=contract, options=options)
    report = lint(contract)
    score = report.quality_score.overall
    refusal = None
    if errors := len(report.errors):
        refusal = f"lint found {errors} error{'s' * (errors != 1)}, so nothing was run"
    # The score measures scenarios, and a parent needs none.
    elif contract.scenarios and not report.quality_score.reaches(options.min_score):
        refusal = f"the lint score, {score:.3g}, is under the minimum of {options.min_score:g}"
    return Judgement(contract=contract, options=options, lint=report, refusal=refusal)


def _run_layers(job: Job, options: Options) -> Iterator[Finding]:
    for name in LAYERS:
        if name not in options.layers:
            yield Finding(None, NotChecked(name, "left out by --layers"))
        elif layer := _LAYERS.get(name):
            job.progress(f"checking {name}")
            yield from layer.check(job)


def _conclude(judgement: Judgement, findings: Sequence[Finding]) -> Judgement:
    contract = judgement.contract
    found: dict[str, list[Result]] = defaultdict(list)
    for finding in findings:
        if finding.scenario and isinstance(finding.outcome, Result):
            found[finding.scenario.name].append(finding.outcome)
    results = {
        scenario.name: _await_review(scenario, _joined(contract, scenario, found[scenario.name]))
        for scenario in contract.scenarios
    }
    results = prerequisites.apply(contract, results)
    return replace(
        judgement,
        checks=(*_checks(findings), *gaps.empty_rules(contract)),
        scenarios=tuple(
            _located(results[scenario.name], contract, scenario) for scenario in contract.scenarios
        ),
        not_checked=(*gaps.unread(contract), *_not_checked(findings)),
    )


def _joined(contract: Contract, scenario: Scenario, found: Sequence[Result]) -> Result:
    """A scenario may have a test and cases too, and each must have been judged."""
    bindings = {"tests": scenario.selector, "replay": scenario.cases}
    parts = list(found)
    for layer, binding in bindings.items():
        if binding and all(result.layer != layer for result in found):
            reason, action = f"the {layer} layer was left out", "run the gate without --layers"
            parts.append(scenario_result(layer, scenario, "skip", reason=reason, next=action))
    if not parts:
        action = f"add a `Test:` line to `{scenario.name}` in {contract.path}"
        return scenario_result("tests", scenario, "skip", reason="it is bound to no test", next=action)
    return replace(
        gravest(parts),
        evidence=tuple(evidence for part in parts for evidence in part.evidence),
        duration_ms=sum(part.duration_ms for part in parts),
    )


def _await_review(scenario: Scenario, result: Result) -> Result:
    if scenario.review != "human" or result.verdict != "pass":
        return result
    action = f"ask a person to review `{scenario.name}`"
    return overruled(
        result, "pending_review", "it passed, and its contract asks for a person's review", action
    )


def _located(result: Result, contract: Contract, scenario: Scenario) -> Result:
    return result if result.location else replace(result, location=f"{contract.path}:{scenario.line}")


def _checks(findings: Sequence[Finding]) -> tuple[Result, ...]:
    return tuple(
        finding.outcome
        for finding in findings
        if not finding.scenario and isinstance(finding.outcome, Result)
    )


def _not_checked(findings: Sequence[Finding]) -> tuple[NotChecked, ...]:
    return tuple(
        dict.fromkeys(finding.outcome for finding in findings if isinstance(finding.outcome, NotChecked))
    )
