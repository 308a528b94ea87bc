"""Cuts long output for a report, always saying how much is missing and where the rest is."""

from owed.model.facts import Output
from owed.state.outputs import Outputs

FAILING_CHARS = 2000
PASSING_CHARS = 200


def shorten(text: str, limit: int, outputs: Outputs, *, force: bool = False) -> Output:
    """Keeps both ends. Output that cannot be stored stays whole. `force` stores even what is short enough."""
    omitted = len(text) - limit
    identifier = outputs.keep(text) if force or omitted > 100 else None
    if omitted <= 100 or identifier is None:
        return Output(text, 0, identifier)
    head, tail = text[: limit // 2], text[len(text) - limit // 2 :]
    return Output(
        f"{head}\n[{omitted} characters left out: owed show {identifier}]\n{tail}", omitted, identifier
    )
