"""`NAME.evidence.jsonl`, beside a contract: records of any kind, one a line. It cannot be made again."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from owed.errors import OwedError
from owed.evidence.canonical import read_number
from owed.evidence.records import OWED, Record, read_record
from owed.state.decoding import decode, encoding_of
from owed.state.files import locked, read_within, write_atomically

MAX_BYTES = 512 * 2**20
RESTORE = "Restore the file from git, or delete that line and run `owed record`."
_CONFLICT_MARKERS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||", b"%%%%%%%", b"+++++++")
# What a reader of a diff looks for comes first on the line.
_LEADING = dict.fromkeys(("parameters", "normalized_result"))
_decode = msgspec.json.Decoder(float_hook=read_number).decode


class Entry(NamedTuple):
    line: int
    record: Record


def read_entries(path: Path, *, mentioning: Sequence[str] = ()) -> list[Entry]:
    """A file that does not exist holds none. Lines without one of the words `mentioning` may be left out."""
    content = _content(path)
    if mentioning and encoding_of(content) == "utf-8":
        # Checking every record of a large recording is slow. Blank lines keep the numbering.
        words = [word.encode() for word in mentioning if word.encode() in content]
        lines = content.splitlines() if words else []
        content = b"\n".join(line if any(word in line for word in words) else b"" for line in lines)
    return parse_entries(content, path)


def parse_entries(content: bytes, path: Path) -> list[Entry]:
    """`path` names the file in messages. It is not opened."""
    entries = []
    for number, line in enumerate(decode(content).encode().splitlines(), 1):
        if line := line.strip():
            try:
                entries.append(Entry(number, _record(line)))
            except OwedError as error:
                raise OwedError(error.code, f"{path}:{number}: {error.message}") from None
    return entries


def own_entries(
    entries: Iterable[Entry], path: Path, predicates: Container[str], version: int
) -> Iterator[Entry]:
    """The records that owed wrote with one of these predicates. One in another format is an error."""
    for line, record in entries:
        if record.predicate_type in predicates and record.provider.id == OWED.id:
            if (written := record.parameters.get("format", version)) != version:
                error = newer_format(written)
                raise OwedError(error.code, f"{path}:{line}: {error.message}")
            yield Entry(line, record)


def update(path: Path, change: Callable[[list[Entry]], Sequence[Record]]) -> None:
    """Read, change and write in one step that no other run can come between. No change, no write."""
    try:
        with locked(Path(os.path.realpath(path)).parent) as folder:
            entries = read_entries(path)
            records = change(entries)
            if [record.evidence_id for record in records] == [entry.record.evidence_id for entry in entries]:
                return
            content = b"".join(map(_line, records))
            if len(content) > MAX_BYTES:
                raise _too_large(path, "was left as it is, since it would be")
            write_atomically(path, content, durable=True)
            with suppress(OSError):  # Not every file system can flush a folder.
                os.fsync(folder)
    except OSError as error:
        message = f"cannot write {path}: {error.strerror}. It is as it was; fix that, and run this again."
        raise OwedError("io", message) from error


def newer_format(version: object) -> OwedError:
    return OwedError(
        "newer-format",
        f"this record is in format {ascii(version)[:20]}, which this release of owed cannot read. "
        "Upgrade owed.",
    )


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = read_within(file, MAX_BYTES)
    except FileNotFoundError:
        return b""
    except OSError as error:
        message = f"cannot read {path}: {error.strerror}. Make it a readable file, or restore it from git."
        raise OwedError("unreadable-file", message) from error
    if content is None:
        raise _too_large(path, "is")
    return content


def _too_large(path: Path, verb: str) -> OwedError:
    return OwedError(
        "input-too-large",
        f"{path} {verb} over {MAX_BYTES >> 20} MiB, the limit for an evidence file. "
        "Split the contract, or have its cases print less.",
    )


def _record(line: bytes) -> Record:
    if line.startswith(_CONFLICT_MARKERS):
        raise OwedError(
            "merge-conflict",
            "this is a merge conflict's marker. Delete the marker lines, keep both sides' records, "
            "and run `owed record`.",
        )
    try:
        raw = _decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise OwedError("invalid-record", f"this line is not one whole record in JSON. {RESTORE}") from None
    # Before the id, which a later format may compute in another way.
    provider = raw.get("provider") if isinstance(raw, dict) else None
    ours = provider if isinstance(provider, dict) and provider.get("id") == OWED.id else {}
    if (version := ours.get("version", OWED.version)) != OWED.version:
        raise newer_format(version)
    return read_record(raw, fix=RESTORE)


def _line(record: Record) -> bytes:
    return msgspec.json.encode(_LEADING | msgspec.to_builtins(record)) + b"\n"
