"""The line-ratio constraint: lines added over lines deleted, in the whole change set."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from owed.checks import change_scope
from owed.checks.protocol import Job
from owed.model.facts import Fact, LineCounts, Unchecked
from owed.phrases import printable

_LAYER = "complexity"
_NUMBER = r"(?<![0-9.,-])([0-9]+(?:\.[0-9]+)?)(?![0-9]|[.,][0-9])"
_RATIO = r"\bline[ _-]ratio\b"
_LIMITS = (
    rf"{_RATIO}\D*?(?:<=|≤|at most|no more than|exceed|不超过|不应超过)[\s\"“”'`]*{_NUMBER}",
    rf"{_NUMBER}[\s\"“”'`]*(?:times|倍)",
    rf"[\"“]{_NUMBER}[\"”]",
)


def collect(job: Job) -> Iterator[Fact]:
    contracts = (owner for contract in job.contracts for owner in contract.lineage)
    if not any(_is_about_ratio(constraint.text) for owner in contracts for constraint in owner.constraints):
        return
    sole, limits = change_scope.sole_contract(job), []
    for contract in change_scope.binding_contracts(job):
        for bullet in (each for each in contract.constraints if _is_about_ratio(each.text)):
            location = change_scope.location_of(contract, bullet.line, job)
            if found := next(
                filter(None, (re.search(form, bullet.text, re.I | re.A) for form in _LIMITS)), None
            ):
                limits.append(
                    LineCounts(bullet=bullet.text, location=location, limit=float(found[1]), files={})
                )
            else:
                reason = (
                    f'{location}: no limit can be read from "{bullet.text}"; write it as `line ratio <= 3`'
                )
                yield Unchecked(contract=sole, layer=_LAYER, reason=reason)
    if limits:
        strictest = min(limits, key=lambda each: each.limit)
        fact = change_scope.nothing_to_judge(job, _LAYER, "the line ratio") or _counted(job, strictest)
        yield replace(fact, contract=sole)


def _counted(job: Job, limit: LineCounts) -> Fact:
    changes = change_scope.judged_changes(job)
    if changes and all(change.status == "named" for change in changes):
        return Unchecked(
            layer=_LAYER, reason="git shows no difference in the named paths to count; pass --base REF"
        )
    return replace(limit, files={printable(change.path): change.lines() for change in changes})


def _is_about_ratio(text: str) -> bool:
    text = text.lower()
    return (
        bool(re.search(_RATIO, text, re.A))
        or all(word in text for word in ("exceed", "times", "deleted"))
        or (("不超过" in text or "不应超过" in text) and "删除" in text and "倍" in text)
    )
