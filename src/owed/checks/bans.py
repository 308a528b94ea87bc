"""Bans: code that a contract or its parents forbid is searched for in the project's own source.

One pass serves all bans, and a file is parsed only if it holds a banned text.
"""

from collections.abc import Iterable, Iterator

from owed.checks.code_search import Pattern
from owed.checks.protocol import Job
from owed.contract.bans import Ban, Unreadable, read_bans
from owed.contract.paths import Globs, composed
from owed.languages.files import Role, is_test, is_vendored, role_of
from owed.languages.syntax.source import Source
from owed.model.facts import BanSearch, Fact, Unchecked
from owed.model.obligations import ban_bullets
from owed.model.results import CodeSnippet
from owed.policy.limits import places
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


def collect(job: Job) -> Iterator[Fact]:
    bullets = [
        (contract.path, bullet) for contract in job.contracts for bullet in ban_bullets(contract).items()
    ]
    read = {bullet: read_bans(bullet[0], negated=bullet[1]) for bullet in {bullet for _, bullet in bullets}}
    wanted = {ban for bans in read.values() for ban in bans if isinstance(ban, Ban)}
    # Anywhere but under Must NOT, a bullet that bans no code is a path or a requirement.
    unread = {
        bullet: [ban for ban in bans if isinstance(ban, Unreadable) and bullet[1]]
        for bullet, bans in read.items()
    }
    searches = _search(
        job.tree, wanted.union(ban.lead for bans in unread.values() for ban in bans if ban.lead)
    )
    for path, bullet in bullets:
        done = [searches[ban] for ban in read[bullet] if isinstance(ban, Ban)]
        if any(found.searched for found in done):
            yield BanSearch(
                contract=path,
                bullet=bullet[0],
                files_searched=max(found.searched for found in done),
                patterns=tuple(dict.fromkeys(each for found in done for each in found.ban.patterns)),
                matched=tuple(dict.fromkeys(each for found in done for each in found.matched)),
                violations=tuple(dict.fromkeys(each for found in done for each in found.violations)),
            )
        for note in dict.fromkeys(_notes(done, unread[bullet], searches)):
            yield Unchecked(contract=path, layer="structural", reason=f'"{bullet[0]}": {note}')


def _notes(done: list[Search], unread: list[Unreadable], searches: dict[Ban, Search]) -> Iterator[str]:
    for found in done:
        if not found.searched:
            yield "there is no source file where it applies"
        if found.in_tests:
            yield f'test code is left out, and has it at {places(found.in_tests)}; add "anywhere" to cover it'
        if found.in_vendored:
            yield f"vendored code is left out, and has it at {places(found.in_vendored)}"
    for ban in unread:
        suspects = list(dict.fromkeys(searches[ban.lead].violations)) if ban.lead else []
        yield f"{ban.reason}; look at {places(suspects)}" if suspects else ban.reason


def _search(tree: Tree, bans: Iterable[Ban]) -> dict[Ban, Search]:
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
