"""What Gherkin runners share. A test is `FILE::SCENARIO`, and its result is read from Cucumber's JSON."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from owed import process
from owed.contract.load import read_contract
from owed.errors import OwedError
from owed.languages.protocol import FeatureTests
from owed.languages.runners.common import (
    broken,
    cause_of_error,
    cause_of_failure,
    ending,
    from_json,
    text_or_empty,
    timed_out,
    without_passes,
)
from owed.languages.runners.matching import grouped
from owed.languages.runners.protocol import EVERY_TEST, START_UP_SECONDS, Answers, Batch, Query
from owed.model.contract import Scenario
from owed.model.facts import Outcome, Record

Start = Callable[[Sequence[str], Path], tuple[Sequence[str], Mapping[str, str]]]
"""Given `FILE:LINE` places, or none for all, and the report to write: the command and its variables."""
_NO_CANARY = "no scenario is added to a Gherkin runner's run"
_IDLE = ("skipped", "untested", "pending", "pending_warn", "untested_pending", "")


class _Result(Struct):
    status: str = ""
    error_message: str | list[str] = ""


class _Step(Struct):
    name: str = ""
    result: _Result | None = None


class _Element(Struct):
    type: str = ""
    line: int = 0
    location: str = ""
    status: str | None = None
    steps: list[_Step] = []


class _Feature(Struct):
    uri: str = ""
    location: str = ""
    elements: list[_Element] = []


def by_place(runner: str, path: str, scenarios: Sequence[Scenario]) -> FeatureTests:
    return FeatureTests({each.name: [f"{path}::{each.name}"] for each in scenarios}, runner)


def claims(queries: Sequence[Query]) -> set[Query]:
    return {query for query in queries if query.filter.partition("::")[0].endswith(".feature")}


def own_command(batch: Batch, runner: str) -> str | None:
    """Any other `test_command` is that of the project's unit tests."""
    return batch.command if runner in (batch.command or "") else None


def names_in(root: Path, path: str) -> dict[int, str]:
    """The test that each scenario or row belongs to, by its line."""
    try:
        scenarios = read_contract(root / path).scenarios
    except OwedError:
        return {}
    return {row.line: f"{path}::{each.name}" for each in scenarios for row in each.examples or (each,)}


def run(batch: Batch, runner: str, start: Start, group_of: Callable[[str], str] = lambda _: "") -> Answers:
    """Files with the same `group_of` run in one start."""
    root = batch.tree.root
    if batch.whole:
        found, error = _run(batch, runner, start, [])
        records = list(found.values())
        return Answers({EVERY_TEST: without_passes(records, error) if error else records}, (), _NO_CANARY)
    asked = grouped((each.filter.partition("::")[0], each) for each in claims(list(batch.timeouts)))
    rows = {(path, line): name for path in asked for line, name in names_in(root, path).items()}
    wanted = {
        place: [q for q in asked[place[0]] if q.filter in (place[0], name)] for place, name in rows.items()
    }
    answers: dict[Query, list[Record]] = {query: [] for query in batch.timeouts}
    for places in grouped((group_of(place[0]), place) for place in wanted if wanted[place]).values():
        found, error = _run(batch, runner, start, [f"{path}:{line}" for path, line in places])
        for place in places:
            reason = f"{runner} did not run line {place[1]}: check its tags and settings"
            absent = Record(name=rows[place], outcome="skipped", reason=reason, file=place[0], line=place[1])
            for query in wanted[place]:
                answers[query].append(error or found.get(place, absent))
    return Answers(answers, sorted(set(rows.values())), _NO_CANARY)


def _run(
    batch: Batch, runner: str, start: Start, places: Sequence[str]
) -> tuple[dict[tuple[str, int], Record], Record | None]:
    """By place, and an error after which no pass counts."""
    report = batch.scratch / "report.json"
    report.unlink(missing_ok=True)
    argv, env = start(places, report)
    limit = START_UP_SECONDS + max(batch.timeouts.values())
    finished = process.run(argv, cwd=batch.tree.root, env=env, timeout=limit)
    if finished.timed_out:
        return {}, broken(runner, f"{runner} {timed_out(limit)}", finished.text, "timeout")
    features = from_json(text_or_empty(report), list[_Feature])
    found = dict(_records(batch.tree.root, features or ()))
    if features is None or (finished.status and not any(each.outcome == "failed" for each in found.values())):
        if features and any(each.reason.startswith("pending") for each in found.values()):
            return found, None
        said = next((line for line in reversed(finished.text.splitlines()) if "Error" in line), "")
        reason = f"{runner} ended ({ending(finished)}) with no result: {said.strip() or 'read its output'}"
        return {}, broken(runner, reason, finished.text, cause_of_error(finished.text))
    return found, None


def _records(root: Path, features: Sequence[_Feature]) -> Iterator[tuple[tuple[str, int], Record]]:
    for feature in features:
        path = os.path.relpath(root / (feature.uri or feature.location.rpartition(":")[0]), root)
        names = names_in(root, path)
        for element in (each for each in feature.elements if each.type != "background"):
            written = element.location.rpartition(":")[2]
            line = int(written) if written.isdecimal() else element.line
            outcome, reason, details = _outcome(element)
            record = Record(
                name=names.get(line, f"{path}::line {line}"),
                outcome=outcome,
                reason=reason,
                cause=cause_of_failure(details) if outcome == "failed" else None,
                excerpt=details,
                output=details,
                file=path,
                line=line,
            )
            yield (path, line), record


def _outcome(element: _Element) -> tuple[Outcome, str, str]:
    """A hook is a step without a name."""
    results = [(step, step.result or _Result()) for step in element.steps]
    for step, result in sorted(results, key=lambda each: each[1].status in _IDLE):
        if result.status != "passed":
            lines = result.error_message
            details = lines if isinstance(lines, str) else "\n".join(lines)
            reason = f"{result.status or 'skipped'}: {step.name or 'a hook'}"
            is_idle = result.status in _IDLE and element.status in (None, *_IDLE)
            return "skipped" if is_idle else "failed", reason, details
    if element.status not in (None, "passed"):
        return "skipped" if element.status in _IDLE else "failed", f"{element.status} outside its steps", ""
    return (
        ("passed", "", "") if any(step.name for step in element.steps) else ("skipped", "it has no step", "")
    )
