"""What `owed show` prints or runs: long outputs, records and cases. Each is a UTF-8 file named by its id."""

from hashlib import sha256
from pathlib import Path

from owed.errors import OwedError
from owed.evidence.canonical import canonical
from owed.evidence.records import Record, read_record
from owed.model.facts import Output
from owed.phrases import first_names
from owed.state.files import STATE_FOLDER, prune, state_folder, write_atomically

_FOLDER = "outputs"
_MATCHES_SHOWN = 5


class Outputs:
    """One run's outputs. Leaving the context clears out older runs' beyond the limits."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._kept: set[str] = set()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, *_: object) -> None:
        if self._kept:
            folder = self._root / STATE_FOLDER / _FOLDER
            prune(folder, max_files=2000, max_bytes=128 * 2**20, keep=frozenset(self._kept))

    def keep(self, text: str) -> str | None:
        """The id under which it was kept, or `None` in a checkout that cannot be written."""
        content = text.encode(errors="backslashreplace")
        return self._write(f"out_{sha256(content).hexdigest()[:12]}", content)

    def keep_record(self, record: Record) -> str | None:
        return self._write(record.evidence_id, canonical(record))

    def keep_case(self, identifier: str, evidence_id: str, saved: str) -> None:
        """Both ids find it. Cases with equal outputs share an evidence id, so each needs one of its own."""
        self._write(f"case_{identifier}.{evidence_id}", saved.encode())

    def _write(self, identifier: str, content: bytes) -> str | None:
        if identifier not in self._kept:
            try:
                write_atomically(state_folder(self._root, _FOLDER) / identifier, content)
            except OSError:
                return None
            self._kept.add(identifier)
        return identifier


def case_id(command: str) -> str:
    """From the command that reproduces the case, so it stays the same while the rebuild is being fixed."""
    return sha256(command.encode(errors="backslashreplace")).hexdigest()[:8]


def read_output(start: Path, identifier: str, *, cases_only: bool = False) -> bytes:
    """Takes an id or a unique prefix. Looks in `start` and above it, so that it works from a subfolder."""
    start = start.resolve()
    for root in (start, *start.parents):
        folder = root / STATE_FOLDER / _FOLDER
        found = _matching(folder, identifier, cases_only=cases_only)
        if len(found) > 1:
            names = first_names(sorted(found), _MATCHES_SHOWN)
            raise OwedError("ambiguous-id", f"`{identifier}` matches several ids: {names}. Give one of them")
        if found:
            return found.popitem()[1].read_bytes()
        # A short prefix must not run a case of another project further up.
        if cases_only and (root / STATE_FOLDER).is_dir():
            break
    raise OwedError(
        "unknown-id",
        f"{start / STATE_FOLDER} holds no {'case' if cases_only else 'output'} with the id `{identifier}`. "
        "Give the run's `--code`, or run the gate again: old outputs are deleted, and a pass leaves none",
    )


def _matching(folder: Path, prefix: str, *, cases_only: bool) -> dict[str, Path]:
    """By id. Of one case's files, the newest."""
    found: dict[str, Path] = {}
    for file in folder.glob("case_*" if cases_only else "*_*"):
        ids = file.name.split(".")[: 2 if cases_only else 1]
        if prefix and any(form.startswith(prefix) for each in ids for form in (each, each.partition("_")[2])):
            found[ids[0]] = max(file, found.get(ids[0], file), key=lambda each: each.stat().st_mtime_ns)
    return found


FAILING_CHARS = 2000
PASSING_CHARS = 200


def shorten(text: str, limit: int, outputs: Outputs, *, force: bool = False) -> Output:
    """Keeps both ends. Output that cannot be stored stays whole. `force` stores even what is short enough."""
    omitted = len(text) - limit
    identifier = outputs.keep(text) if force or omitted > 100 else None
    if omitted <= 100 or identifier is None:
        return Output(text, 0, identifier)
    head, tail = text[: limit // 2], text[len(text) - limit // 2 :]
    return Output(
        f"{head}\n[{omitted} characters left out: owed show {identifier}]\n{tail}", omitted, identifier
    )


def kept_record(start: Path, evidence_id: str) -> Record | None:
    from owed.state.json_input import decode_json

    try:
        content = read_output(start, evidence_id)
    except OwedError:
        return None
    record = read_record(decode_json(content, evidence_id))
    if record.evidence_id != evidence_id:
        message = f"the file kept as {evidence_id} holds another record. Compare again"
        raise OwedError("record-id-mismatch", message)
    return record
