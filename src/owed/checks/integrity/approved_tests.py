"""Runs the bound tests that existed at the base as they were approved, on the new code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.app.memory import Key, Tried
from owed.checks.base.contracts import approved_contract
from owed.checks.base.versions import Edits, Versions, text_of
from owed.checks.base_tests.overlay import overlay, unskipped
from owed.checks.integrity.moved_tests import MovedTests
from owed.checks.protocol import Finding, Job
from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import declared_tests
from owed.model.contract import Contract, Scenario
from owed.model.results import Result, TestOutput

if TYPE_CHECKING:
    from owed.checks.scratch import Copy

_Bindings = dict[Key, tuple[Contract, Scenario]]
_MOST_RETRIES = 3


def examine(job: Job, passed: Mapping[Key, Tried]) -> Iterator[Finding]:
    moved = MovedTests(job)
    for contract in job.contracts:
        yield from moved.advice(contract)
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
        tests=[name for key in bindings for output in _outputs(passed[key].result) for name in output.tests],
        owners=set(_approved_owners(job)),
    )
    if not edits:
        return
    from owed.checks.base_tests.doubt import doubt

    job.progress("running the tests as they were approved")
    for key, result in _not_passing(job, versions, edits, bindings).items():
        contract, scenario = bindings[key]
        yield Finding(contract, doubt(versions, edits, scenario, result), scenario)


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


def _not_passing(job: Job, versions: Versions, edits: Edits, bindings: _Bindings) -> dict[Key, Result]:
    """The results, as approved, of the tests that existed and do not pass so."""
    from owed.checks.scratch import copy_of

    @cache
    def is_declared(key: Key) -> bool:
        return _is_declared(versions, _selector(bindings[key]))

    with copy_of(job) as copy:
        results = _as_approved(copy, versions, edits, bindings, is_declared)
    # The copy is gone by the time that anyone reads these.
    place = f"{copy.root}/"
    results = {
        key: replace(each, reason=each.reason.replace(place, ""), excerpt=each.excerpt.replace(place, ""))
        for key, each in results.items()
    }
    # Where the sources leave it open whether the test existed, the approved revision itself answers.
    unsure = [
        key
        for key, result in results.items()
        if result.missing_test or (result.verdict == "uncertain" and not is_declared(key))
    ]
    if unsure:
        with copy_of(job, commit=job.base) as copy:
            for key, then in copy.rerun([bindings[key] for key in unsure]).items():
                may_be_new = not is_declared(key) or re.search(r"\[|^Test\w*/", _selector(bindings[key]))
                if then.missing_test or (then.verdict in ("uncertain", "skip") and may_be_new):
                    del results[key]
    return results


def _as_approved(
    copy: Copy, versions: Versions, edits: Edits, bindings: _Bindings, is_declared: Callable[[Key], bool]
) -> dict[Key, Result]:
    from owed.checks.base_tests.loading import moved_inline_tests, moved_packages, relaxed

    edits = edits | moved_packages(versions, edits)
    edits |= moved_inline_tests(versions, edits, [_selector(each) for each in bindings.values()], gone=True)
    results = {
        key: result
        for key, result in _run(copy, edits, list(bindings.values())).items()
        if result.verdict != "pass" and (not result.missing_test or is_declared(key))
    }
    tried, said = [edits], ""
    for _ in range(_MOST_RETRIES):
        stuck = [key for key in results if _did_not_start(results[key])]
        if not stuck:
            break
        said += "".join(_said(results[key]) for key in stuck)
        eased = relaxed(versions, edits, [_selector(bindings[key]) for key in stuck], said)
        if eased in tried:
            break
        tried.append(eased)
        again = _run(copy, eased, [bindings[key] for key in stuck])
        # A generated test may go missing when its file is cut down, which does not clear it.
        results = {key: result for key, result in (results | again).items() if result.verdict != "pass"}
    return results


def _run(copy: Copy, edits: Edits, bindings: Sequence[tuple[Contract, Scenario]]) -> dict[Key, Result]:
    copy.restore()
    for path in edits:
        if edits[path] is None:
            copy.remove(path)
    for path, content in edits.items():
        if content is not None:
            copy.write(path, content)
    return copy.rerun(bindings)


def _did_not_start(result: Result) -> bool:
    from owed.checks.base_tests.loading import lacks_something

    return result.verdict == "uncertain" or result.missing_test or bool(lacks_something(_said(result)))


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


def _outputs(result: Result) -> list[TestOutput]:
    return [each for each in result.evidence if isinstance(each, TestOutput)]


def _said(result: Result) -> str:
    return "\n".join([result.reason, result.excerpt, *(each.stdout for each in _outputs(result)), ""])
