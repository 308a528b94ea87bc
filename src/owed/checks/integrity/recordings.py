"""Holds what the original is said to have done against the approved recording."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.checks.base import Revision
from owed.checks.counterexamples import binding, filed_in
from owed.contract import corpus
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.names import evidence_path
from owed.phrases import one_line
from owed.ports.cases import terms_of, trials_of
from owed.ports.compare import compare
from owed.ports.model import Terms, Trial
from owed.ports.recording import Recorded, Recording
from owed.state.evidence_file import parse_entries, read_entries


class Review(Struct, frozen=True):
    departures: tuple[str, ...] = ()
    unapproved: int = 0
    """How many of the records in use the approved revision lacks."""


def review(revision: Revision, then: Contract, now: Contract) -> Review:
    path = evidence_path(then.path)
    try:
        entries = parse_entries(revision.content(path) or b"", path)
        approved, examples = Recording(then, entries), list(filed_in(entries, path))
    except OwedError as error:
        return Review((f"- the approved recording, which cannot be read: {error.message}",))
    try:
        entries = read_entries(evidence_path(now.path))
        present, still = Recording(now, entries), list(filed_in(entries, path))
    except OwedError as error:
        return Review((f"- the recording, which can no longer be read: {error.message}",))
    scenarios = {scenario.name: scenario for scenario in now.scenarios}
    with tempfile.TemporaryDirectory(prefix="owed-fixtures-") as scratch:
        past = _Past(revision, approved, Path(scratch))
        lines = [
            line
            for scenario in then.scenarios
            if (successor := scenarios.get(scenario.name))
            for line in _departures(past, then, scenario, trials_of(now, successor), present)
        ]
    lines += [*_lost_files(revision, then, now, approved), *_acceptances(approved, present)]
    lost = binding(now, (each for each in examples if each not in still))
    lines += (f"- counterexample: `{one_line(each.trial.text)}`" for each in lost)
    known = {each.record.evidence_id for each in approved.held.values()}
    used = (_find(present, trial) for scenario in now.scenarios for trial in trials_of(now, scenario))
    return Review(tuple(lines), len({each.record.evidence_id for each in used if each} - known))


class _Past:
    """A record is filed under the digest of its fixtures, so those are laid out as they were."""

    def __init__(self, revision: Revision, recording: Recording, scratch: Path) -> None:
        self._revision, self._recording, self._scratch = revision, recording, scratch
        self._copies: dict[Path, Path] = {}

    def find(self, trial: Trial) -> Recorded | None:
        then = replace(trial, files=self._copy(trial.files)) if trial.files else trial
        # Fixtures that git does not keep are only on the disk.
        return _find(self._recording, then) or _find(self._recording, trial)

    def _copy(self, folder: Path) -> Path:
        if folder not in self._copies:
            self._copies[folder] = self._scratch / str(len(self._copies))
            self._revision.copy(folder, self._copies[folder])
        return self._copies[folder]


def _departures(
    past: _Past, then: Contract, scenario: Scenario, trials: tuple[Trial, ...], present: Recording
) -> Iterator[str]:
    successors = {_key(trial): trial for trial in trials}
    for trial in _as_approved(then, scenario, trials):
        if not (successor := successors.get(_key(trial))) or not (old := past.find(trial)):
            continue
        what = f"{_named(trial.case.text, trial.file_name)} (scenario `{scenario.name}`)"
        if not (new := _find(present, successor)):
            yield f"- the recording of {what}"
        elif new.record.evidence_id != old.record.evidence_id:
            appended = len(successor.cases) > len(trial.cases)
            if how := _disagreement(old, new, _terms(then, scenario, trial), appended=appended):
                yield f"+ another recording of {what}, which differs in {how}"


def _as_approved(then: Contract, scenario: Scenario, trials: Sequence[Trial]) -> list[Trial]:
    """With the files that are there now. One that has changed or gone is told of elsewhere."""
    files = dict.fromkeys(trial.file for trial in trials) if scenario.each else [None]
    return [replace(one, file=file) for one in trials_of(then, replace(scenario, each=())) for file in files]


def _lost_files(revision: Revision, then: Contract, now: Contract, approved: Recording) -> Iterator[str]:
    """Of a corpus that git does not keep, the files that were recorded and are no longer as they were."""
    patterns = {pattern for scenario in then.scenarios for pattern in scenario.each}
    folders = {pattern: corpus.folder_of(then, pattern) for pattern in patterns}
    there = {(file.name, file.sha256) for each in now.scenarios for file in corpus.files_of(now, each)}
    for name, _ in sorted({(key.file, key.file_sha256) for key in approved.held if key.file} - there):
        places = [folder for pattern, folder in folders.items() if corpus.matches(pattern, name)]
        if places and not any(_is_kept(revision, folder, name) for folder in places):
            yield f"- file of `Each:`: {name} (changed or gone since it was recorded)"


def _is_kept(revision: Revision, folder: Path, name: str) -> bool:
    real = revision.real(folder)
    places = (parent / name for parent in (real, *real.parents))
    return any(
        each.is_relative_to(real) and revision.covers(each) and revision.is_file(each) for each in places
    )


def _acceptances(approved: Recording, present: Recording) -> Iterator[str]:
    for key in {**approved.accepted, **present.accepted}:
        old, new = approved.accepted.get(key), present.accepted.get(key)
        if new and (not old or old.record.evidence_id != new.record.evidence_id):
            yield f"+ accepted: {_named(key.commands[0], key.file)}: {one_line(new.reason)}"
        elif not new:
            yield f"- accepted: {_named(key.commands[0], key.file)}"


def _named(text: str, file: str | None) -> str:
    return f"`{text.strip()}`" + (f" on {file}" if file else "")


def _key(trial: Trial) -> tuple[str | None, str | None]:
    """A scenario's requests are one trial, however many they are."""
    return None if trial.is_service else trial.text, trial.file_name


def _terms(contract: Contract, scenario: Scenario, trial: Trial) -> Terms:
    terms = terms_of(contract, scenario)
    if trial.is_service and any(case.expect is not None or case.exit is not None for case in trial.cases):
        return replace(terms, dimensions=tuple(dict.fromkeys((*terms.dimensions, "response"))))
    return terms


def _disagreement(old: Recorded, new: Recorded, terms: Terms, *, appended: bool) -> str:
    """The dimensions in which a rebuild would now be held to something else."""
    if appended:
        terms = replace(terms, dimensions=("response",))
    found: list[str] = []
    for before, after in ((old.first, new.first), (old.second, new.second)):
        cut = replace(after, responses=after.responses[: len(before.responses)]) if appended else after
        if (comparison := compare(before, cut, terms)).status != "unchanged":
            changed = [each.dimension for each in comparison.dimensions if each.status != "unchanged"]
            found += changed or ["all"]
    return " and ".join(dict.fromkeys(found))


def _find(recording: Recording, trial: Trial) -> Recorded | None:
    try:
        return recording.held.get(recording.inputs_of(trial))
    except OwedError:  # The scenario itself reports a fixture folder that is missing.
        return None
