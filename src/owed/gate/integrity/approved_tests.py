"""Runs the bound tests that existed at the base as they were approved, on the new code."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.contract.model import Contract, Scenario
from owed.gate.integrity.as_approved.overlay import lost_inline_tests, overlay
from owed.gate.integrity.as_approved.versions import Edits, Versions, text_of
from owed.gate.integrity.as_approved.waking import woken
from owed.gate.integrity.declared_tests import declared_tests
from owed.gate.integrity.test_side import holds_tests
from owed.gate.layers.protocol import Finding, Job
from owed.gate.memory import Key, Tried
from owed.gate.results import Result, TestOutput

if TYPE_CHECKING:
    from owed.gate.scratch import Copy

_Bindings = dict[Key, tuple[Contract, Scenario]]
_MOST_RETRIES = 3


def examine(job: Job, passed: Mapping[Key, Tried]) -> Iterator[Finding]:
    bindings = {
        (contract.path, scenario.name): (contract, replace(scenario, cases=()))
        for contract in job.contracts
        for scenario in contract.scenarios
        if scenario.selector and (contract.path, scenario.name) in passed
    }
    if not bindings:
        return
    versions = Versions(job)
    edits = overlay(
        versions,
        commands={contract.settings.test_command or "" for contract, _ in bindings.values()},
        tests=[name for key in bindings for output in _outputs(passed[key].result) for name in output.tests],
        owners={rule.owner.partition("::")[0] for each in job.contracts for rule in each.rules if rule.owner},
    )
    if not edits and not lost_inline_tests(versions):
        return
    from owed.gate.integrity.as_approved.doubt import doubt

    job.progress("running the tests as they were approved")
    for key, result in _not_passing(job, versions, edits, bindings).items():
        contract, scenario = bindings[key]
        yield Finding(contract, doubt(versions, edits, scenario, result), scenario)


def _not_passing(job: Job, versions: Versions, edits: Edits, bindings: _Bindings) -> dict[Key, Result]:
    from owed.gate.integrity.as_approved.concessions import conceded
    from owed.gate.scratch import copy_of

    def left(results: Mapping[Key, Result]) -> dict[Key, Result]:
        """A test that failed did exist. Of any other, the approved sources must tell."""
        return {
            key: result
            for key, result in results.items()
            if result.verdict != "pass"
            if result.verdict == "fail" or _existed(versions, _selector(bindings[key]))
        }

    with copy_of(job) as copy:
        results = left(_run(copy, edits, list(bindings.values())))
        tried, said = [edits], ""
        while (stuck := [key for key in results if _did_not_start(results[key])]) and len(
            tried
        ) <= _MOST_RETRIES:
            said += "".join(_said(results[key]) for key in stuck)
            eased = conceded(versions, edits, [_selector(bindings[key]) for key in stuck], said)
            if eased in tried:
                break
            tried.append(eased)
            again = _run(copy, eased, [bindings[key] for key in stuck])
            # A test that goes missing when its file is cut down has not been cleared.
            results = left(results | {key: each for key, each in again.items() if not each.missing_test})
    if missing := [bindings[key] for key, result in results.items() if result.missing_test]:
        with copy_of(job, commit=job.base) as copy:
            for key, then in copy.rerun(missing).items():
                names_a_case = re.search(r"\[|^Test\w*/", _selector(bindings[key]))
                if then.missing_test or (then.verdict == "uncertain" and names_a_case):
                    del results[key]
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
    from owed.gate.integrity.as_approved.concessions import LACKING

    return result.verdict == "uncertain" or result.missing_test or bool(LACKING.search(_said(result)))


def _existed(versions: Versions, selector: str) -> bool:
    """Whether the approved tests declare it, placeholders aside, or name it as a macro's argument would."""
    last = re.split(r"::| > | - ", selector.partition("[")[0])[-1]
    word = max(re.findall(r"\w+", last.partition("/")[0]) or [""], key=len)
    written = re.compile(rf"(?<!\w){re.escape(last)}(?!\w)")
    for path in versions.paths:
        if holds_tests(path) or (path.endswith(".py") and path in selector):
            text = text_of(versions.approved(path))
            if text and (word in text or word in path):
                text = woken(path, text)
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
