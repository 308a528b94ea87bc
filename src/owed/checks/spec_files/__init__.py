"""A project's Spec Kit, OpenSpec, Kiro and Gherkin files: which of them a run takes, and with which tests."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from owed.checks.base import approved_binder, approved_contract, present, project_settings, spec_file_paths
from owed.checks.binding import Binder, has_title, selector_of, with_selectors
from owed.checks.protocol import Job
from owed.checks.spec_files.changes import SpecChanges, content_of
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.facts import ContractChange, Differences, Fact, FileChange, Unchecked
from owed.model.names import is_archived, openspec_place
from owed.phrases import printable
from owed.repo.changes import relative
from owed.repo.tree import Tree


@lru_cache(maxsize=1)
def _binder(tree: Tree) -> Binder:
    def load() -> Iterator[Contract]:
        found = (present(tree, path) for path in spec_file_paths(tree.files) if not is_archived(path))
        return (each for each in found if isinstance(each, Contract))

    return Binder(tree.files, tree.read, load)


def bound(job: Job, contract: Contract) -> Contract:
    """With the tests that prove its scenarios, and for each of the others what to do."""
    if not contract.origin or contract.origin.is_bound:
        return contract
    binder = _binder(job.tree)
    now = binder.bound(contract, relative(contract.path.resolve(), job.tree.root), project_settings(job))
    then = approved_contract(job, contract)
    before = {content_of(each): each for each in then.scenarios} if then else {}

    def finished(scenario: Scenario) -> Scenario:
        why = ""
        if then and scenario.selector:
            scenario, why = _held_to_base(job, then, before.get(content_of(scenario)), now, scenario)
        if scenario.selector:
            return scenario
        why = why or binder.why_unbound(contract, scenario)
        return replace(scenario, why_unbound=why, comment=printable(binder.comment_for(contract, scenario)))

    return replace(now, scenarios=tuple(map(finished, now.scenarios)))


def _held_to_base(
    job: Job, then: Contract, old: Scenario | None, now: Contract, scenario: Scenario
) -> tuple[Scenario, str]:
    """Moving a comment frees no test, and an id that has shifted does not take its old test along."""
    if old and old.label == scenario.label:
        return with_selectors(scenario, (*scenario.selectors, *old.selectors)), ""
    # The scenario that had this id, if it is still there under another.
    had = next((each for each in then.scenarios if each.label and each.label == scenario.label), None)
    moved = had and next((each for each in now.scenarios if content_of(each) == content_of(had)), None)
    stale = set(had.selectors) - set(moved.selectors) if had and moved else set()
    why = f"its id was that of the present {moved.label}, whose comments must follow it" if moved else ""
    return with_selectors(scenario, (each for each in scenario.selectors if each not in stale)), why


def for_check(job: Job) -> tuple[list[Contract], list[Contract], list[Unchecked]]:
    """Those in hand, those that are held to what passed at the base, and what could not be judged."""
    changes, named = SpecChanges(job), {path.resolve() for path in job.named}
    in_hand, held, notes = list[Contract](), list[Contract](), list[Unchecked]()
    for path in spec_file_paths(job.tree.files):
        is_touched = changes.is_in_hand(path)
        if (job.tree.root / path).resolve() in named or (is_archived(path) and not is_touched):
            continue
        # The whole suite runs what a Gherkin runner binds.
        if not is_touched and (_binder(job.tree).has_runner(path) or not approved_binder(job).may_bind(path)):
            continue
        contract = present(job.tree, path)
        if isinstance(contract, OwedError):
            if is_touched and not isinstance(changes.then(path), OwedError):
                raise contract
            notes += [Unchecked(layer="contract", reason=contract.message)] * is_touched
        elif not is_touched:
            held += _held(job, changes, path, contract)
        elif why := _asks_nothing(changes, path, contract):
            notes.append(Unchecked(layer="contract", reason=f"{printable(path)} {why}"))
        else:
            in_hand.append(contract)
    return in_hand, held, notes


def _asks_nothing(changes: SpecChanges, path: str, contract: Contract) -> str:
    assert contract.origin
    if contract.scenarios or contract.rules or changes.departures(path):
        return ""
    if contract.origin.removed or contract.origin.renamed:
        return "only removes or renames requirements, so it has no scenario to prove"
    is_prose = contract.origin.format == "speckit" and not re.match(r"\d", contract.origin.scope)
    return "has no story or scenario, and was taken for prose" if is_prose else ""


def _held(job: Job, changes: SpecChanges, path: str, contract: Contract) -> Iterator[Contract]:
    """Cut down to what had a test at the base, less what a delta replaces."""
    assert contract.origin
    then, settings = approved_binder(job), project_settings(job)
    change, capability = openspec_place(path)
    retired = changes.retired(capability) if capability and not change else set()
    rules = {each.id for each in contract.rules if each.name.casefold() in retired}
    had = {each.name: then.tests_of(contract, each) for each in contract.scenarios if each.rule not in rules}
    if not any(had.values()):
        return
    now, scenarios = _binder(job.tree).bound(contract, path, settings), []
    for each in (each for each in now.scenarios if had.get(each.name)):
        # A test that had the title as its name may be renamed, and is then followed.
        kept = (test for test in had[each.name] if each.selector or has_title(test, each))
        each = with_selectors(each, (*each.selectors, *(selector_of(test, settings) for test in kept)))
        if not each.selector:
            why, comment = _binder(job.tree).why_unbound(contract, each), then.comment_for(contract, each)
            each = replace(each, why_unbound=why, comment=printable(comment))
        scenarios.append(each)
    yield replace(
        now,
        scenarios=tuple(scenarios),
        rules=tuple(rule for rule in now.rules if any(each.rule == rule.id for each in scenarios)),
        unread=(),
        origin=replace(contract.origin, ticked=(), is_bound=True),
    )


def amendments(job: Job) -> Iterator[Fact]:
    changes, root = SpecChanges(job), job.tree.root
    for contract in (each for each in job.contracts if each.origin):
        if lines := changes.departures(relative(contract.path.resolve(), root)):
            found = Differences(terms=tuple(map(printable, lines)))
            yield ContractChange(contract=contract.path, differences=found)
    for path in changes.touched:
        if not (root / path).is_file() and changes.departures(path):
            yield FileChange(kind="contract-removed", path=printable(os.path.relpath(root / path)))
