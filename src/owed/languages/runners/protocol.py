"""What the gate asks of a test runner and of a language's tools, and what it gets back."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from owed.model.facts import Record
from owed.repo.relocation import Relocation
from owed.repo.tree import Tree

# Starting a runner and loading the tests is not any one test's time.
START_UP_SECONDS = 15.0
BUILD_SECONDS = 3600.0

Where = Literal["own", "ignored", "above"]
"""A folder holds some of the project's files, is ignored by git, or lies above the repository."""


class Query(Struct, frozen=True):
    """One selector. `package` narrows it to a package or a folder."""

    filter: str
    package: str | None = None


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


class Toolchain:
    """A language's tools: what they install, and what a scratch copy needs for them."""

    folder = ""
    """Its folder in `languages`, by which `model.runners` names its runners."""
    suffixes: tuple[str, ...] = ()
    """Its runners are not even imported unless the project has such a file."""
    works_from_below = False
    """Whether they are still asked when no runner is found, since a manifest may lie above the code root."""
    programs: tuple[str, ...] = ()
    missing_package: tuple[str, ...] = ()
    """What its errors say just before the name of a package that is not installed."""
    shared_variables: tuple[str, ...] = ()
    """These name downloads and caches that go by content, which a copy shares with the project."""
    caches: tuple[str, ...] = ()
    """Names that are left out of a copy."""
    lock_files: tuple[str, ...] = ()
    """Builds rewrite these, so those of a workspace above the repository are copied, not linked."""
    files_with_paths: tuple[str, ...] = ()
    """Ignored files in which the project's path is replaced by the copy's."""
    cached_by_second: tuple[str, ...] = ()
    """Suffixes of sources that count as unchanged if they have the same size and the same whole second."""

    def installed(self, root: Path, home: Path, programs: Mapping[str, Path]) -> Iterable[Path]:
        """The places whose date changes when a package is installed. `programs` are those on `PATH`."""
        return ()

    def manages(self, folder: Path, where: Where) -> bool:
        """Whether the folder holds its packages or builds, so that `mirror` replaces plain copying."""
        return False

    def mirror(self, folder: Path, copy: Path, moved: Relocation) -> None:
        """By default the copy goes without the folder."""

    def set_up_copy(
        self, tree: Tree, files: Iterable[str], moved: Relocation, scratch: Path
    ) -> AbstractContextManager[dict[str, str]]:
        """Lasts as long as the filled copy, and gives the variables to set. `files` are the repository's."""
        return nullcontext({})
