"""One case's fact: what the rebuild did, held against what is expected of it."""

from collections.abc import Sequence

from msgspec.structs import replace

from owed.model.facts import CaseRun
from owed.model.results import CaseComparison
from owed.phrases import few_lines
from owed.ports.compare import SIDES, compare, comparison_id, comparison_record, unless_unstable
from owed.ports.expectations import Expectation
from owed.ports.model import Capture, Comparison, DimensionResult, Program
from owed.ports.rerun import keep_case
from owed.state.outputs import FAILING_CHARS, Outputs, shorten


def case_run(program: Program, expectation: Expectation, actual: Capture | None, outputs: Outputs) -> CaseRun:
    """Without `actual`, the case has nothing to be compared with, or is carried over."""
    trial, (text, file) = expectation.trial, expectation.key
    line, lack = trial.case.line, expectation.lack
    if actual is None:
        return CaseRun(text=text, line=line, file=file, lack=lack, carried=not lack, started=not lack)
    wanted, reason = expectation.wanted(actual), expectation.reason_accepted
    comparison = compare(
        wanted, actual, expectation.terms, sides=("accepted run", "rebuild") if reason else SIDES
    )
    if expectation.instability:
        comparison = unless_unstable(comparison, expectation.instability)
    evidence = CaseComparison(
        case=trial.text,
        status=comparison.status,
        dimensions={result.dimension: result.status for result in comparison.dimensions},
        evidence_id=comparison_id(comparison, expected=wanted, actual=actual, terms=expectation.terms),
        deviation=expectation.deviates or bool(reason),
        file=file,
        accepted=reason,
    )
    run = CaseRun(
        text=text,
        line=line,
        file=file,
        cut=bool(wanted.cut or actual.cut) and not (wanted.is_unprepared or actual.is_unprepared),
        comparison=evidence,
        started=actual.started,
        timed_out=actual.timed_out,
        reached=actual.reached,
    )
    if any(each != "history" for each in actual.reached):
        return replace(
            run, comparison=replace(evidence, cause="the rebuild uses the original or its answers")
        )
    if comparison.status == "unchanged":
        return run
    if comparison.status == "changed":
        evidence = _with_cause(evidence, comparison, expectation, wanted, actual)
    deciding = [result for result in comparison.dimensions if result.status == comparison.status]
    diff = _joined_diffs(deciding)
    shown = shorten(diff, FAILING_CHARS, outputs, force=few_lines(diff) != diff)
    record = comparison_record(comparison, expected=wanted, actual=actual, terms=expectation.terms)
    outputs.keep_record(record)
    evidence = replace(
        evidence,
        diff=shown.text,
        omitted_chars=shown.omitted_chars,
        output_id=shown.output_id,
        reproduce=keep_case(outputs, program, trial, record.evidence_id),
    )
    run = replace(
        run,
        comparison=evidence,
        summary="; ".join(dict.fromkeys(each.summary for each in deciding)),
        excerpt=few_lines(diff),
    )
    if expectation.instability and (recorded := expectation.recorded):
        from owed.ports.suggestions import suggest

        return replace(
            run, unstable=True, suggestion=suggest(recorded.first, recorded.second, expectation.terms)
        )
    return run


def _with_cause(
    evidence: CaseComparison,
    comparison: Comparison,
    expectation: Expectation,
    wanted: Capture,
    actual: Capture,
) -> CaseComparison:
    from owed.ports.diffing.causes import causes
    from owed.ports.suggestions import for_files

    trial, terms = expectation.trial, expectation.terms
    size = len(trial.text) + (trial.file.size if trial.file else 0)
    evidence = replace(evidence, size=size + sum(len(each.diff) for each in comparison.changed))
    if evidence.accepted:
        return replace(evidence, cause="the rebuild no longer does what was accepted")
    cause, exact = causes(comparison, wanted, actual, terms, trial.file_name)
    only_files = all(
        each.status == "unchanged" for each in comparison.dimensions if each.dimension != "files"
    )
    suggestion = for_files(wanted, actual, terms, keep=trial.file_name) if only_files else None
    return replace(evidence, cause=cause, exact_cause=exact, suggestion=suggestion)


def _joined_diffs(results: Sequence[DimensionResult]) -> str:
    """Among several, each says what it is of."""
    parts = []
    for result in results:
        if len(results) > 1 and result.diff.startswith("--- "):
            parts.append(result.summary)
        if result.diff:
            parts.append(result.diff.rstrip("\n"))
    return "\n".join(parts)
