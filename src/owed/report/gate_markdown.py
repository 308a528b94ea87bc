"""A run as Markdown, for a pull request or an agent's prompt."""

from collections.abc import Iterable, Iterator, Sequence

from owed.model.results import NotChecked, Result
from owed.phrases import count, first_names
from owed.policy.report import ContractReport, Report
from owed.policy.results import by_urgency
from owed.report.markdown import bullets, fenced, folded, plain, table
from owed.report.tally import heading, hints, outcome, ratchet_sentence, tally

_NAMES_SHOWN = 10


def render(report: Report) -> str:
    title = (
        f"## {heading(report.passed)}: {plain(report.sole.contract.name)}"
        if report.alone
        else f"# {heading(report.passed)}"
    )
    blocks = [title, summary(report), *_problems(report.checks)]
    for part in report.contracts:
        blocks += (
            []
            if report.alone
            else [f"## {heading(part.passed)}: {plain(part.contract.name)}", plain(outcome(part))]
        )
        blocks += _contract(part)
    return "\n\n".join([*blocks, *_closing(report.all_not_checked, report.next)])


def summary(report: Report) -> str:
    """What a reviewer needs first."""
    lines = []
    if (paths := report.changed) is not None:
        since = f" since {report.options.base}" if report.options.base else ""
        lines.append(
            (
                "Changed",
                f"{count(len(paths), 'file')}{since}" + f": {first_names(paths, _NAMES_SHOWN)}" * bool(paths),
            )
        )
    lines.append(("Ran", outcome(report.sole) if report.alone else tally(report.contracts, report.checks)))
    owed = list(
        dict.fromkeys(each.title if each.result else each.message for each in report.findings if each.owed)
    )
    lines.append(("Owed", first_names(owed, _NAMES_SHOWN, between="; ") or "nothing"))
    if report.options.ratchet:
        lines.append(ratchet_sentence(report))
    return "\n".join(f"- **{label}:** {plain(text)}" for label, text in lines)


def failure_summary(part: ContractReport) -> str:
    """A line for each debt. The JSON around it holds the excerpts."""
    debts = (
        f"{result.verdict}: {result.scenario_name}: {result.reason}" for result in by_urgency(part.results)
    )
    owed = (f"owed: {debt.obligation_id} is {debt.status}" for debt in part.debts)
    return f"{outcome(part)}\n\n{bullets([*debts, *owed])}".rstrip()


def error(message: str) -> str:
    return f"# {heading(False)}: the gate could not run\n\n{fenced(message)}"


def _contract(part: ContractReport) -> Iterator[str]:
    if part.refusal and part.lint:
        yield bullets(f"{item.severity}: {item.message}" for item in part.lint.diagnostics)
    if part.regressions:
        yield f"### Regressed\n\n{bullets(part.regressions)}"
    yield from _problems(part.results)
    if part.debts:
        debts = ((debt.obligation_id, debt.status, debt.location) for debt in part.debts)
        yield f"### Owed\n\n{table(('Obligation', 'Status', 'Where'), debts)}"
    if part.results:
        yield folded(
            "Every verdict",
            table(("Verdict", "Scenario"), ((each.verdict, each.scenario_name) for each in part.results)),
        )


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
