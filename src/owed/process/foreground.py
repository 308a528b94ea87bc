"""Runs a tool that must talk to the person at the terminal."""

import subprocess
from collections.abc import Sequence

from owed.process.child import CannotStartError


def run_in_foreground(argv: Sequence[str]) -> int:
    """Its exit status. It stays in our process group, where Ctrl-C reaches it, and has no time limit."""
    try:
        return subprocess.run(argv, stdout=subprocess.DEVNULL, check=False).returncode
    except (OSError, ValueError) as error:
        raise CannotStartError(argv[0], error) from error
