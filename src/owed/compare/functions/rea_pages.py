"""REA's `analyze_function` records: their shape, and the pages of one function merged."""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from owed.errors import OwedError
from owed.evidence.records import Record

_Item = TypeVar("_Item")
_Count = Annotated[int, Meta(ge=0)]


class Local(Struct, frozen=True):
    description: str


class Named(Struct, frozen=True):
    address: str
    name: str


class Procedure(Named, frozen=True):
    signature: str | None
    locals: tuple[Local, ...]


class Comment(Struct, frozen=True):
    address: str
    kind: str
    text: str


class Mention(Struct, frozen=True):
    address: str
    value: str
    source_address: str


class Block(Struct, frozen=True):
    start: str
    end: str
    successors: tuple[str, ...]


class Reference(Struct, frozen=True):
    source_address: str
    target_address: str
    source_procedure: Named | None
    target_procedure: Named | None
    kind: dict[str, Any]


class _Listing(Struct, Generic[_Item], frozen=True):
    items: tuple[_Item, ...]
    total: _Count | None


class _Pseudocode(Struct, frozen=True):
    text: str
    total_chars: _Count


class _Scan(Struct, frozen=True):
    scanned: _Count
    truncated: bool


class _Result(Struct, frozen=True):
    procedure: Procedure
    instruction_scan: _Scan
    pseudocode: _Pseudocode
    assembly: _Listing[str]
    comments: _Listing[Comment]
    callers: _Listing[Named]
    callees: _Listing[Named]
    referenced_strings: _Listing[Mention]
    referenced_names: _Listing[Mention]
    basic_blocks: _Listing[Block]
    incoming_references: _Listing[Reference]
    outgoing_references: _Listing[Reference]
    limitations: tuple[str, ...] = ()


class _Parameters(Struct, frozen=True):
    procedure: str
    include_assembly: bool = False
    max_instructions: int = 500
    pseudocode_offset: _Count = 0
    assembly_offset: _Count = 0
    collection_offset: dict[str, _Count] = {}


class Pages:
    """The pages of one function. They must agree on all but which items they hold."""

    def __init__(self, label: str, records: Sequence[Record]) -> None:
        """`label` says in a message which pages are meant."""
        if not records:
            raise OwedError("invalid-request", f"the {label} dossier has no pages. Give at least one")
        self._label = label
        self._pages = [self._read(record) for record in records]
        facts = [
            {
                "subject": record.subject and (record.subject.digest, record.subject.identity),
                "provider": record.provider,
                "procedure": result.procedure,
                "instruction scan": (result.instruction_scan, asked.max_instructions, asked.include_assembly),
            }
            for record, (asked, result) in zip(records, self._pages, strict=True)
        ]
        for name, value in facts[0].items():
            if any(other[name] != value for other in facts):
                raise self._disagreement(name)
        asked, result = self._pages[0]
        self.procedure = result.procedure
        self.has_assembly = asked.include_assembly
        self.limitations = tuple(note for _, page in self._pages for note in page.limitations)
        self._scan_was_cut = result.instruction_scan.truncated

    def merged(self, name: str) -> tuple[list[Any], bool]:
        """A list's items, or the characters of `pseudocode`, and whether they are all there."""
        items: dict[int, Any] = {}
        totals = set()
        for asked, result in self._pages:
            if name == "pseudocode":
                held, total, offset = (
                    result.pseudocode.text,
                    result.pseudocode.total_chars,
                    asked.pseudocode_offset,
                )
            else:
                held, total = getattr(result, name).items, getattr(result, name).total
                offset = asked.assembly_offset if name == "assembly" else asked.collection_offset.get(name, 0)
            totals.add(total)
            if any(items.setdefault(index, item) != item for index, item in enumerate(held, offset)):
                raise self._disagreement(name)
        if len(totals) > 1 or (total is not None and max(items, default=-1) >= total):
            raise self._disagreement(f"total of {name}")
        cut = self._scan_was_cut and name not in ("pseudocode", "assembly", "callers", "callees")
        return [items[index] for index in sorted(items)], len(items) == total and not cut

    def _read(self, record: Record) -> tuple[_Parameters, _Result]:
        try:
            if record.operation != "analyze_function" or record.subject is None:
                raise msgspec.ValidationError("it is no `analyze_function` record with a subject")
            return (
                msgspec.convert(record.parameters, _Parameters),
                msgspec.convert(record.normalized_result, _Result),
            )
        except (msgspec.ValidationError, UnicodeError) as error:
            raise OwedError(
                "invalid-request",
                f"the {self._label} record {record.evidence_id} is no function dossier: {error}."
                " Give what REA's `analyze_function` returned",
            ) from None

    def _disagreement(self, what: str) -> OwedError:
        return OwedError(
            "invalid-request",
            f"the {self._label} pages disagree on the {what}. Give the pages of one analysis of one function",
        )
