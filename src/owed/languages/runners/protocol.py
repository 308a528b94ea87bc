"""What the gate asks of a test runner, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct

from owed.model.facts import Outcome, Record
from owed.repo.tree import Tree

# Starting a runner and loading the tests is not any one test's time.
START_UP_SECONDS = 15.0
BUILD_SECONDS = 3600.0


class Query(Struct, frozen=True):
    """One selector. `package` narrows it to a package or a folder."""

    filter: str
    package: str | None = None


EVERY_TEST = Query("*")


class Batch(Struct, frozen=True, kw_only=True):
    """All the selectors for one start of one runner."""

    tree: Tree
    timeouts: Mapping[Query, float]
    """The queries, each with the seconds that any one of its tests may take."""
    scratch: Path
    """An empty folder outside the project, removed afterwards."""
    command: str | None = None
    """The contract's `test_command`."""
    report: str | None = None
    """The contract's `test_report`."""
    wary: bool = False
    """Also use the canaries that cost something."""
    whole: bool = False
    """The one query is `EVERY_TEST`, and it means the suite as the project's own settings choose it."""


class Answers(Struct, frozen=True):
    records: Mapping[Query, Sequence[Record]]
    """A query that matches no test has no records."""
    known: Sequence[str] = ()
    """Real test names to suggest. Needed only when some query has no records."""
    no_canary: str = ""
    """Why nothing shows that this run would have reported a failure."""


class Runner(Protocol):
    """Met by a module or an object. An `OwedError` from `run` makes every query `broken`.

    `detect` and `claims` are asked only of the runners that a project's files can point to.
    """

    def detect(self, tree: Tree) -> bool:
        """Whether the project seems to use this runner. Starts no process."""

    def claims(self, tree: Tree, queries: Sequence[Query]) -> set[Query]:
        """The queries that this runner's sources seem to define, for a mixed project. Starts no process."""

    def run(self, batch: Batch) -> Answers:
        """Run what the queries match, and nothing else."""

    def list_tests(self, batch: Batch) -> Sequence[str]:
        """A selector for each test that exists, for drafting a contract. May raise `OwedError`."""


class Trial(Struct, frozen=True, kw_only=True):
    """Some tests, to be run with one variant of the instrumented code."""

    tests: Sequence[str]
    variant: int
    seconds: float
    """The limit for each test."""
    stops_early: bool
    """At the first test that does not pass."""
    acts_on_loading: bool = False
    """The variant runs while the code is loaded, so a process that has already loaded it is of no use."""


Outcomes = dict[str, Outcome]


@runtime_checkable
class Serving(Protocol):
    """A runner that can load the tests once, and then run many trials."""

    def serve(self, batch: Batch) -> AbstractContextManager[Callable[[Trial], Outcomes | None]]:
        """The queries are the names of all the tests that may be asked for. `None`: it cannot serve."""
