"""A run as Markdown, for a pull request or an agent's prompt."""

from collections.abc import Iterable, Iterator, Sequence

from owed.model.results import NotChecked, Result
from owed.policy.judgement import Judgement, Run, by_urgency, holds_back
from owed.report.markdown import bullets, fenced, plain, table
from owed.report.tally import heading, hints, outcome, ratchet_sentence


def lifecycle(judgement: Judgement) -> str:
    return "\n\n".join(
        [
            *_contract(judgement, judgement.passed),
            *_ratchet(judgement.ratchet),
            *_closing(judgement.not_checked, judgement.next),
        ]
    )


def guard(run: Run) -> str:
    blocks = [f"# {heading(run.passed)}", *_ratchet(run.ratchet), *_problems(run.checks)]
    unchecked = list(run.not_checked)
    for judgement in run.judgements:
        blocks += _contract(judgement, not holds_back(judgement))
        unchecked += judgement.not_checked
    return "\n\n".join([*blocks, *_closing(unchecked, run.next)])


def failure_summary(judgement: Judgement) -> str:
    """A line for each debt. The JSON around it holds the excerpts."""
    debts = (
        f"{result.verdict}: {result.scenario_name}: {result.reason}"
        for result in by_urgency(judgement.results)
    )
    owed = (f"owed: {debt.obligation_id} is {debt.status}" for debt in judgement.debts)
    return f"{outcome(judgement)}\n\n{bullets([*debts, *owed])}".rstrip()


def error(message: str) -> str:
    return f"# {heading(False)}: the gate could not run\n\n{fenced(message)}"


def _ratchet(holds: bool | None) -> list[str]:
    return [] if holds is None else [": ".join(ratchet_sentence(holds))]


def _contract(judgement: Judgement, passed: bool) -> Iterator[str]:
    yield f"## {heading(passed)}: {plain(judgement.contract.name)}"
    if judgement.refusal and judgement.lint:
        yield plain(judgement.refusal)
        yield bullets(f"{item.severity}: {item.message}" for item in judgement.lint.diagnostics)
        return
    yield outcome(judgement)
    if judgement.results:
        yield table(
            ("Verdict", "Scenario"), ((item.verdict, item.scenario_name) for item in judgement.results)
        )
    if judgement.regressions:
        yield f"### Regressed\n\n{bullets(judgement.regressions)}"
    yield from _problems(judgement.results)
    if judgement.debts:
        debts = ((debt.obligation_id, debt.status, debt.location) for debt in judgement.debts)
        yield f"### Owed\n\n{table(('Obligation', 'Status', 'Where'), debts)}"


def _problems(results: Iterable[Result]) -> Iterator[str]:
    for result in by_urgency(results):
        yield f"### {result.verdict}: {plain(result.scenario_name)}"
        yield bullets(filter(None, (result.location, result.reason, *hints(result))))
        if result.excerpt:
            yield fenced(result.excerpt)


def _closing(not_checked: Sequence[NotChecked], actions: Sequence[str]) -> Iterator[str]:
    if not_checked:
        yield f"### Not checked\n\n{bullets(dict.fromkeys(map(str, not_checked)))}"
    if actions:
        yield f"### Next\n\n{bullets(actions)}"
