"""Replacing parts of a text."""

from collections.abc import Iterable

from owed.languages.syntax.model import Span


def spliced(text: str, changes: Iterable[tuple[Span, str]]) -> str:
    """The text with each span replaced. A span inside an earlier one is passed over."""
    pieces, done = [], 0
    for span, replacement in sorted(changes, key=lambda change: change[0].start):
        if span.start >= done:
            pieces += [text[done : span.start], replacement]
            done = span.end
    return "".join([*pieces, text[done:]])
