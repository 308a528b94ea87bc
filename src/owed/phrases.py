"""Small turns of phrase that every layer needs. What they leave out, they count."""

import os
import shlex
from collections.abc import Sequence
from itertools import groupby

_EXCERPT_LINES = 14
_LINE_CHARS = 300


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_names(names: Sequence[str], most: int, *, between: str = ", ") -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + rest


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """For the excerpt of a result whose JSON has them all."""
    rest = [f"and {len(lines) - most:,} more, listed by --format json"] if len(lines) > most else []
    return [*lines[:most], *rest]


def few_lines(text: str) -> str:
    lines = [one_line(line) for line in text.strip("\n").split("\n")]
    omitted = len(lines) - _EXCERPT_LINES
    if omitted > 1:
        half = _EXCERPT_LINES // 2
        lines = [*lines[:half], f"[{omitted} lines left out]", *lines[-half:]]
    return "\n".join(lines)


def one_line(text: str) -> str:
    line = text.replace("\n", " ").rstrip()
    omitted = len(line) - _LINE_CHARS
    return f"{line[:_LINE_CHARS]} [{omitted} characters left out]" if omitted > 40 else line


def printable(path: str) -> str:
    """A file name need not be UTF-8, and a report must be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def shell_word(word: object) -> str:
    """For a command that is suggested."""
    return shlex.quote(str(word))


def line_ranges(lines: Sequence[int], among: Sequence[int]) -> str:
    """Such as `3-5, 9`. A range goes on over the lines that are not `among`, such as blank ones."""
    runs = (list(run) for is_in, run in groupby(among, key=set(lines).__contains__) if is_in)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
