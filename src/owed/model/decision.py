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
