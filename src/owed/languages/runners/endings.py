"""Words and records for a test command that ended badly."""

import re

from owed.languages.runners.protocol import Record
from owed.model.results import Cause
from owed.process import Finished

_TAIL_LINES = 12
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def ending(finished: Finished) -> str:
    return f"signal {-finished.status}" if finished.status < 0 else f"exit status {finished.status}"


def timed_out(seconds: float) -> str:
    return f"timed out after {seconds:g}s: mend the hang, or raise `timeout`"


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
