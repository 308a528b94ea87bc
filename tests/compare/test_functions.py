"""The command, the tool, and REA's dossiers."""

import json

import msgspec
import pytest

from owed.compare.dossier import Dossier, Facet
from owed.compare.functions import rea
from owed.compare.functions.comparison import compare
from owed.errors import OwedError
from owed.evidence.records import Provider, Subject, mint, read_record
from owed.tools.table import find_tool
from support import corpus_files

LISTS = (
    "assembly comments callers callees referenced_strings referenced_names basic_blocks"
    " incoming_references outgoing_references"
)


def test_the_command_shows_a_change_and_stores_evidence_that_names_no_path(project):
    project.write("a.py", "def f():\n    return g(1)\n")
    project.write("b.py", "def f():\n    return g(2)\n")
    run = project.owed("compare", "functions", "a.py::f", "b.py::f")
    assert run.code == 1 and "return g(2)" in run.stdout and "unchanged calls" in run.stdout
    identifier = run.stdout.split()[-1]
    assert read_record(project.owed("show", identifier).json).normalized_result["status"] == "changed"
    request = {"left": f"{project.root}/a.py::f", "right": "b.py::f", "limit": 1}
    answer = project.owed("tool", "compare_functions", "-", stdin=json.dumps(request)).json
    assert answer["evidence_id"] == identifier
    assert (answer["changes"]["total"], answer["changes"]["next_offset"]) == (2, 1)
    same = project.owed("compare", "functions", "a.py::f", "a.py::f", "--format", "json")
    assert (same.code, same.json["status"]) == (0, "unchanged")


@pytest.fixture
def tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return find_tool("compare_functions").call


def test_a_long_diff_says_how_much_was_left_out(tool, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text("def f():\n" + f"    x = {name}\n" * 80)
    (change,) = tool({"left": "a.py::f", "right": "b.py::f"}).changes.items
    assert (len(change.diff), change.diff_left_out, change.text_delta.added_lines) == (100, 61, 80)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"left": "a.py", "right": "a.py::f"}, "PATH::name"),
        ({"left": "a.py::f", "right": "a.py::f"}, "a.py does not exist"),
        ({"left": ".::f", "right": ".::f"}, "not a regular file"),
        ({"left": "a.py::f"}, "give either"),
        ({"left_evidence_ids": ["x"], "right_evidence_ids": ["x"]}, "has no record x"),
    ],
)
def test_a_bad_request_is_refused(tool, given, words):
    with pytest.raises(OwedError, match=words):
        tool(given)


@pytest.mark.parametrize("file", corpus_files("rea-comparisons/compare_functions", "*.json"))
def test_we_agree_with_rea(tool, file):
    vector = json.loads(file.read_text())
    expected = vector["expect"]
    if expected.get("error"):
        with pytest.raises(OwedError, match="disagree"):
            tool(vector["request"])
        return
    answer = msgspec.to_builtins(tool(vector["request"]))
    assert (answer["status"], answer["summary"]) == (expected["status"], expected["summary"])
    assert expected["function_match"].items() <= answer["function_match"].items()
    for ours, theirs in zip(answer["dimensions"], expected["dimensions"], strict=True):
        assert theirs.items() <= ours.items()


def test_an_indirect_call_leaves_equal_machine_code_unknown_but_hides_no_difference():
    def function(sha256, instruction, language="x86-64"):
        facets = {"assembly": Facet((instruction,)), "calls": Facet(partial="an indirect call")}
        return Dossier(kind="binary", path="a", name="f", language=language, subject_sha256=sha256, **facets)

    assert compare(function("1", "ret"), function("2", "ret")).status == "unknown"
    assert compare(function("1", "ret"), function("2", "nop")).status == "changed"
    assert compare(function("1", "ret"), function("2", "nop", "AArch64")).status == "unknown"


def page(name="count", at=0x1000, provider="demo", asked=None, cut=False, **lists):
    """A list is given as its items, or as its items and their total."""
    result = {
        "procedure": {"address": hex(at), "name": name, "signature": None, "locals": []},
        "instruction_scan": {"scanned": 1, "truncated": cut},
        "pseudocode": {"text": "x", "total_chars": 1},
    }
    lists.setdefault("basic_blocks", [{"start": hex(at), "end": hex(at + 4), "successors": [hex(at)]}])
    lists.setdefault("comments", [{"address": hex(at + 2), "kind": "inline", "text": "note"}])
    for key in LISTS.split():
        given = lists.get(key, [])
        items, total = given if isinstance(given, tuple) else (given, len(given))
        result[key] = {"items": items, "total": total}
    record = mint(
        predicate_type="rea.analysis/v2",
        operation="analyze_function",
        parameters={"procedure": name, "include_assembly": True, **(asked or {})},
        result=result,
        authority="shipped-artifact",
    )
    subject = Subject("program", "program", identity={"name": "program"})
    return msgspec.structs.replace(record, subject=subject, provider=Provider(provider, provider, "1"))


def callee(name):
    return [{"address": "0x9", "name": name}]


def reference(**kind):
    ends = {"source_procedure": None, "target_procedure": None}
    return [{"source_address": "0x1", "target_address": "0x2", **ends, "kind": kind}]


@pytest.mark.parametrize(
    ("left", "right", "status", "others"),
    [
        ({}, {"at": 0x8000}, "unchanged", {}),
        ({}, {"name": "total"}, "changed", {"identity": "changed"}),
        ({"name": "sub_add"}, {"name": "sub_add"}, "unchanged", {}),
        ({"name": "FUN_00401000"}, {"name": "FUN_00401000"}, "unknown", {"identity": "unknown"}),
        ({}, {"callees": callee("sub_10")}, "unknown", {"calls": "unknown"}),
        ({}, {"callees": (callee("g"), 2)}, "truncated", {"calls": "truncated"}),
        ({}, {"callees": ([], None)}, "truncated", {"calls": "truncated"}),
        ({}, {"provider": "other"}, "unknown", {"pseudocode": "unknown", "assembly": "unknown"}),
        (
            {"callees": callee("g")},
            {"asked": {"include_assembly": False}},
            "unknown",
            {"assembly": "unknown", "calls": "changed"},
        ),
        (
            {},
            {"cut": True},
            "truncated",
            dict.fromkeys(("comments", "references", "strings_names", "cfg"), "truncated"),
        ),
        (
            {"outgoing_references": reference(available=True, type="call")},
            {"outgoing_references": reference(available=False)},
            "unknown",
            {"references": "unknown"},
        ),
        ({}, {"outgoing_references": reference(available=False)}, "changed", {"references": "changed"}),
        (
            {},
            {"basic_blocks": [{"start": "0x1000", "end": "0x1004", "successors": ["0x7"]}]},
            "unknown",
            {"cfg": "unknown"},
        ),
    ],
)
def test_reas_dossiers_are_judged_dimension_by_dimension(left, right, status, others):
    comparison = compare(rea.dossier_of("left", [page(**left)]), rea.dossier_of("right", [page(**right)]))
    assert comparison.status == status
    assert {
        each.dimension: each.status for each in comparison.dimensions if each.status != "unchanged"
    } == others


def test_pages_are_merged_by_offset_and_must_agree():
    first = page(callees=(callee("g"), 2))
    second = page(callees=(callee("h"), 2), asked={"collection_offset": {"callees": 1}})
    calls = rea.dossier_of("left", [second, first]).calls
    assert (calls.items, calls.truncated) == (("out g", "out h"), "")
    for other in (page(callees=(callee("h"), 2)), page(callees=callee("g")), page(name="total")):
        with pytest.raises(OwedError, match="the left pages disagree"):
            rea.dossier_of("left", [first, other])
