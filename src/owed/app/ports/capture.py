"""`owed capture`: turns what a source saw into recorded scenarios of a contract."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app.ports.coverage import after_recording
from owed.contract import places
from owed.contract.draft import can_hold, with_scenarios
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract, Scenario
from owed.model.names import evidence_path, stem
from owed.phrases import one_line
from owed.ports import recording_review
from owed.ports.capture import capture_all
from owed.ports.cases import program_of, terms_of, trials_of
from owed.ports.model import Capture, Program, Trial
from owed.ports.recording import Inputs, Recorded, Recording, lost_in_a_clone, recorded_from
from owed.ports.sources import Draft, File, Lost, Source
from owed.ports.sources.har import from_har
from owed.ports.sources.library import from_library_suite
from owed.ports.sources.suite import from_suite
from owed.state.files import write_atomically

_EXAMPLES = 3


class NotKept(Struct, frozen=True, kw_only=True):
    reason: str
    count: int
    examples: tuple[str, ...]


class Outcome(Struct, frozen=True, kw_only=True):
    """`seen` is the sum of `added`, `known`, `duplicates` and all that is `not_kept`."""

    passed: bool
    path: str
    evidence_file: str
    suite_exit: int | None
    unit: str
    seen: int
    added: int
    known: int
    duplicates: int
    not_kept: tuple[NotKept, ...]
    scenarios: tuple[str, ...]
    warnings: tuple[str, ...]
    coverage: str


def capture(
    spec: Path,
    code: Path,
    command: Sequence[str],
    har: Path | None,
    *,
    jobs: int | None,
    progress: Callable[[str], None],
) -> Outcome:
    root, contract = places.open_tree(code).root, load_contract(spec)
    if not (original := program_of(contract.settings, "original", root)):
        message = f"{spec} names no original. Add `original: COMMAND` to its front matter."
        raise OwedError("nothing-to-record", message)
    # Before the suite, so that a damaged recording costs no time.
    recording, public = Recording.load(contract), spec.read_bytes()
    source: Source = partial(from_har, har, public) if har else partial(from_suite, command, original, public)
    if original.library and not har:
        rules = {rule.name: rule.id for rule in contract.rules}
        source = partial(from_library_suite, command, original, public, rules)
    with tempfile.TemporaryDirectory(prefix="owed-files-") as scratch:
        runner = _Runner(contract, original, Path(scratch), jobs, progress)
        found = source(runner.replay)
        held = {recording.inputs_of(t) for each in contract.scenarios for t in trials_of(contract, each)}
        new = [draft for draft in found.drafts if recording.inputs_of(runner.trial(draft)) not in held]
        kept, lost = runner.recorded(new, recording)
    scenarios = _add(spec, kept, recording) if kept else []
    added = sum(len(draft.cases) for draft in kept)
    known = sum(len(draft.cases) for draft in found.drafts) - sum(len(draft.cases) for draft in new)
    fixtures = spec.parent / _fixtures(spec)
    return Outcome(
        passed=not found.status and bool(added or known),
        path=str(spec),
        evidence_file=str(evidence_path(spec)),
        suite_exit=found.status,
        unit=found.noun,
        seen=found.seen,
        added=added,
        known=known,
        duplicates=found.duplicates,
        not_kept=_by_reason([*found.lost, *lost]),
        scenarios=tuple(each.name for each in scenarios),
        warnings=tuple(filter(None, [lost_in_a_clone(fixtures, root) if fixtures.is_dir() else None])),
        coverage=after_recording(load_contract(spec), root, jobs=jobs, progress=progress) if kept else "",
    )


class _Runner:
    """Runs drafts on the original, with their files in a temporary folder."""

    def __init__(
        self,
        contract: Contract,
        original: Program,
        scratch: Path,
        jobs: int | None,
        progress: Callable[[str], None],
    ) -> None:
        self._contract, self._original, self._scratch = contract, original, scratch
        self._jobs, self._progress = jobs, progress
        self._first: dict[Trial, Capture] = {}

    def trial(self, draft: Draft) -> Trial:
        folder = _write(draft.files, self._scratch) if draft.files else None
        return trials_of(self._contract, _scenario(draft, str(folder) if folder else None))[0]

    def replay(self, drafts: Sequence[Draft]) -> list[Capture]:
        trials = [self.trial(draft) for draft in drafts]
        due = [trial for trial in dict.fromkeys(trials) if trial not in self._first]
        self._first.update(zip(due, self._run(due), strict=True))
        return [self._first[trial] for trial in trials]

    def _run(self, trials: Sequence[Trial]) -> list[Capture]:
        runs = [(self._original, trial) for trial in trials]
        tell = self._progress
        return list(capture_all(runs, jobs=self._jobs, progress=lambda n, of: tell(f"replay {n} of {of}")))

    def recorded(
        self, drafts: Sequence[Draft], recording: Recording
    ) -> tuple[dict[Draft, tuple[Inputs, Recorded]], list[Lost]]:
        """A second run tells which are stable."""
        kept, lost = {}, []
        trials = [self.trial(draft) for draft in drafts]
        for draft, trial, *runs in zip(drafts, trials, self.replay(drafts), self._run(trials), strict=True):
            scenario, inputs = _scenario(draft, None), recording.inputs_of(trial)
            recorded, title = recorded_from(inputs, *runs), one_line(draft.cases[0].text)
            use = recording_review.Use(scenario, trial, terms_of(self._contract, scenario))
            if not can_hold(scenario):
                lost += [Lost("a contract cannot hold it as text", title)] * len(draft.cases)
            elif problems := recording_review.problems(use, recorded):
                hint = problems[0].suggestion or ""
                example = f"{title} (try `m{hint[1:]}` in the front matter)" if hint[:5] == "Mask:" else title
                reason = "two runs of the original differ" if problems[0].code == "unstable" else None
                lost += [Lost(reason or problems[0].message, example)] * len(draft.cases)
            else:
                kept[draft] = inputs, recorded
        return kept, lost


def _scenario(draft: Draft, files: str | None) -> Scenario:
    return Scenario(
        name="captured",
        line=0,
        end_line=0,
        kind=draft.kind,
        cases=draft.cases,
        files=files,
        setup=draft.setup,
    )


def _fixtures(spec: Path) -> str:
    return f"{stem(spec)}.files"


def _write(files: Sequence[File], parent: Path) -> Path:
    """In a folder that is named for its content, so equal ones are shared."""
    listing = [(file.name, sha256(file.content).hexdigest(), file.is_executable) for file in files]
    folder = parent / sha256(ascii(listing).encode()).hexdigest()[:12]
    for file in files:
        if not (path := folder / file.name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.content)
            path.chmod(0o755 if file.is_executable else 0o644)
    return folder


def _add(spec: Path, kept: dict[Draft, tuple[Inputs, Recorded]], recording: Recording) -> list[Scenario]:
    """Cases that need the same files share a scenario."""
    # Read again, since a suite is long enough for someone to have edited the file.
    data, names = spec.read_bytes(), {each.name for each in load_contract(spec).scenarios}
    alike: dict[Draft, list[Draft]] = defaultdict(list)
    for draft in kept:
        alike[replace(draft, cases=())].append(draft)
    free = (
        name
        for number in range(1, len(names) + len(alike) + 1)
        if (name := f"captured {number}") not in names
    )
    try:
        scenarios = []
        for shared, drafts in alike.items():
            folder = _write(shared.files, spec.parent / _fixtures(spec)) if shared.files else None
            whole = replace(shared, cases=tuple(case for draft in drafts for case in draft.cases))
            scenario = _scenario(whole, f"{_fixtures(spec)}/{folder.name}" if folder else None)
            scenarios.append(replace(scenario, name=next(free), rule=shared.rule))
        edited = with_scenarios(data, spec, scenarios)
        recording.save(dict(kept.values()))
        write_atomically(spec, edited, durable=True)
    except OSError as error:
        message = f"cannot write {error.filename or spec}: {error.strerror}. Fix that, and run this again."
        raise OwedError("cannot-add", message) from None
    return scenarios


def _by_reason(lost: Sequence[Lost]) -> tuple[NotKept, ...]:
    examples: dict[str, list[str]] = defaultdict(list)
    for each in lost:
        examples[each.reason].append(each.example)
    return tuple(
        NotKept(reason=reason, count=len(own), examples=tuple(filter(None, dict.fromkeys(own)))[:_EXAMPLES])
        for reason, own in sorted(examples.items(), key=lambda item: -len(item[1]))
    )
