"""From selectors to what `go test -run` can be asked for. Subtests have no names until their parent runs."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from owed.languages.go.gotest.sources import Test
from owed.languages.runners.matching import Matcher
from owed.languages.runners.protocol import Query
from owed.languages.runners.reading import text_or_empty
from owed.repo.tree import Tree


class Unit(Struct, frozen=True):
    """A test, or just one path of subtests in it."""

    test: Test
    subtest: str = ""

    @property
    def name(self) -> str:
        return f"{self.test.name}/{self.subtest}" if self.subtest else self.test.name

    @property
    def pattern(self) -> str:
        levels = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", level) for level in self.name.split("/"))
        return "/".join(f"^{level}$" for level in levels)


class Selection:
    def __init__(self, tree: Tree, tests: Sequence[Test], queries: Sequence[Query]) -> None:
        self.units: dict[Unit, list[Query]] = {}
        self.guesses: set[tuple[Unit, Query]] = set()
        """Tests that are run only to see whether they have a subtest that the query means."""
        self._queries: dict[str, list[Query]] = {}
        for query in queries:
            for selector in {query.filter, _as_go_writes(query.filter)}:
                self._queries.setdefault(selector, []).append(query)
        self._matcher = Matcher(self._queries)

        self._choose_by_name(tests)
        placed = {query for found in self.units.values() for query in found}
        texts: dict[str, str] = {}
        for query in queries:
            if query not in placed or query.filter.startswith("*"):
                texts = texts or {
                    file: text_or_empty(tree.root / file) for file in {test.file for test in tests}
                }
                self._guess(query, tests, texts)

    def covering(self, test: Test, name: str) -> set[Query]:
        selectors = self._matcher.covering(test.spellings(name))
        return {
            query for each in selectors for query in self._queries[each] if test.package.is_in(query.package)
        }

    def _choose_by_name(self, tests: Sequence[Test]) -> None:
        splits: dict[str, list[tuple[Query, str]]] = {}
        for query in dict.fromkeys(query for found in self._queries.values() for query in found):
            for parent, subtest in _splits(_as_go_writes(query.filter)):
                splits.setdefault(parent, []).append((query, subtest))
        parents = Matcher(splits)
        for test in tests:
            whole = self.covering(test, test.name)
            for query in whole:
                self._add(Unit(test), query)
            own_names = (name for name in test.spellings(test.name) if name.endswith(test.name))
            for parent in parents.covering(own_names) if splits else ():
                for query, subtest in splits[parent]:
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


def _splits(selector: str) -> Iterator[tuple[str, str]]:
    for slash in re.finditer("/", selector):
        yield selector[: slash.start()], selector[slash.end() :]
