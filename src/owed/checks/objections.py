"""A counterexample read under today's contract: whether it binds, and whether it still differs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from owed.checks.counterexamples import LAYER, Counterexample
from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.evidence.records import Record, mint
from owed.model.contract import Case, Contract, Scenario
from owed.model.results import CaseComparison, Result, check_result
from owed.phrases import few_lines, one_line
from owed.ports.capture_json import from_json
from owed.ports.cases import terms_of, trials_of
from owed.ports.compare import compare
from owed.ports.inputs import InputReader
from owed.ports.model import Comparison, Trial


class Objection(Struct, frozen=True, kw_only=True):
    counterexample: Counterexample
    contract: Contract
    scenario: Scenario
    """Lends it its rule and its terms."""
    trial: Trial
    comparison: Comparison

    @property
    def stands(self) -> bool:
        """Only a match lifts it: an answer too long to compare does not."""
        return self.comparison.status != "unchanged"

    @property
    def title(self) -> str:
        return one_line("; ".join(case.text for case in self.trial.cases))

    @property
    def obligation_id(self) -> str:
        return self.contract.obligation_id(self.scenario.rule)

    @property
    def action(self) -> str:
        return (
            f"fix the rebuild so that `{self.title}` does what the original does; if the difference is "
            f"meant, have that case put in {self.contract.path} with its `Expect:` or `Exit:`"
        )

    @property
    def records(self) -> tuple[Record, ...]:
        """The two captures that disagree."""
        sides = {"original": self.counterexample.original, "rebuild": self.counterexample.rebuild}
        return tuple(
            mint(
                predicate_type="owed.counterexample",
                operation="capture_counterexample",
                parameters={"side": side, "case": self.trial.text, "setting": self.counterexample.setting},
                result={"runs": [capture]},
                authority="controlled-replay",
            )
            for side, capture in sides.items()
        )

    def result(self, layer: str = LAYER) -> Result:
        telling = [each for each in self.comparison.dimensions if each.status != "unchanged"]
        summary = "; ".join(dict.fromkeys(each.summary for each in telling))
        diff = "\n".join(each.diff.rstrip("\n") for each in telling if each.diff)
        evidence = CaseComparison(
            case=self.trial.text,
            status=self.comparison.status,
            dimensions={each.dimension: each.status for each in self.comparison.dimensions},
            evidence_id=self.records[-1].evidence_id,
            diff=diff,
        )
        return check_result(
            layer,
            self.title,
            "fail",
            reason=one_line(f"it contradicts `{self.obligation_id}`: {summary}"),
            excerpt=few_lines(diff),
            next=self.action,
            location=f"{self.contract.path}:{self.scenario.line}",
            evidence=[evidence],
        )


def setting_of(contract: Contract, scenario: Scenario) -> str:
    """A `Run:` counterexample writes its own files. A service is started on the scenario's."""
    settings, last = contract.settings, trials_of(contract, scenario)[-1]
    files = None
    if last.is_service and last.files:
        with suppress(OwedError):  # The scenario itself reports a missing folder.
            files = to_builtins(replace(InputReader(settings).of(last), requests=()))
    return digest([settings.original, settings.program, settings.serve, last.env, files])


def is_written(contract: Contract, parent: Scenario, cases: Sequence[Case]) -> bool:
    """Whether the contract itself says what this case should do: in `parent`'s rule, or in so many words."""
    texts = [case.text for case in cases]
    return any(
        [case.text for case in trial.cases] == texts
        and (trial.is_service or not (trial.files or trial.signal or trial.terminal))
        and (scenario.rule == parent.rule or any((c.expect, c.exit) != (None, None) for c in trial.cases))
        and setting_of(contract, scenario) == setting_of(contract, parent)
        for scenario in contract.scenarios
        if any(case.text == texts[0] for case in scenario.cases)
        for trial in trials_of(contract, scenario)
    )


def binding(contract: Contract, kept: Iterable[Counterexample]) -> Iterator[Objection]:
    for each in kept:
        scenario = _home(contract, each)
        if scenario is None or is_written(contract, scenario, each.cases) or _is_out_of_scope(contract, each):
            continue
        comparison = compare(from_json(each.original), from_json(each.rebuild), terms_of(contract, scenario))
        if comparison.dimensions:
            usual = trials_of(contract, scenario)[-1]
            files = usual.files if each.cases[0].via == "request" else None
            trial = replace(usual, cases=each.cases, files=files, signal=None, terminal=None)
            yield Objection(
                counterexample=each, contract=contract, scenario=scenario, trial=trial, comparison=comparison
            )


def _is_out_of_scope(contract: Contract, kept: Counterexample) -> bool:
    if not kept.flags:
        return False
    from owed.ports.variation.flags import Flag, out_of_scope

    return bool(out_of_scope(contract, (Flag(spellings=spellings) for spellings in kept.flags)))


def _home(contract: Contract, kept: Counterexample) -> Scenario | None:
    """Renaming the scenario, or the rule, does not shake a counterexample off."""
    named = (each for each in contract.scenarios if each.name == kept.scenario)
    kin = (each for each in contract.scenarios if each.rule == kept.rule)
    able = (each for each in (*named, *kin) if each.cases and setting_of(contract, each) == kept.setting)
    return next(able, None)
