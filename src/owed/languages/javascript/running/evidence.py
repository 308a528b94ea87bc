"""Turns a JavaScript error into a reason, the few lines that show it, and a place."""

import re
from pathlib import Path
from urllib.parse import unquote

from owed.languages.javascript.running.journal import Event
from owed.languages.javascript.running.names import full_name
from owed.languages.javascript.running.sources import Source
from owed.languages.runners.causes import cause_of_failure
from owed.languages.runners.endings import uncoloured
from owed.languages.runners.protocol import Record

_FRAME = re.compile(r"\s+at (?:.*:\d+:\d+\)?(?: \{)?|.*\((?:<anonymous>|native|index \d+)\))$")
_COMPARED = re.compile(r"(Expected|Received)[\w ]*: |[+-] (?!actual|Expected|Received)|\S+ [!=]==? \S+$")
_REASON_LENGTH = 240


def record(root: Path, source: Source, event: Event) -> Record:
    output = uncoloured(event.error).strip("\n")
    lines = [line.rstrip() for line in output.replace(f"{root}/", "").splitlines() if line.strip()]
    message = [line for line in lines if not _FRAME.match(line)]
    line = _line_in(source.path, lines)
    shown = [*message, *_source_line(source, line), *_thrown_at(source, lines)] if message else []
    reason = ": ".join(filter(None, (event.reason, _headline(message))))
    if reason == "skipped" and re.search(r"\b(it|test|describe|suite)\.only\b", source.text):
        reason = "skipped, or silenced by an `only` in its file"
    return Record(
        name=full_name(source.path, event.titles),
        outcome=event.outcome,
        reason=" ".join(reason.split()),
        cause=cause_of_failure(reason) if event.outcome == "failed" else event.cause,
        excerpt="\n".join(shown),
        output=output,
        file=source.path,
        line=line or _line_of_title(source, event),
        seconds=event.seconds,
        timed_seconds=event.seconds,
    )


def _headline(message: list[str]) -> str:
    lines = [line.strip() for line in message]
    first = next(
        (line for line in lines[:12] if re.match(r"\w*Error\b[^:]*: *\S", line)), lines[0] if lines else ""
    )
    # These headlines name the matcher and leave the values to the lines below.
    if first.endswith(":") or "expect(" in first:
        values = [line for line in lines if _COMPARED.match(line)][:2] or lines[lines.index(first) + 1 :][:1]
        first = " ".join([first.removesuffix(" // Object.is equality"), *values])
    elif first.endswith(("[", "{")):
        first = " ".join(lines[lines.index(first) :])
    return first if len(first) <= _REASON_LENGTH else f"{first[:_REASON_LENGTH]}…"


def _line_in(path: str, lines: list[str]) -> int | None:
    place = re.compile(rf"(?:^|[ (]|file://){re.escape(path)}:(\d+)")
    return next((int(found[1]) for line in lines if (found := place.search(unquote(line)))), None)


def _line_of_title(source: Source, event: Event) -> int | None:
    found = event.titles and re.search(rf"""\(\s*["'`]{re.escape(event.titles[-1])}["'`]""", source.text)
    return source.text.count("\n", 0, found.start()) + 1 if found else None


def _source_line(source: Source, line: int | None) -> list[str]:
    code = source.text.split("\n")[line - 1 : line] if line else []
    return [f"{source.path}:{line}: {text.strip()[:_REASON_LENGTH]}" for text in code]


def _thrown_at(source: Source, lines: list[str]) -> list[str]:
    """The first frame in the project's own code, when that is not the test."""
    frames = (line.strip().replace("file://", "") for line in lines if _FRAME.match(line))
    own = next((frame for frame in frames if not re.search(r"node:|node_modules|[ (]/|<anon", frame)), "")
    return [own] if own and source.path not in unquote(own) else []
