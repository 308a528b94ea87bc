"""Any command that writes JUnit XML. Only a contract can name the command, so it is never detected."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.generic.junit.command import run_command, takes_selectors, time_limit
from owed.languages.generic.junit.naming import full_name, spelled
from owed.languages.generic.junit.report import Case, UnreadableError, read_cases
from owed.languages.runners.causes import cause_of_breakdown, cause_of_failure
from owed.languages.runners.endings import broken, ending, timed_out
from owed.languages.runners.matching import Matcher
from owed.languages.runners.protocol import Answers, Batch, Query, Record
from owed.process import Finished
from owed.repo.tree import Tree
from owed.state.files import locked

_COMMAND = "test_command"
_NO_CANARY = "no test can be added to a `test_command` that is known only by its report"
_CAUSES = {"failed": cause_of_failure, "broken": cause_of_breakdown}
_LIBRARY_FRAME = re.compile(r"\s+at (java\.|jdk\.|sun\.|org\.junit\.|org\.apache\.maven\.|.*\bnode[:_])")


class _Run(Struct, frozen=True):
    cases: Sequence[tuple[str, Case]]
    """Each with the path of its report."""
    trouble: Record | None
    """A fault of the run as a whole, after which no pass counts."""

    @property
    def names(self) -> list[str]:
        return sorted({full_name(case) for _, case in self.cases if not case.hides_tests})


def run(batch: Batch) -> Answers:
    asked: dict[str, list[Query]] = {}
    records: dict[Query, list[Record]] = {}
    for query in batch.timeouts:
        if takes_selectors(batch) and query.filter.startswith(("-", "@")):
            reason = f"`{query.filter}` would be read as an option: name its suite too"
            records[query] = [broken(_COMMAND, reason)]
        else:
            records[query] = []
            asked.setdefault(query.filter, []).append(query)
    if not asked:
        return Answers(records, no_canary=_NO_CANARY)
    started = time.monotonic()
    done = _run(batch, list(asked))
    elapsed = time.monotonic() - started
    matcher = Matcher(asked)
    for report, case in done.cases:
        for query in (query for selector in matcher.covering(spelled(case)) for query in asked[selector]):
            if _is_in_package(query.package, report, case):
                # A test that took longer than the whole command has moved its clock.
                timed = case.seconds if case.seconds <= elapsed else 0.0
                records[query].append(replace(_record(batch.tree, case), timed_seconds=timed))
    hiding = [_record(batch.tree, case) for _, case in done.cases if case.hides_tests]
    for found in (records[query] for queries in asked.values() for query in queries):
        if done.trouble:
            found[:] = [*(record for record in found if record.outcome != "passed"), done.trouble]
        elif hiding and not found:
            reason = f"no result, perhaps because {hiding[0].name} failed: {hiding[0].reason}"
            found.append(
                replace(hiding[0], outcome="broken", reason=reason, cause=cause_of_breakdown(reason))
            )
    return Answers(records, done.names, _NO_CANARY)


def list_tests(batch: Batch) -> Sequence[str]:
    done = _run(batch, [])
    if done.trouble:
        raise OwedError("cannot-list-tests", f"cannot list the tests: {done.trouble.reason}")
    return done.names


def _run(batch: Batch, selectors: Sequence[str]) -> _Run:
    cases: list[tuple[str, Case]] = []
    unreadable = ""
    # Two runs in one project would remove and read each other's reports.
    with locked(batch.tree.root):
        try:
            finished, reports = run_command(batch, selectors)
        except OwedError as error:
            return _Run((), broken(_COMMAND, error.message))
        except OSError as error:
            return _Run((), broken(_COMMAND, f"cannot look for `test_report`: {error}"))
        for report in reports:
            path = os.path.relpath(report, batch.tree.root)
            try:
                cases += ((path, case) for case in read_cases(report))
            except UnreadableError as error:
                unreadable = f"{path} is not a usable JUnit report: {error}"
    fault = _fault(batch, finished, reports, unreadable, [case for _, case in cases])
    trouble = broken(_COMMAND, fault, finished.text, "timeout" if finished.timed_out else None)
    return _Run(cases, trouble if fault else None)


def _fault(
    batch: Batch, finished: Finished, reports: Sequence[Path], unreadable: str, cases: Sequence[Case]
) -> str:
    if finished.timed_out:
        return f"`test_command` {timed_out(time_limit(batch))}"
    if not reports:
        advice = "check `test_report`" if finished.ok else "read its output"
        return f"`test_command` ended ({ending(finished)}) without writing `{batch.report}`: {advice}"
    if unreadable:
        return unreadable
    # A shell gives 128 and the number of the signal that ended its child.
    if finished.status < 0 or finished.status in (130, 134, 137, 139, 143):
        return f"`test_command` was cut short ({ending(finished)}), so its report may be unfinished"
    if finished.status and not any(case.outcome == "failed" or case.hides_tests for case in cases):
        return f"`test_command` failed ({ending(finished)}) though no test in its report did: read its output"
    return ""


def _is_in_package(package: str | None, report: str, case: Case) -> bool:
    """A package is a folder above the report or the test's file, or whole segments of its class."""
    if not package or (folder := os.path.normpath(package)) == ".":
        return True
    whole = re.compile(rf"(^|[./:]){re.escape(folder)}($|[./:])")
    return any(whole.search(text) for text in (os.path.dirname(report), case.file or "", case.classname))  # noqa: PTH120


def _record(tree: Tree, case: Case) -> Record:
    lines = [line for line in case.details.splitlines() if line.strip() and not _LIBRARY_FRAME.match(line)]
    outcome, reason = case.outcome, (case.message.strip() or "".join(lines[:1])).partition("\n")[0]
    file, line = _place(tree, case)
    return Record(
        name=full_name(case),
        outcome=outcome,
        reason=reason,
        cause=read_cause(reason) if (read_cause := _CAUSES.get(outcome)) else None,
        excerpt="\n".join(lines),
        output="\n".join(filter(None, (case.details, case.printed))),
        file=file,
        line=line,
        seconds=case.seconds,
    )


def _place(tree: Tree, case: Case) -> tuple[str | None, int | None]:
    """What the report says, or else the test's own frame in a JVM stack trace."""
    if case.file:
        path = case.file.removeprefix(f"{tree.root}/").removeprefix("./")
        return (None, None) if path.startswith(("/", "..")) else (path, case.line)
    own_frame = rf"\bat {re.escape(case.classname)}[.$][^(\n]*\(([\w.]+):(\d{{1,9}})\)"
    if case.details and (frame := re.search(own_frame, case.details)):
        suffix = "/".join(["", *case.classname.split(".")[:-1], frame[1]])
        return next(
            ((file, int(frame[2])) for file in tree.files if f"/{file}".endswith(suffix)), (None, None)
        )
    return None, None
