"""A child of our own making that ends, with all that it started, when its parent lets go of it or dies."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from owed.process.child import CannotStartError
from owed.process.family import end_group

_GRACE_SECONDS = 10.0
_LONGEST_LINE = 2**31


@asynccontextmanager
async def tethered(argv: Sequence[str], line: bytes) -> AsyncIterator[asyncio.StreamReader]:
    """Sends the child one line, and gives its stdout. Its stdin stays open, as the tether."""
    try:
        child = await asyncio.create_subprocess_exec(
            *argv,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
            limit=_LONGEST_LINE,
        )
    except OSError as error:
        raise CannotStartError(argv[0], error) from error
    assert child.stdin and child.stdout

    def end_by_force() -> None:
        if child.returncode is None:
            end_group(child.pid)

    try:
        child.stdin.write(line + b"\n")
        yield child.stdout
    finally:
        # Nothing is awaited here, since a cancelled task could not wait.
        child.stdin.close()
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, end_by_force)
