"""A port's cases for a person: their counts, and the differences by cause. Its length has a bound."""

from collections.abc import Iterator, Sequence

from owed.model.results import CaseComparison
from owed.phrases import count, first_names, one_line, shell_word
from owed.policy.cases import Group, added_up, groups_in
from owed.policy.report import ContractReport
from owed.report.markdown import fenced, plain, table
from owed.report.terminal import Style, safe
from owed.state.outputs import case_id

_WITH_EXAMPLE, _LISTED = 3, 8
_DIFF_LINES = 8
_WIDTH = 160
_FEW_SCENARIOS, _FEW_CASES = 4, 20


def headline(parts: Sequence[ContractReport]) -> str | None:
    results = [each for part in parts for each in part.scenarios]
    if not (cases := added_up(results)):
        return None
    is_port = any(part.contract.settings.original for part in parts)
    ways = f" in {count(len(groups_in(results)), 'way')}" if cases.different > 1 else ""
    rest = {
        "accepted": cases.accepted,
        f"differ{'s' * (cases.different == 1)}{ways}": cases.different,
        "unknown": cases.unknown - cases.carried,
        "not run again": cases.carried,
    }
    first = f"{cases.same:,} of {count(cases.total, 'case')} {'the same' if is_port else 'as expected'}"
    return ", ".join([first, *(f"{number:,} {words}" for words, number in rest.items() if number)])


def groups_to_show(part: ContractReport) -> list[Group]:
    """None where there are so few differences that each is best told under its scenario."""
    groups = part.groups
    members = [member for group in groups for member in group.members]
    scenarios = {member.scenario for member in members}
    is_many = len(members) > 1 and (is_large(part) or members[0].case.file or len(scenarios) > _FEW_SCENARIOS)
    return groups if is_many else []


def is_large(part: ContractReport) -> bool:
    return (cases := part.cases) is not None and cases.total > _FEW_CASES


def as_text(part: ContractReport, groups: Sequence[Group], style: Style) -> Iterator[str]:
    names = list(dict.fromkeys(member.scenario for group in groups for member in group.members))
    optional = " (not required)" * part.contract.optional_scenarios.issuperset(names)
    yield f"{style.red('fail')}  {style.bold(safe(one_line(first_names(names, _WITH_EXAMPLE))))}{optional}"

    def title(group: Group) -> str:
        size, name = style.red(count(len(group.members), "case")), style.dim(f"group {group.id}")
        return f"{size}  {safe(cause(group))}  {name}"

    for group in groups[:_WITH_EXAMPLE]:
        example = group.example
        lines = [f"smallest: {safe(_cut(example.name))}"]
        lines += (f"{style.dim('|')} {safe(line)}".rstrip() for line in _excerpt(example))
        lines += (style.dim(safe(hint)) for hint in _hints(example))
        yield "\n    ".join([title(group), *lines])
    rest = list(map(title, groups[_WITH_EXAMPLE:_LISTED]))
    if hidden := groups[_LISTED:]:
        cases = count(sum(len(group.members) for group in hidden), "case")
        rest.append(
            style.dim(
                f"{cases} in {count(len(hidden), 'more group')}: --format json and `owed report` have all"
            )
        )
    yield "\n".join(rest)
    if part.contract.settings.original:
        command = f"owed accept {shell_word(part.contract.path)} --group ID --reason TEXT"
        yield style.dim(safe(f"If a difference is wanted, a person can run: {command}"))


def as_markdown(groups: Sequence[Group]) -> Iterator[str]:
    rows = (
        (f"{len(each.members):,}", cause(each), _cut(each.example.name), each.id) for each in groups[:_LISTED]
    )
    yield f"### Differences\n\n{table(('Cases', 'Cause', 'Smallest', 'Group'), rows)}"
    if hidden := len(groups[_LISTED:]):
        yield f"`--format json` has {count(hidden, 'more group')}."
    for group in groups[:_WITH_EXAMPLE]:
        if lines := _excerpt(group.example):
            yield plain(_cut(group.example.name))
            yield fenced("\n".join(lines))


def cause(group: Group) -> str:
    return _cut(first_names(group.cause.split("; "), 3, between="; "))


def _hints(example: CaseComparison) -> Iterator[str]:
    if example.suggestion:
        yield f"if these files do not matter, a person can add: {example.suggestion}"
    if example.reproduce:
        whole = f"; whole diff: `owed show {example.output_id}`" if example.output_id else ""
        yield f"run it again: `owed show {case_id(example.reproduce)} --run`{whole}"


def _excerpt(example: CaseComparison) -> list[str]:
    lines = example.diff.rstrip("\n").split("\n") if example.diff else []
    lines = lines[2:] if lines and lines[0].startswith("--- ") else lines
    return [*map(_cut, lines[:_DIFF_LINES]), *["[more is left out]"] * (len(lines) > _DIFF_LINES)]


def _cut(text: str) -> str:
    line = text.replace("\n", "; ")
    return line if len(line) <= _WIDTH else f"{line[:_WIDTH]}…"
