"""Follows a bound test from the file that its selector names to the one that it has moved to.

This is safe only beside the run of the approved tests, which holds the test to what it was in the old file.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from owed.code.changes import printable
from owed.contract.model import Contract, Scenario
from owed.gate.integrity.as_approved.versions import Versions, text_of
from owed.gate.integrity.test_side import is_test_side
from owed.gate.layers.protocol import Finding, Job
from owed.gate.results import Advice

_AFTER_FILE = re.compile(r"(?=::| > )")


class MovedTests:
    def __init__(self, job: Job) -> None:
        self._versions = Versions(job)

    def followed(self, scenario: Scenario) -> Scenario:
        """The scenario, bound to the place where its test is now."""
        if not scenario.selector:
            return scenario
        path = _file_of(scenario)
        rest = scenario.selector.filter.removeprefix(path)
        if path in self._changed and (place := self._destination(path, rest)):
            return replace(scenario, selector=replace(scenario.selector, filter=place + rest))
        return scenario

    def as_rebound(self, then: Contract, now: Contract) -> Contract:
        """The approved contract, with each selector that the present one updates for a move."""
        present = {each.name: each.selector for each in now.scenarios}

        def updated(scenario: Scenario) -> Scenario:
            selector = present.get(scenario.name)
            if selector != scenario.selector and (moved := self.followed(scenario)).selector == selector:
                return moved
            return scenario

        return replace(then, scenarios=tuple(map(updated, then.scenarios)))

    def advice(self, contract: Contract) -> Iterator[Finding]:
        """Once the move is merged there is no old file to follow it from."""
        moves = {
            (each.rule, _file_of(each), _file_of(self.followed(each))): None for each in contract.scenarios
        }
        for rule, old, new in moves:
            if old != new:
                text = f"bound tests moved from {old} to {new}: update their `Test:` lines before merging"
                yield Finding(contract, Advice(rule or contract.name, printable(text), ""))

    @cached_property
    def _changed(self) -> frozenset[str]:
        return frozenset(filter(is_test_side, self._versions.changed))

    def _destination(self, path: str, rest: str) -> str | None:
        approved, present = self._versions.approved, self._versions.present
        renamed = self._versions.renamed.get(path)
        if not rest:
            return renamed if renamed in self._changed and present(path) is None else None
        # A class stands for a test that it inherits.
        for name in dict.fromkeys((rest, "::".join(rest.split("::")[:2]))):
            if not _declares(path, approved(path), name):
                continue
            if _declares(path, present(path), name):
                return None
            places = [
                other
                for other in self._changed
                if _declares(other, present(other), name) and not _declares(other, approved(other), name)
            ]
            return places[0] if len(places) == 1 else renamed if renamed in places else None
        return None


def _file_of(scenario: Scenario) -> str:
    return _AFTER_FILE.split(scenario.selector.filter, maxsplit=1)[0] if scenario.selector else ""


def _declares(path: str, content: bytes | None, name: str) -> bool:
    from owed.gate.integrity.declared_tests import declared_tests

    text = text_of(content)
    if name.startswith(" > "):
        titles = tuple(name.split(" > ")[1:])
        return any(test.names[: len(titles)] == titles for test in declared_tests(path, text))
    names = tuple(name.partition("[")[0].split("::")[1:])
    if not path.endswith(".py") or names[-1] not in text:
        return False
    if len(names) == 1:
        return bool(re.search(rf"^(?:class|def|async def) {re.escape(names[0])}\b", text, re.MULTILINE))
    return any(test.names[: len(names)] == names for test in declared_tests(path, text))
