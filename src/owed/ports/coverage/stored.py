"""The measurement as one record of the evidence file, so that a gate needs no original to state it."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from owed.errors import OwedError
from owed.evidence.records import Record, mint
from owed.model.contract import Contract
from owed.model.coverage import Measurement, Point
from owed.model.names import evidence_path
from owed.state import evidence_file
from owed.state.evidence_file import Entry

PREDICATE = "owed.coverage"
_FORMAT = 1


class _Detail(Struct):
    points: tuple[Point, ...]
    reached: dict[str, str]
    sources: dict[str, str]
    lost: dict[str, str]


class _Result(Struct):
    history: tuple[tuple[int, int, int], ...]
    detail: str
    """Compressed, since it would be most of the file and no use in a diff."""


def load(contract: Contract) -> Measurement | None:
    """One of another `original:` or `source:` is none. After a merge there may be two, and the last holds."""
    path = evidence_path(contract.path)
    entries = evidence_file.read_entries(path, mentioning=[PREDICATE])
    own = evidence_file.own_entries(entries, path, [PREDICATE], _FORMAT)
    if not (found := [each for each in own if each.record.parameters == _parameters(contract)]):
        return None
    line, record = found[-1]
    try:
        result = msgspec.convert(record.normalized_result, _Result)
        text = zlib.decompressobj().decompress(b64decode(result.detail), evidence_file.MAX_BYTES)
        detail = msgspec.json.decode(text, type=_Detail)
        reached = {case: int.from_bytes(bytes.fromhex(bits)) for case, bits in detail.reached.items()}
    except (msgspec.MsgspecError, ValueError, zlib.error) as cause:
        message = f"{path}:{line}: this is no coverage: {cause}. Delete the line, and run `owed coverage`."
        raise OwedError("invalid-record", message) from None
    return Measurement(
        points=detail.points,
        reached=reached,
        sources=detail.sources,
        lost=detail.lost,
        history=result.history,
    )


def still_valid(contract: Contract, root: Path) -> Measurement | None:
    """None either if a file that it counted is now another. One that is gone is no sign: CI may lack them."""
    if not (measured := load(contract)) or not contract.settings.source:
        return measured
    here = digests(root / contract.settings.source, measured.sources)
    return measured if here.items() <= measured.sources.items() else None


def file_in(source: Path, name: str) -> Path:
    return (source if source.is_dir() else source.parent) / name


def digests(source: Path, names: Iterable[str]) -> dict[str, str]:
    """Of those that are there."""
    files = {name: file_in(source, name) for name in names}
    return {name: sha256(file.read_bytes()).hexdigest() for name, file in files.items() if file.is_file()}


def save(contract: Contract, measured: Measurement) -> None:
    size = len(measured.points) // 8 + 1
    reached = {case: bits.to_bytes(size).hex() for case, bits in measured.reached.items()}
    detail = msgspec.json.encode(
        _Detail(measured.points, reached, measured.sources, measured.lost), order="deterministic"
    )
    record = mint(
        predicate_type=PREDICATE,
        operation="measure_coverage",
        parameters=_parameters(contract),
        result={"history": measured.history, "detail": b64encode(zlib.compress(detail)).decode()},
        authority="controlled-replay",
    )

    def replaced(entries: list[Entry]) -> list[Record]:
        return [*(each.record for each in entries if each.record.predicate_type != PREDICATE), record]

    evidence_file.update(evidence_path(contract.path), replaced)


def _parameters(contract: Contract) -> dict[str, object]:
    lines = f"{contract.settings.original}\0{contract.settings.source}"
    return {"format": _FORMAT, "original_sha256": sha256(lines.encode()).hexdigest()}
