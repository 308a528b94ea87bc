"""The counterexamples that exploring found, and which of them bind the contract as it is now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, ValidationError, convert, to_builtins
from msgspec.structs import replace

from owed.contract.places import key_of
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.evidence.records import Record, mint
from owed.model.claims import Contradiction
from owed.model.contract import Case, Contract, Scenario
from owed.model.facts import Counterexample, Counterexamples
from owed.model.names import KEPT_COUNTEREXAMPLE, evidence_path
from owed.model.results import CaseComparison
from owed.phrases import one_line
from owed.ports.capture_json import from_json, to_json
from owed.ports.cases import terms_of, trials_of
from owed.ports.compare import compare
from owed.ports.model import Comparison, Trial
from owed.ports.recording import InputReader
from owed.state import evidence_file
from owed.state.evidence_file import Entry
from owed.state.store import Store

if TYPE_CHECKING:
    from owed.ports.exploration.grouping import Difference
    from owed.ports.variation.probe import Flag


class Binding(Struct, frozen=True, kw_only=True):
    """A counterexample under today's contract, whether or not the rebuild has come to match it."""

    counterexample: Counterexample
    scenario: Scenario
    """Lends it its rule and its terms."""
    trial: Trial
    comparison: Comparison

    @property
    def differs(self) -> bool:
        """Only a match lifts it: an answer too long to compare does not."""
        return self.comparison.status != "unchanged"


def kept(store: Store, root: Path, contract: Contract) -> list[Counterexample]:
    if contract.settings.original is None:
        return []
    path = evidence_path(contract.path)
    filed = filed_in(evidence_file.read_entries(path, mentioning=[KEPT_COUNTEREXAMPLE]), path)
    # This machine knows what the rebuild did last.
    local = store.read("counterexamples", key_of(contract.path, root), list[Counterexample]) or []
    return _latest([*filed, *local])


def filed_in(entries: Iterable[Entry], path: Path) -> Iterator[Counterexample]:
    for line, record in evidence_file.own_entries(entries, path, [KEPT_COUNTEREXAMPLE], 1):
        try:
            yield convert(record.normalized_result, Counterexample)
        except ValidationError as cause:
            message = f"{path}:{line}: this is no counterexample: {cause}. Restore it, or delete the line."
            raise OwedError("invalid-record", message) from None


def put_on_file(contract: Contract, fresh: Sequence[Counterexample]) -> None:
    """Into the evidence file, where a fresh clone finds them."""
    path = evidence_path(contract.path)

    def with_fresh(entries: list[Entry]) -> list[Record]:
        known = {each.identity for each in filed_in(entries, path)}
        new = (_record_of(each) for each in _latest(fresh) if each.identity not in known)
        return [*(entry.record for entry in entries), *new]

    evidence_file.update(path, with_fresh)


def _record_of(example: Counterexample) -> Record:
    return mint(
        predicate_type=KEPT_COUNTEREXAMPLE,
        operation="keep_counterexample",
        parameters={"case": [case.text for case in example.cases]},
        result=to_builtins(example),
        authority="controlled-replay",
    )


def keep(store: Store, root: Path, contract: Contract, fresh: Iterable[Counterexample]) -> bool:
    held = kept(store, root, contract)
    merged = _latest([*held, *fresh])
    return merged == held or store.write("counterexamples", key_of(contract.path, root), merged)


def contradictions(
    contract: Contract, held: Iterable[Counterexample], facts: Sequence[Counterexamples]
) -> Iterator[Contradiction]:
    """Those on which the rebuild differed when it last ran, be that now."""
    found = [each for fact in facts for each in fact.found]
    ran = [*(each for fact in facts for each in fact.known), *found]
    for each in (each for each in binding(contract, _latest([*held, *ran])) if each.differs):
        example, dimensions = each.counterexample, each.comparison.dimensions
        captures = tuple(
            mint(
                predicate_type="owed.counterexample",
                operation="capture_counterexample",
                parameters={"side": side, "case": each.trial.text, "setting": example.setting},
                result={"runs": [capture]},
                authority="controlled-replay",
            )
            for side, capture in (("original", example.original), ("rebuild", example.rebuild))
        )
        differing = [one for one in dimensions if one.status != "unchanged"]
        yield Contradiction(
            scenario=each.scenario,
            case=one_line("; ".join(case.text for case in each.trial.cases)),
            summary="; ".join(dict.fromkeys(one.summary for one in differing)),
            comparison=CaseComparison(
                case=each.trial.text,
                status=each.comparison.status,
                dimensions={one.dimension: one.status for one in dimensions},
                evidence_id=captures[-1].evidence_id,
                diff="\n".join(one.diff.rstrip("\n") for one in differing if one.diff),
            ),
            captures=captures,
            found_now=example in found,
            replayed=example in ran,
        )


def _latest(counterexamples: Iterable[Counterexample]) -> list[Counterexample]:
    return list({each.identity: each for each in counterexamples}.values())


def setting_of(contract: Contract, scenario: Scenario) -> str:
    """A `Run:` counterexample writes its own files. A service is started on the scenario's."""
    settings, last = contract.settings, _usual(contract, scenario)
    files = None
    if last.is_service and last.files:
        with suppress(OwedError):  # The scenario itself reports a missing folder.
            files = to_builtins(replace(InputReader(settings).of(last), requests=()))
    more: list[object] = ["cookies"] * last.cookies
    if last.terminal and any(case.actions for case in scenario.cases):
        more.append(last.terminal)
    return digest([settings.original, settings.program, settings.serve, last.env, files, *last.setup, *more])


def _usual(contract: Contract, scenario: Scenario) -> Trial:
    return trials_of(contract, replace(scenario, each=()))[-1]


def is_written(contract: Contract, parent: Scenario, cases: Sequence[Case]) -> bool:
    """Whether the contract itself says what this case should do: in `parent`'s rule, or in so many words."""
    texts = [case.written for case in cases]
    return any(
        [case.written for case in trial.cases] == texts
        and (trial.is_service or not (trial.files or trial.file or trial.signal))
        and (cases[0].actions or trial.is_service or not trial.terminal)
        and (scenario.rule == parent.rule or any((c.expect, c.exit) != (None, None) for c in trial.cases))
        and setting_of(contract, scenario) == setting_of(contract, parent)
        for scenario in contract.scenarios
        if any(case.written == texts[0] for case in scenario.cases)
        for trial in trials_of(contract, scenario)
    )


def binding(contract: Contract, examples: Iterable[Counterexample]) -> Iterator[Binding]:
    for each in examples:
        scenario = _scenario_of(contract, each)
        if scenario is None or is_written(contract, scenario, each.cases) or _is_out_of_scope(contract, each):
            continue
        comparison = compare(from_json(each.original), from_json(each.rebuild), terms_of(contract, scenario))
        if comparison.dimensions:
            usual = _usual(contract, scenario)
            files = usual.files if each.cases[0].via == "request" else None
            terminal = usual.terminal if each.cases[0].actions else None
            trial = replace(usual, cases=each.cases, files=files, signal=None, terminal=terminal)
            yield Binding(counterexample=each, scenario=scenario, trial=trial, comparison=comparison)


def _is_out_of_scope(contract: Contract, example: Counterexample) -> bool:
    if not example.flags:
        return False
    from owed.ports.variation.probe import Flag, out_of_scope

    return bool(out_of_scope(contract, (Flag(spellings=spellings) for spellings in example.flags)))


def _scenario_of(contract: Contract, example: Counterexample) -> Scenario | None:
    """Renaming the scenario, or the rule, does not shake a counterexample off."""
    named = (each for each in contract.scenarios if each.name == example.scenario)
    same_rule = (each for each in contract.scenarios if each.rule == example.rule)
    able = (
        each for each in (*named, *same_rule) if each.cases and setting_of(contract, each) == example.setting
    )
    return next(able, None)


def from_differences(
    contract: Contract,
    differences: Sequence[Difference],
    program: str,
    flags: Sequence[Flag],
    *,
    sandboxed: bool,
) -> Iterator[Counterexample]:
    from owed.ports.variation.probe import trial_of, used_in

    scenarios = {scenario.name: scenario for scenario in contract.scenarios}
    for difference in differences:
        scenario = scenarios[difference.probe.scenario]
        own = used_in([word for case in scenario.cases for word in case.text.split()], flags)
        guessed = used_in(difference.probe.arguments, flags) - own
        yield Counterexample(
            scenario=scenario.name,
            rule=scenario.rule,
            cases=trial_of(difference.probe, program).cases,
            flags=tuple(sorted(tuple(flag.spellings) for flag in guessed)),
            setting=setting_of(contract, scenario),
            sandboxed=sandboxed,
            original=to_json(difference.original),
            rebuild=to_json(difference.rebuild),
        )
