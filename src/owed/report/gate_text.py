"""A run for a person, in a terminal or as Markdown: the verdict, then what is wrong, then what to do."""

from collections.abc import Iterable, Iterator, Sequence

from owed.model.results import Advice, NotChecked, Result
from owed.phrases import count, first_lines, first_names, one_line, shell_word
from owed.policy.cases import Group
from owed.policy.report import ContractReport, Debt, Report
from owed.policy.results import by_urgency
from owed.report import cases_text, change_text
from owed.report.lint import lint_as_text
from owed.report.markdown import bullets, fenced, folded, plain, table
from owed.report.tally import (
    banner,
    candidate_lines,
    heading,
    hints,
    outcome,
    ratchet_sentence,
    tally,
    waiting_sentence,
)
from owed.report.terminal import Style, safe

_PROBLEMS_SHOWN = 20
_OF_A_LARGE_PORT = 2
_NOTES_SHOWN = 10
_NAMES_SHOWN = 5
_ACTIONS_SHOWN = 3
_INDENT = "    "


def render(report: Report, style: Style) -> str:
    if change := report.change:
        subject = change_text.headline(report, change)
    elif report.alone:
        subject = f"{safe(report.sole.contract.name)}: {outcome(report.sole)}"
    else:
        subject = f"{count(len(report.contracts), 'contract')}: {tally(report.contracts, report.checks)}"
    body = _details(report.sole, style) if report.alone else _contracts(report, style)
    closing = _not_checked(report.all_not_checked, style), _next(report.next, style)
    return "\n\n".join(
        filter(None, (f"{banner(report.passed, style)} {subject}", _ratchet(report, style), *body, *closing))
    )


def _contracts(report: Report, style: Style) -> Iterator[str]:
    yield from change_text.as_text(report.change, style) if report.change else ()
    yield from _problems(report.checks, style)
    for part in report.contracts:
        if (part.findings or part.advice) and not part.only_carried:
            yield f"{style.bold(safe(str(part.contract.path)))}: {outcome(part)}"
            yield from _details(part, style, report.checks)
    if waiting := sum(part.only_carried for part in report.contracts):
        yield style.dim(waiting_sentence(waiting))


def _ratchet(report: Report, style: Style) -> str:
    if not report.options.ratchet:
        return ""
    said, why = ratchet_sentence(report)
    return f"{style.red(said) if report.exit_code else style.green(said)}: {why}"


def _advice(advice: Sequence[Advice], style: Style) -> Iterator[str]:
    for item in advice[:_PROBLEMS_SHOWN]:
        heading = f"{style.dim('advice')}  {style.bold(safe(item.rule))}  {safe(item.text)}"
        yield "\n".join([heading, *_quoted(item.diff, style)])
    if hidden := len(advice[_PROBLEMS_SHOWN:]):
        yield style.dim(f"{hidden:,} more under `advice` in --format json")


def _quoted(text: str, style: Style) -> Iterator[str]:
    return (f"{_INDENT}{style.dim('|')} {line}".rstrip() for line in safe(text).splitlines())


def _details(part: ContractReport, style: Style, shared: Sequence[Result] = ()) -> Iterator[str]:
    if part.refusal and part.lint:
        yield lint_as_text(part.contract.path, part.lint, style, part.options.min_score)
    if part.regressions:
        yield f"{style.red('regressed')}  {safe(first_names(part.regressions, _NAMES_SHOWN))}"
    if part.regressed_cases:
        cases = one_line(first_names(part.regressed_cases, _NAMES_SHOWN))
        yield f"{style.red('passed at the base')}  {safe(cases)}"
    if groups := cases_text.groups_to_show(part):
        yield from cases_text.as_text(part, groups, style)
    yield from _problems(_beyond(groups, part.required), style, _most_shown(part))
    yield "\n".join(candidate_lines(part, style))
    yield from _debts(part, style, shared)
    yield from _advice(part.advice, style)
    optional = part.contract.optional_scenarios
    if unproven := by_urgency(
        each for each in _beyond(groups, part.scenarios) if each.scenario_name in optional
    ):
        yield style.dim("Not required, so these do not block:")
        yield from _problems(unproven, style, _most_shown(part))


def _beyond(groups: Sequence[Group], results: Iterable[Result]) -> list[Result]:
    """Those that the groups of differences do not explain."""
    return [each for each in results if not (groups and each.code == "case-differs")]


def _most_shown(part: ContractReport) -> int:
    return _OF_A_LARGE_PORT if cases_text.is_large(part) else _PROBLEMS_SHOWN


def _debts(part: ContractReport, style: Style, shared: Sequence[Result]) -> Iterator[str]:
    """Only what the verdicts above do not explain already."""
    explained = {result.next for result in (*shared, *part.required)}
    debts = [debt for debt in part.debts if debt.beyond_verdicts or not explained.issuperset(debt.to_prove)]
    for debt in debts[: _most_shown(part)]:
        yield "\n".join(_debt(debt, explained, style))
    if hidden := len(debts[_most_shown(part) :]):
        yield style.dim(f"{hidden:,} more owed: owed ledger {safe(shell_word(part.contract.path))}")


def _debt(debt: Debt, explained: set[str], style: Style) -> Iterator[str]:
    yield f"{style.yellow('owed')}  {style.bold(safe(debt.obligation_id))}  {style.dim(safe(debt.location))}"
    yield from (_INDENT + safe(step) for step in debt.actions if step not in explained)


def _problems(results: Iterable[Result], style: Style, most: int = _PROBLEMS_SHOWN) -> Iterator[str]:
    # One build error makes every scenario uncertain, and is worth reading once.
    causes: dict[tuple[str, ...], list[Result]] = {}
    for result in by_urgency(results):
        place = result.location if result.verdict == "fail" else ""
        causes.setdefault((result.verdict, result.reason, result.excerpt, place), []).append(result)
    groups = list(causes.values())
    for group in groups[:most]:
        yield "\n".join(_problem(group, style))
    if hidden := sum(map(len, groups[most:])):
        yield style.dim(f"{hidden:,} more not shown: --format json lists them all")


def _problem(group: Sequence[Result], style: Style) -> Iterator[str]:
    first = group[0]
    paint = style.red if first.verdict == "fail" else style.yellow
    for result in group[:_NAMES_SHOWN]:
        name, location = style.bold(safe(result.scenario_name)), style.dim(safe(result.location))
        yield f"{paint(result.verdict)}  {name}  {location}".rstrip()
    if hidden := len(group[_NAMES_SHOWN:]):
        yield f"{paint(first.verdict)}  and {hidden:,} more for the same reason"
    yield from (_INDENT + line for line in safe(first.reason).splitlines())
    if first.excerpt.strip() != f"{first.location}: {first.reason}":
        yield from _quoted(first.excerpt, style)
    yield from (_INDENT + style.dim(safe(hint)) for hint in hints(first))


def _not_checked(items: Sequence[NotChecked], style: Style) -> str:
    lines = first_lines([str(item) for item in dict.fromkeys(items)], _NOTES_SHOWN)
    return "\n".join(style.dim(f"not checked: {safe(line)}") for line in lines)


def _next(actions: Sequence[str], style: Style) -> str:
    lines = [
        f"{style.bold('then:' if rank else 'next:')} {safe(action)}"
        for rank, action in enumerate(actions[:_ACTIONS_SHOWN])
    ]
    if hidden := len(actions[_ACTIONS_SHOWN:]):
        lines.append(style.dim(f"      and {hidden:,} more, under `next` in --format json"))
    return "\n".join(lines)


_NAMES_IN_MARKDOWN = 10


def render_markdown(report: Report) -> str:
    def title(part: ContractReport, passed: bool) -> str:
        return f"## {heading(passed)}: {plain(part.contract.name)}"

    first = title(report.sole, report.passed) if report.alone else f"# {heading(report.passed)}"
    blocks = [first, markdown_summary(report)]
    blocks += change_text.as_markdown(report.change) if report.change else ()
    blocks += _markdown_problems(report.checks)
    for part in report.contracts:
        blocks += [] if report.alone else [title(part, part.passed), plain(outcome(part))]
        blocks += _markdown_contract(part)
    return "\n\n".join([*blocks, *_markdown_closing(report.all_not_checked, report.next)])


def markdown_summary(report: Report) -> str:
    """What a reviewer needs first."""
    lines = []
    if (paths := report.changed) is not None:
        since = f" since {report.options.base}" if report.options.base else ""
        names = f": {first_names(paths, _NAMES_IN_MARKDOWN)}" if paths else ""
        lines.append(("Changed", f"{count(len(paths), 'file')}{since}{names}"))
    if report.change:
        lines.append(("Ran", change_text.headline(report, report.change)))
    if not report.change or any(part.scenarios for part in report.contracts):
        ran = outcome(report.sole) if report.alone else tally(report.contracts, report.checks)
        lines.append(("Contracts" if report.change else "Ran", ran))
    owed = list(
        dict.fromkeys(
            each.title if each.result else each.message
            for each in report.findings
            if each.owed or (report.change and each.actions)
        )
    )
    lines.append(("Owed", first_names(owed, _NAMES_IN_MARKDOWN, between="; ") or "nothing"))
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


def markdown_error(message: str) -> str:
    return f"# {heading(False)}: the gate could not run\n\n{fenced(message)}"


def _markdown_contract(part: ContractReport) -> Iterator[str]:
    if part.refusal and part.lint:
        yield bullets(f"{item.severity}: {item.message}" for item in part.lint.diagnostics)
    if part.regressions:
        yield f"### Regressed\n\n{bullets(part.regressions)}"
    if groups := cases_text.groups_to_show(part):
        yield from cases_text.as_markdown(groups)
    yield from _markdown_problems(_beyond(groups, part.results))
    if part.debts:
        debts = ((debt.obligation_id, debt.status, debt.location) for debt in part.debts)
        yield f"### Owed\n\n{table(('Obligation', 'Status', 'Where'), debts)}"
    if part.results:
        yield folded(
            "Every verdict",
            table(("Verdict", "Scenario"), ((each.verdict, each.scenario_name) for each in part.results)),
        )


def _markdown_problems(results: Iterable[Result]) -> Iterator[str]:
    for result in by_urgency(results):
        yield f"### {result.verdict}: {plain(result.scenario_name)}"
        yield bullets(filter(None, (result.location, result.reason, *hints(result))))
        if result.excerpt:
            yield fenced(result.excerpt)


def _markdown_closing(not_checked: Sequence[NotChecked], actions: Sequence[str]) -> Iterator[str]:
    if not_checked:
        yield f"### Not checked\n\n{bullets(dict.fromkeys(map(str, not_checked)))}"
    if actions:
        yield f"### Next\n\n{bullets(actions)}"
