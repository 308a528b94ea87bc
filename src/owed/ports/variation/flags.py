"""The original's flags: which ones a call uses, and values worth giving them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from owed.model.contract import Contract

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
