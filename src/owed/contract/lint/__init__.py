"""Whether a contract can be verified, and how well it is written. Reads no code and no parent."""

from collections import Counter

from owed.contract.lint import structure, wording
from owed.model.contract import Contract
from owed.model.lint import Diagnostic, LintReport, Score

__all__ = ["Diagnostic", "LintReport", "lint"]

_CHECKS = (
    wording.vague_verbs,
    wording.unquantified,
    wording.testability,
    wording.constraints,
    wording.determinism,
    structure.implicit_inputs,
    structure.bindings,
    structure.presence,
    wording.sycophancy,
    wording.decisions,
    wording.error_path,
    structure.cycles,
    structure.unknown_names,
    structure.grouping,
    structure.shapes,
    structure.idle_settings,
    structure.boundaries,
    structure.open_questions,
    structure.provability,
    structure.needs,
)


def lint(contract: Contract, *, allow_unbound: bool = False) -> LintReport:
    """`allow_unbound` is for a run in which something other than a test judges the unbound scenarios."""
    checks = [check for check in _CHECKS if not (allow_unbound and check is structure.bindings)]
    # Another tool's file is not ours to reword, and its tests are bound elsewhere.
    checks = [structure.presence] if contract.origin else checks
    found = [diagnostic for check in checks for diagnostic in check(contract)]
    waived = {ack.code for ack in contract.lint_acks}

    def is_waived(diagnostic: Diagnostic) -> bool:
        return diagnostic.rule in waived and diagnostic.severity != "error"

    return LintReport(
        spec_name=contract.name,
        diagnostics=tuple(diagnostic for diagnostic in found if not is_waived(diagnostic)),
        acknowledged=tuple(filter(is_waived, found)),
        quality_score=_score(contract, found),
    )


def _score(contract: Contract, found: list[Diagnostic]) -> Score:
    """Waived diagnostics count too: a waiver quiets a rule, and does not make the contract better."""
    if contract.level != "task" and not contract.scenarios:
        return Score(1.0, 1.0, 1.0, 1.0)
    counts = Counter(diagnostic.rule for diagnostic in found)

    def part(rule: str, items: int, when_none: float) -> float:
        return max(0.0, 1 - counts[rule] / items) if items else when_none

    steps = sum(len(scenario.steps) + len(scenario.cases) for scenario in contract.scenarios)
    parts = (
        part("determinism", len(contract.scenarios), 0.0),
        part("testability", steps, 0.0),
        part("coverage", len(contract.constraints), 1.0),
    )
    return Score(*parts, sum(parts) / 3)
