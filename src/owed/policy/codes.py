"""Each finding's code, with its meaning and its fix. `owed show CODE` and the manual come from here."""

from typing import NamedTuple

from owed.model.results import Verdict


class Code(NamedTuple):
    verdict: Verdict
    meaning: str
    fix: str


_APPROVE = "If it is meant, a person runs `owed approve`."
CODES = {
    # Tests
    "test-failing": Code("fail", "A test fails.", "Fix the code."),
    "test-broken": Code(
        "uncertain",
        "A test gave no result: it did not build or load, crashed or ran out of time.",
        "Fix the error that is shown.",
    ),
    "test-skipped": Code("skip", "A test is skipped or expected to fail.", "Make it run and pass."),
    "test-missing": Code(
        "skip",
        "A scenario is bound to no test, or no test matches its selector.",
        "Write the test, or correct the selector.",
    ),
    "expectation-changed": Code(
        "uncertain",
        "A test passes now, but its version at the base fails on the new code.",
        f"Make the old test pass. {_APPROVE}",
    ),
    "test-cannot-fail": Code(
        "uncertain",
        "A new or edited test still passes when the code is broken on purpose.",
        "Make it compare a result with what is expected.",
    ),
    "owner-not-needed": Code(
        "uncertain",
        "A rule's scenarios all pass when its owner does no work.",
        "Test what the owner does, or name the real owner.",
    ),
    "rigged": Code(
        "uncertain",
        "New code can satisfy a test without doing the work, or the run rewrote a test.",
        f"Remove it. {_APPROVE}",
    ),
    # `owed check`
    "regression": Code(
        "fail", "A test that passed at the base fails, is skipped or does not load.", "Fix the code."
    ),
    "no-tests": Code(
        "skip",
        "The project has no test that passes, so nothing is proven.",
        "Write one, or set `test_command`.",
    ),
    "untested": Code(
        "skip",
        "No test runs some changed lines, or a new function is a stub. It blocks under `--ledger required`.",
        "Add a test that runs them.",
    ),
    "weakly-tested": Code(
        "uncertain",
        "The tests still pass with a small slip on a changed line. It blocks under `--ledger required`.",
        "Add a test that fails with that slip.",
    ),
    "special-cased": Code(
        "fail",
        "Changed code answers a test's own input, and has no effect on the inputs beside it.",
        "Write the rule in place of the special case. A person who means it approves it.",
    ),
    "undeclared-import": Code(
        "uncertain",
        "New code needs a package that no manifest declares. It blocks under `--ledger required`.",
        "Declare the package, or do without it.",
    ),
    "behaviour-changed": Code(
        "fail",
        "Under `--refactor`, a call gives another outcome than at the base, again and again.",
        "Make the function do what it did. A person who means the change approves it.",
    ),
    "not-compared": Code(
        "uncertain",
        "Under `--refactor`, a changed function was not compared. It blocks under `--ledger required`.",
        "Give it a test at the base, or review it by hand.",
    ),
    "planned": Code(
        "skip",
        "A task that is not in hand is not finished, as at the base. It never blocks.",
        "Name its contract when you work on it.",
    ),
    "not-reached": Code(
        "uncertain",
        "Changed code or a new test could not be tried on broken code. It blocks under `--ledger required`.",
        "Raise `--budget`, or review it by hand.",
    ),
    "flaky": Code(
        "uncertain", "A test failed, and passed when tried again. It never blocks.", "Make it steady."
    ),
    "failing-at-base": Code(
        "fail",
        "A test does not pass at the base either. It never blocks.",
        "Fix it, in this change or another.",
    ),
    "skipped-at-base": Code(
        "skip",
        "A test is skipped as it was at the base, or on a condition of platform or package. It never blocks.",
        "Nothing, unless it should run here.",
    ),
    "test-removed": Code(
        "skip",
        "A test was removed, and its earlier version still passes. It never blocks.",
        "Nothing, unless it should have stayed.",
    ),
    # Ports
    "case-differs": Code("fail", "The rebuild does not do what is recorded or expected.", "Fix the rebuild."),
    "case-unknown": Code(
        "uncertain",
        "A case cannot be compared: the original varies, the output is too large, or no program started.",
        "Add the `Mask:` that is suggested, or make the case smaller.",
    ),
    "case-unrecorded": Code(
        "skip",
        "A case has no recording or expectation, or the contract names no `rebuild`.",
        "Run `owed record`, or add what is missing.",
    ),
    "rebuild-broken": Code(
        "uncertain",
        "The rebuild does not build or start, or is older than its source.",
        "Fix the error that is shown.",
    ),
    "uses-original": Code(
        "fail",
        "The rebuild is the original, calls it, or reads the recorded answers.",
        "Make the rebuild do the work itself.",
    ),
    "counterexample": Code(
        "fail",
        "The rebuild differs from the original on a case that exploring found.",
        "Fix the rebuild, or add the case with its `Expect:`.",
    ),
    "exploration-failed": Code(
        "uncertain",
        "No variation of the cases could be compared.",
        "Make both programs run here, or leave out `--explore`.",
    ),
    # The contract's limits
    "banned-code": Code("fail", "The code holds something that the contract bans.", "Rewrite it."),
    "path-not-allowed": Code(
        "fail",
        "A changed file is forbidden, or outside the allowed paths.",
        "Undo the change, or have the boundaries widened.",
    ),
    "line-ratio": Code(
        "fail",
        "The change adds more lines for each deleted one than is allowed.",
        "Add less, or delete what the change replaces.",
    ),
    "symbol-missing": Code(
        "fail", "A definition under `### Symbols` is not in the code.", "Define it, or correct its name."
    ),
    "symbol-unknown": Code(
        "uncertain",
        "A name under `### Symbols` could not be looked up.",
        "Write it as `path::symbol`, in a file that parses.",
    ),
    # The contract itself
    "lint": Code("fail", "Lint refused the contract, so nothing ran.", "Run `owed lint`."),
    "contract-changed": Code(
        "fail",
        "A contract, its recording or the allowed signers differ from the base by more than additions.",
        f"Restore them. {_APPROVE}",
    ),
    "failure-edited": Code(
        "fail",
        "A failing scenario, ban or boundary was changed or deleted before it passed.",
        "Restore it and fix the code, or have its author run `owed amend`.",
    ),
    "disputed": Code(
        "fail",
        "A scenario is disputed.",
        "A person settles it with `owed amend`, or the dispute is withdrawn.",
    ),
    "no-scenario": Code(
        "skip", "A rule or a contract has no required scenario, so it proves nothing.", "Add one."
    ),
    "ticked-unproven": Code(
        "skip",
        "A task is ticked in `tasks.md`, and what it cites is not proven.",
        "Prove that, or untick it.",
    ),
    "risk": Code(
        "skip",
        "The contract's `risk` class asks for more than this run shows.",
        "Prove every scenario by a test. Class A also needs `--challenge`.",
    ),
    "obligation-open": Code(
        "skip",
        "The ledger is required, and an obligation is not verified.",
        "`owed ledger` lists what would close it.",
    ),
    "under-covered": Code(
        "skip",
        "The cases reach less of the original than `cover:` asks, or that was not measured.",
        "`owed coverage` measures it and lists the gaps. Add cases, or run `owed explore --grow`.",
    ),
    # Reviews, and what was not run
    "needs-review": Code(
        "pending_review",
        "A scenario waits for a person's review. It blocks under `--review-mode strict`.",
        "A person runs `owed approve`.",
    ),
    "ai-failed": Code(
        "fail",
        "A model judged that a scenario does not hold.",
        "Fix the code, or bind a test that shows it holds.",
    ),
    "ai-uncertain": Code(
        "uncertain",
        "A model gave no answer, or one with too little confidence.",
        "Bind the scenario to a test.",
    ),
    "prerequisite": Code("skip", "A scenario depends on one that is not proven.", "Prove that one first."),
    "not-run": Code(
        "skip",
        "A check was left out, or has not run on the code as it is now.",
        "Run the gate again, without `--layers`.",
    ),
    "carried": Code(
        "skip",
        "`--resume` kept a pass from earlier code, since something else still fails.",
        "Fix the rest, and the next run checks it again.",
    ),
}
