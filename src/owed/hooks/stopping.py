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
from owed.policy.judgement import Run, by_urgency, holds_back
from owed.repo.tree import Tree
from owed.state.outputs import Outputs

Describe = Callable[[Run], str]

_MOST_BLOCKS = 3
_REPORT_BYTES = 6000
_REPORT_LINES = 150
_NAMES_SHOWN = 5
_EVERYTHING = 2**31
_ADVICE = (
    "Fix the code, never the contract. If a scenario is wrong, say so and stop: "
    'owed dispute SPEC --scenario NAME --reason "..."'
)


class _Outcome(Struct, frozen=True, kw_only=True):
    report: str
    passed: bool = False
    owed: int = _EVERYTHING
    for_a_person: str = ""
    """Why more tries by the agent would not help."""


def stop(event: Event, base: str | None, describe: Describe) -> Answer:
    """The working directory is the project's root."""
    tree = Tree(Path())
    shelf, now = turns.shelf(tree.root), turns.files_of(tree)
    turn = shelf.read(event.session) or turns.guess(tree, now, base)
    if turn.over and turn.unsettled and event.loop_count:
        return Answer("quiet")  # Cursor's agent has just relayed our report.
    if turn.files == now and not (turn.blocks or turn.guessed):
        shelf.write(event.session, replace(turn, over=True))
        return Answer("quiet")

    changed = turn.changed(now)
    outcome = _judge(turn, changed, base, describe)
    report = _within_limits(outcome.report, tree.root) + _edited_terms(changed)
    if turn.least_owed is None or outcome.owed < turn.least_owed:
        turn = replace(turn, least_owed=outcome.owed, blocks=0)
    reason = "" if outcome.passed else _reason_to_let_go(turn, outcome, idle=turn.files == now)
    if not (outcome.passed or reason):
        if shelf.write(event.session, replace(turn, over=False, blocks=turn.blocks + 1)):
            return Answer("block", f"the work is not done.\n\n{report}\n\n{_ADVICE}")
        reason = "the count of blocks cannot be kept in .owed/"

    # The run may have left files of its own, which are not the next turn's work.
    after = Tree(Path())
    unsettled = {} if outcome.passed else changed
    ended = Turn(files=turns.files_of(after), head=turns.head_of(after), over=True, unsettled=unsettled)
    shelf.write(event.session, ended)
    if outcome.passed:
        return Answer("passed", report)
    return Answer("let go", f"NOT PASSED. The agent may stop because {reason}. Still owed:\n\n{report}")


def _reason_to_let_go(turn: Turn, outcome: _Outcome, *, idle: bool) -> str:
    if outcome.for_a_person:
        return outcome.for_a_person
    if idle:
        return "no change of its own can be seen"
    if turn.blocks >= _MOST_BLOCKS:
        return "three blocks brought no progress"
    return ""


def _judge(turn: Turn, changed: Files, base: str | None, describe: Describe) -> _Outcome:
    from owed.app import operations

    # A contract that the agent rewrote is held against the one that it was given.
    if base is None and _rewritten(changed):
        base = turn.head
    unknown = turn.guessed and not turn.files
    paths = () if base or unknown else tuple(changed)
    options = Options(base=base, changes=paths, resume="incremental", is_attempt=False)
    try:
        run = operations.guard(turns.SPECS, (), options)
    except OwedError as error:
        its_doing = error.code != "git" and any(map(turns.holds_terms, changed))
        return _Outcome(
            report=f"The gate could not run, so nothing is proven: {error.message}",
            for_a_person="" if its_doing else "a person has to mend the set-up",
        )
    return _Outcome(report=describe(run), passed=run.passed, owed=_owed(run), for_a_person=_impasse(run))


def _owed(run: Run) -> int:
    """A measure that falls with progress. To get a test to run at all is half the way."""
    if any(judgement.refusal for judgement in run.judgements):
        return _EVERYTHING - 1
    results = by_urgency([*run.checks, *(result for each in run.judgements for result in each.gating)])
    debts = sum(len(judgement.debts) for judgement in run.judgements)
    return debts + sum(1 if result.verdict == "fail" else 2 for result in results)


def _impasse(run: Run) -> str:
    from owed.contract import statements

    if any(statements.read(each.contract.path).open_disputes for each in run.judgements):
        return "a scenario is disputed, which a person has to settle"
    if any(judgement.escalate for judgement in run.judgements):
        return "a scenario has failed three times in a row, and needs a person"
    if _awaits_only_review(run):
        return "all that is left is a person's review"
    return ""


def _awaits_only_review(run: Run) -> bool:
    holding = list(filter(holds_back, run.judgements))
    return (
        bool(holding)
        and not by_urgency(run.checks)
        and all(
            {result.verdict for result in by_urgency(each.gating)} == {"pending_review"}
            and not any(debt.beyond_verdicts for debt in each.debts)
            for each in holding
        )
    )


def _rewritten(changed: Files) -> list[str]:
    return [path for path, before in changed.items() if before and turns.holds_terms(path)]


def _edited_terms(changed: Files) -> str:
    if not (paths := _rewritten(changed)):
        return ""
    return f"\n\nContracts or their evidence changed during the work: {first_names(paths, _NAMES_SHOWN)}"


def _within_limits(report: str, root: Path) -> str:
    """The verdict leads a report and the next steps end it, so the middle goes."""
    content = report.encode(errors="backslashreplace")
    if len(content) <= _REPORT_BYTES and content.count(b"\n") <= _REPORT_LINES:
        return report
    head = b"".join(content[: _REPORT_BYTES * 2 // 3].splitlines(keepends=True)[: _REPORT_LINES * 2 // 3])
    rest = content[len(head) :]
    tail = b"".join(rest[-_REPORT_BYTES // 3 :].splitlines(keepends=True)[-_REPORT_LINES // 3 :])
    with Outputs(root) as outputs:
        kept = outputs.keep(report)
    gap = f"[{len(rest) - len(tail):,} bytes left out: owed {f'show {kept}' if kept else 'guard'}]"
    return "\n".join((head.decode(errors="ignore").rstrip(), gap, tail.decode(errors="ignore")))
