"""The verdict on one scenario, from what its tests and its cases did."""

from collections.abc import Iterator

from msgspec.structs import replace

from owed.model.contract import Contract, Scenario
from owed.model.facts import CaseRun, Outcome, Replay, ScenarioRun, Secret, TestRun
from owed.model.results import URGENCY, CaseCounts, Cause, NotChecked, PatternMatch, Result, TestOutput
from owed.phrases import count, few_lines, one_line, shell_word
from owed.policy.cases import Member, counts_of, grouped
from owed.policy.results import PASS, result, verdict_of

_NAMES_SHOWN = 20
_CARRIED = PatternMatch(pattern="checkpoint:incremental", matched=True, locations=())
_OUTCOMES: dict[Outcome, tuple[str, str]] = {
    "failed": ("test-failing", "fix the code so that `{test}` passes"),
    "broken": ("test-broken", "fix the error that keeps `{test}` from giving a result"),
    "skipped": (
        "test-skipped",
        "make `{test}` run and pass: a test that is skipped or expected to fail proves nothing",
    ),
    "passed": (PASS, ""),
}
_OWN_WORK = "make the rebuild do the work itself, without the original or its recorded answers"
_REACHES: dict[Secret, str] = {
    "original": "calls or reads the original",
    "recording": "reads the recording",
    "contract": "reads the contract, which holds the expected answers",
    "history": "reads git's folder or `.owed/`, which hold the recording",
}


def judge(contract: Contract, scenario: Scenario, run: ScenarioRun | None) -> Result:
    """A scenario may have a test and cases too, and both must pass."""
    parts = []
    if run and run.tests:
        parts.append(of_tests(scenario, run.tests))
    if run and run.replay:
        parts.append(_of_replay(contract, scenario, run.replay))
    for layer, binding in (("tests", scenario.selector), ("replay", scenario.cases)):
        if binding and all(part.layer != layer for part in parts):
            reason = f"the {layer} layer was left out"
            parts.append(result(layer, scenario, "not-run", reason, "run the gate without --layers"))
    if not parts:
        return _unbound(contract, scenario)
    whole = parts[0]
    if whole.location and contract.path.suffix == ".feature":
        # The test that a library makes of it has no line worth reading.
        whole = replace(whole, location=f"{contract.path}:{scenario.line}")
    if len(parts) > 1:
        whole = replace(
            min(parts, key=lambda part: URGENCY[part.verdict]),
            evidence=tuple(evidence for part in parts for evidence in part.evidence),
            duration_ms=sum(part.duration_ms for part in parts),
            missing_test=False,
        )
    counts = counts_of(run.replay) if run and run.replay else None
    if run and run.carried:
        counts = counts and CaseCounts(counts.total, 0, 0, 0, counts.total, counts.total)
        whole = replace(whole, rechecked=False, duration_ms=0, evidence=(*whole.evidence, _CARRIED))
    return replace(whole, cases=counts) if counts else whole


def notes(run: ScenarioRun) -> Iterator[NotChecked]:
    for why in run.tests.no_canary if run.tests else ():
        yield NotChecked("canary", f"{why}, so a rigged reporter would go unseen")
    if run.replay:
        yield from (NotChecked("replay", reason) for reason in run.replay.unchecked)
        if run.replay.deviates:
            reason = f"`{run.scenario}` is a deliberate deviation: its contract overrules the original"
            yield NotChecked("replay", reason)
        if idle := run.replay.idle:
            reason = f"a program that does nothing would pass {count(idle, 'case')} of `{run.scenario}`"
            yield NotChecked("replay", f"{reason}; see that `Ignore:` and `Normalize:` leave enough")


def _unbound(contract: Contract, scenario: Scenario) -> Result:
    reason, action = "it is bound to no test", f"add a `Test:` line to `{scenario.name}` in {contract.path}"
    if contract.origin:
        reason += f"; {scenario.why_unbound}" * bool(scenario.why_unbound)
        action = f"put this comment above its test: `owed: proves {scenario.comment}`"
    if scenario.review == "ai":
        reason, action = "it is left to AI, which is off", "run the gate with --ai-mode caller"
    return result("tests", scenario, "test-missing", reason, action)


def of_tests(scenario: Scenario, run: TestRun) -> Result:
    if (outcome := run.outcome) is None:
        return result("tests", scenario, "test-missing", *_why_no_test(run))
    deciding = [record for record in run.records if record.outcome == outcome]
    first, (code, action) = deciding[0], _OUTCOMES[outcome]
    reason = one_line(first.reason or f"the test {outcome}") if code else ""
    # A broken record may stand for a file or for the whole run, and then nobody knows how many there are.
    if code and len(run.records) > 1 and all(record.outcome != "broken" for record in run.records):
        share = f"{len(deciding)} of the {len(run.records)} tests"
        reason = f"{share} of `{run.selector.filter}` {outcome}: {reason}"
    return result(
        "tests",
        scenario,
        code,
        reason,
        action.format(test=one_line(first.name)),
        cause=first.cause,
        excerpt=few_lines(first.excerpt) if code and first.excerpt.strip() != first.reason else "",
        location=f"{first.file}:{first.line}" if first.file and first.line else first.file or "",
        evidence=[_test_output(run, passed=not code)],
        seconds=sum(record.seconds for record in run.records),
    )


def _why_no_test(run: TestRun) -> tuple[str, str]:
    if run.runners is None:
        action = "add the tests, check `--code`, or set `runner:` in the contract's front matter"
        return "no test runner was found in this project", action
    selector = run.selector
    reason = f"no test matches `{selector.filter}`" + (
        f" in `{selector.package}`" if selector.package else ""
    )
    action = f"write the test `{selector.filter}`"
    if run.nearest:
        reason += "; nearest: " + ", ".join(f"`{name}`" for name in run.nearest)
        action += ", or correct the selector if it is mistyped"
    return reason, action


def _test_output(run: TestRun, *, passed: bool) -> TestOutput:
    selector = run.selector
    return TestOutput(
        test_name=f"{selector.package}::{selector.filter}" if selector.package else selector.filter,
        stdout=run.output.text,
        passed=passed,
        package=selector.package,
        level=selector.level,
        test_double=selector.test_double,
        targets=selector.targets,
        runner=", ".join(run.runners or ()),
        matched=len(run.records),
        tests=tuple(record.name for record in run.records[:_NAMES_SHOWN]),
        omitted_chars=run.output.omitted_chars,
        output_id=run.output.output_id,
    )


def _of_replay(contract: Contract, scenario: Scenario, replay: Replay) -> Result:
    if replay.obstacle:
        return _not_replayed(contract, scenario, replay)
    judged = [(case, *_of_case(contract, case)) for case in replay.cases if not (case.passed or case.carried)]
    differing = [case.comparison for case, *_ in judged if case.comparison and case.comparison.cause]
    # Of a corpus, the smallest example of the commonest cause is the one to start with.
    groups = grouped([Member(scenario.name, each) for each in differing]) if scenario.each else []
    example = groups[0].example if groups else None
    case, code, reason, action = min(
        judged,
        key=lambda each: (URGENCY[verdict_of(each[1])], bool(example) and each[0].comparison is not example),
        default=(replay.cases[0], PASS, "", ""),
    )
    if not code and not any(each.started for each in replay.cases):
        code, reason = "case-unknown", f"no case starts `{replay.program}`, so the rebuild was never tried"
        action = f"call `{replay.program}` in the case, or set `program:`"
    alike = sum(verdict_of(each[1]) == verdict_of(code) for each in judged)
    is_slow = case.timed_out and (code == "case-differs" or (code == "case-unknown" and not case.unstable))
    return result(
        "replay",
        scenario,
        code,
        reason + (f" ({alike:,} of its {len(replay.cases):,} cases)" if code and alike > 1 else ""),
        action,
        cause="timeout" if is_slow else None,
        excerpt=case.excerpt,
        location=f"{contract.path}:{case.line}",
        evidence=[each.comparison for each in replay.cases if each.comparison],
        seconds=replay.seconds,
    )


def _of_case(contract: Contract, case: CaseRun) -> tuple[str, str, str]:
    """The code, the reason and the next step."""
    place, record = f"{contract.path}:{case.line}", f"owed record {shell_word(contract.path)}"
    if case.lack == "unstated":
        action = f"give the case at {place} an `Expect:` or `Exit:`, or name an `original`"
        return "case-unrecorded", "nothing says what the case should do", action
    if not case.comparison:
        stale = "the case, its files or `original` changed since it was recorded"
        return (
            "case-unrecorded",
            (f"{case.file}: " if case.file else "")
            + (stale if case.lack == "stale" else "the case is not recorded"),
            f"run `{record}`",
        )
    name = f"`{one_line(case.text)}`" + (f" on {case.file}" if case.file else "")
    summary = case.summary or "no dimension was compared"
    if reached := [_REACHES[each] for each in case.reached if each != "history"]:
        return "uses-original", f"{name}: the rebuild {' and '.join(reached)}", _OWN_WORK
    if case.comparison.status == "changed":
        is_pinned = bool(case.comparison.accepted)
        if case.reached:
            summary = f"the rebuild {_REACHES['history']}, and without them {summary}"
        return (
            "case-differs",
            one_line(f"{name}: {summary}"),
            f"fix the rebuild so that {name} does what "
            + ("was accepted, or ask a person to run `owed accept` again" if is_pinned else "is expected"),
        )
    if not case.unstable:
        return (
            "case-unknown",
            one_line(f"{name}: {summary}"),
            f"make {name} small enough to be compared whole"
            if case.cut
            else f"fix what keeps {name} from being compared, at {place}",
        )
    action = f"make the case at {place} small and repeatable, then run `{record} --all`"
    if case.suggestion:
        action = f"add this line to the scenario at {place}: {case.suggestion}"
    return (
        "case-unknown",
        one_line(f"{name}: the original's own two runs do not settle it: {summary}"),
        action,
    )


def _not_replayed(contract: Contract, scenario: Scenario, replay: Replay) -> Result:
    settings, obstacle = contract.settings, replay.obstacle
    if obstacle == "no-rebuild":
        reason = "the contract does not say what program its cases try"
        action = f"add `rebuild: COMMAND` to the front matter of {contract.path}"
        return result("replay", scenario, "case-unrecorded", reason, action)
    if obstacle == "is-original":
        reason = f"the rebuild `{settings.rebuild}` is the original, or a copy of it"
        return result("replay", scenario, "uses-original", reason, _OWN_WORK)
    if obstacle == "outdated":
        action = f"build the rebuild again, or add `build: COMMAND` to the front matter of {contract.path}"
        return result("replay", scenario, "rebuild-broken", f"{replay.detail}, so no case ran", action)
    if obstacle in ("no-program", "error"):
        action = f"make `{settings.rebuild}` runnable, or correct {contract.path}"
        cause: Cause | None = "no-program" if obstacle == "no-program" else None
        return result("replay", scenario, "rebuild-broken", replay.detail, action, cause=cause)
    ending, shown = f"exited with {replay.detail}" if obstacle == "build" else "did not finish", replay.output
    output = TestOutput(
        test_name=settings.build or "",
        stdout=shown.text,
        passed=False,
        omitted_chars=shown.omitted_chars,
        output_id=shown.output_id,
    )
    return result(
        "replay",
        scenario,
        "rebuild-broken",
        f"the build {ending}, so no case ran",
        f"make the build pass: {settings.build}",
        cause="build" if obstacle == "build" else None,
        excerpt=replay.excerpt,
        evidence=[output],
    )
