"""What a caller may ask of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct, ValidationError, convert
from msgspec.structs import replace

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


KEPT_FLAGS = (
    "changes",
    "change_scope",
    "base",
    "min_score",
    "review_mode",
    "ai_mode",
    "min_confidence",
    "allow_amendments",
    "challenge",
    "explore",
)
"""The options that bear on the verdict of a whole run."""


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
    judges_change: bool = False
    """True for `owed check`, which also runs the whole suite and judges the changed code."""
    ledger: Literal["required", "report"] = "report"
    """Whether changed code that is not proven blocks."""
    budget: float = 60.0
    """The seconds that breaking code on purpose may take."""
    refactor: bool = False
    """The change must leave the behaviour of its functions as it was."""
    fresh: bool = False
    """Do not reuse what `owed check` found for the same inputs."""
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
    def flags(self) -> dict[str, object]:
        """For later commands to take over. Only a command line may make owed call a model."""
        quiet = replace(self, ai_mode="stub") if self.ai_mode == "command" else self
        return {name: getattr(quiet, name) for name in KEPT_FLAGS}

    @classmethod
    def from_flags(cls, flags: Mapping[str, object] | None, code: Path) -> "Options | None":
        if flags is None:
            return None
        try:
            return replace(
                convert({name: flags[name] for name in KEPT_FLAGS if name in flags}, cls), code=code
            )
        except ValidationError:
            return None

    def runs(self, layer: str) -> bool:
        return layer in self.layers and self._is_asked_for(layer)

    def _is_asked_for(self, layer: str) -> bool:
        needs = {
            "integrity": self.base is not None,
            "challenge": self.challenge,
            "explore": self.explore,
            "ai": self.asks_ai,
        }
        return bool(needs.get(layer, True))

    @property
    def left_out(self) -> list[str]:
        """The layers that would have run but for `--layers`."""
        return [name for name in LAYERS if name not in self.layers and self._is_asked_for(name)]

    @property
    def runs_every_check(self) -> bool:
        return set(self.left_out) <= {"lint", "ai"}
