"""Call paths over REA's function dossiers, by address."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from owed.compare.calls.search import Call, Calls, Node, Result, Unresolved, search
from owed.compare.functions.rea import Pages
from owed.errors import OwedError
from owed.evidence.records import Record, read_record


class _Dossiers:
    def __init__(self, functions: Sequence[Sequence[Record]]) -> None:
        self.names: dict[str, str] = {}
        self._calls: dict[str, Calls] = {}
        for number, records in enumerate(functions):
            self._add(Pages(f"`functions[{number}]`", records))

    def _add(self, pages: Pages) -> None:
        address = _address(pages.procedure.address)
        if address in self.names:
            raise _refusal(f"there are two dossiers for {address}. Keep one")
        callees, complete = pages.merged("callees")
        unresolved = [
            Unresolved("an indirect call", each.source_address)
            for each in pages.merged("outgoing_references")[0]
            if each.kind.get("call") and (each.kind.get("indirect") or each.kind.get("computed"))
        ]
        if not complete:
            unresolved.append(Unresolved("its list of callees is incomplete", address))
        self.names[address] = pages.procedure.name
        self._calls[address] = Calls(
            tuple(Call(_address(callee.address), address) for callee in callees), tuple(unresolved)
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
    graph = _Dossiers(groups)
    origins = [
        (each.subject and replace(each.subject, name="", local_path=""), each.provider) for each in records
    ]
    if any(origin != origins[0] for origin in origins):
        raise _refusal("the dossiers are of several binaries or providers. Give those of one")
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
    return OwedError("invalid-request", message)
