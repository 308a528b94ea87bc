"""Words for a test command that ended badly."""

import re

from owed.process import Finished

_TAIL_LINES = 8
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def ending(finished: Finished) -> str:
    return f"signal {-finished.status}" if finished.status < 0 else f"exit status {finished.status}"


def tail(output: str) -> str:
    """The last lines, where a command usually says what went wrong."""
    lines = [line for line in _COLOUR.sub("", output).splitlines() if line.strip()]
    # Maven gives the cause first, and ends with advice on how to use Maven.
    marked = [line for line in lines if line.startswith("[ERROR] ") and line != "[ERROR] "]
    return "\n".join(marked[:_TAIL_LINES] or lines[-_TAIL_LINES:])
