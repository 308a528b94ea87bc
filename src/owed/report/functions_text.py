"""Two functions compared, for a terminal."""

from collections.abc import Iterator

from owed.compare.functions.comparison import Change, FunctionsAnswer
from owed.phrases import count
from owed.report.terminal import Style, one_line, safe

_LINE_CHARACTERS = 300


def render(answer: FunctionsAnswer, style: Style) -> str:
    paints = {"unchanged": style.green, "changed": style.red}
    details = {change.dimension: change for change in answer.changes.items}
    lines = []
    for result in answer.dimensions:
        lines.append(paints.get(result.status, style.yellow)(f"{result.status:<10}") + result.dimension)
        if result.dimension in details:
            lines += _details(details[result.dimension], style)
    names = dict.fromkeys((answer.function_match.left_name, answer.function_match.right_name))
    tally = ", ".join(f"{number} {status}" for status, number in answer.summary.items() if number)
    verdict = paints.get(answer.status, style.yellow)(answer.status.capitalize())
    total = count(len(answer.dimensions), "dimension")
    lines += ["", f"{verdict}: {one_line(' and '.join(names))}. Of {total}, {tally or 'none compared'}."]
    if len(details) < (page := answer.changes).total:
        more = f" Next: --offset {page.next_offset}" if page.next_offset else ""
        lines.append(f"Details of {len(details)} of {page.total} are shown.{more}")
    lines += [style.dim(one_line(note)) for note in answer.limitations]
    where = (
        f"owed show {answer.evidence_id}"
        if answer.stored
        else f"{answer.evidence_id} (it could not be stored)"
    )
    return "\n".join([*lines, f"Evidence: {where}"])


def _details(change: Change, style: Style) -> Iterator[str]:
    yield from (f"  {one_line(note)}" for note in change.limitations)
    for line in change.diff:
        paint = {"-": style.red, "+": style.green}.get(line[0], style.dim)
        rest = len(line) - _LINE_CHARACTERS
        more = f" ... {count(rest, 'more character')}" if rest > 0 else ""
        yield "    " + paint(safe(line[:_LINE_CHARACTERS]).replace("\n", "\\n")) + more
    if change.diff_left_out:
        yield f"    ... {count(change.diff_left_out, 'more line')} in the evidence"
