"""A dossier from REA's records, with offsets in place of addresses."""

import re
from collections.abc import Sequence

import msgspec

from owed.compare.functions.dossier import Dossier, Facet
from owed.compare.functions.rea_pages import Block, Pages, Reference
from owed.evidence.canonical import canonical, digest
from owed.evidence.records import Record

# Hopper's, Ghidra's and radare2's. An address has a digit in it, so `sub_add` is a real name.
_GENERATED = re.compile(r"(?:thunk_)?(?:sub_|fun_)(?:0x)?(?=[a-f]*[0-9])[0-9a-f]+|fcn\..*", re.IGNORECASE)
_NO_OFFSET = "an address is not hexadecimal, or lies before the function"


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
