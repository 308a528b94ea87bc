"""What an exploration found, for a terminal."""

from collections.abc import Iterator

from owed.app.ports.explore import Found, Outcome
from owed.phrases import count, first_names
from owed.report.programs_text import diff_lines
from owed.report.terminal import Style, safe

_IN_FULL = 12
_DIFF_LINES = 10
_FLAGS_SHOWN = 20


def render(outcome: Outcome, style: Style) -> str:
    lines = [
        line for number, each in enumerate(outcome.differences, 1) for line in _found(number, each, style)
    ]
    if len(outcome.differences) > _IN_FULL:
        lines += [style.dim(f"Diffs after the first {_IN_FULL} are left out: --format json has all."), ""]
    if flags := outcome.uncovered_flags:
        unused = first_names(flags, _FLAGS_SHOWN, between=" ")
        lines.append(f"Flags that no case of the contract uses: {safe(unused)}")
    lines += [style.yellow("Not checked: ") + safe(gap) for gap in outcome.not_checked]
    lines += [f"Added and recorded: {safe(name)}" for name in outcome.added]
    return "\n".join([*lines, *_verdict(outcome, style)])


def _found(number: int, found: Found, style: Style) -> Iterator[str]:
    yield style.red(f"{number}. ") + style.bold(safe(found.run)).replace("\n", "\n   ")
    contradicts = f", contradicts {found.obligation}" if found.obligation else ""
    yield f"   {safe(found.summary)} " + style.dim(safe(f"({count(found.count, 'case')}{contradicts})"))
    if number <= _IN_FULL:
        diff = found.diff.removeprefix(found.summary).lstrip("\n")
        yield from (f"     {line}" for line in diff_lines(diff, style, _DIFF_LINES))
    yield from (f"   likewise: {safe(line)}" for line in found.similar)
    yield ""


def _verdict(outcome: Outcome, style: Style) -> Iterator[str]:
    tried = f"{count(outcome.cases, 'case')} (seed {outcome.seed})"
    if outcome.differences:
        yield style.red(f"Differences: {len(outcome.differences)} in {tried}.")
    else:
        yield style.green(f"Differences: none in {tried}.") + " Other inputs may still differ."
    if outcome.inconclusive:
        causes = "a run hung, flooded or was unstable, or a mask took too long"
        yield f"{outcome.inconclusive} of them showed nothing: {causes}."
    if outcome.differences and not outcome.added:
        yield "Next: fix the rebuild, or run again with --add to make them scenarios."
    elif outcome.added:
        yield "Next: commit the contract and its recording, and fix the rebuild."
