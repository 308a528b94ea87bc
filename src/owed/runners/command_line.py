"""The contract's `test_command`, for runners that start it in a folder other than the code root."""

import shlex

from owed.errors import OwedError
from owed.runners.protocol import Batch


def command_words(batch: Batch, default: str) -> list[str]:
    try:
        program, *arguments = shlex.split(batch.command or "") or [default]
    except ValueError as error:
        raise OwedError("bad-test-command", f"`test_command` cannot be read: {error}") from error
    return [str(batch.tree.root / program) if "/" in program else program, *arguments]
