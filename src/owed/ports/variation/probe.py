"""A case as data that `explore` can vary and shrink. Each kind of case has a subclass of `Probe`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import ClassVar, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Case, Contract
from owed.ports.model import Trial
from owed.ports.variation import json_tree
from owed.ports.variation.json_tree import Node

MISSING_FILE = "missing.txt"
_NUMBERS = ("2", "1", "3", "0", "10", "-1", "+2", "1K", "010", "1.5", "4294967296", "9" * 20)
# The first pattern that a value's name matches says what it is. Failing that, its description does.
_VALUES = (
    (r"keydef|^key$|^pos", ("2", "1,1", "2,2n", "1.2", "2r", "0", "9")),
    (r"list|range|fields$", ("2", "1", "1,3", "2-", "-2", "1-2", "3,1", "0", "2-1", "99")),
    (r"delim|sep|^char", (",", " ", ":", "\t", "a", "ab", "é", "\\0")),
    (r"format|fmt", ("%s", "%d", "%5.2f", "%g", "x", "%", "%%", "\\n")),
    (r"regex|pattern|^p?[be]?re$|glob|expr", ("a", "^a", ".", "[a-c]+", "A", "a|b", "*", "(", "\\")),
    (r"suffix|^ext", (".txt", "a", ".", "/")),
    (r"\bdate|time|duration", ("2020-02-29", "@0", "1s", "1", "2021-02-29")),
    (r"^[nwc]$|num|int$|count|size|width|col|bytes|lines|len|depth|float|max|min|level|digits", _NUMBERS),
)
_ANYTHING = ("a", "2", ",", "1", "A", "a b", "é", "0", "-1")


class Flag(Struct, frozen=True):
    spellings: tuple[str, ...]
    value: Literal["required", "optional"] | None = None
    hint: str = ""
    """What the help calls its value, such as `NUM`. Two words for a flag that takes two."""
    choices: tuple[str, ...] = ()
    description: str = ""


def uses(arguments: Sequence[str], flags: Iterable[Flag]) -> Iterator[tuple[Flag, int, int | None]]:
    """Each flag given, the index of its word, and the index of its value if that is a word of its own."""
    by_spelling = {spelling: flag for flag in flags for spelling in flag.spellings}
    words = enumerate(arguments)
    for index, word in words:
        if word == "--":
            return
        name, equals, _ = word.partition("=")
        given: list[Flag] = []
        wants_more = False
        if name in by_spelling:
            given, wants_more = [by_spelling[name]], not equals
        elif word.startswith("--"):
            longer = {flag for spelling, flag in by_spelling.items() if spelling.startswith(name)}
            if len(longer) == 1 or name[1:] in by_spelling:
                given, wants_more = [by_spelling.get(name[1:]) or longer.pop()], not equals
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                if not (flag := by_spelling.get(f"-{letter}")):
                    break
                given.append(flag)
                if flag.value:
                    wants_more = end == len(word)
                    break
        for flag in given:
            value = next(words, None) if wants_more and flag.value == "required" else None
            yield flag, index, value[0] if value else None


def used_in(arguments: Sequence[str], flags: Iterable[Flag]) -> set[Flag]:
    return {flag for flag, _, _ in uses(arguments, flags)}


def out_of_scope(contract: Contract, flags: Iterable[Flag]) -> set[Flag]:
    text = "\n".join(item for each in contract.lineage for item in each.out_of_scope)
    named = set(re.findall(r"(?<![\w-])--?[A-Za-z0-9?][\w-]*", text, re.ASCII))
    return {flag for flag in flags if not named.isdisjoint(flag.spellings)}


def values_for(flag: Flag, files: Sequence[tuple[str, bytes]] = ()) -> Sequence[str]:
    """Those likely to work come first, and then the edges."""
    if not flag.value:
        return ()
    hint = flag.hint.lower()
    if re.search(r"file|path|^f$|dir|out", hint) and not flag.choices:
        present = [name for name, _ in files][:2]
        return (*present, "new.txt", "-", ".", f"missing/{MISSING_FILE}", "")
    kinds = (
        values
        for text in (hint, flag.description.lower())
        for kind, values in _VALUES
        if re.search(kind, text)
    )
    likely = next(kinds, _ANYTHING)
    return tuple(dict.fromkeys((*flag.choices, *(likely[:2] if flag.choices else likely), "x", "")))


_T = TypeVar("_T")
_MOST_PIECES = 16
_MOST_PLACES = 24


class Probe(Struct, frozen=True, kw_only=True):
    takes_flags: ClassVar[bool] = False

    arguments: tuple[str, ...] = ()
    stdin: bytes = b""
    files: tuple[tuple[str, bytes], ...] = ()
    """In the working directory. A name that ends in `/` is an empty folder."""
    scenario: str = ""
    """The name of the one that it grew from."""
    setup: Trial = Trial(cases=())
    """Its environment and time limit, and `Files:` if it does not write its own."""

    def cases(self, program: str) -> tuple[Case, ...]:
        """As a contract would hold them."""
        raise NotImplementedError

    def title(self, program: str) -> Sequence[str]:
        """The words that name a scenario made of it."""
        return (program, *self.arguments)

    def size(self) -> int:
        return sum(map(len, (*self.arguments, self.stdin, *(content for _, content in self.files))))

    def features(self) -> tuple[set[str], list[bytes]]:
        """Its traits apart from flags and data, and that data. Differences are grouped by both."""
        raise NotImplementedError

    def edge_cases(self, flags: Sequence[Flag]) -> list[Iterator["Probe"]]:
        """A queue for each place that holds data. Each probe in it changes one thing."""
        raise NotImplementedError

    def mutated(self, flags: Sequence[Flag], random: Random) -> "Probe":
        """With one random change."""
        raise NotImplementedError

    def lookalike(self, seeds: Sequence["Probe"], flags: Sequence[Flag], random: Random) -> "Probe":
        """With fresh data of the same shape."""
        raise NotImplementedError

    def shrunk(self) -> Iterator["Probe"]:
        """The largest cuts first. Each is itself or strictly simpler, so that shrinking ends."""
        raise NotImplementedError

    def misused(self, flags: Sequence[Flag]) -> Iterator["Probe"]:
        """Wrong command lines, and other ways to pass the same input. Only if it `takes_flags`."""
        raise NotImplementedError

    def with_flag(self, flag: Flag, flags: Sequence[Flag]) -> Iterator["Probe"]:
        """Uses of one flag, the likeliest first. Only if it `takes_flags`."""
        raise NotImplementedError


def trial_of(probe: Probe, program: str) -> Trial:
    return replace(probe.setup, cases=probe.cases(program))


def line_of(probe: Probe, program: str) -> str:
    return trial_of(probe, program).text


def simpler(probe: Probe) -> Iterator[Probe]:
    seen = {probe}
    for candidate in probe.shrunk():
        if candidate not in seen:
            seen.add(candidate)
            yield candidate


def smaller(content: bytes) -> Iterator[bytes]:
    if not content:
        return
    yield b""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", content)
    yield from map(b"".join, without_parts(lines))
    if values := json_tree.read(content):
        yield from (
            text for each in _pruned(values) if len(text := json_tree.write(each, content)) < len(content)
        )
    # The final newline stays for as long as it can, since to lack one is a trait of its own.
    body = content.removesuffix(b"\n")
    for rest in without_parts(body.decode(errors="surrogateescape")):
        yield "".join(rest).encode(errors="surrogateescape") + content[len(body) :]


def _pruned(values: json_tree.Values) -> Iterator[json_tree.Values]:
    places = sorted(json_tree.places(values), key=lambda place: len(place[0]))[:_MOST_PLACES]
    yield from ((node,) for _, node in places)
    yield from (json_tree.put(values, path) for path, _ in places)
    yield from (json_tree.put(values, path, Node(b"0")) for path, _ in places)


def without_parts(items: Sequence[_T]) -> Iterator[list[_T]]:
    """Without a half, then a quarter, and so on. Of a long sequence, small parts are cut only at the ends."""
    size = len(items)
    while size:
        size = (size + 1) // 2
        starts = range(0, len(items), size)
        for at in reversed(starts if len(starts) <= _MOST_PIECES else (0, len(items) - size)):
            yield [*items[:at], *items[at + size :]]
        if size == 1:
            return
