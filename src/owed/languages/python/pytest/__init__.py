"""pytest, and unittest cases through it, in the project's own interpreter."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from owed.languages.python.detection import (
    MANIFESTS,
    SETTINGS_FILES,
    has_manifest,
    has_settings,
    is_own_project,
    is_test_file,
    runner_of,
)
from owed.languages.python.naming import is_within, spelled
from owed.languages.python.pytest.session import Session, Wanted
from owed.languages.python.pytest.shadowed import with_shadowed
from owed.languages.runners.common import cannot_list, text_or_empty, without_passes
from owed.languages.runners.matching import Matcher, grouped
from owed.languages.runners.protocol import BUILD_SECONDS, EVERY_TEST, Answers, Batch, Outcomes, Query, Trial
from owed.model.facts import Record
from owed.repo.tree import Tree

_DEFINITION = re.compile(r"^([ \t]*)(?:async[ \t]+)?(def|class)[ \t]+(\w+)", re.MULTILINE)


def detect(tree: Tree) -> bool:
    return runner_of(tree) == "pytest"


def claims(tree: Tree, queries: Sequence[Query]) -> set[Query]:
    claimed = {query for query in queries if query.filter.partition("::")[0].endswith(".py")}
    for package in {query.package for query in queries}:
        group = [query for query in queries if query.package == package]
        files = (file for file in tree.files if is_test_file(file) and is_within(file, _folder(package)))
        defined = seem_defined(tree, files, [query.filter for query in group])
        claimed.update(query for query in group if query.filter in defined)
    return claimed


def run(batch: Batch) -> Answers:
    if batch.whole:
        return _run_whole(batch)
    nested = _nested_settings(batch)
    wanted = [
        (query, part)
        for query, seconds in batch.timeouts.items()
        for part in _by_settings(batch.tree, wanted_by(batch.tree, query, seconds), nested)
    ]
    homes = {place: _home(batch, place) for place in {each.place for _, each in wanted}}
    records: dict[Query, list[Record]] = {query: [] for query in batch.timeouts}
    known: set[str] = set()
    # The innermost first: a test that two starts reach is judged under its nearest settings.
    for home, settings in sorted(set(homes.values()), reverse=True):
        group = [(query, each) for query, each in wanted if homes[each.place] == (home, settings)]
        asked = [each for _, each in group]
        session = Session(batch, home, asked, sorted({each.place for each in asked}), settings)
        session.run()
        for (query, _), found in zip(group, records_of(batch.tree, session, asked), strict=True):
            judged = {record.name.partition("::")[0] for record in records[query] if record.file}
            records[query] += [each for each in found if each.name.partition("::")[0] not in judged]
        known |= session.known
    return Answers(with_shadowed(batch.tree, records), sorted(known))


def _run_whole(batch: Batch) -> Answers:
    """Once for each project that has settings of its own, and once at the root for the other tests."""
    root, seconds = batch.tree.root, batch.timeouts[EVERY_TEST]
    folders = {posixpath.dirname(path) for path in batch.tree.files if is_test_file(path)}
    top = root, root
    homes = {_home(batch, folder) for folder in folders} or {top}
    # Below a root with settings, a project is an example or a fixture, unless those settings reach it.
    records: list[Record] = []
    for home, settings in [top] if root in dict(homes) and has_settings(root) else sorted(homes):
        session = Session(batch, home, [Wanted("*", "", seconds)], [""], settings)
        session.run()
        found = [*(each for some in session.tests.values() for each in some), *session.unloaded.values()]
        others = homes - {top} if settings == root else set()
        own = [each for each in found if not others or _home(batch, each.file or "") not in others]
        own = found if has_settings(root) else own
        records += without_passes(own, session.run_error) if session.run_error else own
    return Answers(with_shadowed(batch.tree, {EVERY_TEST: records}))


def serve(batch: Batch) -> AbstractContextManager[Callable[[Trial], Outcomes | None]]:
    from owed.languages.python.pytest.serving import server

    asked = [wanted_by(batch.tree, query, seconds) for query, seconds in batch.timeouts.items()]
    places = sorted({each.place for each in asked})
    if len(homes := {_home(batch, place) for place in places}) > 1:
        return nullcontext(lambda _: None)
    # Whole files, since many thousand selectors are slow to match.
    files = [Wanted("*", place, BUILD_SECONDS) for place in places]
    home, settings = homes.pop()
    return server(Session(batch, home, files, places, settings), batch.scratch)


def list_tests(batch: Batch) -> Sequence[str]:
    root, nested = batch.tree.root, _nested_settings(batch)
    files = (path for path in batch.tree.files if is_test_file(path))
    homes = {_home(batch, posixpath.dirname(path))[0] for path in files} if nested else {root}
    return listed(Session(batch, home, [], [""]) for home in ([root] if root in homes else sorted(homes)))


def listed(sessions: Iterable[Session]) -> list[str]:
    names: set[str] = set()
    for session in sessions:
        session.run()
        faults = [record for record in session.unloaded.values() if record.outcome == "broken"]
        if fault := session.run_error or (faults[0] if faults else None):
            raise cannot_list(fault.reason)
        names.update(re.sub(r"(::[^\[]*)\[.*", r"\1", name, flags=re.DOTALL) for name in session.known)
    return sorted(names)


def _folder(package: str | None) -> str:
    folder = posixpath.normpath(package or ".")
    return "" if folder == "." else folder


def wanted_by(tree: Tree, query: Query, seconds: float) -> Wanted:
    """A selector that starts with the path of a file means that file, and no other need be imported."""
    selector, folder = query.filter.removeprefix("./"), _folder(query.package)
    path = selector.partition("::")[0]
    if path.endswith(".py") or "/" in path:
        for place in (_folder(posixpath.join(folder, path)), _folder(path)):
            if is_within(place, folder) and _exists(tree, place):
                return Wanted(place + selector[len(path) :], place, seconds)
    return Wanted(selector, folder, seconds)


def _exists(tree: Tree, place: str) -> bool:
    # Unlike Path.exists, this says no to a name that is too long.
    return not place.startswith(("/", "..")) and os.path.exists(tree.root / place)  # noqa: PTH110


def _home(batch: Batch, place: str) -> tuple[Path, Path]:
    """The nearest project with settings, in which pytest starts, and the nearest folder with settings."""
    root = batch.tree.root
    if not place or batch.command or not _exists(batch.tree, place):
        return root, root
    above = (root / each for each in (Path(place), *Path(place).parents))
    folders = [*(each for each in above if has_settings(each) or is_own_project(root, each)), root]
    projects = (each for each in folders if has_manifest(each) or is_own_project(root, each))
    return next(projects, root), folders[0]


def _nested_settings(batch: Batch) -> list[str]:
    """The folders with settings, innermost first, unless the root has its own."""
    root = batch.tree.root
    if batch.command or has_settings(root):
        return []
    folders = {
        posixpath.dirname(path) for path in batch.tree.files if path.endswith((*SETTINGS_FILES, *MANIFESTS))
    }
    own = (each for each in folders if has_settings(root / each) or is_own_project(root, root / each))
    return sorted(own, reverse=True)


def _by_settings(tree: Tree, wanted: Wanted, nested: Sequence[str]) -> list[Wanted]:
    """A selector is put to each folder with its own settings that seems to define it."""
    below = [folder for folder in nested if is_within(folder, wanted.place)]
    if not below:
        return [wanted]
    files = grouped(
        (next((folder for folder in below if is_within(file, folder)), wanted.place), file)
        for file in tree.files
        if is_test_file(file) and is_within(file, wanted.place)
    )
    places = [place for place in files if seem_defined(tree, files[place], [wanted.selector])]
    return [replace(wanted, place=place) for place in places] or [wanted]


def records_of(tree: Tree, session: Session, asked: Sequence[Wanted]) -> list[list[Record]]:
    found: list[list[Record]] = [[] for _ in asked]
    for name, positions in session.covered.items():
        for at in positions:
            found[at] += session.tests.get(name, ())
    for name, record in session.unloaded.items():
        for at in _hidden_by(tree, name, asked):
            found[at].append(record)
    return [without_passes(some, session.run_error) for some in found] if session.run_error else found


def _hidden_by(tree: Tree, unloaded: str, asked: Sequence[Wanted]) -> Iterator[int]:
    path = unloaded.partition("::")[0]
    below = [file for file in tree.files if is_within(file, path) and is_test_file(file)] or [path]
    for place in {each.place for each in asked}:
        group = {at: each.selector for at, each in enumerate(asked) if each.place == place}
        files = [file for file in below if is_within(file, place)]
        if not files and place and is_within(place, unloaded):
            files = [place]
        defined = seem_defined(tree, files, group.values(), unloaded)
        yield from (at for at, selector in group.items() if selector in defined)


def seem_defined(tree: Tree, files: Iterable[str], selectors: Iterable[str], within: str = "") -> set[str]:
    names = (
        name
        for file in files
        for name in _definitions(file, text_or_empty(tree.root / file))
        if is_within(name, within)
    )
    spellings = {spelling for name in names for spelling in spelled(name)}
    # A class may inherit a test and a module may import one, so naming the holder is enough.
    heads = {selector: selector.partition("[")[0] for selector in selectors}
    holders = {selector: _holder(head, within) for selector, head in heads.items()}
    found = Matcher([*heads.values(), *holders.values()]).covering(spellings)
    return {selector for selector in heads if heads[selector] in found or holders[selector] in found}


def _holder(selector: str, within: str) -> str:
    return selector if "::" in within or "*" in selector else selector.rpartition("::")[0] or selector


@lru_cache(maxsize=4096)
def _definitions(file: str, text: str) -> list[str]:
    names = [file]
    enclosing: list[tuple[int, str]] = []
    for indent, kind, name in _DEFINITION.findall(text):
        enclosing = [each for each in enclosing if each[0] < len(indent)]
        names.append("::".join([file, *(outer for _, outer in enclosing), name]))
        if kind == "class":
            enclosing.append((len(indent), name))
    return names
