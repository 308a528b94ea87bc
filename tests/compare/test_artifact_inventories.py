import json
from pathlib import Path

import pytest

from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.tools.table import find_tool
from support import corpus_files

call = find_tool("compare_artifacts").call


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def node(content, kind):
    sha256 = digest(content)
    return {
        "artifact_id": "art_" + digest({"schema_version": 1, "sha256": sha256}),
        "kind": kind,
        "format": "zip" if kind == "container" else "file",
        "sha256": sha256,
        "size": 1,
        "media_type": None,
        "architecture": None,
        "content_state": "embedded",
        "limitations": [],
    }


def inventory(files, *, stamp=0, hashed="verified", limitations=(), edit=lambda result: None):
    """The record of a zip, in REA's format."""
    root = node([files, stamp], "container")
    top = root["artifact_id"]
    plain = {"entry_kind": "file", "executable": False, "encrypted": False, "limitations": []}
    first = {"occurrence_id": "occ_" + digest({"root": top}), "parent_occurrence_id": None}
    occurrences = [{**plain, **first, "artifact_id": top, "logical_path": ".", "hash_status": "verified"}]
    nodes, edges = [root], []
    for path, content in files.items():
        nodes.append(node(content, "resource"))
        child = nodes[-1]["artifact_id"]
        named = {"root_artifact_id": top, "logical_path": path, "entry_kind": "file"}
        place = {"occurrence_id": "occ_" + digest(named), "logical_path": path}
        below = {"artifact_id": child, "parent_occurrence_id": first["occurrence_id"], "hash_status": hashed}
        occurrences.append({**plain, **place, **below})
        edge = {"parent_artifact_id": top, "child_artifact_id": child, "relation": "contains", **place}
        edges.append({"edge_id": "edge_" + digest(edge), **edge})
    graph = {
        "nodes": sorted(nodes, key=lambda item: item["artifact_id"]),
        "occurrences": occurrences,
        "edges": sorted(edges, key=lambda item: item["edge_id"]),
    }
    manifest = {"schema_version": 1, "root_artifact_id": top}
    manifest["graph_sha256"] = digest({**graph, "integrity_contradictions": []})
    manifest |= {
        "manifest_id": "agm_" + digest(manifest),
        "root_sha256": root["sha256"],
        "root_format": "zip",
    }
    manifest |= {f"{name[:-1]}_count": len(items) for name, items in graph.items()}
    result = {name: {"items": items, "offset": 0} for name, items in graph.items()}
    result |= {"manifest": manifest, "limitations": list(limitations)}
    edit(result)
    subject = {"digest": {"sha256": root["sha256"]}, "format": "zip", "architecture": None}
    record = {
        "schema_version": 2,
        "subject": subject,
        "provider": {"id": "rea-artifact-graph", "name": "scanner", "version": "1"},
        "predicate_type": "rea.analysis/v2",
        "operation": "inventory_artifact",
        "parameters": {},
        "raw_result": None,
        "normalized_result": result,
        "environment": None,
        "confidence": "observed",
        "authority": "shipped-artifact",
        "limitations": [],
        "locations": [],
        "evidence_links": [],
    }
    named = {**subject, "name": "a.zip", "local_path": "/a.zip"}
    return {**record, "evidence_id": "ev_" + digest(record), "subject": named}


def answer(left, *right):
    return call(
        {
            "left_evidence_ids": [left["evidence_id"]],
            "right_evidence_ids": [page["evidence_id"] for page in right],
            "evidence_bundle": {"bundle_version": 2, "records": [left, *right], "unknowns": []},
        }
    )


FILES = {"a": "1", "b": "2"}


def without_last(result):
    result["occurrences"]["items"].pop()


def only_last(result):
    result["occurrences"] = {"items": result["occurrences"]["items"][2:], "offset": 2}


@pytest.mark.parametrize(
    ("right", "status", "changes"),
    [
        ([inventory(FILES, stamp=1)], "unchanged", []),
        ([inventory(FILES, edit=only_last), inventory(FILES, edit=without_last)], "unchanged", []),
        ([inventory({"a": "3", "c": "2"})], "changed", ["changed", "removed", "added"]),
        ([inventory(FILES, edit=without_last)], "truncated", ["unknown"]),
        ([inventory({"a": "1"}, limitations=["Some were skipped."])], "unknown", ["unknown"]),
        ([inventory(FILES, hashed="unavailable")], "unknown", ["unknown"] * 2),
        ([inventory(FILES, hashed="mismatched")], "contradiction", ["contradiction"] * 2),
    ],
)
def test_inventories_follow_the_decision_table(right, status, changes):
    found = answer(inventory(FILES), *right)
    assert (found.status, [item.classification for item in found.changes.items]) == (status, changes)


@pytest.mark.parametrize(
    ("right", "cause"),
    [
        ([inventory({"a": "1"}), inventory({"b": "2"})], "different manifests"),
        ([inventory(FILES, edit=lambda it: it["nodes"]["items"][0].update(artifact_id="0"))], "node's id"),
        ([inventory(FILES, edit=lambda it: it["occurrences"]["items"][1].update(executable=True))], "digest"),
        ([inventory(FILES, edit=lambda it: it["manifest"].update(root_format="asar"))], "subject"),
        ([inventory(FILES, edit=lambda it: it.pop("edges"))], "edges"),
    ],
)
def test_pages_that_do_not_hold_together_are_refused(right, cause):
    with pytest.raises(OwedError, match=cause):
        answer(inventory(FILES), *right)


def test_the_tool_takes_two_paths_and_not_one():
    Path("a").write_text("a")
    Path("b").write_text("b")
    assert [call({"left": "a", "right": other}).status for other in "ab"] == ["unchanged", "changed"]
    with pytest.raises(OwedError, match="give either"):
        call({"left": "a"})


@pytest.mark.parametrize("file", corpus_files("rea-comparisons/compare_artifacts", "*.json"))
def test_the_status_agrees_with_rea(file):
    vector = json.loads(file.read_text())
    if vector["expect"].get("error"):
        with pytest.raises(OwedError):
            call(vector["request"])
    else:
        assert call(vector["request"]).status == vector["expect"]["status"]
