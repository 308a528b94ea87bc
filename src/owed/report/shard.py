"""One shard's report. It never says that anything but its own scenarios passed."""

from owed.app.shards.running import Shard
from owed.model.results import summarise
from owed.phrases import count
from owed.policy.results import by_urgency
from owed.report.terminal import safe

_SHOWN = 20


def as_json(share: Shard) -> dict[str, object]:
    return {
        "stage": "shard",
        "passed": False,
        "next": [_next(share)],
        "summary": summarise(share.scenarios),
        "shard_sha256": share.part.checksum(),
        "shard": share.part.as_json(),
    }


def as_text(share: Shard) -> str:
    part, unproven = share.part, by_urgency(share.scenarios)
    tally = (
        f"{len(share.scenarios) - len(unproven):,} of its {count(len(share.scenarios), 'scenario')} passed"
    )
    lines = [f"NO VERDICT shard {part.index}/{part.count}: {tally}"]
    lines += (safe(f"{each.verdict}  {each.scenario_name}: {each.reason}") for each in unproven[:_SHOWN])
    if hidden := len(unproven[_SHOWN:]):
        lines.append(f"{hidden:,} more not shown: the merge reports them")
    return "\n".join([*lines, f"next: {_next(share)}"])


def _next(share: Shard) -> str:
    return f"get the verdict from the JSON reports of all {share.part.count} shards: owed merge FILE..."
