"""Long content in an evidence file: one record for each, which the records of cases cite by its digest."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from owed.errors import OwedError
from owed.evidence.records import Record, mint
from owed.ports.capture_json import bytes_as_json, bytes_from
from owed.state.evidence_file import RESTORE, Entry, own_entries

CONTENT = "owed.content"


def records_of(contents: Mapping[str, bytes], present: Iterable[Entry]) -> list[Record]:
    """In the order of their digests, so that branches add theirs in different places."""
    known = {
        str(each.parameters.get("sha256")): each for _, each in present if each.predicate_type == CONTENT
    }
    return [
        known.get(digest)
        or mint(
            predicate_type=CONTENT,
            operation="store_content",
            parameters={"sha256": digest},
            result=bytes_as_json(contents[digest]),
            authority="controlled-replay",
        )
        for digest in sorted(contents)
    ]


def contents_in(entries: Iterable[Entry], path: Path) -> dict[str, bytes]:
    """Each is held to its digest, which is all that an approval of the recording covers."""
    found = {}
    for line, record in own_entries(entries, path, [CONTENT], 1):
        try:
            content = bytes_from(record.normalized_result)
        except ValueError:
            content = b""
        if (digest := sha256(content).hexdigest()) != record.parameters.get("sha256"):
            raise OwedError(
                "invalid-record", f"{path}:{line}: this content does not match its digest. {RESTORE}"
            )
        found[digest] = content
    return found
