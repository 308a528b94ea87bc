"""`Depends:`: a scenario proves nothing while one that it builds on, however far back, is unproven."""

from collections import defaultdict
from collections.abc import Mapping

from owed.model.contract import Contract
from owed.model.results import PatternMatch, Result
from owed.policy.results import is_unproven, overruled


def apply(contract: Contract, results: Mapping[str, Result]) -> dict[str, Result]:
    proven = _proven(contract, results)
    judged = dict(results)
    for scenario in contract.scenarios:
        unmet = tuple(name for name in scenario.depends_on if name not in proven)
        if not unmet:
            continue
        first = unmet[0]
        if first in results:
            reason, action = f"it depends on `{first}`, which is not proven", f"prove `{first}` first"
        else:
            reason = f"it depends on `{first}`, which is no scenario of this contract"
            action = f"correct the `Depends:` line of `{scenario.name}`"
        evidence = PatternMatch(pattern="dependency-skip", matched=True, locations=unmet)
        judged[scenario.name] = overruled(results[scenario.name], "prerequisite", reason, action, evidence)
    return judged


def _proven(contract: Contract, results: Mapping[str, Result]) -> set[str]:
    """Works forwards from the scenarios that depend on nothing, so a cycle is never reached."""
    waiting = {scenario.name: set(scenario.depends_on) for scenario in contract.scenarios}
    dependants: dict[str, list[str]] = defaultdict(list)
    for name, prerequisites in waiting.items():
        for prerequisite in prerequisites:
            dependants[prerequisite].append(name)
    proven = set()
    ready = [name for name, prerequisites in waiting.items() if not prerequisites]
    while ready:
        name = ready.pop()
        if is_unproven(results[name]):
            continue
        proven.add(name)
        for dependant in dependants[name]:
            waiting[dependant].remove(name)
            if not waiting[dependant]:
                ready.append(dependant)
    return proven
