"""Chooses the runner for each selector, and starts each runner once."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import cast

from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.runners import snapshots
from owed.languages.runners.common import broken, unproven, without_passes
from owed.languages.runners.protocol import Answers, Batch, Outcomes, Query, Runner, Serving, Trial
from owed.languages.runners.recipes import recipe_for
from owed.languages.toolchain import toolchains
from owed.model.contract import RunnerName
from owed.model.facts import Record
from owed.model.runners import COMMANDS, RUNNERS, runners_in
from owed.repo.tree import Tree

_DETECTABLE = {name: each for each in toolchains() for name in runners_in(each.folder)}
_MISSING_PACKAGE = "|".join(words for each in toolchains() for words in each.missing_package)


def answer(batch: Batch, runner: RunnerName | None) -> dict[RunnerName, Answers]:
    """What each runner found. Empty when the project has no runner."""
    names = _chosen(batch.tree, runner, batch.command, batch.report)
    queries = list(batch.timeouts)
    shares = dict.fromkeys(names, queries) if batch.whole else _assign(batch.tree, names, queries)
    answers = {}
    for name, queries in shares.items():
        scratch = batch.scratch / name
        scratch.mkdir()
        timeouts = {query: batch.timeouts[query] for query in queries}
        try:
            found = _run(name, replace(batch, timeouts=timeouts, scratch=scratch))
        except OwedError as error:
            found = Answers({query: [broken(name, error.message)] for query in queries})
        records = {query: [*map(_with_missing_package, some)] for query, some in found.records.items()}
        if not batch.tree.is_copy:
            records = _without_stale_passes(batch, name, records)
        answers[name] = replace(found, records=records)
    return answers


def _without_stale_passes(
    batch: Batch, name: RunnerName, records: dict[Query, list[Record]]
) -> dict[Query, list[Record]]:
    passed = {each.file or "" for some in records.values() for each in some if each.outcome == "passed"}
    stale: dict[str, str] = {}
    for toolchain in [_DETECTABLE[name]] if name in _DETECTABLE else toolchains():
        if tests := [file for file in passed if file.endswith(toolchain.suffixes)]:
            stale.update(toolchain.stale_code(batch.tree, tests))
    return {
        query: [unproven(each, stale.get(each.file or "")) for each in some]
        for query, some in records.items()
    }


def _run(name: RunnerName, batch: Batch) -> Answers:
    with snapshots.kept(batch.tree) as rewritten:
        found = _load(name).run(batch)
    if not rewritten:
        return found
    reason = f"the run rewrote {rewritten[0]}, which was put back: turn off the updating of snapshots"
    error = broken(name, reason)
    return replace(
        found, records={query: without_passes(some, error) for query, some in found.records.items()}
    )


@contextmanager
def serving(batch: Batch, runner: RunnerName) -> Iterator[Callable[[Trial], Outcomes | None]]:
    """What runs trials on tests that are loaded once. It gives `None` for a runner that cannot."""
    found = _load(runner)
    with found.serve(batch) if isinstance(found, Serving) else nullcontext(lambda _: None) as ask:
        yield ask


def missing_package(error: str) -> str | None:
    """The package that a tool's error says is not installed. A `test_command` may be of any language."""
    found = re.search(rf"""(?:{_MISSING_PACKAGE}) ['"]?(@?\w[\w-]*)""", error)
    return found[1] if found else None


def _with_missing_package(record: Record) -> Record:
    return replace(record, missing_package=missing_package(record.reason)) if record.reason else record


def list_tests(
    tree: Tree, runner: RunnerName | None, command: str | None = None, report: str | None = None
) -> list[tuple[RunnerName, str]]:
    names = _chosen(tree, runner, command, report)
    if not names:
        advice = "write a test first, or check `--code`"
        if recipe := recipe_for(tree):
            advice = f"run `owed init --level project`, and {recipe} to its front matter"
        raise OwedError("no-runner", f"{tree.root}: no test runner was found in this project; {advice}")
    found: list[tuple[RunnerName, str]] = []
    for name in names:
        with scratch_folder() as scratch, snapshots.kept(tree):
            batch = Batch(tree=tree, timeouts={}, scratch=scratch, command=command, report=report)
            tests = _load(name).list_tests(batch)
        found.extend((name, test) for test in tests)
    return found


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="owed-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _load(name: RunnerName) -> Runner:
    return cast(Runner, resolve_name(f"owed.languages.{RUNNERS[name]}"))


def _chosen(
    tree: Tree, runner: RunnerName | None, command: str | None, report: str | None
) -> list[RunnerName]:
    """The runner that the contract names or implies, or else those that the project seems to use."""
    if runner or report:
        return [runner or "junit"]
    words = {name: rf"(?<![^\s/]){COMMANDS.get(name, name)}(?![^\s/])" for name in _DETECTABLE}
    return [name for name in words if re.search(words[name], command or "")][:1] or _detected(tree)


def _detected(tree: Tree) -> list[RunnerName]:
    found = [
        name
        for name, toolchain in _DETECTABLE.items()
        if any(path.endswith(toolchain.suffixes) for path in tree.files) and _load(name).detect(tree)
    ]
    from_below = (name for name, toolchain in _DETECTABLE.items() if toolchain.works_from_below)
    return found or [name for name in from_below if _load(name).detect(tree)]


def _assign(tree: Tree, names: Sequence[RunnerName], queries: list[Query]) -> dict[RunnerName, list[Query]]:
    """A selector goes to the runners whose sources define it; to all of them if none seems to."""
    if len(names) == 1:
        return {names[0]: queries}
    claims = {name: _load(name).claims(tree, queries) for name in names}
    claimed = set[Query]().union(*claims.values())
    shares = {
        name: [query for query in queries if query in claims[name] or query not in claimed] for name in names
    }
    return {name: share for name, share in shares.items() if share}
