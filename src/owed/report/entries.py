"""A run as one flat list, for the formats that CI systems read. All that blocks a pass is an entry in it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from owed.model.options import Options
from owed.model.results import NotChecked, Result
from owed.policy.judgement import Judgement, Run, any_blocks, holds_back
from owed.report.tally import hints

State = Literal["proven", "disproved", "owed", "tolerated"]


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    state: State
    """`tolerated` is not proven, and yet lets the gate pass."""
    layer: str
    verdict: str
    reason: str = ""
    details: tuple[str, ...] = ()
    location: str = ""
    contract: Path | None = None
    line: int = 1
    """In the contract."""
    duration_ms: int = 0

    @property
    def blocks(self) -> bool:
        return self.state in ("disproved", "owed")

    @property
    def story(self) -> str:
        return "\n".join(filter(None, (self.reason, *self.details)))


def judgements(judged: Judgement | Run) -> tuple[Judgement, ...]:
    return judged.judgements if isinstance(judged, Run) else (judged,)


def not_checked(judged: Judgement | Run) -> list[NotChecked]:
    each = (note for judgement in judgements(judged) for note in judgement.not_checked)
    return list(dict.fromkeys((*judged.not_checked, *each)))


def entries(judged: Judgement | Run) -> list[Entry]:
    """One of them blocks if, and only if, the run has not passed. `--ratchet` excuses none."""
    if isinstance(judged, Judgement):
        return _of_contract(judged, held=not judged.passed)
    found = [_of_result(result, judged.options) for result in judged.checks]
    for judgement in judged.judgements:
        found += _of_contract(judgement, held=holds_back(judgement))
    return found + _remainder(found, not judged.passed, judged.next, None)


def _of_contract(judgement: Judgement, *, held: bool) -> list[Entry]:
    contract, optional = judgement.contract, judgement.optional
    lines = {scenario.name: scenario.line for scenario in contract.scenarios}
    found = list(_refusal(judgement))
    for result in judgement.results:
        name = result.scenario_name
        found.append(
            _of_result(
                result, judgement.options, contract.path, lines.get(name, 1), optional=name in optional
            )
        )
    found += (
        Entry(
            name=f"[ledger] {debt.obligation_id}",
            state="owed",
            layer="ledger",
            verdict=debt.status,
            reason=f"the obligation is {debt.status}",
            details=tuple(f"next: {action}" for action in debt.actions),
            location=debt.location,
            contract=contract.path,
        )
        for debt in judgement.debts
    )
    return found + _remainder(found, held, judgement.next, contract.path)


def _of_result(
    result: Result, options: Options, contract: Path | None = None, line: int = 1, *, optional: bool = False
) -> Entry:
    state: State
    reason = result.reason
    if not result.rechecked:
        state, reason = "owed", "it passed on earlier code, and was not run again"
    elif result.verdict == "pass":
        state = "proven"
    elif optional:
        state, reason = "tolerated", f"not required: {reason}"
    elif not any_blocks([result], options):
        state = "tolerated"
    else:
        state = "disproved" if result.verdict == "fail" else "owed"
    details = (result.excerpt, *hints(result), result.next and f"next: {result.next}")
    return Entry(
        name=result.scenario_name,
        state=state,
        layer=result.layer,
        verdict=result.verdict if result.rechecked else "carried",
        reason=reason,
        details=() if state == "proven" else details,
        location=result.location,
        contract=contract,
        line=line,
        duration_ms=result.duration_ms,
    )


def _refusal(judgement: Judgement) -> Iterator[Entry]:
    if not judgement.refusal:
        return
    lint = judgement.lint
    diagnostics = (lint.errors or lint.diagnostics) if lint else ()
    yield Entry(
        name="[lint] the contract can be judged",
        state="disproved",
        layer="lint",
        verdict="fail",
        reason=judgement.refusal,
        details=(
            *(f"line {each.span.start_line}: {each.message} ({each.rule})" for each in diagnostics),
            *(f"next: {action}" for action in judgement.next),
        ),
        contract=judgement.contract.path,
        line=max(1, diagnostics[0].span.start_line) if diagnostics else 1,
    )


def _remainder(found: list[Entry], held: bool, actions: list[str], contract: Path | None) -> list[Entry]:
    """Whatever else holds a pass back, such as a risk class or the want of any scenario."""
    if not held or any(entry.blocks for entry in found):
        return []
    reason = "; ".join(actions) or "the gate has not passed"
    name = "[gate] nothing is owed"
    return [Entry(name=name, state="owed", layer="gate", verdict="open", reason=reason, contract=contract)]
