"""Two programs compared, and one case run again, for a terminal."""

import shlex
from collections.abc import Iterator

from owed.app.ports.compare_programs import CaseOutcome, ProgramsOutcome
from owed.phrases import count
from owed.ports.model import Capture, Trial
from owed.report.terminal import Style, safe
from owed.state.outputs import case_id

_DIFF_LINES = 24
_LINE_CHARACTERS = 300
_WORDS = {"unchanged": "same", "changed": "differs", "unknown": "unknown"}
_FLAGS = {"Mask": "--mask", "Format": "--as", "Compare": "--compare"}


def render(outcome: ProgramsOutcome, style: Style) -> str:
    lines = [line for case in outcome.cases for line in _case(case, style)]
    total = count(len(outcome.cases), "case")
    tally = outcome.summary
    if outcome.status == "unchanged":
        verdict = (style.yellow if outcome.warning else style.green)(f"The same in {total}.")
    else:
        lead = (
            style.red("Not the same")
            if outcome.status == "changed"
            else style.yellow("Not known to be the same")
        )
        same, different, unknown = tally["unchanged"], tally["changed"], tally["unknown"]
        verdict = f"{lead}: of {total}, {same} same, {different} different, {unknown} unknown."
    evidence = [style.dim(f"evidence: {outcome.evidence_id}")] if outcome.evidence_id else []
    return "\n".join([*lines, "", *evidence, verdict, *map(style.yellow, filter(None, [outcome.warning]))])


def _case(case: CaseOutcome, style: Style) -> Iterator[str]:
    paint = {"unchanged": style.green, "changed": style.red, "unknown": style.yellow}[case.status]
    yield paint(f"{_WORDS[case.status]:<9}") + safe(case.case).replace("\n", "\n" + " " * 9)
    if case.reason:
        yield f"  {safe(case.reason)}"
    told = set()
    for result in case.dimensions:
        # One mishap leaves every dimension unknown, for the same reason.
        if result.status != "unchanged" and result.summary not in told:
            told.add(result.summary)
            yield f"  {style.bold(safe(result.summary))}"
            yield from (f"    {line}" for line in diff_lines(result.diff, style))
    if case.suggestion:
        field, _, value = case.suggestion.partition(": ")
        value = value.replace(" ", "") if field == "Compare" else value
        flag = _FLAGS[field] + ("=" if value.startswith("-") else " ")
        yield f"  to settle it, add: {flag}{safe(shlex.quote(value))}"
    if case.reproduce:
        command = case.reproduce.rebuild if case.status == "changed" else case.reproduce.original
        yield style.dim(f"  run it again: `owed show {case_id(command)} --run`")


def capture_text(trial: Trial, capture: Capture) -> str:
    """What one case did, for `owed show --run`."""
    parts = [(f"case: {trial.text}", b"")]
    parts += [(f"{name}:", text) for name in ("stdout", "stderr") if (text := getattr(capture, name))]
    for number, response in enumerate(capture.responses, 1):
        headers = "".join(f"\n{name}: {value}" for name, value in response.headers)
        parts.append((f"response {number}: {response.status or 'no answer'}{headers}", response.body))
    parts += [(f"{file.change} the {file.kind} {file.path}", file.content) for file in capture.files]
    endings = (
        capture.processes and f"left running: {', '.join(capture.processes)}",
        capture.cut and f"cut off at the limit: {', '.join(capture.cut)}",
        capture.timed_out and f"timed out after {trial.timeout:g}s",
        capture.trouble,
        capture.signal and f"ended by SIG{capture.signal}",
        capture.exit is not None and f"exit status: {capture.exit}",
    )
    parts += [(ending, b"") for ending in endings if ending]
    return "\n".join(f"{title}\n{text.decode(errors='replace')}".removesuffix("\n") for title, text in parts)


def diff_lines(diff: str, style: Style, most: int = _DIFF_LINES) -> Iterator[str]:
    lines = diff.split("\n") if diff else []
    for line in lines[:most]:
        paint = {"-": style.red, "+": style.green}.get(line[:1], str)
        omitted = len(line) - _LINE_CHARACTERS
        yield paint(safe(line[:_LINE_CHARACTERS])) + (_left_out(omitted, "character") if omitted > 0 else "")
    if len(lines) > most:
        yield _left_out(len(lines) - most, "line")


def _left_out(number: int, noun: str) -> str:
    return f"[{count(number, noun)} left out: --format json has all]"
