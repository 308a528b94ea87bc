"""What a caller may ask of a run."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from owed.gate.decision import Decision

LAYERS = ("lint", "structural", "boundaries", "symbols", "tests", "replay", "complexity", "ai")

ChangeScope = Literal["none", "staged", "worktree", "jj"]
AiMode = Literal["off", "stub", "caller", "command"]
Resume = Literal["incremental", "conservative"]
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
    resume: Resume | None = None
    run_log_dir: Path | None = None
    ai_mode: AiMode | None = None
    ai_command: str | None = None
    min_confidence: float = 0.7
    ai_decisions: tuple[Decision, ...] | None = None
    """A run that brings decisions, even none, writes no new requests."""

    @property
    def asks_ai(self) -> bool:
        return self.ai_mode not in (None, "off")

    @property
    def runs_every_check(self) -> bool:
        return set(LAYERS).difference(self.layers) <= {"lint", "ai"}
