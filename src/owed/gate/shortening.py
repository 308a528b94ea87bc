"""Cuts long output for a report, always saying how much is missing and where the rest is."""

from msgspec import Struct

from owed.store.outputs import Outputs

FAILING_CHARS = 2000
PASSING_CHARS = 200
_EXCERPT_LINES = 14
_LINE_CHARS = 300


class Shortened(Struct, frozen=True):
    text: str
    omitted_chars: int = 0
    output_id: str | None = None


def shorten(text: str, limit: int, outputs: Outputs, *, force: bool = False) -> Shortened:
    """Keeps both ends. Output that cannot be stored stays whole. `force` stores even what is short enough."""
    omitted = len(text) - limit
    identifier = outputs.keep(text) if force or omitted > 100 else None
    if omitted <= 100 or identifier is None:
        return Shortened(text, 0, identifier)
    head, tail = text[: limit // 2], text[len(text) - limit // 2 :]
    return Shortened(
        f"{head}\n[{omitted} characters left out: owed show {identifier}]\n{tail}", omitted, identifier
    )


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
