"""All that decides what the original does in a trial. A recording holds while these stay the same."""

import os
import stat
from collections.abc import Iterator
from hashlib import file_digest, sha256
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.model.contract import Settings
from owed.phrases import first_names
from owed.ports.cases import default_name
from owed.ports.kinds import kind_of
from owed.ports.model import Trial
from owed.repo.git import find_repository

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
    env: tuple[tuple[str, str], ...] = ()
    signal: Cue | None = None
    terminal: tuple[int, int] | None = None
    serve: str | None = None
    program: str
    files_sha256: str | None = None
    original_sha256: str
    """Of the `original` line, which may name a path of the recording machine."""
    format: int

    @property
    def commands(self) -> tuple[str, ...]:
        return self.requests if self.run is None else (self.run,)


class InputReader:
    """Reads each fixture folder once."""

    def __init__(self, settings: Settings) -> None:
        original = settings.original or ""
        self._settings = settings
        self._program = settings.program or (default_name(original) if original else "")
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
            env=trial.env,
            signal=cue,
            terminal=trial.terminal,
            program=self._program,
            files_sha256=self._folders[trial.files] if trial.files else None,
            original_sha256=self._original,
            format=FORMAT,
        )


def _folder_digest(folder: Path) -> str:
    try:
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
