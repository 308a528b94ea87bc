"""What an exploration comes back with."""

from msgspec import Struct

from owed.model.contract import Dimension
from owed.ports.exploration.flags import Flag
from owed.ports.exploration.probe import Probe
from owed.ports.model import Capture


class Difference(Struct, frozen=True, kw_only=True):
    """The smallest case found for one cause."""

    probe: Probe
    run: str
    """The shell line, or the requests, one to a line."""
    dimension: Dimension
    diff: str
    count: int
    """How many of the cases tried are put down to this cause."""
    original: Capture
    rebuild: Capture
    summary: str
    similar: tuple[str, ...] = ()
    """Other small cases that the rebuild refuses in the same words."""


class Exploration(Struct, frozen=True, kw_only=True):
    differences: tuple[Difference, ...]
    cases: int
    flags: tuple[Flag, ...]
    """All that the original documents."""
    uncovered_flags: tuple[str, ...] = ()
    """Those of the original that are in scope, and that no case of the contract uses."""
    inconclusive: int = 0
    """Of `cases`, those that prove nothing: the original hung, flooded or disagreed with itself."""
    not_checked: tuple[str, ...] = ()
    running_seconds: float = 0.0
    """Spent waiting for the two programs and their sandbox."""
