"""How a JavaScript test is named, and which selectors mean it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from owed.languages.runners.matching import Matcher, spellings
from owed.languages.runners.protocol import Query

Titles = tuple[str, ...]

# A space is how `jest -t` and `vitest -t` spell a full name.
_JOINERS = (" > ", " › ", "::", " ")
_SEPARATOR = re.compile(r" [>›] |::")
_PLACEHOLDER = re.compile(r"%[psdifjoO#$]|\$\{[^}]*\}|\$[\w#]+(?:\.\w+)*")


def full_name(file: str, titles: Titles) -> str:
    return " > ".join((file, *titles))


def spell(file: str, titles: Titles) -> set[str]:
    folders = file.split("/")
    slashes = ["/"] * (len(folders) - 1)
    segments = [*folders, *titles]
    return {name for joiner in _JOINERS for name in spellings(segments, slashes + [joiner] * len(titles))}


def parts(selector: str) -> list[str]:
    return _SEPARATOR.split(selector)


def as_glob(template: str) -> str:
    """The title of an `each` table or a template string, with a star for each value."""
    return _PLACEHOLDER.sub("*", template)


def in_package(query: Query, file: str, package_name: str | None) -> bool:
    if query.package is None or query.package == package_name:
        return True
    folder = posixpath.normpath(query.package)
    return folder == "." or f"/{folder}/" in f"/{file}"


class Selection:
    """The queries that are put to one file."""

    def __init__(self, file: str, source: str, queries: Iterable[Query]) -> None:
        self.file = file
        self.queries = list(queries)
        self._plain: defaultdict[str, list[Query]] = defaultdict(list)
        self._tables: defaultdict[str, list[Query]] = defaultdict(list)
        for query in self.queries:
            selector = query.filter.removeprefix("./")
            self._plain[selector].append(query)
            templates = [part for part in parts(selector) if as_glob(part) != part]
            if templates and all(template in source for template in templates):
                self._tables[as_glob(selector)].append(query)
        self._plain_matcher, self._table_matcher = Matcher(self._plain), Matcher(self._tables)

    @property
    def selectors(self) -> Sequence[str]:
        return list(self._plain)

    @property
    def templates(self) -> Sequence[str]:
        return list(self._tables)

    def covering(self, titles: Titles, *, each: bool = False) -> set[Query]:
        """The queries that mean this test, suite or (without titles) file."""
        names = spell(self.file, titles)
        found = {query for name in self._plain_matcher.covering(names) for query in self._plain[name]}
        if each:
            found.update(q for name in self._table_matcher.covering(names) for q in self._tables[name])
        return found

    def below(self, titles: Titles) -> set[Query]:
        """The queries that spell their way through this test or suite to something inside it."""
        last = titles[-1] if titles else self.file.rpartition("/")[2]
        names = [name for name in spell(self.file, titles) if name.endswith(last)]
        starts = tuple(name + joiner for name in names for joiner in _JOINERS[:-1])
        return {
            query for name, queries in self._plain.items() if name.startswith(starts) for query in queries
        }
