"""Runs the bound tests that existed at the base as they were approved, on the new code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.checks.base import Versions, approved_contract
from owed.checks.base_tests import (
    lacks_something,
    likely_causes,
    moved_inline_tests,
    moved_packages,
    overlay,
    relaxed,
    unskipped,
)
from owed.checks.integrity.moved_tests import MovedTests
from owed.checks.protocol import Job
from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.versions import Edits, text_of
from owed.model.contract import Contract, Scenario
from owed.model.facts import BaseTestFails, Fact, Key, TestRun

if TYPE_CHECKING:
    from owed.checks.scratch import Copy

_Bindings = dict[Key, tuple[Contract, Scenario]]
_MOST_RETRIES = 3


def collect(job: Job) -> Iterator[Fact]:
    job, passed = replace(job, contracts=(*job.contracts, *job.supporting)), job.passed
    moved = MovedTests(job)
    for contract in job.contracts:
        yield from moved.moves(contract)
    bindings = {
        (contract.path, scenario.name): (contract, replace(scenario, cases=()))
        for contract in job.contracts
        for scenario in _at_approved_places(job, moved, contract)
        if scenario.selector and (contract.path, scenario.name) in passed
    }
    if not bindings:
        return
    versions = Versions(job)
    edits = overlay(
        versions,
        commands={contract.settings.test_command or "" for contract, _ in bindings.values()},
        tests=[record.name for key in bindings if (run := passed[key].tests) for record in run.records],
        owners=set(_approved_owners(job)),
    )
    if not edits:
        return
    job.progress("running the tests as they were approved")
    for (path, name), run in _not_passing(job, versions, edits, bindings).items():
        paths, diffs = likely_causes(versions, edits, run.selector.filter)
        yield BaseTestFails(contract=path, scenario=name, tests=run, paths=paths, diffs=diffs)


def _at_approved_places(job: Job, moved: MovedTests, contract: Contract) -> Iterator[Scenario]:
    """A selector that was updated for a move goes back, as its test does."""
    approved = approved_contract(job, contract)
    before = {each.name: each for each in approved.scenarios} if approved else {}
    for scenario in contract.scenarios:
        then = before.get(scenario.name, scenario)
        is_updated = then.selector != scenario.selector and moved.followed(then).selector == scenario.selector
        yield replace(scenario, selector=then.selector) if is_updated else scenario


def _approved_owners(job: Job) -> Iterator[str]:
    """These files are code, whatever their names. An owner added since could shield a test."""
    for contract in job.contracts:
        if approved := approved_contract(job, contract):
            yield from (rule.owner.partition("::")[0] for rule in approved.rules if rule.owner)


def _not_passing(job: Job, versions: Versions, edits: Edits, bindings: _Bindings) -> dict[Key, TestRun]:
    """The runs, as approved, of the tests that existed and do not pass so."""
    from owed.checks.scratch import copy_of

    @cache
    def is_declared(key: Key) -> bool:
        return _is_declared(versions, _selector(bindings[key]))

    with copy_of(job) as copy:
        runs = as_approved(copy, versions, edits, bindings, is_declared)
    # Where the sources leave it open whether the test existed, the approved revision itself answers.
    unsure = [
        key
        for key, run in runs.items()
        if not run.records or (run.outcome == "broken" and not is_declared(key))
    ]
    if unsure:
        with copy_of(job, commit=job.base) as copy:
            for key, then in _run(copy, {}, [bindings[key] for key in unsure]).items():
                may_be_new = not is_declared(key) or re.search(r"\[|^Test\w*/", _selector(bindings[key]))
                if not then.records or (then.outcome in ("broken", "skipped") and may_be_new):
                    del runs[key]
    return runs


def as_approved(
    copy: Copy, versions: Versions, edits: Edits, bindings: _Bindings, is_declared: Callable[[Key], bool]
) -> dict[Key, TestRun]:
    edits = edits | moved_packages(versions, edits)
    edits |= moved_inline_tests(versions, edits, [_selector(each) for each in bindings.values()], gone=True)
    results = {
        key: result
        for key, result in _run(copy, edits, list(bindings.values())).items()
        if result.outcome != "passed" and (result.records or is_declared(key))
    }
    tried, output = [edits], ""
    for _ in range(_MOST_RETRIES):
        stuck = [key for key in results if _did_not_start(results[key])]
        if not stuck:
            break
        output += "".join(_output(results[key]) for key in stuck)
        eased = relaxed(versions, edits, [_selector(bindings[key]) for key in stuck], output)
        if eased in tried:
            break
        tried.append(eased)
        again = _run(copy, eased, [bindings[key] for key in stuck])
        # A generated test may go missing when its file is cut down, which does not clear it.
        results = {key: result for key, result in (results | again).items() if result.outcome != "passed"}
    return results


def _run(copy: Copy, edits: Edits, bindings: Sequence[tuple[Contract, Scenario]]) -> dict[Key, TestRun]:
    copy.apply(edits)
    return {key: run.tests for key, run in copy.run(bindings).items() if run.tests}


def _did_not_start(run: TestRun) -> bool:
    return run.outcome in ("broken", None) or bool(lacks_something(_output(run)))


def _is_declared(versions: Versions, selector: str) -> bool:
    """Whether the approved tests declare it, placeholders aside, or name it as a macro's argument would."""
    last = re.split(r"::| > | - ", selector.partition("[")[0])[-1]
    word = max(re.findall(r"\w+", last.partition("/")[0]) or [""], key=len)
    written = re.compile(rf"(?<!\w){re.escape(last)}(?!\w)")
    for path in versions.paths:
        if holds_tests(path) or (path.endswith(".py") and path in selector):
            text = text_of(versions.approved(path))
            if text and (word in text or word in path):
                text = unskipped(path, text)
                if written.search(text) or any(
                    test.may_be_bound_by(selector) for test in declared_tests(path, text)
                ):
                    return True
    return False


def _selector(binding: tuple[Contract, Scenario]) -> str:
    assert binding[1].selector
    return binding[1].selector.filter


def _output(run: TestRun) -> str:
    return "\n".join([*(f"{each.reason}\n{each.excerpt}" for each in run.records), run.output.text, ""])
