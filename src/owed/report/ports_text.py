"""The results of the commands that run an original or a rebuild, for a terminal."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from owed.phrases import count, first_lines, first_names
from owed.report.terminal import Style, safe
from owed.state.outputs import case_id

if TYPE_CHECKING:  # Each command loads only its own operation.
    from owed.app.ports.accept import Accepted
    from owed.app.ports.compare_programs import CaseOutcome, ProgramsOutcome
    from owed.app.ports.explore import Found
    from owed.app.ports.explore import Outcome as Explored
    from owed.app.ports.record import Mode, Outcome, Summary
    from owed.ports.model import Capture, Trial
    from owed.ports.recording_review import Remark


_DIFF_LINES = 24
_LINE_CHARACTERS = 300
_WORDS = {"unchanged": "same", "changed": "differs", "unknown": "unknown"}
_FLAGS = {"Mask": "--mask", "Format": "--as", "Compare": "--compare"}


def programs_text(outcome: ProgramsOutcome, style: Style) -> str:
    lines = [line for case in outcome.cases for line in _case(case, style)]
    total = count(len(outcome.cases), "case")
    tally = outcome.summary
    if outcome.status == "unchanged":
        verdict = style.green(f"The same in {total}.")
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


_IN_FULL = 12
_EXPLORED_DIFF_LINES = 10
_FLAGS_SHOWN = 20


def exploration_text(outcome: Explored, style: Style) -> str:
    lines = [
        line for number, each in enumerate(outcome.differences, 1) for line in _found(number, each, style)
    ]
    if len(outcome.differences) > _IN_FULL:
        lines += [style.dim(f"Diffs after the first {_IN_FULL} are left out: --format json has all."), ""]
    if flags := outcome.uncovered_flags:
        unused = first_names(flags, _FLAGS_SHOWN, between=" ")
        lines.append(f"Flags that no case of the contract uses: {safe(unused)}")
    lines += [style.yellow("Not checked: ") + safe(gap) for gap in outcome.not_checked]
    lines += [f"Added and recorded: {safe(name)}" for name in outcome.added]
    return "\n".join([*lines, *_verdict(outcome, style)])


def _found(number: int, found: Found, style: Style) -> Iterator[str]:
    yield style.red(f"{number}. ") + style.bold(safe(found.run)).replace("\n", "\n   ")
    contradicts = f", contradicts {found.obligation}" if found.obligation else ""
    yield f"   {safe(found.summary)} " + style.dim(safe(f"({count(found.count, 'case')}{contradicts})"))
    if number <= _IN_FULL:
        diff = found.diff.removeprefix(found.summary).lstrip("\n")
        yield from (f"     {line}" for line in diff_lines(diff, style, _EXPLORED_DIFF_LINES))
    yield from (f"   likewise: {safe(line)}" for line in found.similar)
    yield ""


def _verdict(outcome: Explored, style: Style) -> Iterator[str]:
    tried = f"{count(outcome.cases, 'case')} (seed {outcome.seed})"
    if outcome.differences:
        yield style.red(f"Differences: {len(outcome.differences)} in {tried}.")
    else:
        yield style.green(f"Differences: none in {tried}.") + " Other inputs may still differ."
    if outcome.inconclusive:
        causes = "a run hung, flooded or was unstable, or a mask took too long"
        yield f"{outcome.inconclusive} of them showed nothing: {causes}."
    if outcome.differences and not outcome.added:
        yield "Next: fix the rebuild, or run again with --add to make them scenarios."
        yield "They are kept in the contract's evidence file. Commit it, and CI replays them too."
    elif outcome.added:
        yield "Next: commit the contract and its recording, and fix the rebuild."


_FINDINGS, _OF_MANY, _RECORDED_DIFF_LINES = 20, 3, 12


def record_text(summary: Summary, style: Style) -> str:
    lines = [line for outcome in summary.contracts for line in _contract(outcome, summary.mode, style)]
    if summary.not_recorded:
        lines.append(style.dim(safe(f"No original or no case: {', '.join(summary.not_recorded)}")))
    return "\n".join(lines)


def _contract(outcome: Outcome, mode: Mode, style: Style) -> Iterator[str]:
    for findings, label in (
        (outcome.warnings, style.yellow("warning")),
        (outcome.problems, style.red("problem")),
    ):
        alike: dict[object, list[Remark]] = {}
        for finding in findings:
            alike.setdefault((finding.line, finding.code) if finding.file else id(finding), []).append(
                finding
            )
        shown = list(alike.values())[: _FINDINGS if len(alike) <= _FINDINGS else _OF_MANY]
        for finding, *others in shown:
            yield f"{label} {safe(f'{outcome.path}:{finding.line}: {finding.scenario}')} [{finding.code}]"
            if finding.file:
                yield f"  on {safe(finding.file)}" + (
                    f" and {count(len(others), 'more file')}" if others else ""
                )
            yield from (f"  {line}" for line in _body(finding, style))
        if hidden := len(findings) - sum(map(len, shown)):
            yield f"... and {hidden:,} more; --format json has all"
    verdict = style.red(count(len(outcome.problems), "problem")) if outcome.problems else None
    if mode == "check":
        tally = f"{outcome.ran:,} of {count(outcome.cases, 'case')} checked"
        verdict = verdict or style.green("the original behaves as recorded")
    else:
        tally = f"{count(outcome.cases, 'case')}, {outcome.ran:,} run, {outcome.written:,} written"
        tally += f", {outcome.dropped:,} dropped" if outcome.dropped else ""
        verdict = verdict or style.green("recorded" if outcome.written or outcome.dropped else "up to date")
    yield f"{safe(outcome.evidence_file)}: {verdict} ({tally})"
    if outcome.coverage:
        yield f"  {safe(outcome.coverage)}"
    if mode == "new" and any(finding.code in ("unstable", "cut-off") for finding in outcome.problems):
        yield "If you fix the original instead of the case, run `owed record --all`."


def _body(finding: Remark, style: Style) -> Iterator[str]:
    yield from map(style.dim, diff_lines(finding.case, style, 3))
    yield from diff_lines(finding.diff, style, _RECORDED_DIFF_LINES)
    yield safe(finding.message) + (":" if finding.suggestion else ".")
    if finding.suggestion:
        yield from (f"  {style.bold(safe(line))}" for line in finding.suggestion.split("\n"))


def acceptance_text(outcome: Accepted) -> str:
    done = (("accepted", outcome.accepted), ("no longer accepted", outcome.withdrawn))
    lines = [f"{count(len(names), 'case')} {verb}: {first_names(names, 3)}" for verb, names in done if names]
    lines += [f"not accepted: {each}" for each in first_lines(outcome.refused, 10)]
    if outcome.accepted or outcome.withdrawn:
        lines.append(f"Commit {outcome.evidence_file}. Under --base, this is an amendment to be approved.")
    return safe("\n".join(lines))
