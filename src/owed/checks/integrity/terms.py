"""Holds each contract, with its parents and its recording, against the approved revision."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from owed.checks.base.contracts import Amended, approved_path, load_approved
from owed.checks.base.revision import approved_revision
from owed.checks.integrity import materials, surroundings, wording
from owed.checks.integrity.moved_tests import MovedTests
from owed.checks.protocol import Job
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.facts import ContractChange, Differences, Fact, NewContract, ParentChange
from owed.model.names import evidence_path
from owed.phrases import printable
from owed.repo.changes import relative


def collect(job: Job) -> Iterator[Fact]:
    gone = surroundings.vanished(job, approved_revision(job))
    for contract in (*job.contracts, *(load_contract(each.path) for each in job.supporting)):
        yield from _of_contract(job, contract, gone)
    yield from surroundings.changes(job, gone)


def _of_contract(job: Job, now: Contract, gone: list[Path]) -> Iterator[Fact]:
    """Takes out of `gone` a contract that this one is, under another name and asking no less."""
    revision, path = approved_revision(job), approved_path(job, now)
    if path is None:
        yield NewContract(contract=now.path, in_repository=revision.covers(now.path.resolve()))
        return
    then, moved_from = load_approved(revision, path), None
    if isinstance(then, OwedError):
        found = Differences(terms=(f"- the approved version, which cannot be read: {then.message}",))
    else:
        found = _compare(job, then, now)
    if path != now.path:
        old = revision.real(path.parent) / path.name
        moved_from = printable(relative(old, job.tree.root))
        if not (found.terms or found.files) and old in gone:
            gone.remove(old)
    if moved_from or found != Differences():
        parents = (
            tuple(_changed_parents(job, then, now)) if found.terms and isinstance(then, Contract) else ()
        )
        yield ContractChange(contract=now.path, differences=found, parents=parents, moved_from=moved_from)


def _changed_parents(job: Job, then: Contract, now: Contract) -> Iterator[ParentChange]:
    revision = approved_revision(job)
    for index, parent in reversed(list(enumerate(now.parents))):
        old = next((each for each in then.parents if revision.real(each.path) == parent.path.resolve()), None)
        if old and old != parent:
            files = {each.path.resolve() for each in parent.lineage}
            if isinstance(amended := load_approved(Amended(revision, files), then.path), Contract):
                lines = tuple(map(printable, _reworded(job, then, amended)))
                yield ParentChange(index=index, lines=lines, rest=_compare(job, amended, now))


def _compare(job: Job, then: Contract, now: Contract) -> Differences:
    terms, new_records = [*_reworded(job, then, now), *_widening(job, then, now)], 0
    fixtures = list(materials.fixture_departures(job, then))
    files = list(materials.original_departures(job, then))
    # A record holds the digest of its fixtures, so an approval of the recording covers them.
    (terms if now.settings.original else files).extend(fixtures)
    if (then.settings.original or now.settings.original) and not _recording_is_untouched(job, then, now):
        from owed.checks.integrity.recordings import review

        recording = review(approved_revision(job), then, now)
        terms += recording.departures
        new_records = recording.unapproved
    return Differences(
        terms=tuple(map(printable, terms)), files=tuple(map(printable, files)), new_records=new_records
    )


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
