"""unittest's own runner, and Django's, which is built on it. Tests have the names that pytest gives them."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from owed.languages.files import is_vendored
from owed.languages.python import pytest
from owed.languages.python.detection import django_starts, is_own_project, is_test_file, runner_of
from owed.languages.python.environments import project_folders
from owed.languages.python.naming import is_within
from owed.languages.python.pytest.session import Session, Wanted
from owed.languages.python.pytest.shadowed import with_shadowed
from owed.languages.runners.builds import nearest_folder
from owed.languages.runners.common import text_or_empty, with_lines
from owed.languages.runners.matching import grouped
from owed.languages.runners.protocol import EVERY_TEST, Answers, Batch, Query
from owed.model.facts import Record
from owed.repo.tree import Tree

_HOOK = "_owed_gate.python.unittest.hook"
# Then hands over to the `sitecustomize` that it hides.
_SITE = f"""import os, sys
import {_HOOK}
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = this
"""
_OTHER_TESTS = re.compile(r"_tests\.py$|(?:^|/)tests?/__init__\.py$")
_HAS_CASES = re.compile(r"^\s*class \w+\(|\bload_tests\b", re.MULTILINE)
_FUNCTION = re.compile(r"^(?:async )?def (test_(?!suite\b)\w+)\(\)", re.MULTILINE)


class _Session(Session):
    _files = ("python/unittest/hook.py",)
    _variables = "PYTHONPATH, and run the tests in one process"
    start: Sequence[str] = ()
    """The arguments to Python."""

    def _launch(self, plugin: Path, found: Path | None, env: dict[str, str]) -> list[str]:
        (plugin / "sitecustomize.py").write_text(_SITE)
        env["DJANGO_TEST_PROCESSES"] = "1"
        return [str(found / "bin" / "python") if found else "python3", *self.start]


class _Runner(Struct, frozen=True):
    name: str

    def detect(self, tree: Tree) -> bool:
        return runner_of(tree) == self.name

    def claims(self, tree: Tree, queries: Sequence[Query]) -> set[Query]:
        return pytest.claims(tree, queries)

    def run(self, batch: Batch) -> Answers:
        asked = [pytest.wanted_by(batch.tree, query, seconds) for query, seconds in batch.timeouts.items()]
        records: dict[Query, list[Record]] = {query: [] for query in batch.timeouts}
        known: set[str] = set()
        for session in self._sessions(batch, asked):
            session.run()
            for query, found in zip(records, pytest.records_of(batch.tree, session, asked), strict=True):
                records[query] += found
            known |= session.known
        if batch.whole and known:
            records[EVERY_TEST] += _functions(batch.tree, known)
        return Answers(with_shadowed(batch.tree, records), sorted(known))

    def list_tests(self, batch: Batch) -> Sequence[str]:
        return pytest.listed(self._sessions(batch, []))

    def _sessions(self, batch: Batch, asked: Sequence[Wanted]) -> Iterator[Session]:
        places = sorted({each.place for each in asked}) or [""]
        starts = list(django_starts(batch.tree) if self.name == "django" else _starts(batch, places))
        for folder, start in starts if starts and not batch.command else [("", ["-m", self.name, "test"])]:
            if any(is_within(place, folder) or is_within(folder, place) for place in places):
                session = _Session(batch, batch.tree.root / folder, asked, places)
                session.tool, session.start = self.name, start
                yield session


def _starts(batch: Batch, places: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """unittest's own search passes over every folder that is no package, so it is given the files."""
    tree = batch.tree
    own = (each for each in project_folders(tree) if is_own_project(tree.root, each))
    projects = [each.relative_to(tree.root).as_posix() for each in own]
    files = grouped(
        (nearest_folder(path, projects) or "", path)
        for path in tree.files
        if (is_test_file(path) or _OTHER_TESTS.search(path)) and not is_vendored(path)
        if any(is_within(path, place) for place in places)
        if path in places or _HAS_CASES.search(text_or_empty(tree.root / path))
    )
    for number, (folder, paths) in enumerate(files.items() or [("", [])]):
        (listing := batch.scratch / f"files-{number}").write_text(json.dumps(paths))
        yield folder, ["-c", f"import {_HOOK} as hook; hook.run_files({str(listing)!a})"]


def _functions(tree: Tree, known: set[str]) -> Iterator[Record]:
    """Those beside the tests that were found."""
    folders = {posixpath.dirname(name.partition("::")[0]) for name in known}
    reason = "unittest runs only the methods of a `TestCase`: move it into one"
    for path in (each for each in tree.files if is_test_file(each) and posixpath.dirname(each) in folders):
        for found, line in with_lines(_FUNCTION, text_or_empty(tree.root / path)):
            yield Record(name=f"{path}::{found[1]}", outcome="skipped", reason=reason, file=path, line=line)


UNITTEST, DJANGO = _Runner("unittest"), _Runner("django")
