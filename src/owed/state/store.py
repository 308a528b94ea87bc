"""What a run leaves under `.owed/` for the next. What is damaged, or of another format, reads as absent."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from owed.state.files import (
    STATE_FOLDER,
    is_due_for_pruning,
    prune,
    spare_folder,
    state_folder,
    write_atomically,
)

Content = TypeVar("Content")


class _Envelope(msgspec.Struct):
    format: int
    sha256: str
    content: msgspec.Raw


Kind = Literal[
    "facts",
    "inputs",
    "proofs",
    "counterexamples",
    "discipline",
    "ai-requests",
    "ai-decisions",
    "turns",
    "aside",
    "growth",
]
"""Each is a folder of documents.

facts: what checks found, to be reused for the same inputs. proofs: the latest whole run on each contract.
inputs: the toolchain and the ignored files that runs used.
counterexamples: what exploring found. discipline: what is failing, and under which terms.
ai-requests, ai-decisions: what a model was asked, and answered. turns: the stop hook's state.
aside: the files that owed itself put in the project. growth: what a stopped `explore --grow` had found.
"""
_FORMATS: dict[Kind, int] = {"proofs": 2}


class Store:
    def __init__(self, root: Path, *, read_only: bool = False) -> None:
        self._root, self.read_only = root, read_only

    def read(self, kind: Kind, key: str, content_type: type[Content]) -> Content | None:
        path = self._path(kind, key)
        if kind in ("proofs", "facts") and _may_be_superseded(self._root, path):
            return None
        return _decode(kind, path, content_type)

    def read_all(self, kind: Kind, content_type: type[Content]) -> list[Content]:
        return [
            content for file in self.files(kind) if (content := _decode(kind, file, content_type)) is not None
        ]

    def files(self, kind: Kind) -> list[Path]:
        try:
            return [file for file in self._path(kind, "").parent.iterdir() if file.suffix == ".json"]
        except OSError:
            return []

    def write(self, kind: Kind, key: str, content: object) -> bool:
        """Whether it was kept. If not, the older document no longer counts."""
        if self.read_only:
            return False
        path = self._path(kind, key)
        try:
            encoded = msgspec.json.encode(content, enc_hook=os.fspath)
            envelope = _Envelope(_FORMATS.get(kind, 1), sha256(encoded).hexdigest(), msgspec.Raw(encoded))
            folder, is_new = state_folder(self._root, kind), not path.exists()
            write_atomically(path, msgspec.json.encode(envelope))
            if is_new and is_due_for_pruning(folder):
                prune(folder, max_files=5000, max_bytes=256 * 2**20, keep=frozenset([path.name]))
        except (OSError, UnicodeEncodeError):
            self.discard(kind, key)
            return False
        return True

    def discard(self, kind: Kind, key: str) -> None:
        if not self.read_only:
            path = self._path(kind, key)
            try:
                path.unlink(missing_ok=True)
            except OSError:
                for note in _notes_against(self._root, path):
                    with suppress(OSError):
                        note.parent.mkdir(mode=0o700, exist_ok=True)
                        note.touch()

    def _path(self, kind: Kind, key: str) -> Path:
        name = sha256(key.encode(errors="backslashreplace")).hexdigest()[:24]
        return self._root / STATE_FOLDER / kind / f"{name}.json"


def _notes_against(root: Path, file: Path) -> list[Path]:
    """Where to note that a document is out of date, when it can be neither replaced nor removed."""
    try:
        name = sha256(os.fsencode(f"{file.resolve()} {file.stat().st_mtime_ns}")).hexdigest()[:24]
    except OSError:
        return []
    return [folder / name for folder in (root / ".git" / "owed", spare_folder())]


def _may_be_superseded(root: Path, file: Path) -> bool:
    """By a run that could not save. Where nothing can be written, it could not even leave a note."""
    notes = _notes_against(root, file)
    folders = (file.parent, *(note.parent.parent for note in notes))
    return any(map(os.path.exists, notes)) or not any(os.access(each, os.W_OK) for each in folders)


def decode_path(wanted: type, value: Any) -> object:
    """msgspec's `dec_hook`: a path is the only type in facts that JSON lacks."""
    return Path(value) if wanted is Path else value


def _decode(kind: Kind, file: Path, content_type: type[Content]) -> Content | None:
    with suppress(OSError, ValueError, RecursionError):
        envelope = msgspec.json.decode(file.read_bytes(), type=_Envelope)
        if (envelope.format, envelope.sha256) == (
            _FORMATS.get(kind, 1),
            sha256(envelope.content).hexdigest(),
        ):
            return msgspec.json.decode(envelope.content, type=content_type, dec_hook=decode_path)
    return None
