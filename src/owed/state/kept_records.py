"""Reads back a record that was kept among the outputs."""

from pathlib import Path

from owed.errors import OwedError
from owed.evidence.records import Record, read_record
from owed.state.json_input import decode_json
from owed.state.outputs import read_output


def kept_record(start: Path, evidence_id: str) -> Record | None:
    try:
        content = read_output(start, evidence_id)
    except OwedError:
        return None
    record = read_record(decode_json(content, evidence_id))
    if record.evidence_id != evidence_id:
        message = f"the file kept as {evidence_id} holds another record. Compare again"
        raise OwedError("record-id-mismatch", message)
    return record
