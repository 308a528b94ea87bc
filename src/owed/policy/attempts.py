"""The rules of the retry loop: fix the code and not the contract, and know when to stop."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.model.attempts import Attempts, Failure
from owed.model.contract import Contract
from owed.model.options import Options
from owed.model.results import Result, StepResult
from owed.phrases import first_lines, one_line, shell_word
from owed.policy.results import is_unproven, result

LAYER = "discipline"
_ESCALATE_AFTER = 3
_LINES_SHOWN = 8


def checks(contract: Contract, attempts: Attempts, code: Path) -> Iterator[Result]:
    spec = shell_word(contract.path)
    for dispute in attempts.disputes:
        name = dispute.scenario
        line = next((f":{each.line}" for each in contract.scenarios if each.name == name), "")
        yield result(
            LAYER,
            f"scenario `{name}` is disputed",
            "disputed",
            one_line(" ".join(dispute.reason.split())),
            f'ask a person to settle the dispute over `{name}` with `owed amend {spec} --reason "..."`, '
            f"or take it back: owed dispute {spec} --scenario {shell_word(name)} --withdraw",
            location=f"{contract.path}{line}",
            steps=[StepResult(dispute.reason, "fail", "the dispute is open")],
        )
    for path, failures in attempts.deleted.items():
        lines = [f"- {failure.title}" for failure in failures]
        yield _edited(path, "the contract was deleted", lines, code / path, code)
    for each in attempts.edited.values():
        how = "it was removed" if each.removed else "it was changed"
        yield _edited(each.failure.title, how, each.diff, contract.path, code)


def _edited(title: str, how: str, lines: Sequence[str], spec: Path, code: Path) -> Result:
    reason, flag = f"{how} before it had passed", "" if code == Path() else f" --code {shell_word(code)}"
    return result(
        LAYER,
        f"{title} was failing",
        "failure-edited",
        reason,
        f"put {spec} back as it was, and fix the code; if its author wants the change: "
        f'owed amend {shell_word(spec)}{flag} --reason "..."',
        excerpt="\n".join(first_lines([one_line(line.replace("\n", r"\n")) for line in lines], _LINES_SHOWN)),
        location=str(spec),
        steps=(StepResult(line, "fail", reason) for line in lines),
    )


def counted(failure: Failure, options: Options, tree_sha256: str, result: Result | None) -> Failure:
    """After it has failed once more. On the same code, `--resume` only repeats the verdict."""
    if not options.is_attempt or (options.resume == "incremental" and failure.counted_on == tree_sha256):
        return failure
    different, fewest = result.cases.different if result and result.cases else 0, failure.fewest_different
    # A port that fixes one cause at a time is not stuck.
    runs = 1 if 0 < different < fewest else failure.runs + 1
    fewest = min(filter(None, (different, fewest)), default=0)
    return replace(failure, runs=runs, counted_on=tree_sha256, fewest_different=fewest)


def escalated(
    contract: Contract, results: Sequence[Result], attempts: Attempts, options: Options, tree_sha256: str
) -> Iterator[str]:
    """The scenarios that have failed so often that a person should look."""
    optional = contract.optional_scenarios
    for each in filter(is_unproven, results):
        if failure := attempts.failures.get(("scenario", each.scenario_name)):
            if each.verdict == "fail" and each.scenario_name not in optional:
                failure = counted(failure, options, tree_sha256, each)
            if failure.runs >= _ESCALATE_AFTER:
                yield each.scenario_name
