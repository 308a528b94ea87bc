"""Follows a bound test from the file that its selector names to its new file or its new name.

This is safe only beside the run of the approved tests, which holds the test to what it was in the old file.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from msgspec.structs import replace

from owed.checks.base import Versions
from owed.checks.protocol import Job
from owed.languages.files import is_test_side
from owed.languages.protocol import language_for
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.versions import text_of
from owed.model.contract import Contract, Scenario
from owed.model.facts import TestsMoved
from owed.phrases import printable

_LEAST_LIKENESS = 0.75
_AFTER_FILE = re.compile(r"(?=::| > )")


class MovedTests:
    def __init__(self, job: Job) -> None:
        self._versions = Versions(job)

    def followed(self, scenario: Scenario) -> Scenario:
        """The scenario, bound to the place where its test is now."""
        if not scenario.selector:
            return scenario
        path = _AFTER_FILE.split(scenario.selector.filter, maxsplit=1)[0]
        rest = scenario.selector.filter.removeprefix(path)
        if path not in self._changed:
            return scenario
        place = self._destination(path, rest)
        selector = place + rest if place else self._renamed(path, rest)
        return (
            replace(scenario, selector=replace(scenario.selector, filter=selector)) if selector else scenario
        )

    def as_rebound(self, then: Contract, now: Contract) -> Contract:
        """The approved contract, with each selector that the present one updates for a move."""
        present = {each.name: each.selector for each in now.scenarios}

        def updated(scenario: Scenario) -> Scenario:
            selector = present.get(scenario.name)
            if selector != scenario.selector and (moved := self.followed(scenario)).selector == selector:
                return moved
            return scenario

        return replace(then, scenarios=tuple(map(updated, then.scenarios)))

    def moves(self, contract: Contract) -> Iterator[TestsMoved]:
        """Once the move is merged there is no old file to follow it from."""
        moves: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for scenario in contract.scenarios:
            old, new = scenario.selector, self.followed(scenario).selector
            if old and new and old != new:
                moves[scenario.rule or contract.name].append((printable(old.filter), printable(new.filter)))
        return (TestsMoved(contract=contract.path, rule=rule, selectors=tuple(moves[rule])) for rule in moves)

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

    def _renamed(self, path: str, rest: str) -> str | None:
        """The selector of the new test that is most like the lost one, if one is like it."""
        joint = "::" if rest.startswith("::") else " > "
        name, bracket, case = rest.partition("[") if joint == "::" else (rest, "", "")
        lost = _only_in(path, self._versions.approved(path), self._versions.present(path))
        if not (words := lost.get(tuple(name.split(joint)[1:]))):
            return None
        from difflib import SequenceMatcher

        matcher = SequenceMatcher(b=words, autojunk=False)
        best, least = None, _LEAST_LIKENESS
        for other in sorted(self._changed):
            new = _only_in(other, self._versions.present(other), self._versions.approved(other))
            for names, each in new.items():
                matcher.set_seq1(each)
                if matcher.quick_ratio() > least and matcher.ratio() > least:
                    best, least = joint.join((other, *names)) + bracket + case, matcher.ratio()
        return best


@lru_cache(maxsize=512)
def _only_in(path: str, one: bytes | None, other: bytes | None) -> dict[tuple[str, ...], list[str]]:
    """The tests that one version of a file has and the other lacks, each as its words without its name."""
    known = {test.names for test in declared_tests(path, text_of(other))}
    return {
        test.names: re.findall(r"\w+", test.text.replace(test.name, "", 1))
        for test in declared_tests(path, text_of(one))
        if test.names not in known
    }


def _declares(path: str, content: bytes | None, name: str) -> bool:
    text = text_of(content)
    if name.startswith(" > "):
        titles = tuple(name.split(" > ")[1:])
        return any(test.names[: len(titles)] == titles for test in declared_tests(path, text))
    names = tuple(name.partition("[")[0].split("::")[1:])
    return language_for(path).declares(path, text, names)
