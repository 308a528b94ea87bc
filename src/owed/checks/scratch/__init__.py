"""A copy of the project, outside it, in which scenarios run again on other code."""

from owed.checks.scratch.copy import Copy, copy_of

__all__ = ["Copy", "copy_of"]
