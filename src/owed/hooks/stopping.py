"""Whether the agent may end its turn."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.hooks import turns
from owed.hooks.events import Answer, Event
from owed.hooks.turns import Files, Turn
from owed.model.options import Options
from owed.phrases import first_names
from owed.policy.report import Report
from owed.repo.tree import Tree
from owed.state.outputs import Outputs

Describe = Callable[[Report], str]

_MOST_BLOCKS = 3
_REPORT_BYTES = 6000
_REPORT_LINES = 150
_NAMES_SHOWN = 5
_EVERYTHING = 2**31
_ADVICE = (
    "Fix the code, never the contract. If a scenario is wrong, say so and stop: "
    'owed dispute SPEC --scenario NAME --reason "..."'
)
_ADVICE_ON_TESTS = "Fix the code, never a test that passed before. If a test has to change, say why and stop."
# The task itself may have asked for these, so the agent is told once and then a person is.
_MAY_BE_MEANT = {"expectation-changed", "test-skipped", "no-tests"}
_COMMIT_CHARS = 12


class _Outcome(Struct, frozen=True, kw_only=True):
    report: str
    passed: bool = False
    owed: int = _EVERYTHING
    for_a_person: str = ""
    """Why more tries by the agent would not help."""
    may_be_meant: bool = False
    advice: str = _ADVICE


def stop(event: Event, base: str | None, describe: Describe, *, checks: bool) -> Answer:
    """The working directory is the project's root."""
    tree = Tree(Path())
    now = turns.files_of(tree)
    turn = turns.read(tree.root, event.session) or turns.guess(tree, now, base)
    if turn.over and turn.unsettled and event.loop_count:
        return Answer("quiet")  # Cursor's agent has just relayed our report.
    idle = turns.is_idle(turn, tree, now)
    if idle and not (turn.blocks or turn.guessed):
        turns.write(tree.root, event.session, replace(turn, over=True))
        return Answer("quiet")

    changed = turn.changed(now)
    # With no commit to compare with, contracts can still be judged.
    checks = checks and bool(turn.head or turns.head_of(tree) or not turns.SPECS.is_dir())
    outcome = _judge(turn, changed, base, describe, checks=checks)
    report = _within_limits(outcome.report, tree.root, "check" if checks else "guard") + _edited_terms(
        changed
    )
    if turn.least_owed is None or outcome.owed < turn.least_owed:
        turn = replace(turn, least_owed=outcome.owed, blocks=0)
    reason = "" if outcome.passed else _reason_to_let_go(turn, outcome, idle=idle)
    if not (outcome.passed or reason):
        if turns.write(tree.root, event.session, replace(turn, over=False, blocks=turn.blocks + 1)):
            return Answer("block", f"the work is not done.\n\n{report}\n\n{outcome.advice}")
        reason = "the count of blocks cannot be kept in .owed/"

    # The run may have left files of its own, which are not the next turn's work.
    after = Tree(Path())
    unsettled = {} if outcome.passed else changed
    files = turns.files_of(after)
    inputs = turns.inputs_of(after, files)
    ended = Turn(files=files, head=turns.head_of(after), inputs=inputs, over=True, unsettled=unsettled)
    since = None if outcome.passed else turn.unsettled_since or turn.head
    turns.write(tree.root, event.session, replace(ended, unsettled_since=since))
    if outcome.passed:
        return Answer("passed", report)
    return Answer("let go", f"NOT PASSED. The agent may stop because {reason}. Still owed:\n\n{report}")


def _reason_to_let_go(turn: Turn, outcome: _Outcome, *, idle: bool) -> str:
    if outcome.for_a_person:
        return outcome.for_a_person
    if idle:
        return "no change of its own can be seen"
    if outcome.may_be_meant and turn.blocks:
        return "a person has to say whether what is left is meant"
    if turn.blocks >= _MOST_BLOCKS:
        return "three blocks brought no progress"
    return ""


def _check(turn: Turn, base: str | None) -> Report:
    from owed.app.check import check, default_base

    base = base or default_base(Path())
    # On the default branch itself, a commit must not hide the agent's work.
    if base == "HEAD" and (start := turn.unsettled_since or turn.head):
        base = start[:_COMMIT_CHARS]
    return check((), Options(base=base))


def _guard(turn: Turn, changed: Files, base: str | None) -> Report:
    from owed.app import operations

    # A contract that the agent rewrote is held against the one that it was given.
    if base is None and _rewritten(changed):
        base = turn.head
    unknown = turn.guessed and not turn.files
    # Work elsewhere in the repository is tested, but is not held to this project's boundaries.
    paths = () if base or unknown else tuple(path for path in changed if not path.startswith("../"))
    options = Options(base=base, changes=paths, resume="incremental", is_attempt=False)
    return operations.guard(turns.SPECS, (), options)


def _judge(turn: Turn, changed: Files, base: str | None, describe: Describe, *, checks: bool) -> _Outcome:
    try:
        report = _check(turn, base) if checks else _guard(turn, changed, base)
    except OwedError as error:
        its_doing = error.code != "git" and any(map(turns.holds_terms, changed))
        return _Outcome(
            report=f"The gate could not run, so nothing is proven: {error.message}",
            for_a_person="" if its_doing else "a person has to fix the set-up",
        )
    return _Outcome(
        report=describe(report),
        passed=report.passed,
        owed=_owed(report),
        for_a_person=_impasse(report),
        may_be_meant=checks and _MAY_BE_MEANT.issuperset(each.code for each in report.findings if each.owed),
        advice=_ADVICE if any(part.scenarios for part in report.contracts) else _ADVICE_ON_TESTS,
    )


def _owed(report: Report) -> int:
    """A measure that falls with progress. To get a test to run at all is half the way."""
    owed = [each for each in report.findings if each.owed and each.code != "carried"]
    if any(each.code == "lint" for each in owed):
        return _EVERYTHING - 1
    return sum(
        (1 if each.verdict == "fail" or each.code == "obligation-open" else 2)
        * (len(each.tests) or 1 if each.layer == "change" else 1)
        for each in owed
    )


def _impasse(report: Report) -> str:
    codes = {each.code for each in report.findings if each.owed or each.code == "needs-review"}
    if "disputed" in codes:
        return "a scenario is disputed, which a person has to settle"
    if any(part.escalate for part in report.contracts):
        return "a scenario has failed three times in a row, and needs a person"
    debts = (debt for part in report.contracts for debt in part.debts)
    if codes - {"obligation-open", "risk", "carried"} == {"needs-review"} and not any(
        debt.beyond_verdicts for debt in debts
    ):
        return "all that is left is a person's review"
    return ""


def _rewritten(changed: Files) -> list[str]:
    return [
        path
        for path, before in changed.items()
        if before and turns.holds_terms(path) and not path.startswith("../")
    ]


def _edited_terms(changed: Files) -> str:
    if not (paths := _rewritten(changed)):
        return ""
    return f"\n\nContracts or their evidence changed during the work: {first_names(paths, _NAMES_SHOWN)}"


def _within_limits(report: str, root: Path, command: str) -> str:
    """The verdict leads a report and the next steps end it, so the middle goes."""
    content = report.encode(errors="backslashreplace")
    if len(content) <= _REPORT_BYTES and content.count(b"\n") <= _REPORT_LINES:
        return report
    head = b"".join(content[: _REPORT_BYTES * 2 // 3].splitlines(keepends=True)[: _REPORT_LINES * 2 // 3])
    rest = content[len(head) :]
    tail = b"".join(rest[-_REPORT_BYTES // 3 :].splitlines(keepends=True)[-_REPORT_LINES // 3 :])
    with Outputs(root) as outputs:
        kept = outputs.keep(report)
    gap = f"[{len(rest) - len(tail):,} bytes left out: owed {f'show {kept}' if kept else command}]"
    return "\n".join((head.decode(errors="ignore").rstrip(), gap, tail.decode(errors="ignore")))
