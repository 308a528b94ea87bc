"""What a contract owes: an obligation for each rule, and one for the scenarios outside any rule."""

from collections.abc import Mapping, Sequence
from typing import get_args

from msgspec import Struct

from owed.evidence.levels import CaseKind, ProofLevel
from owed.model.contract import Contract, Rule, Scenario, Settings

_PORT_KINDS: tuple[CaseKind, ...] = ("positive", "negative", "malformed")


class Obligation(Struct, frozen=True, kw_only=True):
    """A rule with its defaults filled in."""

    id: str
    title: str
    line: int
    rule: Rule | None
    scenarios: tuple[Scenario, ...]
    fixtures: tuple[Scenario, ...]
    """The scenarios that can prove a kind. In a port, a `Test:` must pass but proves none."""
    kinds: tuple[CaseKind, ...]
    level: ProofLevel
    needs: tuple[str, ...]
    """Full obligation ids."""
    open_questions: tuple[str, ...]
    """Labels. One that no question bears counts as open."""
    version: int
    required: bool


def obligations_of(contract: Contract) -> tuple[Obligation, ...]:
    grouped = contract.scenarios_by_rule()
    # A parent or a capability may state a rule that only its tasks give scenarios to.
    rules = [rule for rule in contract.rules if contract.level == "task" or grouped[rule.id]]
    own_ids = frozenset(rule.id for rule in contract.rules)
    answered = frozenset(question.label for question in contract.questions if question.resolved).difference(
        question.label for question in contract.questions if not question.resolved
    )
    loose: list[Rule | None] = [None] if grouped[None] else []
    return tuple(
        _obligation(contract, rule, tuple(grouped[rule.id if rule else None]), own_ids, answered)
        for rule in (*loose, *rules)
    )


def ledger_gates(contract: Contract) -> bool:
    """Whether the ledger must be ready for a pass, or is only reported."""
    if contract.settings.ledger or contract.origin:
        return contract.settings.ledger == "required"
    return any(rule != Rule(id=rule.id, name=rule.name, line=rule.line) for rule in contract.rules)


def ban_bullets(contract: Contract) -> dict[str, bool]:
    """The bullets that may ban code, each with whether it is under Must NOT."""
    bullets: dict[str, bool] = {}
    for holder in contract.lineage:
        for constraint in holder.constraints:
            if constraint.category == "must_not":
                bullets[constraint.text] = True
            elif constraint.category == "general" and "`" in constraint.text:
                bullets.setdefault(constraint.text, False)
        for boundary in holder.boundaries:
            is_sentence = " " in boundary.text or not boundary.text.isascii()
            if boundary.forbids and is_sentence:
                bullets.setdefault(boundary.text, False)
    return bullets


def level_of(scenario: Scenario, settings: Settings) -> ProofLevel:
    """The level at which a scenario proves."""
    if scenario.has_calls and _is_native(settings):
        return "native-abi"
    if scenario.cases:
        return "protocol" if any(case.via == "request" for case in scenario.cases) else "packaged-process"
    written = (scenario.selector.level or "") if scenario.selector else ""
    return "integration" if written.strip().lower() in ("integration", "集成") else "unit"


def _obligation(
    contract: Contract,
    rule: Rule | None,
    scenarios: tuple[Scenario, ...],
    own_ids: frozenset[str],
    answered: frozenset[str | None],
) -> Obligation:
    written = rule or Rule(id="", name=contract.name, line=scenarios[0].line)
    is_port = contract.settings.original is not None
    fixtures = tuple(scenario for scenario in scenarios if scenario.cases or not is_port)
    present = {scenario.kind for scenario in scenarios} or {"positive"}
    default_kinds = _PORT_KINDS if is_port else tuple(kind for kind in get_args(CaseKind) if kind in present)
    return Obligation(
        id=contract.obligation_id(rule.id if rule else None),
        title=written.name or written.id,
        line=written.line,
        rule=rule,
        scenarios=scenarios,
        fixtures=fixtures,
        kinds=written.requires or default_kinds,
        level=written.authority or (_port_level(fixtures, contract.settings) if is_port else "unit"),
        needs=tuple(contract.obligation_id(need) if need in own_ids else need for need in written.needs),
        open_questions=tuple(label for label in written.unknowns if label not in answered),
        version=written.version or 1,
        required=written.required is not False,
    )


def _port_level(fixtures: tuple[Scenario, ...], settings: Settings) -> ProofLevel:
    if _is_native(settings):
        return "native-abi"
    return (
        "protocol" if any(level_of(each, settings) == "protocol" for each in fixtures) else "packaged-process"
    )


def _is_native(settings: Settings) -> bool:
    return (settings.rebuild or settings.original or "").startswith("c:")


def needed_first(needs: Mapping[str, Sequence[str]]) -> list[str]:
    """Depth first, without recursion: a chain may be long, or a circle."""
    order, seen = [], set()
    stack = [(name, False) for name in reversed(list(needs))]
    while stack:
        name, is_done = stack.pop()
        if is_done:
            order.append(name)
        elif name not in seen:
            seen.add(name)
            stack += [(name, True), *((needed, False) for needed in reversed(needs.get(name, ())))]
    return order
