"""Call paths over REA's function dossiers, by address."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from owed.compare.calls.graph import Call, Calls, Unresolved
from owed.compare.calls.search import Node, Result, search
from owed.errors import OwedError
from owed.evidence.records import Record, read_record


class _Procedure(Struct, frozen=True):
    address: str
    name: str


class _Callees(Struct, frozen=True):
    items: tuple[_Procedure, ...]
    total: int | None


class _Kind(Struct, frozen=True):
    call: bool = False
    indirect: bool = False
    computed: bool = False


class _Reference(Struct, frozen=True):
    source_address: str
    kind: _Kind


class _References(Struct, frozen=True):
    items: tuple[_Reference, ...] = ()


class _Page(Struct, frozen=True):
    procedure: _Procedure
    callees: _Callees
    outgoing_references: _References = _References()


class _Offsets(Struct, frozen=True):
    callees: int = 0


class _Parameters(Struct, frozen=True):
    collection_offset: _Offsets = _Offsets()


class _Dossiers:
    def __init__(self, functions: Sequence[Sequence[Record]]) -> None:
        self.names: dict[str, str] = {}
        self._calls: dict[str, Calls] = {}
        for records in functions:
            self._add(records)

    def _add(self, records: Sequence[Record]) -> None:
        pages = [msgspec.convert(record.normalized_result, _Page) for record in records]
        if len({(page.procedure, page.callees.total) for page in pages}) != 1:
            raise _refusal(
                "the pages of a dossier are missing, or disagree. Give one function's pages in each list"
            )
        address, total = _address(pages[0].procedure.address), pages[0].callees.total
        if address in self.names:
            raise _refusal(f"there are two dossiers for {address}. Keep one")
        callees: dict[int, str] = {}
        for record, page in zip(records, pages, strict=True):
            first = msgspec.convert(record.parameters, _Parameters).collection_offset.callees
            for position, callee in enumerate(page.callees.items, first):
                if callees.setdefault(position, _address(callee.address)) != _address(callee.address):
                    raise _refusal(f"the pages for {address} disagree on its callees. Analyse it again")
        doubts = [
            Unresolved("an indirect call", reference.source_address)
            for page in pages
            for reference in page.outgoing_references.items
            if reference.kind.call and (reference.kind.indirect or reference.kind.computed)
        ]
        if total is None or not all(position in callees for position in range(total)):
            doubts.append(Unresolved("its list of callees is incomplete", address))
        self.names[address] = pages[0].procedure.name
        self._calls[address] = Calls(
            tuple(Call(callee, address) for callee in callees.values()), tuple(doubts)
        )

    def find(self, name: str) -> Sequence[str]:
        return [_address(name)]

    def calls(self, node: str) -> Calls:
        return self._calls.get(node) or Calls(unresolved=(Unresolved("it has no dossier", node),))


def search_dossiers(
    functions: Sequence[object], start: str, goal: str, max_depth: int, max_paths: int
) -> Result:
    groups = [
        [read_record(page) for page in (each if isinstance(each, list) else [each])] for each in functions
    ]
    records = [record for group in groups for record in group]
    origins = []
    for record in records:
        if record.operation != "analyze_function" or record.subject is None:
            raise _refusal(f"{record.evidence_id} is no function dossier. Give `analyze_function` records")
        origins.append((replace(record.subject, name="", local_path=""), record.provider))
    if any(origin != origins[0] for origin in origins):
        raise _refusal("the dossiers are of several binaries or providers. Give those of one")
    try:
        graph = _Dossiers(groups)
    except msgspec.ValidationError as error:
        raise _refusal(f"a dossier is not valid: {error}. Produce it again") from None
    if _address(start) not in graph.names:
        raise _refusal(f"there is no dossier for the start, {_address(start)}. Add it to `functions`")
    result = search(graph, _address(start), _address(goal), max_depth, max_paths)
    paths = tuple(
        replace(path, nodes=tuple(Node(graph.names.get(node.name or ""), node.name) for node in path.nodes))
        for path in result.paths.items
    )
    return replace(
        result,
        status="truncated" if result.paths.truncated else result.status,
        paths=replace(result.paths, items=paths),
        evidence_links=tuple(sorted({record.evidence_id for record in records})),
        limitations=("An indirect call that a dossier does not report is not seen.",),
    )


def _address(text: str) -> str:
    if not re.fullmatch(r"0[xX][0-9a-fA-F]+", text):
        raise _refusal(f"{text!a} is not an address. Write it in hex, as 0x401000")
    return hex(int(text, 16))


def _refusal(message: str) -> OwedError:
    return OwedError("invalid-dossiers", f"{message}.")
