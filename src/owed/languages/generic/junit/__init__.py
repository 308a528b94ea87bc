"""Any command that writes JUnit XML. Only a contract can name the command, so it is never detected."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.generic.cmake import stale_build
from owed.languages.generic.junit.command import run_command, takes_selectors, time_limit
from owed.languages.generic.junit.report import Case, UnreadableError, read_cases
from owed.languages.registry import any_language
from owed.languages.runners.common import (
    broken,
    cannot_list,
    cause_of_error,
    cause_of_failure,
    ending,
    timed_out,
    unproven,
    without_passes,
)
from owed.languages.runners.matching import Index, spellings
from owed.languages.runners.matching import Matcher as Matcher
from owed.languages.runners.protocol import Answers, Batch, Query
from owed.languages.toolchain import toolchains
from owed.model.facts import Record
from owed.process import Finished
from owed.repo.tree import Tree
from owed.state.files import locked

_COMMAND = "test_command"
_NO_CANARY = "no test can be added to a `test_command` that is known only by its report"
_CAUSES = {"failed": cause_of_failure, "broken": cause_of_error}
_LIBRARY_FRAME = re.compile(
    r"\s+at (java\.|jdk\.|sun\.|org\.junit\.|org\.apache\.maven\.|org\.gradle\.|worker\.org\.|.*\bnode[:_])"
)
_JOINERS = (".", "#", "::", " > ", " ")
_DOTTED = re.compile(r"\w+([.$\\]\w+)*")
_SOURCE_FILE = re.compile(r".*\.([cm]?[jt]sx?|py|rb|php)")
_WITH_PARAMETERS = re.compile(r"([\w.$]+)[\[(].*", re.DOTALL)
_Faults = Callable[[Finished], Record | None]


class _Run(Struct, frozen=True):
    cases: Sequence[tuple[str, Case]]
    """Each with the path of its report."""
    run_error: Record | None
    """An error of the whole run, after which no pass counts."""

    @property
    def names(self) -> list[str]:
        return sorted({full_name(case) for _, case in self.cases if not case.hides_tests})


def run(batch: Batch, fault_of: _Faults = lambda _: None) -> Answers:
    """`fault_of` finds an error of the whole run in what a known tool did."""
    records: dict[Query, list[Record]] = {query: [] for query in batch.timeouts}
    for query, found in records.items():
        if takes_selectors(batch) and query.filter.startswith(("-", "@")):
            found.append(broken(_COMMAND, f"`{query.filter}` would be read as an option: name its suite too"))
    asked = [query for query, found in records.items() if not found]
    if not asked:
        return Answers(records, no_canary=_NO_CANARY)
    index, started = Index((query.filter, query) for query in asked), time.monotonic()
    done = _run(batch, list(index.by_selector), fault_of)
    elapsed = time.monotonic() - started
    for report, case in done.cases:
        for query in index.covering(spelled(case)):
            if _is_in_package(query.package, report, case):
                # A test that took longer than the whole command has moved its clock.
                timed = case.seconds if case.seconds <= elapsed else 0.0
                records[query].append(replace(_record(batch.tree, case), timed_seconds=timed))
    hiding = [_record(batch.tree, case) for _, case in done.cases if case.hides_tests]
    stale = stale_build(batch.tree, batch.command or "")
    for found in (records[query] for query in asked):
        found[:] = [unproven(each, stale) for each in found]
        if done.run_error:
            found[:] = without_passes(found, done.run_error)
        elif hiding and not found:
            reason = f"no result, perhaps because {hiding[0].name} failed: {hiding[0].reason}"
            found.append(replace(hiding[0], outcome="broken", reason=reason, cause=cause_of_error(reason)))
    return Answers(records, done.names, _NO_CANARY)


def list_tests(batch: Batch) -> Sequence[str]:
    done = _run(batch, [])
    if done.run_error:
        raise cannot_list(done.run_error.reason)
    return done.names


def _run(batch: Batch, selectors: Sequence[str], fault_of: _Faults = lambda _: None) -> _Run:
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
    run_error = broken(_COMMAND, fault, finished.text, "timeout" if finished.timed_out else None)
    return _Run(cases, fault_of(finished) or (run_error if fault else None))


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
        return f"`test_command` was killed ({ending(finished)}), so its report may be unfinished"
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


def full_name(case: Case) -> str:
    """One spelling, for a person to read and to use as a selector."""
    if case.name and _DOTTED.fullmatch(case.classname) and _holders(case) == [case.classname]:
        return f"{case.classname}{' > ' if _SOURCE_FILE.fullmatch(case.classname) else '.'}{case.name}"
    # ctest calls its one suite `(empty)`.
    return " > ".join(each for each in (*_holders(case), case.name) if each not in ("", "(empty)"))


def spelled(case: Case) -> set[str]:
    names = {case.name}
    if bare := _WITH_PARAMETERS.fullmatch(case.name):
        names.add(bare[1])
    found = {spelling for name in names for spelling in _runs(case, name)}
    for toolchain in toolchains():
        found = toolchain.respell(case.classname, case.name, found, names)
    return found - {""}


def _holders(case: Case) -> list[str]:
    # Node's reporter calls every class "test"; jest's repeats the test's name.
    if case.classname in ("", "test", case.name):
        return list(case.suites)
    return [case.classname]


def _runs(case: Case, name: str) -> Iterator[str]:
    holders = _holders(case)
    for parts in (holders, [*(suite for suite in case.suites if suite not in holders), *holders]):
        pieces = [*map(_split_holder, parts), _split_name(name)]
        segments = [segment for piece in pieces for segment in piece[::2]]
        for joiner in _JOINERS:
            yield from spellings(segments, [each for piece in pieces for each in (*piece[1::2], joiner)])


def _split_holder(holder: str) -> list[str]:
    """Segments, with what joins them in between."""
    is_dotted = _DOTTED.fullmatch(holder) and not _SOURCE_FILE.fullmatch(holder)
    return re.split(r"([.$\\])" if is_dotted else r"(/|::| > )", holder)


def _split_name(name: str) -> list[str]:
    if _WITH_PARAMETERS.fullmatch(name):
        return [name]
    return re.split(r"(/)" if any_language("subtest").match(name) else r"(::| > | › )", name)
