"""Which shard runs which scenario. It depends on the contracts, the tree and the flags, never on timings."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence

from owed.checks.protocol import Job
from owed.model.contract import Scenario
from owed.model.facts import Key
from owed.model.obligations import obligations_of


def deal(job: Job, count: int) -> dict[Key, int]:
    """Each scenario's shard, from 1: the heaviest bundle first, to the shard that has least so far."""
    scenarios = {
        (contract.path, scenario.name): scenario
        for contract in (*job.contracts, *job.supporting)
        for scenario in contract.scenarios
    }
    bundles = _bundles(list(scenarios), _ties(job))
    weighed = [(_weight([scenarios[key] for key in bundle]), bundle) for bundle in bundles]
    loads = [(0, index) for index in range(1, count + 1)]
    dealt: dict[Key, int] = {}
    for weight, bundle in sorted(weighed, key=lambda each: -each[0]):
        load, index = loads[0]
        heapq.heapreplace(loads, (load + weight, index))
        dealt |= dict.fromkeys(bundle, index)
    return dealt


def _weight(scenarios: Sequence[Scenario]) -> int:
    tests = {each.selector for each in scenarios if each.selector}
    return len(tests) + sum(len(each.cases) for each in scenarios)


def _ties(job: Job) -> Iterator[list[Key]]:
    """Scenarios that must run in one place."""
    options = job.options
    by_test: dict[object, list[Key]] = defaultdict(list)
    for contract in (*job.contracts, *job.supporting):
        path = contract.path
        names = {each.name for each in contract.scenarios}
        for each in contract.scenarios:
            if each.selector:
                by_test[each.selector].append((path, each.name))
            # A shard tries at the base what is unproven, so it must know what `Depends:` makes so.
            if options.ratchet:
                yield [(path, name) for name in (each.name, *each.depends_on) if name in names]
        if options.runs("explore"):
            yield [(path, each.name) for each in contract.scenarios if each.cases]
        if options.runs("challenge"):
            for obligation in obligations_of(contract):
                if (found := job.ownerships.get((path, obligation.id))) and found.owners:
                    yield [(path, each.name) for each in obligation.scenarios]
    yield from by_test.values()


def _bundles(keys: Sequence[Key], ties: Iterator[list[Key]]) -> list[list[Key]]:
    leaders = {key: key for key in keys}

    def leader(key: Key) -> Key:
        while leaders[key] != key:
            leaders[key] = leaders[leaders[key]]
            key = leaders[key]
        return key

    for tie in ties:
        for key in tie[1:]:
            leaders[leader(key)] = leader(tie[0])
    bundles: dict[Key, list[Key]] = defaultdict(list)
    for key in keys:
        bundles[leader(key)].append(key)
    return list(bundles.values())
