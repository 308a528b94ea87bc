"""Reads the pages of one of REA's inventories, and checks that they belong together."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from owed.compare.artifacts.inventory import FOLDER, ROOT, Described, FileInfo, Inventory
from owed.errors import OwedError
from owed.evidence.canonical import canonical, digest
from owed.evidence.records import Record

_Item = dict[str, Any]


class _Manifest(Struct, frozen=True):
    manifest_id: str
    root_artifact_id: str
    root_sha256: str
    root_format: str
    graph_sha256: str
    node_count: int
    occurrence_count: int
    edge_count: int


class _Items(Struct, frozen=True):
    items: list[_Item]
    offset: int


class _Page(Struct, frozen=True):
    manifest: _Manifest
    nodes: _Items
    occurrences: _Items
    edges: _Items
    limitations: list[str]
    integrity_contradictions: list[Any] = []


class _Node(Struct, frozen=True):
    artifact_id: str
    kind: str
    format: str
    sha256: str
    size: int
    media_type: str | None
    architecture: str | None
    content_state: str
    limitations: list[str]


class _Occurrence(Struct, frozen=True):
    occurrence_id: str
    artifact_id: str | None
    parent_occurrence_id: str | None
    logical_path: str
    entry_kind: Literal["file", "directory", "symlink", "slice"]
    executable: bool
    encrypted: bool
    hash_status: Literal["verified", "mismatched", "not-hashed-limit", "unavailable"]
    limitations: list[str]


class _Edge(Struct, frozen=True):
    edge_id: str
    parent_artifact_id: str
    child_artifact_id: str
    relation: str
    occurrence_id: str
    logical_path: str | None
    producer: Any = None


def read_inventory(side: str, records: Sequence[Record]) -> Inventory:
    try:
        return _read(records)
    except ValueError as error:
        message = f"the {side} inventory is not valid: {error}. Give the pages of one `inventory_artifact`"
        raise OwedError("invalid-inventory", message) from None


def _read(records: Sequence[Record]) -> Inventory:
    pages = [_page(record) for record in records]
    manifest = pages[0].manifest
    _require(all(page.manifest == manifest for page in pages), "its pages have different manifests")
    graph = {
        "nodes": _merged([page.nodes for page in pages]),
        "occurrences": _merged([page.occurrences for page in pages]),
        "edges": _merged([page.edges for page in pages]),
        "integrity_contradictions": pages[0].integrity_contradictions,
    }
    nodes = {node.artifact_id: node for node in msgspec.convert(graph["nodes"], list[_Node])}
    occurrences = msgspec.convert(graph["occurrences"], list[_Occurrence])
    edges = msgspec.convert(graph["edges"], list[_Edge])
    for node in nodes.values():
        expected = "art_" + digest({"schema_version": 1, "sha256": node.sha256})
        _require(node.artifact_id == expected, "a node's id does not follow from its digest")
    counts = (manifest.node_count, manifest.occurrence_count, manifest.edge_count)
    complete = (len(nodes), len(occurrences), len(edges)) == counts
    if complete:
        _check_digests(manifest, graph)
        _check_references(manifest, nodes, occurrences, edges)
    # Contradictions are shown at their paths, so the note that counts them hides nothing.
    gaps = [
        text
        for page in pages
        for text in page.limitations
        if not (page.integrity_contradictions and "integrity contradiction" in text.lower())
    ]
    if not complete:
        gaps.insert(0, "its pages do not add up to the manifest's counts. Add the other pages")
    return Inventory(
        name=records[0].subject.name if records[0].subject else manifest.manifest_id,
        format=manifest.root_format,
        entries=_entries(nodes, occurrences, edges),
        complete=complete,
        gaps=tuple(dict.fromkeys(gaps)),
        manifest_id=manifest.manifest_id,
    )


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _page(record: Record) -> _Page:
    _require(record.operation == "inventory_artifact", f"{record.evidence_id} is no inventory")
    page = msgspec.convert(record.normalized_result, _Page)
    subject = msgspec.to_builtins(record.subject) or {}
    subject = subject.get("identity") or subject
    root = ({"sha256": page.manifest.root_sha256}, page.manifest.root_format)
    _require((subject.get("digest"), subject.get("format")) == root, "its subject is not its manifest's root")
    return page


def _merged(pages: list[_Items]) -> list[_Item]:
    """In the order of the whole list, which the graph's digest depends on."""
    placed: dict[int, _Item] = {}
    for page in pages:
        for position, item in enumerate(page.items, page.offset):
            _require(placed.setdefault(position, item) == item, "two pages disagree about an entry")
    return [placed[position] for position in sorted(placed)]


def _check_digests(manifest: _Manifest, graph: dict[str, list[Any]]) -> None:
    by_id = {
        "nodes": sorted(graph["nodes"], key=lambda node: node["artifact_id"]),
        "edges": sorted(graph["edges"], key=lambda edge: edge["edge_id"]),
    }
    _require(digest(graph | by_id) == manifest.graph_sha256, "its entries do not match the manifest's digest")
    named = {"root_artifact_id": manifest.root_artifact_id, "graph_sha256": manifest.graph_sha256}
    expected = "agm_" + digest({"schema_version": 1, **named})
    _require(manifest.manifest_id == expected, "the manifest's id does not follow from its content")


def _check_references(
    manifest: _Manifest, nodes: dict[str, _Node], occurrences: list[_Occurrence], edges: list[_Edge]
) -> None:
    root = manifest.root_artifact_id
    _require(root in nodes and nodes[root].sha256 == manifest.root_sha256, "its root is not among its nodes")
    _require(any(item.logical_path == ROOT for item in occurrences), "its root has no occurrence")
    places = {item.occurrence_id for item in occurrences}
    for item in occurrences:
        named = {"root_artifact_id": root, "logical_path": item.logical_path, "entry_kind": item.entry_kind}
        expected = "occ_" + digest({"root": root} if item.logical_path == ROOT else named)
        _require(item.occurrence_id == expected, "an occurrence has the wrong id")
        _require(item.artifact_id is None or item.artifact_id in nodes, "an occurrence has no node")
        parent = item.parent_occurrence_id
        _require(parent is None or parent in places, "an occurrence has no parent")
    for edge in edges:
        fields = ("parent_artifact_id", "child_artifact_id", "relation", "occurrence_id", "logical_path")
        expected = "edge_" + digest({field: getattr(edge, field) for field in fields})
        _require(edge.edge_id == expected, "an edge has the wrong id")
        joined = edge.parent_artifact_id in nodes and edge.child_artifact_id in nodes
        _require(joined and edge.occurrence_id in places, "an edge leads nowhere")


def _entries(
    nodes: dict[str, _Node], occurrences: list[_Occurrence], edges: list[_Edge]
) -> dict[str, FileInfo]:
    relations: dict[str, list[str]] = {}
    for edge in edges:
        relation = canonical([edge.relation, edge.producer]).decode()
        relations.setdefault(edge.occurrence_id, []).append(relation)
    entries: dict[str, FileInfo] = {}
    for item in occurrences:
        _require(item.logical_path not in entries, "a path is listed twice")
        node = nodes.get(item.artifact_id or "")
        # The digest of a folder or a zip only repeats what its members say, or adds their timestamps.
        is_zip = item.logical_path == ROOT and len(occurrences) > 1 and node and node.kind == "container"
        if (item.entry_kind == "directory" or is_zip) and node and item.hash_status == "verified":
            entries[item.logical_path] = FOLDER
        else:
            entries[item.logical_path] = _entry(item, node, relations.get(item.occurrence_id, []))
    return entries


def _entry(item: _Occurrence, node: _Node | None, relations: list[str]) -> FileInfo:
    unread = None
    if item.hash_status != "verified":
        unread = f"REA did not hash it ({item.hash_status})"
    elif node is None:
        unread = "its node is not on the pages"
    details = node and [node.kind, node.media_type, node.architecture, node.content_state, node.limitations]
    return Described(
        kind=item.entry_kind,
        sha256=node.sha256 if node else None,
        size=node.size if node else None,
        executable=item.executable,
        unread=unread,
        contradiction="it does not match its declared digest" if item.hash_status == "mismatched" else None,
        occurrence_id=item.occurrence_id,
        artifact_id=item.artifact_id,
        format=node.format if node else None,
        relations=tuple(sorted(relations)),
        metadata=canonical([details, item.encrypted, item.limitations]).decode(),
    )
