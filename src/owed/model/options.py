"""What a caller may ask of a run."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from owed.model.decision import Decision

LAYERS = (
    "lint",
    "integrity",
    "structural",
    "boundaries",
    "symbols",
    "tests",
    "replay",
    "challenge",
    "explore",
    "complexity",
    "ai",
)
MOST_SHARDS = 1000

ChangeScope = Literal["none", "staged", "worktree", "jj"]
AiMode = Literal["off", "stub", "caller", "command"]
Challenge = Literal["quick", "deep"]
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
    allow_amendments: bool = False
    challenge: Challenge | None = None
    explore: int | None = None
    ratchet: bool = False
    resume: Resume | None = None
    is_attempt: bool = True
    """False for the stop hook, which keeps its own count: its runs bring no scenario nearer to `escalate`."""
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
    def explores(self) -> bool:
        return bool(self.explore) and "explore" in self.layers

    @property
    def left_out(self) -> list[str]:
        """The layers that would have run but for `--layers`."""
        idle = {
            "integrity": self.base is None,
            "challenge": not self.challenge,
            "explore": not self.explore,
            "ai": not self.asks_ai,
        }
        return [name for name in LAYERS if name not in self.layers and not idle.get(name)]

    @property
    def runs_every_check(self) -> bool:
        return set(self.left_out) <= {"lint", "ai"}
