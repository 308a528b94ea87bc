"""`--ratchet`: which of the scenarios that do not pass now passed at the base."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from owed.model.contract import Contract
from owed.model.facts import BaseRun, CaseKey, ScenarioRun
from owed.model.results import NotChecked, Result
from owed.phrases import first_names
from owed.policy import prerequisites, scenarios

LAYER = "ratchet"
_NAMES_SHOWN = 3


def regressed(
    contract: Contract, unproven: Collection[str], base: Mapping[str, BaseRun], now: Mapping[str, ScenarioRun]
) -> tuple[tuple[str, ...], list[NotChecked]]:
    """A scenario that could not be tried at the base counts as regressed."""
    approved = replace(contract, scenarios=tuple(each.approved for each in base.values() if each.approved))
    then = {each.name: scenarios.judge(approved, each, base[each.name].run) for each in approved.scenarios}
    obstacles = {name: why for name, each in then.items() if (why := _obstacle(contract, base[name], each))}
    presumed = prerequisites.apply(
        approved, then | {name: replace(then[name], verdict="pass") for name in obstacles}
    )
    lost = tuple(
        name
        for name in unproven
        if name not in base
        or (name in then and presumed[name].verdict == "pass")
        or _lost_a_part(base[name].run, now.get(name))
    )
    notes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for scenario in approved.scenarios:
        name, each = scenario.name, then[scenario.name]
        if name not in unproven:
            continue
        unasked = each.verdict == "skip" and (each.layer == "replay" or scenario.review == "ai")
        if name in obstacles and presumed[name].verdict == "pass":
            notes["the base could not be tried on {}, which counts as a regression", obstacles[name]].append(
                name
            )
        elif name not in obstacles and (unasked or each.verdict == "uncertain"):
            notes["the base gave no verdict on {}, so no regression can be seen", each.reason].append(name)
    return lost, [
        NotChecked(
            LAYER, f"{text.format(first_names([f'`{name}`' for name in sorted(names)], _NAMES_SHOWN))}: {why}"
        )
        for (text, why), names in notes.items()
    ]


def _lost_a_part(then: ScenarioRun | None, now: ScenarioRun | None) -> bool:
    """Whether a case or test passed at the base and does not now, though its scenario passed at neither."""
    if not then or not now:
        return False
    tests = {each.name for each in then.tests.records if each.outcome == "passed"} if then.tests else ()
    records = now.tests.records if now.tests else ()
    if now.replay and now.replay.obstacle and _proven(then):
        return True
    return bool(lost_cases(then, now)) or any(
        each.outcome != "passed" and each.name in tests for each in records
    )


def lost_cases(then: ScenarioRun | None, now: ScenarioRun | None) -> list[str]:
    """By their files, or else their commands."""
    proven = _proven(then)
    cases = now.replay.cases if now and now.replay else ()
    return [each.file or each.text for each in cases if not each.passed and each.key in proven]


def _proven(run: ScenarioRun | None) -> set[CaseKey]:
    cases = run.replay.cases if run and run.replay else ()
    # Equal lines may differ in their `Expect:`.
    failed = {each.key for each in cases if not each.passed}
    return {each.key for each in cases if each.started} - failed


def _obstacle(contract: Contract, base: BaseRun, result: Result) -> str | None:
    """Why what happened in the base's copy tells nothing about the base."""
    if base.error or result.verdict == "pass":
        return base.error or None
    if result.layer == "replay" and base.prebuilt:
        return f"{base.prebuilt} was built from the present code; add `build:` to {contract.path}"
    if base.removed_package:
        return (
            f"this branch changes the dependencies, and the base needs `{base.removed_package}`; install it"
        )
    if result.verdict != "uncertain" or result.location or result.cause in ("build", "no-program"):
        return None
    # A program that cannot start, though it did not depend on this machine, was not written yet.
    return None if result.layer == "replay" and base.local_rebuild else result.reason
