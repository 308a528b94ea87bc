"""One pass over the project's source for all bans. A file is parsed only if it holds a banned text."""

from collections.abc import Iterable

from owed.checks.code_search import Pattern
from owed.contract.bans import Ban
from owed.contract.globs import Globs, composed
from owed.languages.files import Role, is_test, is_vendored, role_of
from owed.languages.syntax.source import Source
from owed.model.results import CodeSnippet
from owed.repo.tree import Tree
from owed.state.decoding import decode, encoding_of


class Search:
    """One ban, and what has been found of it."""

    def __init__(self, ban: Ban) -> None:
        self.ban = ban
        self.searched = 0
        self.matched: list[str] = []
        self.violations: list[CodeSnippet] = []
        self.in_tests: list[CodeSnippet] = []
        self.in_vendored: list[CodeSnippet] = []
        self._patterns = [Pattern(text) for text in ban.patterns]
        self._within = _globs(ban.within)
        self._outside = _globs(ban.outside)

    def covers(self, path: str) -> bool:
        path = composed(path)
        if self._within and not self._within.first_match(path):
            return False
        return not (self._outside and self._outside.first_match(path))

    def candidates(self, content: bytes, role: Role) -> list[Pattern]:
        """In settings, a name is not a use of it, unless the ban is on the text or names the file."""
        names_count = role == "code" or self.ban.in_sentences or self._within is not None
        return [
            pattern
            for pattern in self._patterns
            if pattern.may_be_in(content) and (names_count or not pattern.is_code)
        ]

    def look(self, source: Source, pattern: Pattern) -> None:
        test_file = is_test(source.path)
        if test_file and self.ban.in_tests is False:
            return
        for hit in pattern.hits(source, in_sentences=self.ban.in_sentences):
            snippet = CodeSnippet(file=source.path, line=hit.line, content=hit.content)
            applies = self.ban.in_tests if test_file or hit.in_test else self.ban.in_code
            if applies is None:
                self.in_tests.append(snippet)
            elif applies and is_vendored(source.path) and not any(map(is_vendored, self.ban.within)):
                self.in_vendored.append(snippet)
            elif applies:
                self.violations.append(snippet)
                self.matched.append(pattern.text)


def search(tree: Tree, bans: Iterable[Ban]) -> dict[Ban, Search]:
    searches = {ban: Search(ban) for ban in bans}
    for path in tree.files if searches else ():
        role = role_of(path)
        if role != "other" and (covering := [found for found in searches.values() if found.covers(path)]):
            _search_file(tree, path, role, covering)
    return searches


def _search_file(tree: Tree, path: str, role: Role | None, searches: list[Search]) -> None:
    content = tree.read(path)
    if role is None and not content.startswith(b"#!"):
        return
    if encoding_of(content) != "utf-8":
        content = decode(content).encode()
    source = None
    for found in searches:
        found.searched += 1
        for pattern in found.candidates(content, role or "code"):
            source = source or Source(path, decode(content))
            # A NUL makes a file of unknown kind binary, but does not excuse one in a known language.
            if source.language or "\0" not in source.text:
                found.look(source, pattern)


def _globs(paths: tuple[str, ...]) -> Globs | None:
    """Each is a file, a folder or a glob. Without a `/` it may lie at any depth."""
    rooted = [path.strip("/") if "/" in path else f"**/{path}" for path in paths]
    return Globs([each for path in rooted for each in (path, f"{path}/**")], "a ban") if paths else None
