"""What the runners share: reading `test_command` and sources, and describing a run that ended badly."""

import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.languages.runners.matching import V
from owed.model.facts import Record
from owed.model.results import Cause
from owed.process import Finished

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_TAIL_LINES = 12
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_DOES_NOT_LOAD = re.compile(r"\b(?:Import|ModuleNotFound|Syntax|Indentation|Tab)Error\b")
_EXCEPTION = re.compile(r"(?![\w.]*Assertion)[\w.]+(?:Error|Exception)\b|StopIteration")


class Command(Struct, frozen=True):
    words: list[str]
    env: dict[str, str]
    """The variables that are set in front of the program."""


def read_command(line: str, root: Path) -> Command:
    """The program's path is made absolute, as it may start in a folder other than the code root."""
    try:
        words = [word for word in shlex.split(line) if word != "{selectors}"]
    except ValueError as error:
        raise OwedError("bad-command", f"`test_command` cannot be read: {error}; fix its quotes") from error
    env = {}
    while words and ASSIGNMENT.match(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words:
        raise OwedError("bad-command", "`test_command` names no program: add one, or remove the setting")
    program, *arguments = words
    return Command([str(root / program) if "/" in program else program, *arguments], env)


def text_or_empty(file: Path) -> str:
    """A file that cannot be read is for the runner's own tool to complain about."""
    try:
        return file.read_text(encoding="utf-8", errors="replace").removeprefix("\ufeff")
    except (OSError, ValueError):
        return ""


def with_lines(pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], int]]:
    line, counted = 1, 0
    for found in pattern.finditer(text):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        yield found, line


def from_json(content: bytes | str, kind: type[V]) -> V | None:
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def cannot_list(reason: str) -> OwedError:
    return OwedError("cannot-list-tests", f"cannot list the tests: {reason}")


def without_passes(records: Iterable[Record], error: Record) -> list[Record]:
    """After an error of the whole run, no pass counts."""
    return [*(record for record in records if record.outcome != "passed"), error]


def unproven(record: Record, reason: str | None) -> Record:
    """A pass on other code than the project's says nothing of the project."""
    if reason and record.outcome == "passed":
        return replace(record, outcome="broken", reason=reason)
    return record


def ending(finished: Finished) -> str:
    return f"signal {-finished.status}" if finished.status < 0 else f"exit status {finished.status}"


def timed_out(seconds: float) -> str:
    return f"timed out after {seconds:g}s: fix the hang, or raise `timeout`"


def uncoloured(output: str) -> str:
    return _COLOUR.sub("", output)


def tail(output: str) -> str:
    """The last lines, where a command usually says what went wrong."""
    lines = [line for line in uncoloured(output).splitlines() if line.strip()]
    # Maven gives the cause first, and ends with advice on how to use Maven.
    marked = [line for line in lines if line.startswith("[ERROR] ") and line != "[ERROR] "]
    return "\n".join(marked[:_TAIL_LINES] or lines[-_TAIL_LINES:])


def broken(name: str, reason: str, output: str = "", cause: Cause | None = None) -> Record:
    return Record(
        name=name, outcome="broken", reason=reason, cause=cause, excerpt=tail(output), output=output
    )


def cause_of_error(error: str) -> Cause | None:
    """For an error that stopped a run before its tests."""
    return "build" if _DOES_NOT_LOAD.search(error) else None


def cause_of_failure(message: str) -> Cause | None:
    """For the message with which a test failed."""
    return "exception" if _EXCEPTION.match(message) else None
