"""What a caller may ask of a run."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

LAYERS = ("lint", "structural", "boundaries", "symbols", "tests", "replay", "complexity")

ChangeScope = Literal["none", "staged", "worktree", "jj"]
ReviewMode = Literal["auto", "strict"]


class Options(Struct, frozen=True, kw_only=True):
    code: Path = Path()
    changes: tuple[str, ...] = ()
    change_scope: ChangeScope = "none"
    base: str | None = None
    layers: tuple[str, ...] = LAYERS
    lint: bool = True
    """False for the commands of which lint is no part, so that it is not reported as left out."""
    jobs: int | None = None
    min_score: float = 0.6
    review_mode: ReviewMode = "auto"

    @property
    def runs_every_check(self) -> bool:
        return set(LAYERS).difference(self.layers) <= {"lint"}
