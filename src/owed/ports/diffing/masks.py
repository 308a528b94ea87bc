"""Applies `Mask:` patterns, and stops one that would never finish."""

import re
import signal
import sys
import threading
from pathlib import Path

MASKED = "\ud800"
"""Stands for a match. No bytes decode to it, so no program can print it."""

_SECONDS = 2.0
_SECONDS_PER_CHARACTER = 1e-6
_SECONDS_ONCE_STOPPED = 0.1
_LARGEST_IN_PROCESS = 32_768
_CHILD = """
import marshal, re, signal, sys
pattern, text, masked, seconds = marshal.loads(sys.stdin.buffer.read())
signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
text = re.sub(pattern, lambda match: match[0] and masked, text, flags=re.MULTILINE)
sys.stdout.buffer.write(marshal.dumps(text))
"""

# A thousand cases that share one endless mask must not each wait for it in full.
_stopped: set[str] = set()


class EndlessMaskError(Exception):
    def __init__(self, pattern: str) -> None:
        super().__init__(
            f"the mask `{pattern}` took too long and was stopped. Simplify it: a repeat inside a repeat, "
            "as in `(a+)+`, is the usual cause"
        )


def decoded(content: bytes) -> str:
    """Loses nothing: a byte that is not UTF-8 becomes a character of its own."""
    return content.decode(errors="surrogateescape")


def masked(text: str, patterns: tuple[str, ...]) -> str:
    for pattern in patterns:
        seconds = _SECONDS_ONCE_STOPPED if pattern in _stopped else _SECONDS
        seconds += len(text) * _SECONDS_PER_CHARACTER
        # Only the main thread gets signals, and on a long text `re` looks for them too seldom.
        here = len(text) <= _LARGEST_IN_PROCESS and threading.current_thread() is threading.main_thread()
        try:
            text = (_mask_here if here else _mask_in_child)(pattern, text, seconds)
        except TimeoutError:
            _stopped.add(pattern)
            raise EndlessMaskError(pattern) from None
    return text


def _mask_here(pattern: str, text: str, seconds: float) -> str:
    """The limit is on processor time, so that a busy machine changes no verdict."""
    compiled = re.compile(pattern, re.MULTILINE)
    if signal.getsignal(signal.SIGVTALRM) is not _time_is_up:
        signal.signal(signal.SIGVTALRM, _time_is_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        return compiled.sub(lambda match: match[0] and MASKED, text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _time_is_up(_number: int, _frame: object) -> None:
    raise TimeoutError


def _mask_in_child(pattern: str, text: str, seconds: float) -> str:
    import marshal

    from owed import process

    finished = process.run(
        [sys.executable, "-I", "-S", "-c", _CHILD],
        cwd=Path("/"),
        timeout=30 * _SECONDS + 10 * seconds,
        stdin=marshal.dumps((pattern, text, MASKED, seconds)),
        limit=None,
    )
    if finished.status != 0:
        raise TimeoutError
    return str(marshal.loads(finished.stdout))
