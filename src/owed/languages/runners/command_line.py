"""The contract's `test_command`, for the runners that add words to it and so start it without a shell."""

import re
import shlex
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Command(Struct, frozen=True):
    words: list[str]
    env: dict[str, str]
    """The variables that are set in front of the program."""


def read_command(line: str, root: Path) -> Command:
    """The program's path is made absolute, as it may start in a folder other than the code root."""
    try:
        words = [word for word in shlex.split(line) if word != "{selectors}"]
    except ValueError as error:
        raise OwedError("bad-command", f"`test_command` cannot be read: {error}; mend its quotes") from error
    env = {}
    while words and ASSIGNMENT.match(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words:
        raise OwedError("bad-command", "`test_command` names no program: add one, or remove the setting")
    program, *arguments = words
    return Command([str(root / program) if "/" in program else program, *arguments], env)
