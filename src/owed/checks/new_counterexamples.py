"""Turns the differences that exploration finds into counterexamples, which are kept against their rules."""

from collections.abc import Iterator, Sequence

from owed.checks.counterexamples import setting_of
from owed.model.contract import Contract
from owed.model.facts import Counterexample
from owed.ports.capture_json import to_json
from owed.ports.exploration.grouping import Difference
from owed.ports.variation.probe import Flag, trial_of, used_in


def of(
    contract: Contract,
    differences: Sequence[Difference],
    program: str,
    flags: Sequence[Flag],
    *,
    sandboxed: bool,
) -> Iterator[Counterexample]:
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
