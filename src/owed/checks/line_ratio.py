"""The line-ratio constraint: lines added over lines deleted, in the whole change set."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from owed.checks import change_scope
from owed.checks.protocol import Finding, Job
from owed.model.results import NotChecked, PatternMatch, Result, StepResult, Verdict, check_result
from owed.phrases import first_lines, printable
from owed.repo.changes import Lines

_LAYER = "complexity"
_FILES_SHOWN = 5
_NUMBER = r"(?<![0-9.,-])([0-9]+(?:\.[0-9]+)?)(?![0-9]|[.,][0-9])"
_RATIO = r"\bline[ _-]ratio\b"
_LIMITS = (
    rf"{_RATIO}\D*?(?:<=|≤|at most|no more than|exceed|不超过|不应超过)[\s\"“”'`]*{_NUMBER}",
    rf"{_NUMBER}[\s\"“”'`]*(?:times|倍)",
    rf"[\"“]{_NUMBER}[\"”]",
)


class _Limit(Struct, frozen=True):
    ratio: float
    text: str
    location: str


def check(job: Job) -> Iterable[Finding]:
    contracts = (owner for contract in job.contracts for owner in contract.lineage)
    if any(_is_about_ratio(constraint.text) for owner in contracts for constraint in owner.constraints):
        return [Finding(change_scope.sole_contract(job), outcome) for outcome in _outcomes(job)]
    return ()


def _outcomes(job: Job) -> Iterator[Result | NotChecked]:
    written = []
    for contract in change_scope.binding_contracts(job):
        for constraint in contract.constraints:
            if not _is_about_ratio(constraint.text):
                continue
            location = change_scope.location_of(contract, constraint.line, job)
            if found := next(
                filter(None, (re.search(form, constraint.text, re.I | re.A) for form in _LIMITS)), None
            ):
                written.append(_Limit(float(found[1]), constraint.text, location))
            else:
                fix = "write it as `line ratio <= 3`"
                yield NotChecked(_LAYER, f'{location}: no limit can be read from "{constraint.text}"; {fix}')
    if written:
        strictest = min(written, key=lambda limit: limit.ratio)
        yield change_scope.nothing_to_judge(job, _LAYER, "the line ratio") or _judge(job, strictest)


def _is_about_ratio(text: str) -> bool:
    text = text.lower()
    return (
        bool(re.search(_RATIO, text, re.A))
        or all(word in text for word in ("exceed", "times", "deleted"))
        or (("不超过" in text or "不应超过" in text) and "删除" in text and "倍" in text)
    )


def _judge(job: Job, limit: _Limit) -> Result | NotChecked:
    changes = change_scope.judged_changes(job)
    if changes and all(change.status == "named" for change in changes):
        return NotChecked(_LAYER, "git shows no difference in the named paths to count; pass --base REF")
    lines = {change.path: change.lines() for change in changes}
    added, deleted = (sum(counts[side] for counts in lines.values()) for side in (0, 1))
    holds = added / deleted <= limit.ratio if deleted else not added
    verdict: Verdict = "pass" if holds else "fail"
    measured = (
        f"lines added: {added}, deleted: {deleted}; the limit is {limit.ratio:g} added for each deleted"
    )
    files = _by_growth(lines)
    steps = (StepResult(limit.text, verdict, measured),)
    evidence = (
        PatternMatch(pattern=f"line ratio <= {limit.ratio:g}", matched=holds, locations=tuple(files)),
    )
    if holds:
        return check_result(_LAYER, "code quality gate", verdict, steps=steps, evidence=evidence)
    return check_result(
        _LAYER,
        "code quality gate",
        verdict,
        reason=measured,
        excerpt="\n".join(first_lines(files, _FILES_SHOWN)),
        next="add less, or delete the code that the change replaces",
        location=limit.location,
        steps=steps,
        evidence=evidence,
    )


def _by_growth(lines: dict[str, Lines]) -> list[str]:
    ordered = sorted(lines.items(), key=lambda item: item[1][1] - item[1][0])
    return [
        f"{printable(path)} +{added} -{deleted}" for path, (added, deleted) in ordered if added or deleted
    ]
