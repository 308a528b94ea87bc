"""The result of `owed capture`, for a terminal."""

from owed.app.ports.capture import Outcome
from owed.phrases import count, shell_word
from owed.report.terminal import Style, safe


def captured_text(outcome: Outcome, style: Style) -> str:
    lines = []
    for each in outcome.not_kept:
        lines.append(f"{style.yellow('not kept')} {count(each.count, outcome.unit)}: {safe(each.reason)}")
        lines += [style.dim(f"  {safe(example)}") for example in each.examples]
    lines += [f"{style.yellow('warning')} {safe(each)}" for each in outcome.warnings]
    if outcome.suite_exit is not None:
        lines.append((style.red if outcome.suite_exit else str)(f"The suite exited {outcome.suite_exit}."))
    lost = sum(each.count for each in outcome.not_kept)
    lines.append(
        f"{safe(outcome.path)}: of {count(outcome.seen, outcome.unit)}, {outcome.added:,} recorded, "
        f"{outcome.known:,} there already, {count(outcome.duplicates, 'duplicate')}, {lost:,} not kept."
    )
    if outcome.coverage:
        lines.append(f"  {safe(outcome.coverage)}")
    if outcome.added:
        lines.append(
            safe(
                f"Next: read what was added, commit it, and run `owed lifecycle {shell_word(outcome.path)}`."
            )
        )
    return "\n".join(lines)
