"""A question for a model, under agent-spec's keys and with what it takes to answer."""

from msgspec import Struct


class Request(Struct, frozen=True, kw_only=True, omit_defaults=True):
    spec_name: str
    spec_path: str
    scenario_name: str
    instructions: str
    steps: tuple[str, ...]
    scenario_text: str
    """The steps with their keywords, tables and blocks."""
    rule: str | None
    reason: str
    """Why no test judged it."""
    contract_intent: str
    contract_constraints: tuple[str, ...]
    contract_decisions: tuple[str, ...]
    code_paths: tuple[str, ...]
    change_paths: tuple[str, ...]
    prior_evidence: tuple[str, ...]
    relevant_paths: tuple[str, ...]
    """Source files, the likeliest first."""
    omitted_paths: int
    files: dict[str, str] | None = None
    """The text of those `relevant_paths` that fit, for a back end that cannot open them."""
