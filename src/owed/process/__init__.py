"""The only place that starts a child: in its own process group, with a time limit and bounded output."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from owed.process.child import OUTPUT_LIMIT, CannotStartError, Finished, end_all, run

if TYPE_CHECKING:
    from owed.process.watched import Background

__all__ = ["OUTPUT_LIMIT", "CannotStartError", "Finished", "background", "end_all", "run"]


def background(argv: Sequence[str], *, cwd: Path, env: Mapping[str, str]) -> "Background":
    """Keeps a child running for the length of a `with` block, then ends it and all that it started."""
    from owed.process.watched import Background

    return Background(argv, cwd=cwd, env=env)
