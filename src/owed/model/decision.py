"""What a model concluded about a scenario that no test judges."""

from msgspec import Struct

from owed.model.results import Verdict

UNKNOWN_MODEL = "unknown"


class Decision(Struct, frozen=True, kw_only=True):
    scenario_name: str
    verdict: Verdict
    confidence: float
    reasoning: str
    model: str = UNKNOWN_MODEL


class AiFailure(Struct, frozen=True):
    """`--ai-command` gave no decision."""

    reason: str
    excerpt: str = ""
    timed_out: bool = False


class AiAnswers(Struct, frozen=True, kw_only=True):
    """By scenario."""

    answers: dict[str, Decision | AiFailure] = {}
    fresh: tuple[Decision, ...] = ()
    """Those that `--ai-command` gave in this run."""
    can_write_requests: bool = True


class Unapplied(Struct, frozen=True):
    """A decision that was given and does not count."""

    scenario_name: str
    reason: str
