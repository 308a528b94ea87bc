"""A task's rule with no scenario is a promise that nothing checks, so it is owed."""

from collections.abc import Iterator

from owed.contract.model import Contract
from owed.gate.results import Result, check_result


def unproven(contract: Contract) -> Iterator[Result]:
    covered = {scenario.rule for scenario in contract.scenarios}
    for rule in contract.rules if contract.level == "task" else ():
        if rule.id not in covered and rule.required is not False:
            yield check_result(
                "rule",
                rule.id,
                "skip",
                reason="this rule has no scenario, so nothing checked it",
                next=f"add a scenario under `Rule: {rule.id}` in {contract.path}",
                location=f"{contract.path}:{rule.line}",
            )
