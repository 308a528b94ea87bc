"""Finds a program's subcommands, nested ones too, and their flags: in its help, manuals and completions."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from owed.model.contract import Case
from owed.ports.documented.flags import flags_in, manual_as_help, manual_of
from owed.ports.launcher import locate
from owed.ports.model import Program, Run, Trial
from owed.ports.variation.probe import Flag

_WORD = r"[a-z][a-z\d]*(?:[-_:][a-z\d]+)*"
_ENTRY = re.compile(
    rf"(?m)^(?: {{1,8}}|\t)({_WORD})(?:, \w+| \(\w+\))*:?(?: [<\[A-Z]\S*)*(?:[ \t]{{2,}}|\t)(\S.*)"
)
_UNKNOWN = "no-such-subcommand"
_DEEPEST = 3
_HELP_SECONDS = 5.0

Words = tuple[str, ...]


class Subcommand(Struct, frozen=True):
    """With no words, the program itself."""

    words: Words
    flags: tuple[Flag, ...]
    description: str = ""
    help: str = ""


_found: dict[object, list[Subcommand]] = {}
"""A search asks before, during and after, and a large program takes hundreds of runs to answer."""


def subcommands_of(original: Program, run: Run) -> list[Subcommand]:
    """The program comes first, and then those that its own help lists, in that order."""
    files = (Path(word) for word in (locate(original), *original.argv[1:]) if word.startswith("/"))
    key = (original.name, original.argv, *(file.stat().st_mtime_ns for file in files if file.exists()))
    if key not in _found:
        _found[key] = _discover(original, run)
    return _found[key]


def _discover(original: Program, run: Run) -> list[Subcommand]:
    (text,) = ask(original, [("--help",)], run)
    if not flags_in(text):
        text += ask(original, [("-h",)], run)[0]
    found = [_read(original, (), "", text)]
    level = found
    for _ in range(_DEEPEST):
        named = {
            (*parent.words, word): description
            for parent in level
            for word, description in _named(original, parent, run).items()
            if word != "help" and word not in parent.words
        }
        level = _confirmed(original, named, run)
        found = found + level
    return found


def called(arguments: Sequence[str], commands: Sequence[Subcommand]) -> list[tuple[Subcommand, int]]:
    """The program and each subcommand that a call names, with the index at which its own arguments start."""
    by_words = {each.words: each for each in commands}
    chain = [(commands[0], 0)]
    for index, word in enumerate(arguments):
        if deeper := by_words.get((*chain[-1][0].words, word)):
            chain.append((deeper, index + 1))
        # A word after a flag may be its value. Any other is an operand, and ends the subcommands.
        elif not (word.startswith("-") or (index and arguments[index - 1].startswith("-"))):
            break
    return chain


def ask(original: Program, calls: Sequence[Words], run: Run) -> list[str]:
    lines = (shlex.join([original.name, *words]) for words in calls)
    captures = run(original, [Trial(cases=(Case("run", line, 0),), timeout=_HELP_SECONDS) for line in lines])
    texts = (b"\n".join((each.stdout[:200_000], each.stderr[:200_000])) for each in captures)
    return [re.sub(r".\x08|\x1b\[[\d;]*m", "", text.decode(errors="replace")) for text in texts]


def _confirmed(original: Program, named: dict[Words, str], run: Run) -> list[Subcommand]:
    """A word is a subcommand if the program answers it otherwise than one that it cannot know."""
    answers: dict[Words, str] = {}
    # The short one first, since the long one may start a manual's viewer.
    for flag in ("-h", "--help"):
        due = [words for words in named if not re.search(r"(?i)usage|\n\s+-", answers.get(words, ""))]
        unknown = list(dict.fromkeys((*words[:-1], _UNKNOWN) for words in due))
        asked = [*due, *unknown]
        said = dict(zip(asked, ask(original, [(*words, flag) for words in asked], run), strict=True))
        for words in due:
            refusal = said[(*words[:-1], _UNKNOWN)]
            is_in_usage = re.search(rf"(?m){_usage(original, words)}(?![\w-])", refusal)
            if is_in_usage or said[words] != refusal.replace(_UNKNOWN, words[-1]):
                answers[words] = "" if said[words] == refusal else said[words]
    return [_read(original, words, named[words], answers[words]) for words in named if words in answers]


def _read(original: Program, words: Words, description: str, text: str) -> Subcommand:
    completed = "\n".join(line for its, line in _completions(original) if its == words and line[:3] == "  -")
    flags = flags_in_any(text, manual_as_help(manual_of(original, words)), completed)
    return Subcommand(words, flags, description, text)


def flags_in_any(*texts: str) -> tuple[Flag, ...]:
    """Each as the first text that has it describes it."""
    flags: list[Flag] = []
    for text in texts:
        known = {spelling for flag in flags for spelling in flag.spellings}
        flags += [flag for flag in flags_in(text) if known.isdisjoint(flag.spellings)]
    return tuple(flags)


def _usage(original: Program, words: Words) -> str:
    """A pattern for a line of usage up to those words."""
    names = "|".join(re.escape(Path(each).name) for each in (original.name, *original.argv))
    return rf"^\s*(?i:usage:|or:)?\s*(?:{names})" + "".join(rf"(?: \[[^\]]*\])* {word}" for word in words)


def _named(original: Program, parent: Subcommand, run: Run) -> dict[str, str]:
    text = parent.help
    if not parent.words and (more := re.search(rf"{re.escape(original.name)} (help (?:-a|--all))\b", text)):
        text += ask(original, [tuple(more[1].split())], run)[0]
    found: list[tuple[str, str]] = []
    if re.search(r"(?i)commands?\b.*:\s*$|^\s*(?:sub)?commands\s*$", text, re.MULTILINE):
        found += _ENTRY.findall(text)
    for choices in re.findall(r"(?m)^ {1,4}\{([\w,-]+)\}", text):
        found += ((word, "") for word in choices.split(","))
    if parent.words or len(re.findall(rf"(?m){_usage(original, ())} ", text)) > 1:
        found += (
            (word, "") for word in re.findall(rf"(?m){_usage(original, parent.words)} \[?({_WORD})\b", text)
        )
    if not parent.words:
        pages = re.findall(
            rf"{re.escape(original.name)}\\?-({_WORD})(?:\\f.| )?\(1\)", manual_of(original, ())
        )
        found += ((word, "") for word in pages)
    found += ((line, "") for its, line in _completions(original) if its == parent.words and line[0] != " ")
    described = dict(reversed([pair for pair in found if pair[1]]))
    return {word: described.get(word, "") for word, _ in found}


def _completions(original: Program) -> Iterator[tuple[Words, str]]:
    """From fish's, the only ones that are not a program: a subcommand, or a flag as a line of help."""
    executable = Path(locate(original)).resolve()
    file = executable.parent.parent / f"share/fish/vendor_completions.d/{executable.name}.fish"
    lines = (
        file.read_text(errors="replace").splitlines() if len(original.argv) == 1 and file.is_file() else []
    )
    for line in lines:
        with suppress(ValueError):
            words = shlex.split(line) if line.startswith("complete ") else []
            given = dict(pairwise(words))
            within = tuple(re.findall(r"(?<!not )\b__fish_\w*(?:from|using_subcommand) (\w[\w-]*)", line))
            spellings = [dashes + given[key] for key, dashes in (("-s", "-"), ("-l", "--")) if key in given]
            if spellings:
                yield within, f"  {', '.join(spellings)}{' VALUE' * ('-r' in words)}  {given.get('-d', '')}"
            elif re.fullmatch(_WORD, given.get("-a", "")):
                yield within, given["-a"]
