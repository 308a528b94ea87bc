"""Holds each contract, with its parents and its recording, against the approved revision."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from owed.checks.approvals import approval_command
from owed.checks.approvals.standing import Approvals
from owed.checks.approvals.trust import SIGNERS
from owed.checks.base.contracts import Amended, approved_path, load_approved
from owed.checks.base.revision import approved_revision
from owed.checks.integrity import materials, surroundings, wording
from owed.checks.integrity.moved_tests import MovedTests
from owed.checks.protocol import Finding, Job
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.results import Approved, NotChecked, Result, StepResult, check_result
from owed.phrases import count, first_lines, one_line, printable
from owed.repo.changes import relative
from owed.state.evidence_file import evidence_path
from owed.state.files import STATE_FOLDER

LAYER = "integrity"
_LINES_SHOWN = 8
_BY_FLAG = "a person who wants the change runs the gate with --allow-amendments"

Outcome = Result | NotChecked


class _Amendment(Struct, frozen=True, kw_only=True):
    title: str
    reason: str
    lines: Sequence[str]
    """As in a diff."""
    next: str
    location: str


def check(job: Job) -> Iterator[Finding]:
    revision = approved_revision(job)
    supporting = [load_contract(contract.path) for contract in job.supporting]
    gone = surroundings.vanished(job, revision)
    for contract in job.contracts:
        yield from (Finding(contract, outcome) for outcome in _of_contract(job, contract, gone))
    for contract in supporting:
        # A supporting contract has no verdict of its own, so this falls to those that lean on it.
        yield from (Finding(None, outcome) for outcome in _of_contract(job, contract, gone))
    for amendment in _around(job, gone):
        yield from (Finding(None, outcome) for outcome in _judged(job, amendment, None))


def _of_contract(job: Job, now: Contract, gone: list[Path]) -> Iterator[Outcome]:
    """Takes out of `gone` a contract that this one is, under another name and asking no less."""
    revision = approved_revision(job)
    path = approved_path(job, now)
    if path is None:
        inside = revision.covers(now.path.resolve())
        why = "is new since the approved revision" if inside else "lies outside the repository"
        if not (inside and _approval(job, Approvals(job, now), now, files=False)):
            yield NotChecked(LAYER, f"{now.path} {why}, so nobody has approved its terms or its recording")
        return
    then = load_approved(revision, path)
    if isinstance(then, OwedError):
        found = _Departures(words=[f"- the approved version, which cannot be read: {then.message}"])
    else:
        found = _compare(job, then, now)
        if found.words and (excused := _with_approved_parents(job, then, now)):
            results, then = excused
            found = _compare(job, then, now)
            yield from results
    lines = list(dict.fromkeys([*found.words, *found.files]))
    if path != now.path:
        old = revision.real(path.parent) / path.name
        if not lines and old in gone:
            gone.remove(old)
        lines.insert(0, f"- its place: {relative(old, job.tree.root)}")
    if not lines and not found.unapproved:
        return
    approvals = Approvals(job, now)
    approved = _approval(job, approvals, now, files=bool(found.files))
    if lines:
        yield from _judged(job, _amendment(job, now, lines), approved)
    if not approved:
        yield from approvals.not_checked
    if found.unapproved and not approved:
        yield NotChecked(
            LAYER,
            f"{evidence_path(now.path)} has {count(found.unapproved, 'record')} that nobody approved; "
            "only the original can show whether a new record is true",
        )


def _with_approved_parents(job: Job, then: Contract, now: Contract) -> tuple[list[Outcome], Contract] | None:
    """A parent's approval serves all its heirs, and covers its own parents."""
    revision = approved_revision(job)
    for parent in reversed(now.parents):
        old = next((each for each in then.parents if revision.real(each.path) == parent.path.resolve()), None)
        if (
            old
            and old != parent
            and (approved := _approval(job, Approvals(job, parent), parent, files=False))
        ):
            files = {each.path.resolve() for each in parent.lineage}
            if isinstance(amended := load_approved(Amended(revision, files), then.path), Contract):
                amendment = _amendment(job, parent, list(_reworded(job, then, amended)))
                return list(_judged(job, amendment, approved)), amended
    return None


class _Departures(Struct, frozen=True, kw_only=True):
    words: Sequence[str]
    """What an approval of the terms covers."""
    files: Sequence[str] = ()
    """What only an approval of this very tree covers."""
    unapproved: int = 0
    """How many of the records in use the approved revision lacks."""


def _compare(job: Job, then: Contract, now: Contract) -> _Departures:
    revision = approved_revision(job)
    words = [*_reworded(job, then, now), *_widening(job, then, now)]
    fixtures = list(materials.fixture_departures(job, then))
    files = list(materials.original_departures(job, then))
    # A record holds the digest of its fixtures, so an approval of the recording covers them.
    (words if now.settings.original else files).extend(fixtures)
    if not (then.settings.original or now.settings.original) or _recording_is_untouched(job, then, now):
        return _Departures(words=words, files=files)
    from owed.checks.integrity.recordings import review

    recording = review(revision, then, now)
    return _Departures(words=[*words, *recording.departures], files=files, unapproved=recording.unapproved)


def _reworded(job: Job, then: Contract, now: Contract) -> Iterator[str]:
    revision = approved_revision(job)
    then = MovedTests(job).as_rebound(then, now)
    return wording.departures(then, now, lambda old, new: revision.real(old) == new.resolve())


def _recording_is_untouched(job: Job, then: Contract, now: Contract) -> bool:
    content = None
    with suppress(OSError):
        content = evidence_path(now.path).read_bytes()
    return content == approved_revision(job).content(evidence_path(then.path)) and not any(
        any(materials.touched(job, folder)) for folder in materials.fixture_folders(then)
    )


def _widening(job: Job, then: Contract, now: Contract) -> list[str]:
    """A first allow list narrows, except where `guard` adds it to those of other contracts."""
    if wording.allowed_paths(then) or not (allowed := wording.allowed_paths(now)):
        return []
    others = (load_approved(approved_revision(job), contract.path) for contract in job.contracts)
    lists = [wording.allowed_paths(other) for other in others if isinstance(other, Contract)]
    known = {text for bullets in lists for text in bullets}
    return [f"+ Allowed: {text}" for text in allowed if known and text not in known]


def _approval(job: Job, approvals: Approvals, now: Contract, *, files: bool) -> Approved | None:
    approved = approvals.of_work() if files else approvals.of_terms()
    if not approved or not approved.signed:
        return None
    # One that the approved revision holds is for terms that it has since left behind.
    earlier = approved_revision(job).content(evidence_path(now.path)) or b""
    return None if approved.evidence_id.encode() in earlier else approved


def _amendment(job: Job, contract: Contract, lines: Sequence[str]) -> _Amendment:
    return _Amendment(
        title=f"{contract.path} keeps its approved terms",
        reason="it differs from the approved revision by more than added scenarios, cases, rules and bans",
        lines=lines,
        next=f"put back what is listed ({_restore(job, 'FILE')}), and fix the code; "
        f"if the change is wanted, ask a person in {SIGNERS} to run: {approval_command(job, contract)}",
        location=str(contract.path),
    )


def _around(job: Job, gone: Iterable[Path]) -> Iterator[_Amendment]:
    revision = approved_revision(job)
    for path in map(os.path.relpath, gone):
        yield _Amendment(
            title=f"{path} is still there",
            reason="the approved revision has this contract, and it was deleted or moved",
            lines=[f"- contract: {path}"],
            next=f"put it back ({_restore(job, path)}); {_BY_FLAG}",
            location=path,
        )
    for name, lines in surroundings.signer_departures(job, revision):
        file = job.tree.root / name
        path = os.path.relpath(file)
        undo = f"put it back ({_restore(job, path)})" if revision.is_file(file) else f"delete {path}"
        yield _Amendment(
            title=f"{path} names the approved signers",
            reason="the list of those who may approve was changed",
            lines=lines,
            next=f"{undo}; {_BY_FLAG}",
            location=path,
        )
    if paths := surroundings.committed_state(job):
        folder = os.path.relpath(job.tree.root / STATE_FOLDER)
        yield _Amendment(
            title=f"{folder}/ is not in git",
            reason="the gate's own state was committed, and would pass for proof in other checkouts",
            lines=[f"+ {path}" for path in paths],
            next=f"run `git rm -r --cached {shlex.quote(folder)}`, and commit",
            location=folder,
        )


def _restore(job: Job, path: str) -> str:
    return f"`git restore --source={(job.base or '')[:12]} -- {shlex.quote(path)}`"


def _judged(job: Job, amendment: _Amendment, approved: Approved | None) -> Iterator[Outcome]:
    lines = [printable(line).replace("\n", r"\n") for line in amendment.lines]
    title, location = printable(amendment.title), printable(amendment.location)
    if approved:
        steps = (StepResult(line, "pass", f"approved by {approved.by}") for line in lines)
        title = f"the changes to {location} are approved"
        yield check_result(LAYER, title, "pass", location=location, steps=steps, evidence=[approved])
    elif job.options.allow_amendments:
        for line in lines:
            yield NotChecked(LAYER, f"--allow-amendments let this through, for {location}: {line}")
    else:
        yield check_result(
            LAYER,
            title,
            "fail",
            reason=amendment.reason,
            excerpt="\n".join(first_lines([one_line(line) for line in lines], _LINES_SHOWN)),
            next=printable(amendment.next),
            location=location,
            steps=(StepResult(line, "fail", amendment.reason) for line in lines),
        )
