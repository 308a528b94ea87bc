"""`owed changes` for a person or a program. Rules and candidates are paged alike."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from owed.app.changes import Changes
from owed.app.survey import Observation, RuleChanges
from owed.compare.pages import Page, page_of
from owed.phrases import count
from owed.report.tally import candidate_line
from owed.report.terminal import Style, one_line

_READINGS = {
    "cochanged": "hypothesis: the change in its owner and the failure go together",
    "runtime_only": "its owner is unchanged, so look at the other candidates, or beyond the code",
    "static_only": "its owner changed, and no scenario of it shows a difference",
}


def as_json(changes: Changes, evidence_id: str | None, offset: int, limit: int) -> dict[str, object]:
    pages = {
        "rules": page_of(changes.rules, offset, limit),
        "candidates": page_of(changes.candidates, offset, limit),
    }
    return asdict(changes) | pages | {"evidence_id": evidence_id}


def as_text(changes: Changes, evidence_id: str | None, offset: int, limit: int, style: Style) -> str:
    paint = style.green if changes.status == "observed_unchanged" else style.red
    counts = changes.summary
    headline = (
        f"{style.bold(paint(changes.status))}: {count(counts.observed_changes, 'observed change')},"
        f" {counts.unresolved:,} not observed, {count(counts.static_candidates, 'static candidate')}"
        f" since {changes.base[:12]}"
    )
    rules, differences = page_of(changes.rules, offset, limit), page_of(changes.candidates, offset, limit)
    listed = [
        candidate_line(each, style) + (f"\n    {style.dim(each.evidence_id)}" if each.evidence_id else "")
        for each in differences.items
    ]
    closing = [*_position(rules, "rule"), *_position(differences, "candidate"), *changes.limitations]
    paragraphs = [
        headline,
        *("\n".join(_rule(rule, style)) for rule in rules.items),
        "\n".join(_observation(each, style) for each in changes.counterexamples),
        "\n".join(listed),
        "\n".join([*map(style.dim, closing), *([f"evidence: {evidence_id}"] if evidence_id else [])]),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _position(page: Page[Any], noun: str) -> Iterator[str]:
    if page.returned < page.total:
        more = "" if page.next_offset is None else f"; for more, add --offset {page.next_offset}"
        yield f"{page.returned:,} of {count(page.total, noun)} shown{more}"


def _rule(rule: RuleChanges, style: Style) -> Iterator[str]:
    yield style.bold(one_line(rule.obligation_id))
    yield f"  owner {rule.owner_status}: {one_line(' '.join([', '.join(rule.owners), *rule.owner_problems]))}"
    yield from (f"  {_observation(each, style)}" for each in rule.scenarios if each.status != "unchanged")
    if passed := sum(each.status == "unchanged" for each in rule.scenarios):
        yield f"  {count(passed, 'scenario')} as expected"
    if reading := _READINGS.get(rule.observed_pattern):
        yield f"  {reading}"


def _observation(observation: Observation, style: Style) -> str:
    label = style.red("observed") if observation.status == "changed" else style.yellow("not observed")
    return f"{label}  {one_line(observation.scenario)}: {one_line(observation.reason)}"
