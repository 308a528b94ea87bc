"""The comments `owed: owns ID` and `owed: type ID`, and the definitions that they stand above."""

import re
from collections.abc import Iterator

from msgspec import Struct

from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.source import Source, span_at

_MARKER = re.compile(
    r"^[ \t]*(?:[/*#;%!-]+[ \t]*)?(owed):[ \t]*(owns|type)[ \t]+([^\s*]*[^\s*.,;:])", re.MULTILINE
)
_BLANK = re.compile(r"\s*")


class Marker(Struct, frozen=True):
    verb: str
    obligation_id: str
    path: str
    line: int
    definition: Definition | None


def markers_in(source: Source, obligation_id: str) -> Iterator[Marker]:
    """A marker begins a line of a comment. The file is parsed only if its text has one for this id."""
    for match in _MARKER.finditer(source.text):
        if match[3] != obligation_id:
            continue
        at = match.start(1)
        comment = span_at(source.comment_spans, at)
        # A docstring is among the comments, but it is a string.
        if comment and source.text[comment.start] not in "\"'rRuU":
            yield Marker(match[2], match[3], source.path, source.line_at(at), _below(source, comment))


def _below(source: Source, comment: Span) -> Definition | None:
    at = comment.end
    while blank := _BLANK.match(source.text, at):
        at = blank.end()
        if not (following := span_at(source.comment_spans, at)):
            break
        at = following.end
    line = source.line_at(at)
    for found in source.definitions:
        if found.span.start >= at and found.line == line:
            return found
    return next((found for found in reversed(source.definitions) if _decorates(source, at, found)), None)


def _decorates(source: Source, at: int, found: Definition) -> bool:
    """Whether `at` lies after a definition's first decorator or attribute, and before its name."""
    end = found.body.start if found.body else found.span.end
    return (
        found.span.start < at < end
        and found.text.startswith(("@", "#[", "[[", "template"))
        and found.names[-1] in source.text[at:end]
    )
