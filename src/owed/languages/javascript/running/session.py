"""Starts a runner until every selector has its answer: once, unless a test hangs or ends the process."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.javascript.running.journal import Event, FileLog, record
from owed.languages.javascript.running.launch import Attempt, Launch, Request, attempt, time_limit
from owed.languages.javascript.running.pretest import pretest_failure
from owed.languages.javascript.running.sources import (
    Package,
    Selection,
    Source,
    Titles,
    find_sources,
    full_name,
    parts,
)
from owed.languages.runners.common import cannot_list, ending, timed_out
from owed.languages.runners.protocol import Answers, Batch, Query
from owed.model.facts import Record
from owed.model.results import Cause
from owed.repo.tree import Tree

_UNDECODED = re.compile(r"[\udc80-\udcff]")


class Framework(Struct, frozen=True):
    """A `Runner`, made of all that differs between the JavaScript ones."""

    name: str
    launch: Callable[[Request], Launch]
    reports_end: bool = True
    alone: bool = False
    """It cannot tell its files from another framework's, so it is not detected in a package that has one."""
    finds_files: bool = False
    """It loads every file that its settings name, so each selector is put to them all."""

    def detect(self, tree: Tree) -> bool:
        return bool(self._sources(tree))

    def claims(self, tree: Tree, queries: Sequence[Query]) -> set[Query]:
        return {query for source in self._sources(tree) for query in source.seems_to_define(queries)}

    def run(self, batch: Batch) -> Answers:
        sources = self._sources_to_run(batch.tree)
        queries = list(batch.timeouts)
        first = _Session(self, batch, queries, searching=False)
        likely = [source for source in sources if self.finds_files or source.may_define(queries)]
        first.run(likely)
        records = first.records()
        missing = [query for query in queries if query not in records]
        if not missing:
            return Answers(records)
        # A title can be made at run time, so only loading the other files shows that a test does not exist.
        second = _Session(self, batch, missing, searching=True)
        searched = first.loaded if self.finds_files else set() if self.name == "node" else set(likely)
        second.run(source for source in sources if source.is_test and source not in searched)
        return Answers({**second.records(), **records}, sorted(first.known | second.known))

    def list_tests(self, batch: Batch) -> Sequence[str]:
        session = _Session(self, batch, [], searching=False)
        session.run(self._sources_to_run(batch.tree))
        if session.errors:
            _, error = session.errors[0]
            raise cannot_list(f"{error.name}: {error.reason}")
        return sorted(session.known)

    def _sources_to_run(self, tree: Tree) -> list[Source]:
        return self._sources(tree) or self._sources(tree, assume=True)

    def _sources(self, tree: Tree, *, assume: bool = False) -> list[Source]:
        return find_sources(tree, self.name, assume=assume, alone=self.alone, helpers=self.finds_files)


class _Session:
    def __init__(
        self, framework: Framework, batch: Batch, queries: Sequence[Query], *, searching: bool
    ) -> None:
        self._framework, self._batch, self._queries, self._searching = framework, batch, queries, searching
        self._selections: dict[str, Selection] = {}
        self._settled: defaultdict[str, set[Titles]] = defaultdict(set)
        self.loaded: set[Source] = set()
        self._records: defaultdict[Query, list[Record]] = defaultdict(list)
        self.errors: list[tuple[Source, Record]] = []
        """The files and suites whose tests could not all be seen."""
        self.known: set[str] = set()

    def run(self, sources: Iterable[Source]) -> None:
        groups: defaultdict[Package, list[Source]] = defaultdict(list)
        for source in sources:
            self._selections[source.path] = source.select(self._queries)
            if _UNDECODED.search(source.path):
                self._mark_broken([source], f"Node cannot open {source.path}: give it a name in UTF-8")
            else:
                groups[Package("") if self._batch.command else source.home].append(source)
        launch, waiting = self._framework.launch, list(groups.items())
        while waiting:
            package, group = waiting.pop()
            if not self._batch.command and (failure := pretest_failure(self._batch.tree, package.folder)):
                self.errors += ((source, failure) for source in group)
                continue
            chosen = {source.path: self._selections[source.path] for source in group}
            try:
                tried = attempt(launch, self._batch, package, chosen, self._settled, self._searching)
            except OwedError as error:
                self._mark_broken(group, error.message)
            else:
                waiting += [(package, again) for again in self._read_attempt(group, tried) if again]

    def records(self) -> dict[Query, list[Record]]:
        found = dict(self._records)
        for source, problem in self.errors:
            unanswered = [q for q in self._selections[source.path].queries if q not in self._records]
            hidden = source.seems_to_define(unanswered)
            if problem.outcome != "skipped":
                hidden.update(
                    q for q in unanswered if source.computes_titles or parts(q.filter)[-1] in source.text
                )
            for query in hidden:
                found.setdefault(query, []).append(problem)
        return found

    def _read_attempt(self, group: list[Source], tried: Attempt) -> list[list[Source]]:
        """Keep the attempt's results, and return the groups of files that need another."""
        journal, finished = tried.journal, tried.finished
        logs = {source: journal.files[source.path] for source in group if source.path in journal.files}
        self.loaded.update(logs)
        stuck = [source for source, log in logs.items() if log.running or log.busy or not log.done]
        ended = not finished.timed_out and (journal.end is not None or not self._framework.reports_end)
        stray = journal.end.error if journal.end else ""
        if journal.damaged:
            self._mark_broken(group, "the runner's report was damaged")
        elif stuck:
            return self._recover(group, logs, tried, trust_others=ended and not stray)
        elif not ended or stray or (finished.status and not any(map(_explains_failure, logs.values()))):
            if stray and 0 < len(logs) < len(group):
                # The error may belong to a file whose worker never started.
                return [list(logs), [source for source in group if source not in logs]]
            self._mark_broken(group, f"{self._framework.name} {_ending(tried)}", stray or finished.text)
        else:
            self._accept_all(group, logs, tried)
        return []

    def _recover(
        self, group: list[Source], logs: dict[Source, FileLog], tried: Attempt, *, trust_others: bool
    ) -> list[list[Source]]:
        """Mark the tests or files that stopped the run, so that the next one gets further."""
        finished = tried.finished
        suspects = [source for source, log in logs.items() if log.running or log.busy]
        suspects += [s for s, log in logs.items() if s not in suspects and log.error and not log.done]
        if not suspects:
            self._mark_broken(group, f"{self._framework.name} {_ending(tried)}", finished.text)
            return []
        others = [source for source in group if source not in suspects]
        if trust_others:
            self._accept_all(others, logs, tried)
            others = []
        elif len(suspects) > 1 and not finished.timed_out:
            # One worker's death ends the other files too.
            return [others, *([source] for source in suspects)]
        now = time.monotonic()
        late = {s: [test for test, deadline in logs[s].innermost() if deadline <= now] for s in suspects}
        for source in suspects:
            log = logs[source]
            culprits = late[source] if finished.timed_out else [test for test, _ in log.innermost()]
            bystander = finished.timed_out and any(late.values()) and not culprits
            if bystander or self._blame(source, log, culprits, tried):
                others.append(source)
            elif log.error and not log.seen:
                self._mark_broken([source], f"{source.path} did not load", log.error, log)
            else:
                output = finished.stderr.decode(errors="replace") if finished.timed_out else finished.text
                self._mark_broken([source], f"{source.path} {_ending(tried)}", log.error or output, log)
        return [others]

    def _blame(self, source: Source, log: FileLog, culprits: list[Event], tried: Attempt) -> bool:
        """Record the culprits and earlier failures, so that they do not run again. False if none is new."""
        settled, selection = self._settled[source.path], self._selections[source.path]
        culprits = [test for test in culprits if test.titles not in settled]
        for test in culprits:
            if tried.finished.timed_out:
                limit = time_limit(self._batch, selection, test)
                blamed = replace(test, reason=f"the test {timed_out(limit)}", cause="timeout")
            else:
                reason = "the process ended while it ran: look for `process.exit` or a crash"
                blamed = replace(test, reason=reason)
            self._add_result(source, replace(blamed, outcome="broken", error=log.error), opaque=True)
            settled.add(test.titles)
        for result in log.results if culprits else ():
            if result.outcome == "failed":
                self._add_result(source, result, opaque=True)
                settled.add(result.titles)
        return bool(culprits)

    def _accept_all(self, group: list[Source], logs: dict[Source, FileLog], tried: Attempt) -> None:
        for source in group:
            if source in logs:
                self._accept(source, logs[source])
            elif not self._framework.reports_end:
                # The other runners say so when they end, and may leave out a file by their settings.
                self._mark_broken([source], f"`node --test` did not start {source.path}", tried.finished.text)

    def _accept(self, source: Source, log: FileLog) -> None:
        self.known.update(full_name(source.path, test.titles) for test in log.tests)
        if log.error:
            self._mark_broken([source], f"{source.path} failed outside its tests", log.error, log)
            return
        suite_failures = {suite.titles: suite for suite in log.suites if suite.outcome != "skipped"}
        parents = {result.titles[:-1] for result in log.results}
        for result in log.results:
            if result.titles in parents:
                # Its time is that of its subtests, each of which has a limit of its own.
                result = replace(result, seconds=0.0)
            above = (result.titles[:depth] for depth in range(len(result.titles) + 1))
            suite = next((suite_failures[titles] for titles in above if titles in suite_failures), None)
            if suite and result.outcome != "failed" and (suite.titles != result.titles or not result.error):
                result = replace(
                    result, outcome=suite.outcome, reason=suite.reason, cause=None, error=suite.error
                )
            self._add_result(source, result, opaque=result.opaque)
        for suite in log.suites:
            if not any(test.titles[: len(suite.titles)] == suite.titles for test in log.tests):
                self._add_result(source, suite, opaque=True)
                self.errors.append((source, record(source, suite)))

    def _add_result(self, source: Source, event: Event, *, opaque: bool) -> None:
        """Give a result to the queries that mean it. An `opaque` one may have kept subtests from starting."""
        selection = self._selections[source.path]
        queries = selection.covering(event.titles, each=event.each)
        if opaque:
            queries |= {query for query in selection.below(event.titles) if query not in self._records}
        for query in queries:
            self._records[query].append(record(source, event))

    def _mark_broken(
        self, group: Iterable[Source], reason: str, error: str = "", log: FileLog | None = None
    ) -> None:
        """Nothing in these files counts as a pass."""
        for source in group:
            selection = self._selections[source.path]
            tests = log.tests if log else []
            cause: Cause | None = "build" if log and log.error and not tests else None
            problem = record(source, Event("done", reason=reason, cause=cause, error=error))
            if source not in self.loaded:
                problem = replace(problem, file=None, line=None)
            meant = {query for test in tests for query in selection.covering(test.titles, each=test.each)}
            for query in meant | source.seems_to_define(selection.queries):
                self._records[query].append(problem)
            self.errors.append((source, problem))
            for test in tests:
                if test.outcome == "failed":
                    self._add_result(source, test, opaque=False)


def _explains_failure(log: FileLog) -> bool:
    return bool(log.error) or any(event.error for event in (*log.results, *log.suites))


def _ending(tried: Attempt) -> str:
    if tried.finished.timed_out:
        return "hung outside any test (while loading, in a hook, or on a handle left open)"
    return f"ended ({ending(tried.finished)}) before it had reported every result"
