"""`owed check`: the findings on a change, and the ledger of its definitions."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from owed.model import facts as f
from owed.model.plan import Facts, Plan
from owed.model.results import NotChecked
from owed.phrases import count, first_names
from owed.policy.approvals import Validity
from owed.policy.changed_code import (
    LAYER,
    change_finding,
    of_comparison,
    of_definition,
    of_import,
    of_special_case,
)
from owed.policy.integrity import RIGGING
from owed.policy.report import ChangeReport, DefinitionStatus, Finding, Report

_UNTIL_APPROVED = (
    "test-skipped",
    "expectation-changed",
    "test-cannot-fail",
    "special-cased",
    "rigged",
    "behaviour-changed",
)
_UNDER_REQUIRED_LEDGER = ("untested", "weakly-tested", "undeclared-import", "not-reached", "not-compared")
_NEVER = ("flaky", "failing-at-base", "skipped-at-base", "test-removed")
_ORDER = (
    "no-tests",
    "test-broken",
    "regression",
    "test-failing",
    *_UNTIL_APPROVED,
    *_UNDER_REQUIRED_LEDGER,
    *_NEVER,
)
_APART = 3
"""Up to this many tests with one code have a finding each. More are told as one."""
_OF_MANY = {
    "regression": "that passed at the base do not pass now",
    "test-failing": "that are new do not pass",
    "test-skipped": "that are new are skipped",
    "expectation-changed": "were edited or removed, and their earlier versions fail now",
    "test-cannot-fail": "that are new or edited cannot fail",
    "not-reached": "that are new or edited were not tried, for lack of time",
    "flaky": "failed, and passed when tried again",
    "failing-at-base": "do not pass at the base either",
    "skipped-at-base": "are skipped, as at the base or on a condition of platform or package",
    "test-removed": "were removed or set aside, and their earlier versions still pass",
}


def with_change(report: Report, plan: Plan, facts: Facts) -> Report:
    found = [each for each in facts.found if each.contract is None]
    suites = [each for each in found if isinstance(each, f.Suite)]
    old = {each.record.name: each for each in found if isinstance(each, f.OldTest)}
    unpassed = {each.record.name: each for each in found if isinstance(each, f.TestNotPassed)}
    definitions = [each for each in found if isinstance(each, f.ChangedDefinition)]
    of_tests = [
        *(_of_old_test(each) for each in old.values() if each.record.outcome != "passed" or each.is_gone),
        *(
            _of_test(each, old.get(name))
            for name, each in unpassed.items()
            if name not in old or old[name].record.outcome == "passed"
        ),
        *(_of_idle_test(each) for each in found if isinstance(each, f.IdleTest)),
    ]
    is_red = any(each.code in ("regression", "test-failing") for each in of_tests)
    findings = [
        *(each for each in _of_suites(found, suites) if not (is_red and each.code == "no-tests")),
        *_joined(of_tests),
        *(_of_rigging(each) for each in found if isinstance(each, f.RiggedCode)),
        *(of_special_case(each) for each in found if isinstance(each, f.SpecialCase)),
        *(of_import(each) for each in found if isinstance(each, f.UndeclaredImport)),
        *(finding for each in found if isinstance(each, f.Comparison) for finding in of_comparison(each)),
        # With no test to try, that one cause is told, and not each definition.
        *(
            finding
            for each in definitions
            if each.obstacle != "no-test"
            for finding in of_definition(each, is_red=is_red)
        ),
    ]
    is_allowed = plan.options.allow_amendments or any(
        Validity(plan, facts, each).of_suspect_code() for each in plan.contracts
    )
    findings = sorted(
        (_weighed(each, plan, is_allowed=is_allowed) for each in findings),
        key=lambda each: _ORDER.index(each.code),
    )
    if plan.options.ledger != "required" and _holds_a_port(plan, facts):
        findings = [
            _for_a_port(each) if each.code == "no-tests" and not suites else each for each in findings
        ]
    doubted = {name for each in findings if each.blocking for name in each.tests}
    special = {(each.path, each.symbol) for each in found if isinstance(each, f.SpecialCase)}
    compared = [each for each in found if isinstance(each, f.Comparison)]
    special |= {(each.path, each.symbol) for each in compared if each.call or each.obstacle}
    statuses = tuple(
        (each, "unknown" if (each.path, each.symbol) in special else _status(each, doubted))
        for each in definitions
    )
    notes = [
        NotChecked(
            LAYER, f"{each.runner} gave no result, and the change has no file for it: {each.error.reason}"
        )
        for each in suites
        if each.error and not _is_needed(each, suites)
    ]
    change = ChangeReport(
        findings=tuple(findings),
        tests_passed=sum(each.passed for each in suites),
        runners=tuple(each.runner for each in suites),
        definitions=statuses,
        status=_ledger_status(findings, [status for _, status in statuses]),
        compared=tuple(each.calls for each in compared if not each.obstacle),
        is_reused=any(isinstance(each, f.Reused) for each in found),
    )
    return replace(report, change=change).noting(notes)


def _weighed(finding: Finding, plan: Plan, *, is_allowed: bool) -> Finding:
    """The pass rule of `owed check`."""
    if finding.code in _NEVER:
        return replace(finding, actions=())
    if finding.code in _UNDER_REQUIRED_LEDGER:
        blocks = plan.options.ledger == "required"
        return replace(finding, owed=blocks, blocking=blocks)
    if finding.code not in _UNTIL_APPROVED:
        return replace(finding, owed=True, blocking=True)
    if is_allowed:
        return replace(finding, actions=(), verdict="allowed")
    action = f"{finding.actions[0]}; or, if it is meant, a person runs `owed check --allow-amendments`"
    return replace(finding, owed=True, blocking=True, actions=(action,))


def _holds_a_port(plan: Plan, facts: Facts) -> bool:
    ports = {each.path for each in plan.contracts if each.settings.original}
    runs = (each for each in facts.found if isinstance(each, f.ScenarioRun) and each.contract in ports)
    return any(case.passed for each in runs if each.replay for case in each.replay.cases)


def _for_a_port(finding: Finding) -> Finding:
    message = "no test was found: the port's cases were replayed, but no changed function is proven"
    return replace(finding, message=message, owed=False, blocking=False, actions=())


def _status(definition: f.ChangedDefinition, doubted: set[str]) -> DefinitionStatus:
    if definition.is_stub or definition.unreached:
        return "untested"
    if definition.survivor:
        return "weakly-tested"
    # A proof is worth no more than its tests.
    rests_on_doubt = bool(definition.tests) and doubted.issuperset(definition.tests)
    return "unknown" if definition.obstacle or rests_on_doubt else "verified"


def _ledger_status(findings: Sequence[Finding], statuses: Sequence[DefinitionStatus]) -> str:
    if any(each.code in ("regression", "test-failing") for each in findings):
        return "failed"
    if not statuses or any(each.code in ("no-tests", "test-broken") for each in findings):
        return "unknown"
    is_open = any(each.blocking or each.code in _UNDER_REQUIRED_LEDGER for each in findings)
    return "open" if is_open or set(statuses) != {"verified"} else "ready"


def _is_needed(suite: f.Suite, suites: Sequence[f.Suite]) -> bool:
    return suite.is_touched or not any(each.passed for each in suites)


def _of_suites(found: Iterable[f.Fact], suites: Sequence[f.Suite]) -> Iterator[Finding]:
    for suite in suites:
        if (error := suite.error) and _is_needed(suite, suites):
            message, action = f"no test has a result: {error.reason}", f"make the {suite.runner} tests start"
            yield change_finding(
                "test-broken", suite.runner, message, action, location=_place(error), excerpt=error.excerpt
            )
    if lacking := [each for each in found if isinstance(each, f.NoSuite) and not each.only_docs_changed]:
        action = (
            "write a test; or, if there are some, commit a specs/project.spec.md to the base branch "
            "that sets `test_command` (and `test_report` for a runner that writes JUnit)"
        )
        if recipe := lacking[0].recipe:
            action = (
                f"run `owed init --level project`; {recipe} to its front matter; commit it to the base branch"
            )
        yield change_finding("no-tests", "the project", "no test was found, so nothing is proven", action)
    elif suites and not any(each.passed or each.error for each in suites):
        yield change_finding(
            "no-tests", "the project", "no test passes, so nothing is proven", "make a test run and pass"
        )


def _place(record: f.Record) -> str:
    return f"{record.file}:{record.line}" if record.file and record.line else record.file or ""


def _of_test(test: f.TestNotPassed, old: f.OldTest | None) -> Finding:
    record, name = test.record, test.record.name
    code, said = _code_of(test, old)
    action = (
        f"make `{name}` run and pass"
        if record.outcome == "skipped"
        else f"fix the code, so that `{name}` passes"
    )
    excerpt = "" if code in _NEVER else record.excerpt
    why = f": {record.reason}" if record.reason else ""
    return change_finding(
        code, name, f"{name} {said}{why}", action, location=_place(record), excerpt=excerpt, is_test=True
    )


def _code_of(test: f.TestNotPassed, old: f.OldTest | None) -> tuple[str, str]:
    outcome, at_base = test.record.outcome, test.at_base
    if test.passed_again:
        return "flaky", "failed, and passed when tried again"
    if outcome == "skipped":
        if old and test.is_conditional:
            return "test-removed", "is now skipped on a condition, and its earlier version still passes"
        if old or at_base == "passed":
            return "regression", "passed at the base, and does not run now"
        if at_base is None and not test.is_conditional:
            return "test-skipped", "is new, and does not run"
        return "skipped-at-base", "does not run here" if at_base is None else "does not run, as at the base"
    # One that did not even load at the base says nothing about a failure now.
    if at_base == "failed" or at_base == outcome:
        return "failing-at-base", "does not pass at the base either"
    now = "fails" if outcome == "failed" else "gives no result"
    now += " when the whole suite runs" * test.only_in_suite
    if at_base == "passed":
        return "regression", f"passed at the base, and now {now}"
    return "test-failing", f"is new, and {now}" if at_base is None else now


def _of_old_test(old: f.OldTest) -> Finding:
    record, name = old.record, old.record.name
    if record.outcome == "passed":
        message = f"{name} was removed, and its earlier version still passes"
        return change_finding("test-removed", name, message, location=old.location, is_test=True)
    how = "removed" if old.is_gone else "edited"
    return change_finding(
        "expectation-changed",
        name,
        f"{name} was {how}, and its earlier version fails now: {record.reason}",
        "make the code pass the tests as the base has them",
        location=old.location,
        excerpt=_edits(old.diff),
        is_test=True,
    )


def _edits(diff: str) -> str:
    """The removed and the added lines, without their indentation."""
    lines = (
        line for line in diff.splitlines() if line.startswith(("-", "+")) and line[:4] not in ("--- ", "+++ ")
    )
    return "\n".join(f"{line[0]} {line[1:].strip()}" for line in lines if line[1:].strip())


def _of_idle_test(test: f.IdleTest) -> Finding:
    name, action = test.name, f"make `{test.name}` compare what the code does with what is expected"
    if test.why == "out-of-time":
        message = f"there was no time left to see whether {name} can fail"
        action = "run `owed check` with a larger --budget"
        return change_finding("not-reached", name, message, action, location=test.location, is_test=True)
    said, action = {
        "no-assertion": ("has no assertion that can fail", action),
        "unnoticed": ("still passes when the code is broken on purpose", action),
        "stub": ("takes the error of a function that is only a stub for success", action),
        "shadowed": ("never runs, since a later namesake hides it", f"rename what hides `{name}`"),
    }[test.why]
    excerpt = re.sub(r"return .*MagicMock.*", "return <a made-up object>", _edits(test.diff))
    excerpt = excerpt if test.why == "unnoticed" else ""
    return change_finding(
        "test-cannot-fail",
        name,
        f"{name} {said}",
        action,
        location=test.location,
        excerpt=excerpt,
        is_test=True,
    )


def _joined(findings: Sequence[Finding]) -> Iterator[Finding]:
    for code in dict.fromkeys(each.code for each in findings):
        alike = [each for each in findings if each.code == code]
        most = 1 if code in _NEVER else _APART
        if len(alike) <= most or code not in _OF_MANY:
            yield from alike
            continue
        tests, first = tuple(name for each in alike for name in each.tests), alike[0]
        shown = [] if code in (*_NEVER, "not-reached") else alike[:_APART]
        examples = [f"{each.message}\n{each.excerpt}".rstrip() for each in shown]
        names = first_names(tests, 1 if shown else _APART)
        yield replace(
            first,
            title=f"[{code}] several tests",
            message=f"{count(len(tests), 'test')} {_OF_MANY[code]}: {names}",
            tests=tests,
            excerpt="\n".join(examples),
            actions=(f"{first.actions[0]}, and so for the others",)
            if first.actions and tests[0] in first.actions[0]
            else first.actions,
        )


def _of_rigging(code: f.RiggedCode) -> Finding:
    (title, action), first = RIGGING[code.kind], code.snippets[0]
    lines = "\n".join(f"{each.file}:{each.line}: {each.content}" for each in code.snippets)
    return change_finding(
        "rigged", title, title, action, location=f"{first.file}:{first.line}", excerpt=lines
    )
