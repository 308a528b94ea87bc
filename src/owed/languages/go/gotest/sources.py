"""The tests that Go source defines, and what `go test -run` can be asked for.

An event counts only for one of these tests, since a test can print events. Subtests have no names until
their parent runs.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from owed.languages.runners.common import text_or_empty, with_lines
from owed.languages.runners.matching import Index, path_tails
from owed.languages.runners.protocol import Query
from owed.model.facts import Outcome, Record
from owed.repo.tree import Tree

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"|\bfunc\s+((?:Test|Fuzz|Example)(?![a-z])\w*)\s*\((?!\s*\w*\s*\*\w*\.?M\b)",
    re.DOTALL,
)
_MODULE = re.compile(r'^\s*module\s+\(?\s*"?([^\s"]+)', re.MULTILINE)
_CONSTRAINT = re.compile(r"^//(?:go:build| \+build) ", re.MULTILINE)
_OUTPUT = re.compile(r"//\s*(?:unordered )?output:", re.IGNORECASE)
# Go numbers the second and later subtests of one name.
_REPEAT = r"(?:#\d\d+)"
_PLATFORM = re.compile(
    r"_(?:aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1"
    r"|windows|zos|386|amd64|arm|arm64|loong64|mips(?:64)?(?:le)?|ppc64(?:le)?|riscv64|s390x|wasm)_test\.go$"
)


class Package(Struct, frozen=True):
    module: Path
    """The folder of its go.mod, or the code root when there is none."""
    folder: str
    """Relative to the code root."""
    import_path: str
    has_module: bool = True

    def test_id(self, name: str) -> str:
        if self.folder == "." and not self.has_module:
            # The folder's name is this checkout's alone, and a contract must not rest on it.
            return name
        return f"{self.import_path if self.folder == '.' else self.folder}::{name}"

    def is_in(self, wanted: str | None) -> bool:
        """Whether `Package:` names it: by folder, by the end of its import path, or with `/...` above it."""
        if wanted is None:
            return True
        name = os.path.normpath(wanted.removesuffix("..."))
        if wanted.endswith("..."):
            return name == "." or any(
                f"{own}/".startswith(f"{name}/") for own in (self.folder, self.import_path)
            )
        if wanted.startswith("."):
            return name == self.folder
        return any(f"/{own}".endswith(f"/{name}") for own in (self.folder, self.import_path))


class Test(Struct, frozen=True):
    package: Package
    name: str
    file: str
    line: int
    is_conditional: bool
    """Go may rightly leave it out: it has a build constraint, or is an example with no output."""

    @property
    def id(self) -> str:
        return self.package.test_id(self.name)

    def record(self, name: str, outcome: Outcome, reason: str = "") -> Record:
        test_id = self.package.test_id(name)
        return Record(name=test_id, outcome=outcome, reason=reason, file=self.file, line=self.line)

    def spellings(self, name: str) -> Iterator[str]:
        """The ways to write this test or, as `name`, one of its subtests."""
        for each in {name, re.sub(rf"{_REPEAT}(?=/|$)", "", name)}:
            yield from self._spellings(each)

    def _spellings(self, name: str) -> Iterator[str]:
        levels = name.split("/")
        paths = ["/".join(levels[: depth + 1]) for depth in range(len(levels))]
        for first in range(len(levels)):
            yield from ("/".join(levels[first : last + 1]) for last in range(first, len(levels)))
        folder = self.package.folder
        homes = {
            *path_tails(folder),
            *path_tails(self.package.import_path),
            *path_tails(self.file),
            f"./{folder}",
        }
        for home in homes - {".", "./."}:
            yield home
            yield from (f"{home}{joiner}{path}" for joiner in ("::", ".") for path in paths)
        yield from (str(parent) for parent in Path(folder).parents if parent.name)


def find_tests(tree: Tree) -> list[Test]:
    packages: dict[str, Package] = {}
    tests: list[Test] = []
    for file in tree.files:
        if not file.endswith("_test.go") or any(map(_is_ignored, file.split("/"))):
            continue
        folder = file.rpartition("/")[0] or "."
        if folder not in packages:
            packages[folder] = _package(tree.root, folder)
        text = text_or_empty(tree.root / file)
        constrained = bool(_PLATFORM.search(file) or _CONSTRAINT.search(text))
        for found, line in with_lines(_TOKEN, text):
            if name := found[1]:
                silent = name.startswith("Example") and not _OUTPUT.search(
                    text[found.start() :].partition("\n}")[0]
                )
                tests.append(Test(packages[folder], name, file, line, constrained or silent))
    return tests


def _is_ignored(part: str) -> bool:
    return part in ("testdata", "vendor") or part.startswith(("_", "."))


def _package(root: Path, folder: str) -> Package:
    path = root / folder
    for module in (path, *path.parents):
        if found := _MODULE.search(text_or_empty(module / "go.mod")):
            return Package(module, folder, "/".join([found[1], *path.relative_to(module).parts]))
    return Package(root, folder, path.name, has_module=False)


class Unit(Struct, frozen=True):
    """A test, or just one path of subtests in it."""

    test: Test
    subtest: str = ""

    @property
    def name(self) -> str:
        return f"{self.test.name}/{self.subtest}" if self.subtest else self.test.name

    @property
    def pattern(self) -> str:
        top, *levels = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", level) for level in self.name.split("/"))
        return "/".join([f"^{top}$", *(f"^{level}{_REPEAT}?$" for level in levels)])


class Selection:
    def __init__(self, tree: Tree, tests: Sequence[Test], queries: Sequence[Query]) -> None:
        self.units: dict[Unit, list[Query]] = {}
        self.guesses: set[tuple[Unit, Query]] = set()
        """Tests that are run only to see whether they have a subtest that the query means."""
        self._queries = Index((text, q) for q in queries for text in {q.filter, _as_go_writes(q.filter)})
        self._choose_by_name(tests, queries)
        placed = {query for found in self.units.values() for query in found}
        unsure = [query for query in queries if query not in placed or query.filter.startswith("*")]
        texts = {file: text_or_empty(tree.root / file) for file in {test.file for test in tests if unsure}}
        for query in unsure:
            self._guess(query, tests, texts)

    def covering(self, test: Test, name: str) -> set[Query]:
        return {
            query
            for query in self._queries.covering(test.spellings(name))
            if test.package.is_in(query.package)
        }

    def _choose_by_name(self, tests: Sequence[Test], queries: Sequence[Query]) -> None:
        parents = Index((parent, (query, subtest)) for query in queries for parent, subtest in _splits(query))
        for test in tests:
            whole = self.covering(test, test.name)
            for query in whole:
                self._add(Unit(test), query)
            own_names = (name for name in test.spellings(test.name) if name.endswith(test.name))
            for query, subtest in parents.covering(own_names) if parents.by_selector else ():
                if query not in whole and test.package.is_in(query.package):
                    self._add(Unit(test, "" if "*" in subtest else subtest), query)

    def _guess(self, query: Query, tests: Sequence[Test], texts: dict[str, str]) -> None:
        """A subtest named without its parent is looked for in the files that spell its name."""
        last = _as_go_writes(query.filter).rpartition("/")[2].partition("#")[0]
        piece = max(last.split("*"), key=len)
        words = "[_ ]".join(map(re.escape, piece.split("_")))
        mention = re.compile(words if "*" in last else rf'["`]{words}["`]|\) {words}\(')
        files = {file for file, text in texts.items() if piece and mention.search(text)}
        for test in tests:
            unit = Unit(test)
            is_new = test.file in files and query not in self.units.get(unit, ())
            if is_new and test.package.is_in(query.package):
                self._add(unit, query)
                self.guesses.add((unit, query))

    def _add(self, unit: Unit, query: Query) -> None:
        found = self.units.setdefault(unit, [])
        if query not in found:
            found.append(query)


def _as_go_writes(selector: str) -> str:
    return re.sub(r"\s", "_", selector)


def _splits(query: Query) -> Iterator[tuple[str, str]]:
    selector = _as_go_writes(query.filter)
    for slash in re.finditer("/", selector):
        yield selector[: slash.start()], selector[slash.end() :]
