"""What the original did in each trial, as kept beside the contract. A record holds while its inputs do."""

import os
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from owed.errors import OwedError
from owed.evidence.records import OWED, Record, mint
from owed.model.contract import Contract, Settings
from owed.model.names import evidence_path
from owed.phrases import first_names
from owed.ports import contents
from owed.ports.capture_json import MissingContentError, parse_capture, to_json
from owed.ports.cases import default_name, trials_of
from owed.ports.kinds import kind_of
from owed.ports.model import DIMENSIONS, Capture, Trial
from owed.ports.snapshot import fixture_entries
from owed.repo.git import find_repository
from owed.state import evidence_file
from owed.state.evidence_file import RESTORE, Entry

FORMAT = 1
_DEEPEST_FIXTURE = 100

_NAMES_SHOWN = 3


class Cue(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    after_text: str | None = None
    after_microseconds: int | None = None


class Inputs(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A record's `parameters`. There is no scenario name here, so renaming one changes nothing."""

    kind: str | None = None
    run: str | None = None
    requests: tuple[str, ...] = ()
    file: str | None = None
    setup: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    signal: Cue | None = None
    terminal: tuple[int, int] | None = None
    serve: str | None = None
    cookies: bool = False
    program: str
    files_sha256: str | None = None
    file_sha256: str | None = None
    file_is_executable: bool = False
    original_sha256: str
    """Of the `original` line, which may name a path of the recording machine."""
    format: int

    @property
    def commands(self) -> tuple[str, ...]:
        return self.requests if self.run is None else (self.run,)

    @property
    def case(self) -> tuple[object, ...]:
        """What stays the same when a record goes stale."""
        return self.commands, self.file


class InputReader:
    """Reads each fixture folder once."""

    def __init__(self, settings: Settings) -> None:
        original = settings.original or ""
        self._settings = settings
        self.program = settings.program or (default_name(original) if original else "")
        self._original = sha256(original.encode()).hexdigest()
        self._folders: dict[Path, str] = {}

    def of(self, trial: Trial) -> Inputs:
        if trial.files and trial.files not in self._folders:
            self._folders[trial.files] = _folder_digest(trial.files)
        cue = None
        if signal := trial.signal:
            delay = None if signal.after_seconds is None else round(signal.after_seconds * 1e6)
            cue = Cue(signal.name, signal.after_text, delay)
        return Inputs(
            **kind_of(trial).identity(trial, self._settings),
            file=trial.file_name,
            setup=trial.setup,
            file_sha256=trial.file.sha256 if trial.file else None,
            file_is_executable=bool(trial.file and trial.file.is_executable),
            env=trial.env,
            signal=cue,
            terminal=trial.terminal,
            program=self.program,
            files_sha256=self._folders[trial.files] if trial.files else None,
            original_sha256=self._original,
            format=FORMAT,
        )


def _folder_digest(folder: Path) -> str:
    try:
        fixture_entries(str(folder))
        return sha256(b"".join(_listing(os.fsencode(folder), b""))).hexdigest()
    except OSError as error:
        raise OwedError(
            "bad-fixture",
            f"cannot read {os.fsdecode(error.filename or folder)}: {error.strerror}. "
            "`Files:` names a readable folder, relative to the contract.",
        ) from error


def _listing(folder: bytes, prefix: bytes) -> Iterator[bytes]:
    """What git keeps of each entry, so that the digest is the same in every clone."""
    if prefix.count(b"/") > _DEEPEST_FIXTURE:
        top = os.fsdecode(folder[: -len(prefix)])
        message = f"{top} nests more than {_DEEPEST_FIXTURE} folders, the limit for `Files:`. Flatten it."
        raise OwedError("bad-fixture", message)
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path, mode = prefix + entry.name, entry.stat(follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode):
            yield b"folder\0%b\0\0" % path
            yield from _listing(entry.path, path + b"/")
        elif stat.S_ISLNK(mode):
            yield b"link\0%b\0%b\0" % (path, os.readlink(entry.path))  # noqa: PTH115
        elif stat.S_ISREG(mode):
            with Path(os.fsdecode(entry.path)).open("rb") as file:
                content = file_digest(file, "sha256").hexdigest().encode()
            yield b"%b\0%b\0%b\0" % (b"executable" if mode & stat.S_IXUSR else b"file", path, content)
        else:
            yield b"other\0%b\0\0" % path


def lost_in_a_clone(folder: Path, root: Path) -> str | None:
    """A warning that names them, if there are any."""
    repository, real = find_repository(root.resolve()), folder.resolve()
    if repository is None or not real.is_relative_to(repository.top):
        return None
    if ignored := repository.ignored_in(real):
        cause, fix = f"git ignores {_some(folder, ignored)}", "Use `git add -f`, or delete and record again"
    elif empty := sorted(
        os.path.relpath(path, real) for path, folders, files in os.walk(real) if not (folders or files)
    ):
        cause, fix = f"git keeps no empty folder: {_some(folder, empty)}", "Put a file in, and record again"
    else:
        return None
    return f"the recording will be stale in a fresh clone, since {cause}. {fix}"


def _some(folder: Path, names: list[str]) -> str:
    return first_names([str(folder / name) for name in names], _NAMES_SHOWN)


PREDICATE = "owed.process-capture"
OPERATION = "capture_process_scenario"
ACCEPTANCE = "owed.acceptance"


class Recorded(Struct, frozen=True):
    """What the original did or, with a `reason`, what a person accepted from the rebuild."""

    record: Record
    first: Capture
    second: Capture
    """The same object as `first` if the two runs agreed byte for byte."""
    reason: str = ""


class _Result(Struct, frozen=True, forbid_unknown_fields=True):
    runs: Annotated[list[Any], Meta(min_length=1, max_length=2)]
    reason: str = ""


class Recording:
    def __init__(self, contract: Contract, entries: Sequence[Entry]) -> None:
        self.path = evidence_path(contract.path)
        self.held, self.accepted = _held(entries, self.path)
        reader = InputReader(contract.settings)
        self.program, self.inputs_of = reader.program, reader.of
        self._contract = contract

    @classmethod
    def load(cls, contract: Contract) -> Self:
        return cls(contract, evidence_file.read_entries(evidence_path(contract.path)))

    def find(self, trial: Trial) -> Recorded | Literal["missing", "stale"]:
        """`stale` if a record that no case uses any more differs in the command alone, or has the command."""
        inputs = self.inputs_of(trial)
        if recorded := self.held.get(inputs):
            return recorded
        return "stale" if not self._left_over.isdisjoint(_halves(inputs)) else "missing"

    def save(
        self,
        fresh: Mapping[Inputs, Recorded],
        *,
        dropping: Collection[Inputs] = (),
        accepting: Mapping[Inputs, Recorded | None] | None = None,
    ) -> None:
        """Merged with the file as it is now, so what another run or an approval added stays.

        `None` in `accepting` withdraws an acceptance.
        """

        def merged(entries: list[Entry]) -> list[Record]:
            held, accepted = _held(entries, self.path)
            held = {key: item for key, item in held.items() if key not in dropping} | dict(fresh)
            pinned = {**accepted, **(accepting or {})}
            order = sorted(held, key=lambda inputs: (inputs.commands, msgspec.json.encode(inputs)))
            kept = [each for inputs in order for each in (held[inputs], pinned.get(inputs)) if each]
            apart: dict[str, bytes] = {}
            for each in (each for each in kept if _cites_content(each.record)):
                to_json(each.first, apart), to_json(each.second, apart)
            others = (entry.record for entry in entries if not _is_recording(entry.record))
            return [*(each.record for each in kept), *contents.records_of(apart, entries), *others]

        if fresh or dropping or accepting:
            evidence_file.update(self.path, merged)

    @cached_property
    def _left_over(self) -> set[object]:
        unused = set(self.held)
        for scenario in self._contract.scenarios:
            with suppress(OwedError):  # That scenario reports its own missing folder.
                for trial in trials_of(self._contract, scenario):
                    unused.discard(self.inputs_of(trial))
        return {half for inputs in unused for half in _halves(inputs)}


def recorded_from(inputs: Inputs, first: Capture, second: Capture, *, reason: str = "") -> Recorded:
    """With a `reason`, it is an acceptance."""
    first, second = (run.without(DIMENSIONS if run.timed_out else run.cut) for run in (first, second))
    agreed = first == second
    runs = [to_json(run, {}) for run in ([first] if agreed else [first, second])]
    record = mint(
        predicate_type=ACCEPTANCE if reason else PREDICATE,
        operation="accept_deviation" if reason else OPERATION,
        parameters=msgspec.to_builtins(inputs),
        result={"reason": reason, "runs": runs} if reason else {"runs": runs},
        authority="controlled-replay",
    )
    return Recorded(record, first, first if agreed else second, reason)


def _halves(inputs: Inputs) -> tuple[object, object]:
    return inputs.case, replace(inputs, run=None, requests=())


def _is_recording(record: Record) -> bool:
    is_named_so = record.predicate_type in (PREDICATE, ACCEPTANCE, contents.CONTENT)
    return is_named_so and record.provider.id == OWED.id


def _cites_content(record: Record) -> bool:
    """The first release wrote all content in place. Within a string, the quote marks would be escaped."""
    return b'{"sha256":' in msgspec.json.encode(record.normalized_result)


def _held(entries: Sequence[Entry], path: Path) -> tuple[dict[Inputs, Recorded], dict[Inputs, Recorded]]:
    """What the original did, and what was accepted."""
    held: dict[str, dict[Inputs, Recorded]] = {PREDICATE: {}, ACCEPTANCE: {}}
    lines: dict[str, int] = {}
    apart = contents.contents_in(entries, path)
    for line, record in evidence_file.own_entries(entries, path, held, FORMAT):
        try:
            inputs, recorded = _read(record, apart)
        except MissingContentError:
            # One branch dropped content that another came to cite. The case is then not recorded.
            continue
        except (msgspec.ValidationError, ValueError) as cause:
            message = f"{path}:{line}: this is no recording of a case: {cause}. {RESTORE}"
            raise OwedError("invalid-record", message) from None
        earlier = held[record.predicate_type].setdefault(inputs, recorded).record.evidence_id
        if earlier != record.evidence_id:
            raise OwedError(
                "doubled-record",
                f"{path}:{line}: this line and line {lines[earlier]} record the same case differently. "
                "Delete both, and run `owed record`.",
            )
        lines[earlier] = line
    return held[PREDICATE], held[ACCEPTANCE]


def _read(record: Record, apart: Mapping[str, bytes]) -> tuple[Inputs, Recorded]:
    inputs = msgspec.convert(record.parameters, Inputs)
    result = msgspec.convert(record.normalized_result, _Result)
    runs = [parse_capture(run, apart) for run in result.runs]
    if any(len(run.responses) > len(inputs.requests) for run in runs):
        raise ValueError("it holds more responses than requests")
    return inputs, Recorded(record, runs[0], runs[-1], result.reason)
