"""The verdict on a scenario, from what its cases did and what was expected of them."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Contract, Scenario
from owed.model.results import CaseComparison, Cause, Result, Verdict, gravest, scenario_result
from owed.phrases import few_lines, one_line
from owed.ports.compare import compare, comparison_record, unless_unstable
from owed.ports.expectations import Expectation
from owed.ports.model import Capture, DimensionResult, Program, Secret
from owed.ports.rerun import keep_case
from owed.state.outputs import Outputs
from owed.state.shortening import FAILING_CHARS, shorten

LAYER = "replay"
OWN_WORK = "make the rebuild do the work itself, without the original or its recorded answers"

_REACHES: dict[Secret, str] = {
    "original": "calls or reads the original",
    "recording": "reads the recording",
    "contract": "reads the contract, which holds the expected answers",
    "history": "reads git's folder or `.owed/`, which hold the recording",
}


class _Outcome(Struct, frozen=True):
    verdict: Verdict
    line: int
    reason: str = ""
    next: str = ""
    diff: str = ""
    evidence: CaseComparison | None = None
    cause: Cause | None = None


def judge(
    contract: Contract,
    scenario: Scenario,
    program: Program,
    tried: Sequence[tuple[Expectation, Capture | None]],
    outputs: Outputs,
    seconds: float,
) -> Result:
    outcomes = [
        _compared(contract, program, expectation, capture, outputs)
        if capture
        else _lacking(contract, expectation)
        for expectation, capture in tried
    ]
    first = gravest(outcomes)
    if first.verdict == "pass" and not any(capture and capture.started for _, capture in tried):
        reason = f"no case starts `{program.name}`, so the rebuild was never tried"
        first = _Outcome(
            "uncertain", first.line, reason, f"call `{program.name}` in the case, or set `program:`"
        )
    alike = sum(outcome.verdict == first.verdict for outcome in outcomes)
    share = f" ({alike} of its {len(outcomes)} cases)" if first.reason and alike > 1 else ""
    return scenario_result(
        LAYER,
        scenario,
        first.verdict,
        reason=first.reason + share,
        cause=first.cause,
        excerpt=few_lines(first.diff),
        next=first.next,
        location=f"{contract.path}:{first.line}",
        evidence=[outcome.evidence for outcome in outcomes if outcome.evidence],
        seconds=seconds,
    )


def _lacking(contract: Contract, expectation: Expectation) -> _Outcome:
    line = expectation.trial.cases[0].line
    if expectation.lack == "unstated":
        action = f"give the case at {contract.path}:{line} an `Expect:` or `Exit:`, or name an `original`"
        return _Outcome("skip", line, "nothing says what the case should do", action)
    reason = (
        "the case, its files or `original` changed since it was recorded"
        if expectation.lack == "stale"
        else "the case is not recorded"
    )
    return _Outcome("skip", line, reason, f"run `owed record {contract.path}`")


def _compared(
    contract: Contract, program: Program, expectation: Expectation, actual: Capture, outputs: Outputs
) -> _Outcome:
    trial, line = expectation.trial, expectation.trial.cases[0].line
    wanted = expectation.wanted(actual)
    comparison = compare(wanted, actual, expectation.terms)
    if expectation.instability:
        comparison = unless_unstable(comparison, expectation.instability)
    record = comparison_record(comparison, expected=wanted, actual=actual, terms=expectation.terms)
    evidence = CaseComparison(
        case=trial.text,
        status=comparison.status,
        dimensions={result.dimension: result.status for result in comparison.dimensions},
        evidence_id=record.evidence_id,
        deviation=expectation.deviates,
    )
    case = one_line(trial.cases[0].text.strip())
    # Honest tools ask git for a version, so that look only explains a case that differs.
    if reached := [each for each in actual.reached if each != "history"]:
        reason = f"`{case}`: the rebuild {' and '.join(_REACHES[each] for each in reached)}"
        return _Outcome("fail", line, reason, OWN_WORK, evidence=evidence)
    if comparison.status == "unchanged":
        return _Outcome("pass", line, evidence=evidence)
    telling = [result for result in comparison.dimensions if result.status == comparison.status]
    diff = _joined_diffs(telling)
    shown = shorten(diff, FAILING_CHARS, outputs, force=few_lines(diff) != diff)
    outputs.keep_record(record)
    evidence = replace(
        evidence,
        diff=shown.text,
        omitted_chars=shown.omitted_chars,
        output_id=shown.output_id,
        reproduce=keep_case(outputs, program, trial, record.evidence_id),
    )
    summary = "; ".join(dict.fromkeys(result.summary for result in telling)) or "no dimension was compared"
    cause: Cause | None = "timeout" if actual.timed_out else None
    if comparison.status == "changed":
        action = f"fix the rebuild so that `{case}` does what is expected"
        if actual.reached:
            summary = f"the rebuild {_REACHES['history']}, and without them {summary}"
        return _Outcome("fail", line, one_line(f"`{case}`: {summary}"), action, diff, evidence, cause)
    if expectation.instability:
        reason = one_line(f"`{case}`: the original's own two runs do not settle it: {summary}")
        return _Outcome("uncertain", line, reason, _settle(contract, expectation), diff, evidence)
    action = f"make `{case}` small enough to be compared whole"
    return _Outcome("uncertain", line, one_line(f"`{case}`: {summary}"), action, diff, evidence, cause)


def _joined_diffs(results: Sequence[DimensionResult]) -> str:
    """Among several, each says what it is of."""
    parts = []
    for result in results:
        if len(results) > 1 and result.diff.startswith("--- "):
            parts.append(result.summary)
        if result.diff:
            parts.append(result.diff.rstrip("\n"))
    return "\n".join(parts)


def _settle(contract: Contract, expectation: Expectation) -> str:
    from owed.ports.suggestions import suggest

    place = f"{contract.path}:{expectation.trial.cases[0].line}"
    recorded = expectation.recorded
    if recorded and (line := suggest(recorded.first, recorded.second, expectation.terms)):
        return f"add this line to the scenario at {place}: {line}"
    return f"make the case at {place} small and repeatable, then run `owed record {contract.path} --all`"
