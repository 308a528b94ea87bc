"""Words for a test command that ended badly."""

from owed.process import Finished

_TAIL_LINES = 8


def ending(finished: Finished) -> str:
    return f"signal {-finished.status}" if finished.status < 0 else f"exit status {finished.status}"


def tail(output: str) -> str:
    """The last lines, where a command usually says what went wrong."""
    return "\n".join([line for line in output.splitlines() if line.strip()][-_TAIL_LINES:])
