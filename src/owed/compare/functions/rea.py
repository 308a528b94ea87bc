"""A dossier from the pages of REA's `analyze_function` records, with offsets in place of addresses."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from owed.compare.dossier import Dossier, Facet
from owed.errors import OwedError
from owed.evidence.canonical import canonical, digest
from owed.evidence.records import Record

_Item = TypeVar("_Item")
_Count = Annotated[int, Meta(ge=0)]
# Hopper's, Ghidra's and radare2's. An address has a digit in it, so `sub_add` is a real name.
_GENERATED = re.compile(r"(?:thunk_)?(?:sub_|fun_)(?:0x)?(?=[a-f]*[0-9])[0-9a-f]+|fcn\..*", re.IGNORECASE)
_NO_OFFSET = "an address is not hexadecimal, or lies before the function"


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


def dossier_of(side: str, records: Sequence[Record]) -> Dossier:
    """`side` is `left` or `right`, for messages."""
    pages = Pages(side, records)
    procedure, subject, provider = pages.procedure, records[0].subject, records[0].provider
    assert subject
    pseudocode, has_pseudocode = pages.merged("pseudocode")
    assembly, has_assembly = pages.merged("assembly")
    checksum = subject.digest.sha256 if subject.digest is not msgspec.UNSET else digest(subject.identity)
    return Dossier(
        kind="rea",
        path=subject.name,
        name=procedure.name,
        language=f"{provider.name!r} ({provider.id}, version {provider.version})",
        subject_sha256=checksum,
        location=procedure.address,
        generated_name=bool(_GENERATED.fullmatch(procedure.name)),
        limitations=pages.limitations,
        identity=Facet(
            (
                f"signature {procedure.signature!r}",
                *sorted(f"local {local.description!r}" for local in procedure.locals),
            )
        ),
        pseudocode=Facet(tuple("".join(pseudocode).split("\n")), truncated=_missing(has_pseudocode)),
        assembly=(
            Facet(tuple(assembly), truncated=_missing(has_assembly))
            if pages.has_assembly
            else Facet(unknown="it was not asked for: analyse again with `include_assembly`")
        ),
        comments=_comments(pages),
        calls=_calls(pages),
        references=_references(pages),
        strings_names=_strings_and_names(pages),
        cfg=_control_flow(*pages.merged("basic_blocks")),
    )


def _missing(*complete: bool) -> str:
    return "" if all(complete) else "some is missing: give every page, or raise `max_instructions`"


def _number(address: str) -> int | None:
    return int(address, 16) if re.fullmatch(r"0[xX][0-9a-fA-F]+", address) else None


def _placed(pages: Pages, entries: list[tuple[str, str]], truncated: str) -> Facet:
    """Each entry's words at the offset of its address."""
    start = _number(pages.procedure.address)
    placed = []
    for address, words in entries:
        at = _number(address)
        if start is None or at is None or at < start:
            return Facet(unknown=_NO_OFFSET)
        placed.append((at - start, words))
    return Facet(tuple(f"+{offset:#x} {words}" for offset, words in sorted(placed)), truncated=truncated)


def _comments(pages: Pages) -> Facet:
    comments, complete = pages.merged("comments")
    return _placed(
        pages, [(each.address, f"{each.kind} {each.text!r}") for each in comments], _missing(complete)
    )


def _strings_and_names(pages: Pages) -> Facet:
    strings, has_strings = pages.merged("referenced_strings")
    names, has_names = pages.merged("referenced_names")
    entries = [
        (each.source_address, f"{word} {each.value!r}")
        for word, mentions in (("string", strings), ("name", names))
        for each in mentions
    ]
    return _placed(pages, entries, _missing(has_strings, has_names))


def _calls(pages: Pages) -> Facet:
    callers, has_callers = pages.merged("callers")
    callees, has_callees = pages.merged("callees")
    if any(_GENERATED.fullmatch(each.name) for each in callers + callees):
        return Facet(unknown="the name of a caller or a callee was made up by the disassembler")
    items = [f"in {each.name}" for each in callers] + [f"out {each.name}" for each in callees]
    return Facet(tuple(sorted(items)), truncated=_missing(has_callers, has_callees))


def _references(pages: Pages) -> Facet:
    incoming, has_incoming = pages.merged("incoming_references")
    outgoing, has_outgoing = pages.merged("outgoing_references")
    items = [_reference("in", each) for each in incoming] + [_reference("out", each) for each in outgoing]
    has_kinds = all(each.kind.get("available") is True for each in incoming + outgoing)
    return Facet(
        tuple(sorted(items)),
        truncated=_missing(has_incoming, has_outgoing),
        partial="" if has_kinds else "the provider does not tell the kind of every reference",
    )


def _reference(direction: str, reference: Reference) -> str:
    """The ends, a tab, and the kind. Where a kind is not known, only the ends are compared."""
    source, target = (end and end.name for end in (reference.source_procedure, reference.target_procedure))
    kind = {key: value for key, value in reference.kind.items() if key != "provenance"}
    return f"{direction} {source!r} -> {target!r}\t{canonical(kind).decode()}"


def _control_flow(blocks: list[Block], complete: bool) -> Facet:
    if not complete:
        return Facet(truncated=_missing(complete))
    unsound = Facet(unknown="the basic blocks do not form a graph")
    ordered = sorted(blocks, key=lambda block: _number(block.start) or 0)
    indexes = {_number(block.start): index for index, block in enumerate(ordered)}
    items = []
    for block in ordered:
        start, end = _number(block.start), _number(block.end)
        successors = [indexes.get(_number(address), -1) for address in block.successors]
        if start is None or end is None or end <= start or -1 in successors:
            return unsound
        items.append(f"{end - start} bytes, then {sorted(successors)}")
    return Facet(tuple(items)) if len(indexes) == len(blocks) else unsound
