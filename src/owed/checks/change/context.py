"""What the steps of `owed check` share: the suite's results, the scratch copies and the budget."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from owed.checks.base import Versions
from owed.checks.challenge.alterations import Subjects
from owed.checks.challenge.reading import Reader
from owed.checks.change.renames import Renames
from owed.checks.protocol import Job
from owed.checks.scratch import Copy, copy_of
from owed.checks.tests import DEFAULT_TIMEOUT_SECONDS, run_tests
from owed.languages.files import holds_tests
from owed.languages.runners.matching import grouped
from owed.languages.runners.protocol import EVERY_TEST, Query
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.versions import text_of
from owed.model.contract import Contract, Scenario, Selector
from owed.model.facts import Record, worst

_LEAST_SECONDS = 1.0
_SLOWDOWN = 5

Records = dict[str, Record]
"""By name. Of namesakes, the worst."""


class OutOfTimeError(Exception):
    """The budget is spent."""


class Context:
    def __init__(self, job: Job, stack: ExitStack) -> None:
        self.job, self.settings, self._stack = job, job.project, stack
        self.versions, self.subjects = Versions(job), Subjects(job)
        self.reader = Reader(self.subjects)
        self.records: Records = {}
        """Of the whole suite, in the project as it is."""
        self.runner_of: dict[str, str] = {}
        """By the name of a test, of now or of the base."""
        self.reserved = 0.0
        """The share of the budget that the present step must leave to later ones."""
        self.noticing: set[str] = set()
        """The tests that failed when changed code was broken on purpose."""

    @cached_property
    def copy(self) -> Copy:
        return self._stack.enter_context(copy_of(self.job))

    @cached_property
    def base(self) -> Copy:
        return self._stack.enter_context(copy_of(self.job, commit=self.job.base))

    @cached_property
    def renames(self) -> Renames:
        return Renames(self.versions)

    @cached_property
    def _deadline(self) -> float:
        """The budget starts with the first thing that is paid from it."""
        return time.monotonic() + self.job.options.budget

    def spend(self, activity: str) -> None:
        """To be called before each piece of work that the budget pays for."""
        if self._deadline - self.reserved * self.job.options.budget <= time.monotonic():
            raise OutOfTimeError
        self.job.progress(activity)

    @property
    def runners(self) -> list[str]:
        """Those that gave a result for some test."""
        return sorted(
            {self.runner_of[name] for name, each in self.records.items() if each.outcome != "broken"}
        )

    @cached_property
    def passed(self) -> Records:
        return {name: each for name, each in self.records.items() if each.outcome == "passed"}

    @cached_property
    def patience(self) -> float:
        """The seconds after which a test of altered code is taken to hang."""
        return _LEAST_SECONDS + _SLOWDOWN * max(each.seconds for each in self.passed.values())

    def run_whole(self, runner: str | None, copy: Copy | None = None) -> dict[str, Records]:
        """By runner. `None` stands for all that the project has."""
        answers = self._run(runner, [EVERY_TEST], copy, whole=True)
        return {name: by_name(found[EVERY_TEST]) for name, found in answers.items()}

    def run(
        self, names: Collection[str], copy: Copy | None = None, seconds: float | None = None
    ) -> dict[str, Sequence[Record]]:
        """For each name its own record, or else those of what it holds or of what hides it."""
        found: dict[str, Sequence[Record]] = {}
        for runner, own in grouped((self.runner_of[name], name) for name in names).items():
            answers = self._run(runner, map(Query, own), copy, seconds=seconds)[runner]
            for name in own:
                records = answers[Query(name)]
                found[name] = [each for each in records if each.name == name] or records
        return found

    def _run(
        self,
        runner: str | None,
        queries: Iterable[Query],
        copy: Copy | None,
        *,
        seconds: float | None = None,
        whole: bool = False,
    ) -> dict[str, Mapping[Query, Sequence[Record]]]:
        settings = replace(self.settings, runner=runner or self.settings.runner)
        timeouts = dict.fromkeys(queries, seconds or settings.timeout or DEFAULT_TIMEOUT_SECONDS)
        tree, settings = (copy.tree, copy.relocated(settings)) if copy else (self.job.tree, settings)
        # Canaries are for the run whose passes count.
        answers = run_tests(tree, settings, timeouts, wary=not copy, whole=whole)
        found: dict[str, Mapping[Query, Sequence[Record]]] = {}
        for name, answer in answers.items():
            found[name] = {query: answer.records.get(query, ()) for query in timeouts}
            self.runner_of |= {each.name: name for some in answer.records.values() for each in some}
            ran = (each for some in answer.records.values() for each in some)
            self.reader.programs |= {each.name: each.sources for each in ran if each.sources}
        return found

    def as_scenarios(self, selectors: Iterable[str], runner: str) -> list[tuple[Contract, Scenario]]:
        """For the checks that were made for the tests of contracts."""
        scenarios = tuple(
            Scenario(name=each, line=1, end_line=1, selector=Selector(each)) for each in selectors
        )
        settings = replace(self.settings, runner=runner)
        contract = Contract(
            path=Path(runner), id=runner, level="task", name=runner, settings=settings, scenarios=scenarios
        )
        return [(contract, each) for each in scenarios]

    @cached_property
    def tests_then(self) -> list[DeclaredTest]:
        """Those that the changed files declared at the base."""
        paths = filter(holds_tests, self.versions.changed)
        return [
            test for path in paths for test in declared_tests(path, text_of(self.versions.approved(path)))
        ]

    @cached_property
    def tests_now(self) -> list[DeclaredTest]:
        paths = filter(holds_tests, self.versions.changed)
        return [test for path in paths for test in declared_tests(path, text_of(self.versions.present(path)))]

    @cached_property
    def new_tests(self) -> dict[DeclaredTest, list[str]]:
        """The new and the edited ones, each with the names under which it ran. A renamed one is neither."""
        old = {test.content for test in self.tests_then}
        new = [test for test in self.tests_now if test.content not in old]
        return {test: self.names_of(test, self.records) for test in new}

    def names_of(self, test: DeclaredTest, records: Records) -> list[str]:
        stem = max(test.name.replace("$", "%").partition("%")[0].split() or [""], key=len)
        named = [name for name in records if stem in name and test.is_named_by(name)]
        named += (name for name, each in records.items() if test.path in each.sources and name not in named)
        return [name for name in named if test in self.reader.find(name)]


def by_name(records: Iterable[Record]) -> Records:
    return {name: worst(some) for name, some in grouped((each.name, each) for each in records).items()}


def selector_of(test: DeclaredTest, names: Sequence[str]) -> str:
    """One for all its cases."""
    before, found, after = names[0].rpartition(test.name)
    return before + found if found and (len(names) > 1 or after.startswith("[")) else names[0]
