"""`owed record`: run the original, twice for each case, and keep what it did."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.app.ports.coverage import after_recording, require_files
from owed.contract import places
from owed.contract.load import load_contract
from owed.errors import OwedError
from owed.model.contract import Contract
from owed.model.names import CONTRACT_SUFFIXES, evidence_path
from owed.ports import recording_review
from owed.ports.capture import capture_all
from owed.ports.cases import program_of, terms_of, trials_of
from owed.ports.model import Program
from owed.ports.recording import Inputs, Recorded, Recording, recorded_from
from owed.ports.recording_review import Remark, Use

Mode = Literal["new", "all", "check"]
Progress = Callable[[str], None]
Plan = dict[Inputs, list[Use]]

# A kill that cannot be caught costs about this much work.
_SAVE_EVERY_SECONDS = 2.0
# Each save rewrites the whole file, so a large one is saved less often, or the time would be quadratic.
_WORK_PER_SAVE = 20


class Outcome(Struct, frozen=True, kw_only=True):
    """One contract's. A scenario's requests count as one case, and so do equal cases."""

    path: str
    evidence_file: str
    cases: int
    ran: int
    written: int = 0
    dropped: int = 0
    problems: tuple[Remark, ...]
    warnings: tuple[Remark, ...]
    coverage: str = ""
    """What the cases reach, if this run measured it, or why it could not."""


class Summary(Struct, frozen=True, kw_only=True):
    passed: bool
    mode: Mode
    contracts: tuple[Outcome, ...]
    not_recorded: tuple[str, ...]
    """The contracts in a named folder that have no original, or no case."""


def record(named: Sequence[Path], code: Path, mode: Mode, *, jobs: int | None, progress: Progress) -> Summary:
    root = places.open_tree(code).root
    found = (spec for path in named for spec in (places.contracts_under(path) if path.is_dir() else [path]))
    recorders, passed_over = [], []
    # All is read before anything runs, so that a mistake in the last contract costs no time.
    for contract in map(load_contract, places.distinct(found)):
        program = program_of(contract.settings, "original", root)
        has_cases = any(scenario.cases for scenario in contract.scenarios)
        if program and (has_cases or Recording.load(contract).held):
            recorders.append(_Recorder(contract, program, root, jobs, progress))
        elif contract.path in named:
            raise _nothing_to_record(contract, has_original=program is not None)
        else:
            passed_over.append(str(contract.path))
    if not recorders:
        message = f"no contract in {', '.join(map(str, named))} has both an `original:` and a case. Add them."
        raise OwedError("nothing-to-record", message)
    outcomes = tuple(each.check() if mode == "check" else each.record(mode == "all") for each in recorders)
    passed = not any(outcome.problems for outcome in outcomes)
    return Summary(passed=passed, mode=mode, contracts=outcomes, not_recorded=tuple(passed_over))


class _Recorder:
    def __init__(
        self, contract: Contract, program: Program, root: Path, jobs: int | None, progress: Progress
    ) -> None:
        _refuse_a_shared_file(contract.path)
        self._contract, self._program, self._root = contract, program, root
        self._jobs, self._progress = jobs, progress
        self._recording = Recording.load(contract)
        self._plan: Plan = {}
        for scenario in contract.scenarios:
            terms = terms_of(contract, scenario)
            for trial in trials_of(contract, scenario):
                use = Use(scenario, trial, terms)
                self._plan.setdefault(self._recording.inputs_of(trial), []).append(use)

    def record(self, everything: bool) -> Outcome:
        held = dict(self._recording.held)
        # A longer `Timeout:` stales nothing, so what did not finish is always tried again.
        due = [key for key in self._plan if everything or key not in held or not _finished(held[key])]
        latest, unsaved, written = dict(held), {}, 0
        save_at = time.monotonic() + _SAVE_EVERY_SECONDS
        try:
            with closing(self._run(due)) as results:
                for key, new in results:
                    latest[key] = new
                    if key in held and _still_serves(held[key], new, self._plan[key]):
                        latest[key] = held[key] if _finished(new) else new
                        continue
                    unsaved[key] = new
                    written += 1
                    if (started := time.monotonic()) > save_at:
                        self._recording.save(unsaved)
                        unsaved, now = {}, time.monotonic()
                        save_at = now + max(_SAVE_EVERY_SECONDS, _WORK_PER_SAVE * (now - started))
        except BaseException:
            self._recording.save(unsaved)
            raise
        # A stale record goes only once a whole one has taken its place.
        awaited = {key.case for key in self._plan if not _finished(latest[key])}
        unused = {key for key in held if key not in self._plan and key.case not in awaited}
        self._recording.save(unsaved, dropping=unused)
        problems = [
            finding
            for key, uses in self._plan.items()
            for use in uses
            for finding in recording_review.problems(use, latest[key])
        ]
        outcome = self._outcome(latest, due, problems, written=written, dropped=len(unused))
        if problems or not (written or self._contract.settings.cover):
            return outcome
        said = after_recording(self._contract, self._root, jobs=self._jobs, progress=self._progress)
        return replace(outcome, coverage=said)

    def check(self) -> Outcome:
        held = self._recording.held
        due = [key for key in self._plan if key in held]
        problems = [
            recording_review.unrecorded(use, stale=self._recording.find(use.trial) == "stale")
            for key, uses in self._plan.items()
            if key not in held
            for use in uses
        ]
        with closing(self._run(due)) as results:
            for key, new in results:
                for use in self._plan[key]:
                    problems += recording_review.drift(use, held[key], new)
        return self._outcome(held, due, problems)

    def _run(self, due: Sequence[Inputs]) -> Generator[tuple[Inputs, Recorded], None, None]:
        if not due:
            return
        require_files(self._contract, self._root)
        trials = [max((use.trial for use in self._plan[key]), key=lambda trial: trial.timeout) for key in due]
        captures = capture_all(
            [(self._program, trial) for trial in trials for _ in range(2)],
            jobs=self._jobs,
            progress=lambda done, total: self._progress(f"{self._contract.path}: run {done} of {total}"),
        )
        # A stale record of the same commands also shows what the original did on a sound machine.
        earlier = {key.case: each for key, each in self._recording.held.items() if _finished(each)}
        for key, *runs in zip(due, captures, captures, strict=True):
            old = self._recording.held.get(key) or earlier.get(key.case)
            text, before = "\n".join(key.commands), old.first if old and _finished(old) else None
            first, second = (recording_review.with_machine_fault(run, text, before) for run in runs)
            yield key, recorded_from(key, first, second)

    def _outcome(
        self,
        latest: dict[Inputs, Recorded],
        ran: Sequence[Inputs],
        problems: list[Remark],
        *,
        written: int = 0,
        dropped: int = 0,
    ) -> Outcome:
        fresh = set(ran)
        seen = [
            (use, latest[key], key in fresh)
            for key, uses in self._plan.items()
            if key in latest and _finished(latest[key])
            for use in uses
        ]
        warnings = recording_review.warnings(seen, self._program, jobs=self._jobs)
        warnings += recording_review.only_failures([(use, recorded) for use, recorded, _ in seen])
        warnings += recording_review.fixture_warnings((use for use, _, _ in seen), self._root)
        return Outcome(
            path=str(self._contract.path),
            evidence_file=str(self._recording.path),
            cases=len(self._plan),
            ran=len(ran),
            written=written,
            dropped=dropped,
            problems=tuple(sorted(problems, key=lambda finding: finding.line)),
            warnings=tuple(sorted(warnings, key=lambda finding: finding.line)),
        )


def _finished(recorded: Recorded) -> bool:
    return not any(run.timed_out or run.trouble for run in (recorded.first, recorded.second))


def _still_serves(old: Recorded, new: Recorded, uses: Sequence[Use]) -> bool:
    if old.record.evidence_id == new.record.evidence_id or not _finished(new):
        return True
    if not _finished(old) or (old.first.cut, old.second.cut) != (new.first.cut, new.second.cut):
        return False
    if new.first.calls and not old.first.calls:
        return False
    return old.first.started == new.first.started and all(
        recording_review.agree(use, old, new) for use in uses
    )


def _nothing_to_record(contract: Contract, *, has_original: bool) -> OwedError:
    advice = (
        "has no case. Add a `Run:`, `Request:` or `Call:` line to a scenario"
        if has_original
        else "names no original. Add `original: COMMAND` to its front matter; "
        "cases with `Expect:` or `Exit:` need no recording"
    )
    return OwedError("nothing-to-record", f"{contract.path} {advice}.")


def _refuse_a_shared_file(path: Path) -> None:
    twin = path.with_name(path.name.removesuffix(".md") if path.suffix == ".md" else f"{path.name}.md")
    if twin.is_file() and twin.name.endswith(CONTRACT_SUFFIXES) and not twin.samefile(path):
        message = f"{path} and {twin} would share {evidence_path(path)}. Rename one of them."
        raise OwedError("shared-recording", message)
