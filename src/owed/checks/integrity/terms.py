"""Holds the contracts, their parents, recordings and fixtures, and the signers, against the base."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from owed.checks.base import (
    Amended,
    Revision,
    approved_path,
    approved_paths,
    approved_revision,
    load_approved,
)
from owed.checks.integrity import wording
from owed.checks.integrity.moved_tests import MovedTests
from owed.checks.protocol import Job
from owed.contract import corpus
from owed.contract.load import load_contract, read_contract
from owed.errors import OwedError
from owed.model.approvals import SIGNERS
from owed.model.contract import Contract
from owed.model.facts import ContractChange, Differences, Fact, FileChange, NewContract, ParentChange
from owed.model.names import evidence_path, is_spec_file
from owed.phrases import printable
from owed.ports.cases import program_of
from owed.repo.byproducts import is_made_by_a_run
from owed.repo.changes import relative
from owed.state.files import STATE_FOLDER


def collect(job: Job) -> Iterator[Fact]:
    gone = removed_contracts(job, approved_revision(job))
    for contract in (*job.contracts, *(load_contract(each.path) for each in job.supporting)):
        yield from () if contract.origin else _of_contract(job, contract, gone)
    yield from file_changes(job, gone)
    has_spec_files = any(each.origin for each in job.contracts)
    if has_spec_files or (job.options.judges_change and any(map(is_spec_file, job.changed or ()))):
        from owed.checks import spec_files

        yield from spec_files.amendments(job)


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
    fixtures = list(fixture_departures(job, then))
    files = list(original_departures(job, then))
    # A record holds the digest of its fixtures, so an approval of the recording covers them.
    (terms if now.settings.original else files).extend(fixtures)
    files += (f"- file of `Normalize:`: {path} ({how})" for path, how in _filter_changes(job, then))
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
    return (
        content == approved_revision(job).content(evidence_path(then.path))
        and not any(any(touched(job, folder)) for folder in fixture_folders(then))
        # Git may not keep the corpus, and then only the records tell what it held.
        and not any(each.each for each in then.scenarios)
    )


def _widening(job: Job, then: Contract, now: Contract) -> list[str]:
    """A first allow list narrows, except where `guard` adds it to those of other contracts."""
    if wording.allowed_paths(then) or not (allowed := wording.allowed_paths(now)):
        return []
    others = (load_approved(approved_revision(job), contract.path) for contract in job.contracts)
    lists = [wording.allowed_paths(other) for other in others if isinstance(other, Contract)]
    known = {text for bullets in lists for text in bullets}
    return [f"+ Allowed: {text}" for text in allowed if known and text not in known]


def fixture_folders(contract: Contract) -> list[Path]:
    names = dict.fromkeys(each.files for each in contract.scenarios if each.cases and each.files)
    return [contract.path.parent / name for name in names]


def fixture_departures(job: Job, then: Contract) -> Iterator[str]:
    """A new file may serve a new case. What it does to an approved one shows in the recording."""
    for folder in fixture_folders(then):
        yield from (f"- fixture: {path} ({how})" for path, how in touched(job, folder) if how != "added")
    for pattern in dict.fromkeys(pattern for each in then.scenarios for pattern in each.each):
        for path, how in touched(job, folder := corpus.folder_of(then, pattern)):
            below = os.path.relpath(job.tree.root / path, approved_revision(job).real(folder))
            name = corpus.name_of(os.path.relpath(folder / below, then.path.parent))
            if how != "added" and (below == "." or corpus.matches(pattern, name)):
                yield f"- file of `Each:`: {path} ({how})"


def _filter_changes(job: Job, then: Contract) -> Iterator[tuple[str, str]]:
    """To the files that a filter names, and those beside them that it imports. It runs by the contract."""
    lines = [line for each in then.scenarios for line in each.normalize]
    lines += [term.value for each in then.scenarios for term in each.by_path if term.field == "normalize"]
    named = (then.path.parent / word for word in dict.fromkeys(re.findall(r"[\w./-]+", " ".join(lines))))
    scripts = [path for path in named if approved_revision(job).is_file(path)]
    found = dict(each for script in scripts for each in touched(job, script))
    if lines and job.changes:
        from owed.ports.loaded import loaded_by_line

        loaded = loaded_by_line(job.tree, "\n".join(lines), then.path, scripts)
        found |= {
            each.path: each.status
            for each in job.changes.changes
            if each.path in loaded and each.status != "named"
        }
    yield from found.items()


def original_departures(job: Job, then: Contract) -> Iterator[str]:
    rebuild = _places(job, then, "rebuild")
    # Less source is a larger share of it.
    source = [job.tree.root / then.settings.source] if then.settings.cover and then.settings.source else []
    found: dict[str, str] = {}
    for place in (*_places(job, then, "original"), *source):
        # A folder that both sides are given, such as `./`, is neither's own.
        if not (place.is_dir() and any(each.is_relative_to(place) for each in (*rebuild, job.tree.root))):
            found.update(touched(job, place))
    yield from (f"- original: {path} ({how})" for path, how in found.items())


def touched(job: Job, place: Path) -> Iterator[tuple[str, str]]:
    """The changes at or below a path, where the approved revision has something there."""
    revision, root = approved_revision(job), job.tree.root
    real = revision.real(place)
    if not revision.covers(real) or not (revision.is_file(real) or any(revision.below(real))):
        return
    if real != Path(os.path.realpath(place)):
        yield relative(real, root), "a link now leads elsewhere"
    prefix = f"{real}/"
    for change in job.changes.changes if job.changes else ():
        for path in change.paths if change.status != "named" else ():
            file = os.path.normpath(f"{root}/{path}")
            if f"{file}/".startswith(prefix) and not (
                change.status == "added" and is_made_by_a_run(Path(file))
            ):
                moved_in = change.old_path and path == change.path and not revision.is_file(Path(file))
                yield path, "added" if moved_in else change.status


def _places(job: Job, contract: Contract, side: Literal["original", "rebuild"]) -> list[Path]:
    try:
        program = program_of(contract.settings, side, job.tree.root)
    except OwedError:
        return []
    return [Path(word) for word in program.argv if word.startswith("/")] if program else []


def removed_contracts(job: Job, revision: Revision) -> list[Path]:
    """The approved contracts, in the folders that this run draws on, that are no longer in their place."""
    gone = {revision.real(path.parent) / path.name for path in approved_paths(job) if not path.is_file()}
    return sorted(path for path in gone if _was_a_contract(revision, path))


def _was_a_contract(revision: Revision, path: Path) -> bool:
    """RPM and PyInstaller have `.spec` files too."""
    try:
        read_contract(path, revision)
    except OwedError:
        return False
    return True


def file_changes(job: Job, gone: Iterable[Path]) -> Iterator[FileChange]:
    root, revision = job.tree.root, approved_revision(job)

    def shown(file: Path) -> str:
        return printable(os.path.relpath(file))

    yield from (FileChange(kind="contract-removed", path=shown(file)) for file in gone)
    # Each list that could apply to this code root.
    for file in (folder / SIGNERS for folder in (root, *root.parents) if revision.covers(folder)):
        try:
            now = _signers(file.read_bytes())
        except OSError:
            now = set()
        then = _signers(revision.content(file) or b"")
        if lines := (
            *(f"- {line}" for line in sorted(then - now)),
            *(f"+ {line}" for line in sorted(now - then)),
        ):
            yield FileChange(
                kind="signers-changed" if revision.is_file(file) else "signers-added",
                path=shown(file),
                lines=lines,
            )
    # Untracked files there are in no change set, so these were added to git.
    kept = (
        each.path
        for each in (job.changes.changes if job.changes else ())
        if each.status not in ("deleted", "named")
    )
    if lines := tuple(f"+ {printable(path)}" for path in kept if path.partition("/")[0] == STATE_FOLDER):
        yield FileChange(kind="state-committed", path=shown(root / STATE_FOLDER), lines=lines)


def _signers(content: bytes) -> set[str]:
    lines = (" ".join(line.split()) for line in content.decode("utf-8-sig", "replace").split("\n"))
    return {line for line in lines if line and not line.startswith("#")}
