"""The only place that starts a child: in its own process group, with a time limit and bounded output."""

from owed.process.child import CannotStartError, Finished, end_all, run

__all__ = ["CannotStartError", "Finished", "end_all", "run"]
