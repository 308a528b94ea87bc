"""What a contract says, but no layer can check."""

from collections.abc import Iterator

from owed.model.contract import Contract
from owed.model.results import NotChecked, Result, check_result

_UNREAD = {"scenario": "stands in a comment or a code fence", "key": "is no front matter key of owed's"}


def unread(contract: Contract) -> Iterator[NotChecked]:
    for member in contract.lineage:
        for item in member.unread:
            if why := _UNREAD.get(item.kind):
                yield NotChecked("contract", f"{member.path}:{item.line}: `{item.text}` {why}")


def empty_rules(contract: Contract) -> Iterator[Result]:
    """A task's rule with no scenario is a promise that nothing checks, so it is owed."""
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
