"""A port's cases, counted, and those that differ in groups by their cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256

from msgspec import Struct

from owed.model.facts import Replay
from owed.model.results import CaseComparison, CaseCounts, Result


class Member(Struct, frozen=True):
    scenario: str
    case: CaseComparison


class Group(Struct, frozen=True):
    id: str
    """From the cause alone, so it is the same in every run and folder."""
    cause: str
    members: tuple[Member, ...]
    """The smallest first."""

    @property
    def example(self) -> CaseComparison:
        return self.members[0].case


def counts_of(replay: Replay) -> CaseCounts:
    total = len(replay.cases) or replay.total
    compared = [(each.passed, each.comparison) for each in replay.cases if each.comparison]
    # Where the program never started, agreement shows nothing.
    passes = [case for passed, case in compared if passed] if any(c.started for c in replay.cases) else []
    accepted = sum(case.deviation for case in passes)
    different = sum(bool(case.cause) for _, case in compared)
    carried = sum(each.carried for each in replay.cases)
    return CaseCounts(
        total, len(passes) - accepted, different, accepted, total - len(passes) - different, carried
    )


def added_up(results: Iterable[Result]) -> CaseCounts | None:
    """`None` if none of them has a case."""
    counts = [each.cases for each in results if each.cases]
    sums = (sum(getattr(each, name) for each in counts) for name in CaseCounts.__struct_fields__)
    return CaseCounts(*sums) if counts else None


def groups_in(results: Iterable[Result]) -> list[Group]:
    return grouped(
        [
            Member(result.scenario_name, each)
            for result in results
            if result.cases and result.cases.different
            for each in result.evidence
            if isinstance(each, CaseComparison) and each.cause
        ]
    )


def grouped(members: Sequence[Member]) -> list[Group]:
    """The largest first. A case goes by its exact cause only if another case shares that."""
    shared = Counter(each.case.exact_cause for each in members)
    by_cause = defaultdict(list)
    for each in sorted(members, key=lambda each: each.case.size):
        exact = each.case.exact_cause
        by_cause[exact if exact and shared[exact] > 1 else each.case.cause].append(each)
    return [
        Group(sha256(cause.encode(errors="backslashreplace")).hexdigest()[:8], cause, tuple(own))
        for cause, own in sorted(by_cause.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
