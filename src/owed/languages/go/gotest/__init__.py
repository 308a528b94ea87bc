"""Go: tests are found in the source, and judged from the events of `go test -json`."""

import os
import re
import textwrap
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from owed.languages.go.gotest.events import PackageEvents
from owed.languages.go.gotest.execute import Attempt, execute, why_no_canary
from owed.languages.go.gotest.sources import Selection, Test, Unit, find_tests
from owed.languages.runners.common import broken as broken
from owed.languages.runners.common import tail, timed_out
from owed.languages.runners.protocol import Answers, Batch, Outcomes, Query, Trial
from owed.model.facts import Outcome as Outcome
from owed.model.facts import Record
from owed.repo.tree import Tree

_MESSAGE = re.compile(r"^\s*(\S+\.go):(\d+): ?(.*)", re.MULTILINE)
_COMPILER = re.compile(r"^(\S+\.go):(\d+):(?:\d+:)? (.*)", re.MULTILINE)
_CRASH = re.compile(r"^(?:panic|fatal error): .*", re.MULTILINE)
_STACK_FRAME = re.compile(r"^\t(\S.*\.go):(\d+)", re.MULTILINE)
_STACK_LINES = 12
_SHOWN_WHOLE = 12


def detect(tree: Tree) -> bool:
    return any(path.endswith("_test.go") or path.rpartition("/")[2] == "go.mod" for path in tree.files)


def claims(tree: Tree, queries: Sequence[Query]) -> set[Query]:
    return {query for found in Selection(tree, find_tests(tree), queries).units.values() for query in found}


def run(batch: Batch) -> Answers:
    tests = find_tests(batch.tree)
    selection = Selection(batch.tree, tests, list(batch.timeouts))
    limits = {unit: max(batch.timeouts[query] for query in found) for unit, found in selection.units.items()}
    attempts = execute(batch, tests, limits)

    records: dict[Query, dict[Record, None]] = {query: {} for query in batch.timeouts}
    left_out: dict[Query, list[Record]] = {}
    known = dict.fromkeys(test.id for test in tests)
    for unit, queries in selection.units.items():
        attempt, test = attempts[unit], unit.test
        names = attempt.events.family(test.name)
        known.update(dict.fromkeys(test.package.test_id(name) for name in names))
        covering = {name: selection.covering(test, name) for name in names}
        for query in queries:
            covered = [name for name in names if query in covering[name]]
            found = records_for(unit, attempt, covered, is_guess=(unit, query) in selection.guesses)
            if test.is_conditional and not names and found and found[0].outcome == "skipped":
                left_out.setdefault(query, []).extend(found)
            else:
                records[query].update(dict.fromkeys(found))
    # A test for another platform does not count against a selector that covers some for this one.
    answered = {query: [*found] or left_out.get(query, []) for query, found in records.items()}
    return Answers(answered, [*known], why_no_canary(batch))


def serve(batch: Batch) -> AbstractContextManager[Callable[[Trial], Outcomes | None]]:
    from owed.languages.go.gotest.serving import Server

    return nullcontext(Server(batch))


def list_tests(batch: Batch) -> Sequence[str]:
    return list(dict.fromkeys(test.id for test in find_tests(batch.tree)))


def records_for(unit: Unit, attempt: Attempt, covered: Sequence[str], *, is_guess: bool) -> list[Record]:
    """`covered` are the test and subtests that began and that the selector covers."""
    test, events = unit.test, attempt.events
    if test.name not in events.outputs:
        absent = _not_started(test, attempt)
        return [] if is_guess and absent.outcome == "skipped" else [absent]
    # A crash in one subtest keeps the later ones from getting their names.
    ended_early = not events.is_complete and (
        events.result(test.name) is None or events.last_ended == events.last_failed == test.name
    )
    if is_guess and not covered and not ended_early:
        return []
    family = events.family(test.name)
    failed = [name for name in family if events.result(name) == "fail"]
    # A parent fails with its child. Only one that failed by itself has something to add.
    failed_above = {parent for name in failed for parent in _parents(name)}
    parents = {parent for name in family for parent in _parents(name)}
    # What stopped a parent also stands for the subtests that it was to run or to check.
    above = {parent for name in covered or [f"{unit.name}/"] for parent in _parents(name)}
    names = [name for name in covered if name not in parents or events.result(name) != "pass"]
    names += [
        name for name in family if name in above and name not in covered and events.result(name) != "pass"
    ]
    records = [_record(test, name, attempt) for name in names if name not in failed_above]
    records = records or [_record(test, name, attempt) for name in covered]
    if ended_early and unit.name not in covered and all(record.outcome == "passed" for record in records):
        records.append(_cut_short(test, test.name, attempt, "before all its subtests had run"))
    return records


def _parents(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name)]


def _record(test: Test, name: str, attempt: Attempt) -> Record:
    events = attempt.events
    result, output = events.result(name), str(events.outputs[name])
    everything = "" if events.is_complete else str(events.everything)
    if result == "fail":
        # A panic is printed after the results, under whichever test came last.
        crashed = not events.is_complete and events.last_failed.partition("/")[0] == test.name
        crash = _CRASH.search(everything) if crashed and not _MESSAGE.search(output) else None
        return _failure(test, name, attempt, everything[crash.start() :] if crash else output)
    if result == "skip":
        messages = _MESSAGE.findall(output)
        why = f": {messages[-1][2]}" if messages and messages[-1][2] else ""
        return test.record(name, "skipped", f"the test was skipped{why}")
    if result is None:
        return _cut_short(test, name, attempt, "before the test had a result")
    if attempt.fails_with_others:
        return test.record(name, "broken", "the test passes alone, but crashes or hangs with the others")
    if not _is_explained(events, everything):
        return _cut_short(test, name, attempt, "after the test passed")
    if attempt.canary_survived:
        reason = "a test that must fail was not reported as failed: look at `TestMain` and `init`"
        return test.record(name, "broken", reason)
    seconds = events.seconds.get(name, 0.0)
    return replace(test.record(name, "passed"), seconds=seconds, timed_seconds=seconds)


def _is_explained(events: PackageEvents, output: str) -> bool:
    """Whether the package ended well, or some test accounts for how it ended."""
    if events.is_complete:
        return events.status == "pass" or events.has_failure
    return bool(events.running or (_CRASH.search(output) and events.has_failure))


def _cut_short(test: Test, name: str, attempt: Attempt, when: str) -> Record:
    output = str(attempt.events.everything)
    crash = _CRASH.search(output)
    if attempt.stopped_after is not None:
        how = timed_out(attempt.stopped_after)
    elif crash:
        how = f"crashed: {crash[0]}"
    else:
        how = "failed" if attempt.events.is_complete else "exited"
        how += ": look at `TestMain`, `init` and calls that exit"
    return replace(
        test.record(name, "broken", f"{when}, its process {how}"),
        cause=None if attempt.stopped_after is None else "timeout",
        excerpt="\n".join(output[crash.start() :].splitlines()[:_STACK_LINES]) if crash else tail(output),
        output=output,
    )


def _not_started(test: Test, attempt: Attempt) -> Record:
    events, printed = attempt.events, attempt.build_output
    if events.is_complete and (events.status == "pass" or events.has_failure):
        why = "an example runs only with an `// Output:` comment" if test.name.startswith("Example") else None
        why = why or "check its build constraints (tags go in `test_command`) and `TestMain`"
        return test.record(test.name, "skipped", f"go did not run the test: {why}")
    if events.status == "skip" or "build constraints exclude all Go files" in printed.partition("imports")[0]:
        reason = "go did not run the test: check its build constraints (tags go in `test_command`)"
        return test.record(test.name, "skipped", reason)
    if str(events.everything) or events.status == "pass" or not printed.strip():
        return _cut_short(test, test.name, attempt, "before the test began")
    lines = [line for line in printed.splitlines() if not line.startswith(("#", "FAIL", "go: downloading"))]
    error = _COMPILER.search(printed)
    file = os.path.relpath(test.package.module / error[1], attempt.root) if error else None
    why = error[3] if error else next(iter(lines), "go gave no reason")
    lacks_module = "cannot find main module" in why or "go.mod file not found" in why
    return Record(
        name=test.package.import_path,
        outcome="broken",
        reason=f"{file or test.package.import_path} does not build: {why}",
        # What the `go` command itself complains of, a toolchain or a download, is not the code's fault.
        cause="build" if error or not why.startswith("go: ") else None,
        excerpt="\n".join(lines),
        output=printed,
        file=test.file if lacks_module else file,
        line=int(error[2]) if error else None,
    )


def _failure(test: Test, name: str, attempt: Attempt, output: str) -> Record:
    file, line = test.file, test.line
    lines = textwrap.dedent(output).strip().splitlines()
    reason = lines[0] if lines else "the test failed"
    if crash := _CRASH.match(output):
        reason, lines = crash[0], [crash[0]]
        frames = [frame for frame in _STACK_FRAME.finditer(output) if frame[1].startswith(f"{attempt.root}/")]
        places = [(os.path.relpath(frame[1], attempt.root), int(frame[2])) for frame in frames]
        lines += [f"  at {path}:{number}" for path, number in places]
        file, line = places[0] if places else (file, line)
    elif messages := list(_MESSAGE.finditer(output)):
        # Logs and errors look alike, and the one that ended the test comes last.
        last = messages[-1]
        rest = [text.strip() for text in output[last.start(3) :].splitlines() if text.strip()]
        reason = " ".join(next((text for text in rest if text.startswith("Error:")), "").split())
        reason = reason or next(iter(rest), "the test failed")
        path = attempt.root / test.package.folder / last[1]
        if path.is_file():
            file, line = os.path.relpath(path, attempt.root), int(last[2])
        if len(lines) > _SHOWN_WHOLE:
            lines = textwrap.dedent(output[last.start() :]).strip().splitlines()
    elif lines[:1] == ["got:"]:
        reason = "the example printed something other than its `// Output:` comment"
    return replace(
        test.record(name, "failed", reason),
        cause="exception" if crash else None,
        excerpt="\n".join(lines),
        output=output,
        file=file,
        line=line,
        seconds=attempt.events.seconds.get(name, 0.0),
    )
