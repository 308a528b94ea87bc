"""All that decides what the original does in a trial. A recording holds while these stay the same."""

import os
import stat
from collections.abc import Iterator
from hashlib import file_digest, sha256
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.model.contract import Settings
from owed.ports.cases import default_name
from owed.ports.model import Trial

FORMAT = 1
_DEEPEST_FIXTURE = 100


class Cue(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    after_text: str | None = None
    after_microseconds: int | None = None


class Inputs(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A record's `parameters`. There is no scenario name here, so renaming one changes nothing."""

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
        self._serve = settings.serve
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
        texts = tuple(case.text for case in trial.cases)
        return Inputs(
            run=None if trial.is_service else texts[0],
            requests=texts if trial.is_service else (),
            env=trial.env,
            signal=cue,
            terminal=trial.terminal,
            serve=self._serve if trial.is_service else None,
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
