"""Bans: code that a contract or its parents forbid is searched for in the project's own source.

One pass serves all bans, and a file is parsed only if it holds a banned text.
"""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from owed.checks.protocol import Job
from owed.contract.bans import Ban, Unreadable, read_bans
from owed.contract.paths import Globs, composed
from owed.languages.files import Role, is_test, is_vendored, role_of
from owed.languages.syntax.source import Source, span_at
from owed.model.facts import BanSearch, Fact, Unchecked
from owed.model.obligations import ban_bullets
from owed.model.results import CodeSnippet
from owed.policy.limits import places
from owed.repo.tree import Tree
from owed.state.decoding import decode, encoding_of

_GAP = r"(?:\s|\\\r?\n|/\*[\s\S]*?\*/|(?://|#).*\n)"
_TOKEN = re.compile(r"\w+|\s+|::|->|[=!<>]=+|.")
_SPACED = {".", "(", ")", "[", "]", ",", "::", "->", "=", "==", "!=", "===", "!=="}
_NAME_OR_CALL = re.compile(r"[.@]?[^\W\d][\w$]*(?:(?:\.|::|->)\w+)*(?:\.|::|!)?(?:\(.*)?")
_COMMENT = re.compile(
    r"#\s|//|/\*|<!--|#?(?:TODO|FIXME|XXX|HACK|noqa|nolint|NOLINT|nosec)\b|@ts-|eslint-disable"
    r"|#?type:\s*ignore|pylint:|pragma: no"
)
_LONGEST_LINE = 200


class Hit(Struct, frozen=True):
    line: int
    content: str
    in_test: bool
    """In a test that stands among the code."""


class Pattern:
    """`name()` and `name(...)` mean a call with any arguments."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_comment = _COMMENT.match(text) is not None
        self.is_code = not self.is_comment and _NAME_OR_CALL.fullmatch(text) is not None
        sought = re.sub(r"(?<=[\w!])\((?:\.\.\.|\.\.|…)?\);?$", "(", text)
        self._words = [word.encode() for word in re.findall(r"\w+", sought)]
        self._regex = re.compile(_expression(_TOKEN.findall(sought)))
        self._sought = sought

    def may_be_in(self, content: bytes) -> bool:
        return all(map(content.__contains__, self._words))

    def hits(self, source: Source, *, in_sentences: bool) -> Iterator[Hit]:
        """One for each line. The file is parsed only if its text matches.

        A name in a string of several words is a mention, unless `in_sentences`. In a string of one word
        it is an import, an address or a look-up by name.
        """
        other = source.grammar.other_spelling(self._sought)
        regex = re.compile(f"{self._regex.pattern}|{other}") if other else self._regex
        position = 0
        while match := regex.search(source.text, position):
            at = match.start()
            position = at + 1
            if not self.is_comment and span_at(source.comment_spans, at):
                continue
            string = span_at(source.string_spans, at) if self.is_code and not in_sentences else None
            if string and len(source.text[string.start : string.end].split()) > len(self.text.split()):
                continue
            line = source.line_span(at)
            position = line.end + 1
            content = source.text[line.start : line.end].strip()
            if len(content) > _LONGEST_LINE:
                start = max(line.start, at - _LONGEST_LINE // 2)
                part = source.text[start : min(line.end, start + _LONGEST_LINE)]
                content = f"{part} [part of a line of {len(content)} characters]"
            yield Hit(source.line_at(at), content, span_at(source.test_spans, at) is not None)


def _expression(tokens: list[str]) -> str:
    first, last = tokens[0], tokens[-1]
    # The check on what precedes comes after the first token, so that `re` can scan for a literal.
    parts = [re.escape(first)]
    if first[0].isascii() and (first[0].isalnum() or first[0] == "_"):
        parts.append(rf"(?<!\w{re.escape(first)})")
    elif first.endswith("="):
        parts.append(rf"(?<![=!<>]{re.escape(first)})")
    for index, token in enumerate(tokens[1:], 1):
        before = tokens[index - 1]
        if token.isspace():
            between_words = before[-1].isalnum() and tokens[index + 1][0].isalnum()
            parts.append(_GAP + ("++" if between_words else "*+"))
            continue
        if not before.isspace() and (token in _SPACED or before in _SPACED):
            parts.append(_GAP + "*+")
        parts.append("['\"]" if token in "'\"" else re.escape(token))
        if token.endswith("=") and token != "=":
            parts.append("(?!=)")
    if last[-1].isascii() and last[-1].isalnum():
        parts.append(r"(?!\w)")
    elif last.endswith(("=", "!")):
        parts.append("(?!=)")
    return "".join(parts)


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
