"""Putting a new contract on disk, beside its parent and never over another."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.tests import DEFAULT_TIMEOUT_SECONDS, prepared, run_tests
from owed.contract import draft
from owed.contract.load import load_contract, parse_contract
from owed.contract.places import open_tree
from owed.errors import OwedError, UsageError
from owed.languages.files import is_test, is_vendored
from owed.languages.registry import language_of
from owed.languages.runners import registry
from owed.languages.runners.common import cannot_list
from owed.languages.runners.protocol import Query
from owed.languages.runners.recipes import Recipe, recipe_for
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.versions import text_of
from owed.model.contract import Level, RunnerName, Settings
from owed.model.facts import Outcome
from owed.model.names import CONTRACT_SUFFIXES
from owed.repo.tree import Tree

SPECS = Path("specs")
_STEM_BYTES = 200


class Drafted(Struct, frozen=True):
    path: Path
    bound: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    """Bound, and not passing today."""
    left_out: tuple[str, ...] = ()
    """Tests that did not run, and so could prove nothing."""
    benchmarks: int = 0
    """How many tests were left out for measuring rather than checking."""
    uncollected: tuple[tuple[str, int], ...] = ()
    """The files in which no runner found a test, each with the number that it seems to declare."""


def write_template(level: Level, name: str, language: draft.Language, template: draft.Template) -> Drafted:
    path = free_path(name)
    create(path, draft.from_template(draft.Heading(level, name, language, parent_of(level)), template), name)
    return Drafted(path)


def missing_settings(code: Path) -> Recipe | None:
    """Those that a runner which is not built in needs, unless a parent sets a command."""
    parent = parent_of("task")
    inherited = _existing(parent) if parent else None
    with suppress(OwedError):
        if not (inherited and load_contract(inherited).settings.test_command):
            return recipe_for(open_tree(code))
    return None


def write_from_tests(name: str, language: draft.Language, code: Path) -> Drafted:
    """Runs the tests once: a list of names does not show which of them are skipped."""
    path = free_path(name)
    tree = open_tree(code)
    parent = parent_of("task")
    inherited = _existing(parent) if parent else None
    settings = load_contract(inherited).settings if inherited else Settings()
    built, failure = prepared(tree, settings)
    if failure:
        raise cannot_list(failure.reason)
    listed = registry.list_tests(built, settings.runner, settings.test_command, settings.test_report)
    runners = {runner for runner, _ in listed}
    runner = runners.pop() if len(runners) == 1 else None
    if not listed:
        raise OwedError("no-tests", f"found no tests in {tree.root}. For a template, leave out --from-tests")
    selectors = [draft.writable(selector) for _, selector in listed]
    # Where every test is named so, benchmarks are the project's subject.
    tests = [selector for selector in selectors if not draft.is_benchmark(selector)] or selectors
    outcomes = _outcomes(tree, tests, runner, settings)
    failing = {selector: None for selector, seen in outcomes.items() if seen & {"failed", "broken"}}
    bound = [selector for selector, seen in outcomes.items() if seen == {"passed"} or selector in failing]
    left_out = sorted(outcomes.keys() - bound)
    if not bound:
        raise OwedError("no-tests", f"every test in {tree.root} is skipped. Make one run, and try again")
    heading = draft.Heading("task", name, language, parent)
    create(path, draft.from_tests(heading, bound, left_out, runner), name)
    benchmarks = len(selectors) - len(tests)
    return Drafted(
        path, tuple(bound), tuple(failing), tuple(left_out), benchmarks, _uncollected(tree, selectors)
    )


def _uncollected(tree: Tree, selectors: list[str]) -> tuple[tuple[str, int], ...]:
    """Known only for the languages whose tests are named after their files."""
    own = set(tree.files)
    seen = own.intersection(re.split(r"::| > ", each)[0] for each in selectors)
    kinds = set(filter(None, map(language_of, seen)))
    files = (path for path in sorted(own - seen) if language_of(path) in kinds and is_test(path))
    found = (
        (path, declared_tests(path, text_of(tree.read(path)))) for path in files if not is_vendored(path)
    )
    # A base class has its tests run under the names of other files.
    words = {word for each in selectors for word in re.split(r"::| > |/", each)}
    return tuple((path, len(tests)) for path, tests in found if any(each.name not in words for each in tests))


def _outcomes(
    tree: Tree, selectors: list[str], runner: RunnerName | None, settings: Settings
) -> dict[str, set[Outcome]]:
    timeouts = dict.fromkeys(map(Query, selectors), settings.timeout or DEFAULT_TIMEOUT_SECONDS)
    answers = run_tests(tree, replace(settings, runner=runner), timeouts).values()
    records = {
        query: [each for found in answers for each in found.records.get(query, ())] for query in timeouts
    }
    ran = [each for some in records.values() for each in some]
    # With no file to answer for it, the fault is the runner's and says nothing of the tests.
    # A build may fail because the code is yet to be written.
    faults = (each for each in ran if each.outcome == "broken" and not each.file and each.cause != "build")
    if fault := next(faults, None):
        raise OwedError("cannot-run-tests", f"cannot run the tests: {fault.reason}")
    return {query.filter: {each.outcome for each in some} for query, some in records.items()}


def free_path(name: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", name).strip(".-")
    if not stem or not name.isprintable() or len(stem.encode()) > _STEM_BYTES:
        raise UsageError(f"--name {name!r} cannot name a file. Give one short line with a letter or digit")
    if taken := _existing(stem):
        raise _exists(taken)
    return SPECS / f"{stem}{CONTRACT_SUFFIXES[0]}"


def _existing(stem: str) -> Path | None:
    return next(filter(Path.exists, (SPECS / f"{stem}{suffix}" for suffix in CONTRACT_SUFFIXES)), None)


def parent_of(level: Level) -> str | None:
    """The nearest level above that has a contract, since naming a missing parent is an error."""
    above = {"org": (), "project": ("org",)}.get(level, ("project", "org"))
    return next(filter(_existing, above), None)


def create(path: Path, text: str, name: str) -> None:
    if parse_contract(text, path).name != name:
        raise UsageError(f"--name {name!r} would be read back differently. Drop its outer quotes and blanks")
    try:
        path.parent.mkdir(exist_ok=True)
        file = path.open("x", encoding="utf-8")
    except OSError as error:
        if path.is_symlink() or path.exists():
            raise _exists(path) from error
        raise _unwritable(path, error) from error
    try:
        with file:
            file.write(text)
    except BaseException as error:
        path.unlink()
        if isinstance(error, OSError):
            raise _unwritable(path, error) from error
        raise


def _exists(path: Path) -> OwedError:
    return OwedError("exists", f"{path} is there already, and was left as it is. Choose another --name")


def _unwritable(path: Path, error: OSError) -> OwedError:
    return OwedError(
        "io", f"cannot write {path}: {error.strerror}. Make {path.parent} a writable folder, with room"
    )
