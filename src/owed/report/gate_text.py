"""A run for a person: the verdict, then only what is wrong, then what to do."""

from collections.abc import Iterable, Iterator, Sequence

from owed.model.results import Advice, NotChecked, Result
from owed.phrases import count, first_names
from owed.policy.judgement import Debt, Judgement, Run, by_urgency, holds_back
from owed.report import candidates, lint_text
from owed.report.tally import banner, hints, outcome, ratchet_sentence, tally, waiting_sentence
from owed.report.terminal import Style, safe

_PROBLEMS_SHOWN = 20
_NAMES_SHOWN = 5
_ACTIONS_SHOWN = 3
_INDENT = "    "


def lifecycle(judgement: Judgement, style: Style) -> str:
    headline = f"{banner(judgement.passed, style)} {safe(judgement.contract.name)}: {outcome(judgement)}"
    return _paragraphs(
        headline,
        _ratchet(judgement.ratchet, style),
        *_details(judgement, style),
        _not_checked(judgement.not_checked, style),
        _next(judgement.next, style),
    )


def guard(run: Run, style: Style) -> str:
    counts = tally(run.judgements, run.checks)
    paragraphs = [
        f"{banner(run.passed, style)} {count(len(run.judgements), 'contract')}: {counts}",
        _ratchet(run.ratchet, style),
        *_problems(run.checks, style),
    ]
    waiting = 0
    for judgement in run.judgements:
        if judgement.only_carried:
            waiting += 1
        elif holds_back(judgement) or by_urgency(judgement.results) or judgement.advice:
            paragraphs.append(f"{style.bold(safe(str(judgement.contract.path)))}: {outcome(judgement)}")
            paragraphs += _details(judgement, style)
    if waiting:
        paragraphs.append(style.dim(waiting_sentence(waiting)))
    unchecked = [*run.not_checked, *(item for judgement in run.judgements for item in judgement.not_checked)]
    return _paragraphs(*paragraphs, _not_checked(unchecked, style), _next(run.next, style))


def _paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _ratchet(holds: bool | None, style: Style) -> str:
    if holds is None:
        return ""
    said, why = ratchet_sentence(holds)
    return f"{style.green(said) if holds else style.red(said)}: {why}"


def _advice(advice: Sequence[Advice], style: Style) -> Iterator[str]:
    for item in advice[:_PROBLEMS_SHOWN]:
        heading = f"{style.dim('advice')}  {style.bold(safe(item.rule))}  {safe(item.text)}"
        yield "\n".join([heading, *_quoted(item.diff, style)])
    if hidden := len(advice[_PROBLEMS_SHOWN:]):
        yield style.dim(f"{hidden:,} more under `advice` in --format json")


def _quoted(text: str, style: Style) -> Iterator[str]:
    return (f"{_INDENT}{style.dim('|')} {line}".rstrip() for line in safe(text).splitlines())


def _details(judgement: Judgement, style: Style) -> Iterator[str]:
    if judgement.refusal and judgement.lint:
        yield lint_text.render(judgement.contract.path, judgement.lint, style, judgement.options.min_score)
    if judgement.regressions:
        yield f"{style.red('regressed')}  {safe(first_names(judgement.regressions, _NAMES_SHOWN))}"
    yield from _problems(judgement.gating, style)
    yield "\n".join(candidates.as_lines(judgement, style))
    yield from _debts(judgement, style)
    yield from _advice(judgement.advice, style)
    optional = judgement.optional
    if unproven := by_urgency(result for result in judgement.scenarios if result.scenario_name in optional):
        yield style.dim("Not required, so these do not block:")
        yield from _problems(unproven, style)


def _debts(judgement: Judgement, style: Style) -> Iterator[str]:
    """Only what the verdicts above do not explain already."""
    explained = {result.next for result in judgement.gating}
    debts = [
        debt for debt in judgement.debts if debt.beyond_verdicts or not explained.issuperset(debt.to_prove)
    ]
    for debt in debts[:_PROBLEMS_SHOWN]:
        yield "\n".join(_debt(debt, explained, style))
    if hidden := len(debts[_PROBLEMS_SHOWN:]):
        yield style.dim(f"{hidden:,} more owed: owed ledger {safe(str(judgement.contract.path))}")


def _debt(debt: Debt, explained: set[str], style: Style) -> Iterator[str]:
    yield f"{style.yellow('owed')}  {style.bold(safe(debt.obligation_id))}  {style.dim(safe(debt.location))}"
    yield from (_INDENT + safe(step) for step in debt.actions if step not in explained)


def _problems(results: Iterable[Result], style: Style) -> Iterator[str]:
    # One build error makes every scenario uncertain, and is worth reading once.
    causes: dict[tuple[str, ...], list[Result]] = {}
    for result in by_urgency(results):
        place = result.location if result.verdict == "fail" else ""
        causes.setdefault((result.verdict, result.reason, result.excerpt, place), []).append(result)
    groups = list(causes.values())
    for group in groups[:_PROBLEMS_SHOWN]:
        yield "\n".join(_problem(group, style))
    if hidden := sum(map(len, groups[_PROBLEMS_SHOWN:])):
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
    return "\n".join(style.dim(f"not checked: {safe(str(item))}") for item in dict.fromkeys(items))


def _next(actions: Sequence[str], style: Style) -> str:
    lines = [
        f"{style.bold('then:' if rank else 'next:')} {safe(action)}"
        for rank, action in enumerate(actions[:_ACTIONS_SHOWN])
    ]
    if hidden := len(actions[_ACTIONS_SHOWN:]):
        lines.append(style.dim(f"      and {hidden:,} more, under `next` in --format json"))
    return "\n".join(lines)
