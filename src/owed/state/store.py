"""What a run leaves for the next one. Anything damaged, or of another format, reads as absent."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from owed.state.files import STATE_FOLDER, is_due_for_pruning, prune, state_folder, write_atomically

Content = TypeVar("Content")


class _Envelope(msgspec.Struct):
    format: int
    sha256: str
    content: msgspec.Raw


class Shelf(Generic[Content]):
    """Documents of one type, by key, in one folder under `.owed/`."""

    def __init__(self, root: Path, folder: str, content_type: type[Content], *, version: int) -> None:
        self._root, self._folder, self._type, self._version = root, folder, content_type, version

    def read(self, key: str) -> Content | None:
        return self._decode(self._path(key))

    def read_all(self) -> list[Content]:
        files = []
        with suppress(OSError):
            files = [file for file in self._path("").parent.iterdir() if file.suffix == ".json"]
        return [content for file in files if (content := self._decode(file)) is not None]

    def discard(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def _decode(self, file: Path) -> Content | None:
        with suppress(OSError, ValueError, RecursionError):
            envelope = msgspec.json.decode(file.read_bytes(), type=_Envelope)
            if (envelope.format, envelope.sha256) == (self._version, sha256(envelope.content).hexdigest()):
                return msgspec.json.decode(envelope.content, type=self._type)
        return None

    def write(self, key: str, content: Content) -> bool:
        """Whether it was kept. If not, the older document is gone too, where the disk allows."""
        try:
            encoded = msgspec.json.encode(content)
            envelope = _Envelope(self._version, sha256(encoded).hexdigest(), msgspec.Raw(encoded))
            folder = state_folder(self._root, self._folder)
            is_new = not self._path(key).exists()
            write_atomically(self._path(key), msgspec.json.encode(envelope))
            if is_new and is_due_for_pruning(folder):
                prune(folder, max_files=5000, max_bytes=256 * 2**20, keep=frozenset([self._path(key).name]))
        except (OSError, UnicodeEncodeError):
            self.discard(key)
            return False
        return True

    def _path(self, key: str) -> Path:
        name = sha256(key.encode(errors="backslashreplace")).hexdigest()[:24]
        return self._root / STATE_FOLDER / self._folder / f"{name}.json"
