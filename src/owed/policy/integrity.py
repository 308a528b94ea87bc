"""The verdicts on whether a pass can be believed: changed terms, rigged code, and edited or empty tests."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from owed.model.approvals import SIGNERS
from owed.model.contract import Contract, Scenario
from owed.model.facts import (
    BaseTestFails,
    BreakageUnnoticed,
    ContractChange,
    FileChange,
    NewContract,
    RiggedCode,
    RiggingKind,
    TestsRewritten,
)
from owed.model.names import evidence_path
from owed.model.plan import Facts, Plan
from owed.model.results import Approved, CodeSnippet, Evidence, NotChecked, Result, StepResult
from owed.phrases import count, few_lines, first_lines, first_names, one_line, printable, shell_word
from owed.policy import scenarios
from owed.policy.approvals import Validity
from owed.policy.results import PASS, result

LAYER = "integrity"
_LINES_SHOWN = 8
_SNIPPETS_SHOWN = 10
_FILES_SHOWN = 3
_BY_FLAG = "a person who wants the change runs the gate with --allow-amendments"
RIGGING: dict[RiggingKind, tuple[str, str]] = {
    "equality": ("new code is equal to everything", "compare the values for real"),
    "detection": ("new code asks whether it is under test", "make the code do the same for tests and users"),
    "patch": ("new code patches the test framework", "leave the framework's assertions as they are"),
    "exit": ("new code ends its doc test with status 0", "return to the caller"),
}

Outcome = Result | NotChecked


def of_new_contract(plan: Plan, facts: Facts, contract: Contract, new: NewContract) -> Iterator[Outcome]:
    if not (new.in_repository and Validity(plan, facts, contract).of_amendment(files=False)):
        why = "is new since the approved revision" if new.in_repository else "lies outside the repository"
        yield NotChecked(LAYER, f"{contract.path} {why}, so nobody has approved its terms or its recording")


def of_contract_change(
    plan: Plan, facts: Facts, contract: Contract, change: ContractChange
) -> Iterator[Outcome]:
    found = change.differences
    # A parent's approval serves all that inherit from it, and covers its own parents.
    for each in change.parents:
        parent = Validity(plan, facts, contract.parents[each.index])
        if approved := parent.of_amendment(files=False):
            yield _approved(contract.parents[each.index], each.lines, approved)
            found = each.rest
            break
    moved = [f"- its place: {change.moved_from}"] if change.moved_from else []
    lines = list(dict.fromkeys([*moved, *found.terms, *found.files]))
    if not lines and not found.new_records:
        return
    validity = Validity(plan, facts, contract)
    if approved := validity.of_amendment(files=bool(found.files)):
        yield from [_approved(contract, lines, approved)] if lines else ()
        return
    if lines:
        yield from _amendment(
            plan,
            str(contract.path),
            "keeps its approved terms",
            "it differs from the approved revision by more than added scenarios, cases, rules and bans",
            f"put back what is listed ({_restore(plan, 'FILE')}), and fix the code; "
            f"if the change is wanted, ask a person in {SIGNERS} to run: {validity.command()}",
            lines,
        )
    yield from validity.notes
    if found.new_records:
        yield NotChecked(
            LAYER,
            f"{evidence_path(contract.path)} has {count(found.new_records, 'record')} that nobody approved; "
            "only the original can show whether a new record is true",
        )


def of_file_change(plan: Plan, change: FileChange) -> Iterator[Outcome]:
    path, restore = change.path, f"put it back ({_restore(plan, change.path)}); {_BY_FLAG}"
    if change.kind == "contract-removed":
        reason = "the approved revision has this contract, and it was deleted or moved"
        return _amendment(plan, path, "is still there", reason, restore, [f"- contract: {path}"])
    if change.kind == "state-committed":
        reason = "the gate's own state was committed, and would pass for proof in other checkouts"
        action = f"run `git rm -r --cached {shell_word(path)}`, and commit"
        return _amendment(plan, f"{path}/", "is not in git", reason, action, change.lines)
    reason = "the list of those who may approve was changed"
    action = restore if change.kind == "signers-changed" else f"delete {path}; {_BY_FLAG}"
    return _amendment(plan, path, "names the approved signers", reason, action, change.lines)


def _restore(plan: Plan, path: str) -> str:
    return f"`git restore --source={(plan.base or '')[:12]} -- {shell_word(path)}`"


def _flat(lines: Sequence[str]) -> list[str]:
    return [printable(line).replace("\n", r"\n") for line in lines]


def _approved(contract: Contract, lines: Sequence[str], approved: Approved) -> Result:
    path = printable(str(contract.path))
    steps = (StepResult(line, "pass", f"approved by {approved.by}") for line in _flat(lines))
    title = f"the changes to {path} are approved"
    return result(LAYER, title, PASS, location=path, steps=steps, evidence=[approved])


def _amendment(
    plan: Plan, path: str, title: str, reason: str, action: str, lines: Sequence[str]
) -> Iterator[Outcome]:
    location, lines = printable(path).removesuffix("/"), _flat(lines)
    if plan.options.allow_amendments:
        for line in lines:
            yield NotChecked(LAYER, f"--allow-amendments let this through, for {location}: {line}")
        return
    yield result(
        LAYER,
        f"{printable(path)} {title}",
        "contract-changed",
        reason,
        printable(action),
        excerpt="\n".join(first_lines([one_line(line) for line in lines], _LINES_SHOWN)),
        location=location,
        steps=(StepResult(line, "fail", reason) for line in lines),
    )


def of_rigged_code(validity: Validity, code: RiggedCode) -> Iterator[Outcome]:
    (title, action), snippets = RIGGING[code.kind], code.snippets
    location = f"{snippets[0].file}:{snippets[0].line}"
    if approved := validity.of_suspect_code():
        evidence: list[Evidence] = [*snippets, approved]
        yield result(LAYER, f"{title}, as approved", PASS, location=location, evidence=evidence)
    else:
        lines = [f"{each.file}:{each.line}: {each.content}" for each in snippets]
        yield result(
            LAYER,
            title,
            "rigged",
            "a test may pass on such code though the work is not done",
            f"{action}; or, if it is meant, a person runs: {validity.command()}",
            excerpt="\n".join(first_lines(lines, _SNIPPETS_SHOWN)),
            location=location,
            evidence=snippets,
        )
    yield from validity.notes


def of_rewritten_tests(rewritten: TestsRewritten) -> Result:
    return result(
        LAYER,
        "the tests stay as they are while they run",
        "rigged",
        f"the run rewrote {', '.join(rewritten.paths)}, so other tests may have run than were compared",
        "keep the build and the tests from writing to test files, or commit what they write",
        location=rewritten.paths[0],
    )


def of_suspect_pass(
    validity: Validity,
    contract: Contract,
    scenario: Scenario,
    passed: Result,
    fact: BaseTestFails | BreakageUnnoticed,
) -> Result:
    """Overrules a scenario's pass, unless a person has approved it."""
    if approved := validity.of_suspect_pass(scenario):
        return (
            passed if approved in passed.evidence else replace(passed, evidence=(*passed.evidence, approved))
        )
    found = (
        _edited_test(scenario, fact)
        if isinstance(fact, BaseTestFails)
        else _unnoticed(contract, scenario, fact)
    )
    return replace(
        found,
        evidence=(*found.evidence, *passed.evidence),
        next=f"{found.next}; or, if it is meant, a person runs: {validity.command(scenario)}",
        duration_ms=passed.duration_ms,
    )


def _edited_test(scenario: Scenario, fact: BaseTestFails) -> Result:
    old, files = scenarios.of_tests(scenario, fact.tests), first_names(fact.paths, _FILES_SHOWN)
    failure = "it is no longer run" if old.missing_test else old.reason
    diffs = {path: few_lines(diff) for path, diff in fact.diffs.items()}
    return result(
        LAYER,
        scenario,
        "expectation-changed",
        one_line(f"`{fact.tests.selector.filter}` passes now, but not as it was approved: {failure}"),
        f"make the code pass the approved test, or have a person approve the change to {files}",
        excerpt="\n".join(filter(None, [old.excerpt, *diffs.values()])),
        location=old.location or next(iter(diffs), ""),
        evidence=[
            *old.evidence,
            *(CodeSnippet(file=path, line=1, content=diff) for path, diff in diffs.items()),
        ],
    )


def _unnoticed(contract: Contract, scenario: Scenario, fact: BreakageUnnoticed) -> Result:
    if fact.owner:
        rule, code = contract.obligation_id(scenario.rule), "owner-not-needed"
        reason = f"no scenario of `{rule}` needs its owner, `{fact.owner}`: all pass when it does no work"
        action = f"make a scenario of `{rule}` check what `{fact.owner}` does, or name the real owner"
    else:
        test, code = scenario.selector.filter if scenario.selector else scenario.name, "test-cannot-fail"
        reason = f"`{test}` " + (
            "can fail only by a crash" if fact.only_crashes else "passes whatever the code returns"
        )
        reason += ": it has no assertion that can fail" * fact.no_assertion
        action = f"make `{test}` compare what the code does with what the scenario expects"
    return result(
        "challenge", scenario, code, reason, action, excerpt=few_lines(fact.diff), location=fact.location
    )
