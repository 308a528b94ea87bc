"""What every format says of a run: its counts, its hints, and the candidates beside a failed replay."""

from collections.abc import Iterator, Sequence

from owed.model.candidates import CAVEAT, Candidate
from owed.model.results import Approved, CaseComparison, Result, TestOutput, summarise
from owed.phrases import count
from owed.policy.report import ContractReport, Report
from owed.report.cases_text import headline
from owed.report.terminal import Style, one_line
from owed.state.outputs import case_id


def banner(passed: bool, style: Style) -> str:
    return style.bold(style.green("PASSED") if passed else style.red("NOT PASSED"))


def heading(passed: bool) -> str:
    return "Passed" if passed else "Not passed"


def ratchet_sentence(report: Report) -> tuple[str, str]:
    """What is said, and why."""
    if not report.exit_code:
        return "The ratchet holds", "nothing regressed since the base, so the exit code is 0."
    return "The ratchet does not hold", "a scenario or one of its cases regressed, or a check is red."


def approval(evidence: Approved) -> str:
    return f"approved by {evidence.by} ({'signed' if evidence.signed else 'not signed'})"


def outcome(part: ContractReport) -> str:
    if part.refusal:
        return part.refusal
    parts = [tally([part])]
    if account := part.required_account:
        required, still_owed = account.ledger.summary.required, account.ledger.summary.required_open
        closed = f"{required - still_owed:,} of {count(required, 'obligation')} closed"
        parts.append(f"ledger {account.ledger.status}, {closed}")
    return "; ".join(parts)


def waiting_sentence(contracts: int) -> str:
    return f"{count(contracts, 'contract')} passed earlier, and will run again once the rest passes"


def hints(result: Result) -> Iterator[str]:
    """Commands that show more of what went wrong."""
    for evidence in result.evidence:
        if isinstance(evidence, TestOutput) and evidence.output_id and not evidence.passed:
            yield f"whole output: owed show {evidence.output_id}"
    deciding = "changed" if result.verdict == "fail" else "unknown"
    cases = (each for each in result.evidence if isinstance(each, CaseComparison) and each.status == deciding)
    if case := next(cases, None):
        if case.output_id:
            yield f"whole diff: owed show {case.output_id}"
        if case.suggestion:
            yield f"if these files do not matter, a person can add: {case.suggestion}"
        if case.reproduce:
            yield f"run it again: `owed show {case_id(case.reproduce)} --run`"


def tally(parts: Sequence[ContractReport], shared_checks: Sequence[Result] = ()) -> str:
    """Optional scenarios are counted apart, so that what is said to have failed is what blocks."""
    required: list[Result] = []
    optional: list[Result] = []
    for part in parts:
        names = part.contract.optional_scenarios
        for result in part.scenarios:
            (optional if result.scenario_name in names else required).append(result)
    noun = "required scenario" if optional else "scenario"
    said = [_share(required, noun, "proven") if required else f"no {noun}"]
    if optional:
        proven = sum(result.verdict == "pass" and result.rechecked for result in optional)
        said[0] += f", and {proven:,} of {len(optional):,} optional"
    if cases := headline(parts):
        said.insert(0, cases)
    if checks := [*shared_checks, *(result for part in parts for result in part.checks)]:
        said.append(_share(checks, "check", "passed"))
    if ports := [part.coverage for part in parts if part.coverage]:
        # Of several, the one that says least.
        least = min(ports, key=lambda each: each.deciding.covered / max(each.deciding.total, 1))
        said.append(f"in the least covered port, {least.sentence}" if ports[1:] else least.sentence)
    if any(part.no_sandbox for part in parts):
        said.append("no sandbox, so the rebuild could have used the original")
    return "; ".join(said)


def _share(results: Sequence[Result], noun: str, verb: str) -> str:
    summary = summarise(results)
    carried = sum(result.verdict == "pass" and not result.rechecked for result in results)
    inferred = sum(result.verdict == "pass" and result.provenance == "inferential" for result in results)
    rest = {
        "of them by inference": inferred,
        "carried and not rechecked": carried,
        "failed": summary.failed,
        "uncertain": summary.uncertain,
        "skipped": summary.skipped,
        "awaiting review": summary.pending_review,
    }
    detail = ", ".join(f"{number:,} {word}" for word, number in rest.items() if number)
    return f"{summary.passed - carried:,} of {count(summary.total, noun)} {verb}" + (
        f" ({detail})" if detail else ""
    )


_CANDIDATES_IN_TEXT = 5
_CANDIDATES_IN_JSON = 20


def candidate_line(candidate: Candidate, style: Style) -> str:
    label = "hypothesis" if candidate.classification == "hypothesis" else "candidate"
    what = candidate.status + (f" ({', '.join(candidate.dimensions)})" if candidate.dimensions else "")
    owns = f", owns {', '.join(candidate.owner_of)}" if candidate.owner_of else ""
    name, place = style.bold(one_line(candidate.reference)), style.dim(one_line(candidate.location))
    return f"{style.yellow(label)}  {name}  {one_line(what + owns)}  {place}"


def candidate_lines(part: ContractReport, style: Style) -> Iterator[str]:
    # In a pass only optional scenarios fail, and nobody is looking for a cause.
    if (candidates := part.candidates) is None or part.passed:
        return
    if not candidates:
        yield style.dim("No difference in the code since the base stands beside this failure.")
        return
    yield "Changed since the base (where to look, not a proven cause):"
    yield from (candidate_line(each, style) for each in candidates[:_CANDIDATES_IN_TEXT])
    if hidden := len(candidates[_CANDIDATES_IN_TEXT:]):
        yield style.dim(f"{hidden:,} more: {one_line(_command(part))}")


def candidates_json(part: ContractReport) -> dict[str, object] | None:
    if (candidates := part.candidates) is None:
        return None
    return {
        "items": candidates[:_CANDIDATES_IN_JSON],
        "total": len(candidates),
        "command": _command(part),
        "limitations": [CAVEAT],
    }


def _command(part: ContractReport) -> str:
    from shlex import join

    options = part.options
    code = ["--code", str(options.code)] if options.code.parts else []
    return join(["owed", "changes", str(part.contract.path), "--base", options.base or "", *code])
