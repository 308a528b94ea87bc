import json
from pathlib import Path

import msgspec
import pytest

from owed.compare.artifacts import compare_paths
from owed.compare.functions.comparison import comparison_record
from owed.compare.functions.source import dossier_of
from owed.errors import OwedError
from owed.evidence.records import mint, plain
from owed.state.outputs import read_output
from owed.tools.table import TOOLS, describe
from support import corpus_files

FIND, CORRELATE = "find_changed_behavior", "correlate_static_and_runtime"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(tool, **request):
    return json.loads(msgspec.json.encode(TOOLS[tool].call(request)))


def record(predicate, result, parameters=None, links=()):
    made = mint(
        predicate_type=predicate,
        operation="compare_process_captures",
        parameters=parameters or {},
        result=result,
        authority="analyst-inference",
        confidence="derived",
        links=links,
    )
    return plain(made)


def ran(status, **dimensions):
    return record("owed.process-comparison", {"status": status, "dimensions": dimensions})


def edited():
    sources = (b"def f(): return g(1)\n", b"def f(): return g(2)\n")
    return plain(comparison_record(*(dossier_of("a.py", each, "f") for each in sources)))


def mapping(code, part, run, dimension, expected):
    return {
        "static": {
            "comparison_evidence_id": code["evidence_id"],
            "selector": {"kind": "function", "dimension": part},
        },
        "runtime": {"comparison_evidence_id": run["evidence_id"], "dimension": dimension},
        "side_alignment": "left_to_left",
        "hypothesis": {"statement": "they go together", "expected_pattern": expected},
    }


def within(expected, actual):
    if isinstance(expected, dict):
        return {key: within(value, actual[key]) for key, value in expected.items()}
    if isinstance(expected, list) and len(expected) == len(actual):
        return [within(*pair) for pair in zip(expected, actual, strict=True)]
    return actual


@pytest.mark.parametrize(
    "file", [each for tool in (FIND, CORRELATE) for each in corpus_files(f"rea-comparisons/{tool}", "*.json")]
)
def test_every_vector_of_the_corpus_gets_its_answer(file):
    vector = json.loads(file.read_text())
    if vector["expect"].get("error"):
        with pytest.raises(OwedError):
            call(vector["tool"], **vector["request"])
    else:
        assert within(vector["expect"], call(vector["tool"], **vector["request"])) == vector["expect"]


@pytest.mark.parametrize(
    ("runs", "status"),
    [
        ([], "unknown"),
        (["unchanged"], "observed_unchanged"),
        (["unchanged", "changed"], "observed_changed"),
        (["changed", "unknown"], "unknown"),
        (["unknown", "truncated"], "truncated"),
    ],
)
def test_only_runs_decide_whether_behaviour_changed(runs, status):
    answer = call(FIND, comparisons=[edited(), *(ran(each, stdout=each) for each in runs)])
    assert answer["behavior_status"] == answer["status"] == status
    assert answer["summary"]["observed_changes"] == runs.count("changed")
    assert answer["summary"]["static_candidates"] == 2


def test_a_page_keeps_the_totals_and_the_record_keeps_everything(tmp_path):
    run = ran("changed", stdout="changed", files="changed", response="changed")
    answer = call(FIND, comparisons=[run], offset=1, limit=1)
    assert [each["scope"] for each in answer["findings"]["items"]] == ["resource"]
    assert (answer["findings"]["total"], answer["findings"]["next_offset"]) == (3, 2)
    kept = json.loads(read_output(tmp_path, answer["evidence_id"]))
    assert len(kept["normalized_result"]["findings"]["items"]) == 3


def test_two_paths_give_candidates_and_their_comparison_can_be_cited_by_id(tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
        (tmp_path / side / "x").write_text(side)
    answer = call(FIND, investigation_run={"left_path": "a", "right_path": "b"})
    assert answer["status"] == "unknown"
    assert [each["dimension"] for each in answer["findings"]["items"]] == ["artifact:x"]
    cited = compare_paths(Path("a"), Path("b")).evidence_id
    assert call(FIND, comparisons=[cited])["findings"] == answer["findings"]
    assert call(FIND, investigation_run={"left_path": "a", "right_path": "a"})["findings"]["total"] == 0


def test_a_record_in_reas_format_is_read_whoever_made_it_if_it_links_to_its_sides():
    sides = {"left_evidence_id": "ev_" + "a" * 64, "right_evidence_id": "ev_" + "b" * 64}
    names = ("status", "terminal", "interaction", "exit", "filesystem", "protocol", "process", "shim")
    given = ("rea.process-comparison/v3", dict.fromkeys(names, "unchanged"), sides)
    assert call(FIND, comparisons=[record(*given, sides.values())])["status"] == "observed_unchanged"
    with pytest.raises(OwedError, match="does not link"):
        call(FIND, comparisons=[record(*given)])


@pytest.mark.parametrize(
    ("comparisons", "message"),
    [
        ([ran("changed", exit="changed")] * 2, "given twice"),
        ([ran("unchanged", exit="changed")], "its own parts do not"),
        ([ran("unchanged")], "no dimension"),
        ([ran("fine", exit="changed")], "cannot be read"),
        ([record("owed.other", {})], "no comparison"),
        ([ran("changed", exit="changed") | {"normalized_result": {}}], "does not match its id"),
        (None, "either"),
    ],
)
def test_what_is_no_sound_comparison_is_refused(comparisons, message):
    with pytest.raises(OwedError, match=message):
        call(FIND, comparisons=comparisons)


@pytest.mark.parametrize(
    ("part", "dimension", "pattern", "status"),
    [
        ("text", "stdout", "cochanged", "correlated"),
        ("text", "exit", "static_only", "contradicted"),
        ("calls", "stdout", "runtime_only", "contradicted"),
        ("calls", "exit", "both_unchanged", "contradicted"),
        ("text", "files", "unknown", "unknown"),
    ],
)
def test_a_hypothesis_survives_only_the_pattern_that_it_expects(part, dimension, pattern, status):
    code, run = edited(), ran("changed", stdout="changed", exit="unchanged", files="unknown")
    mappings = [mapping(code, part, run, dimension, "cochanged")]
    answer = call(CORRELATE, static_comparisons=[code], runtime_comparisons=[run], mappings=mappings)
    assert (answer["status"], answer["correlations"]["items"][0]["observed_pattern"]) == (status, pattern)
    assert answer["summary"]["hypotheses"] == (status == "correlated")


def test_a_mapping_that_selects_nothing_is_refused():
    code, run = edited(), ran("changed", stdout="changed")
    good = mapping(code, "text", run, "stdout", "cochanged")
    for mappings, message in [
        ([good, good], "mapping 2: it repeats"),
        ([mapping(code, "assembly", run, "stdout", "cochanged")], "was not compared"),
        ([mapping(run, "stdout", run, "stdout", "cochanged")], "of the kind `process`"),
        ([mapping(code, "text", ran("unknown"), "stdout", "cochanged")], "not among the comparisons"),
    ]:
        with pytest.raises(OwedError, match=message):
            call(CORRELATE, static_comparisons=[code], runtime_comparisons=[run], mappings=mappings)
    with pytest.raises(OwedError, match="wrong list"):
        call(CORRELATE, static_comparisons=[run], runtime_comparisons=[code], mappings=[good])


@pytest.mark.parametrize("tool", [FIND, CORRELATE])
def test_each_tool_has_a_schema(tool):
    assert "status" in describe(TOOLS[tool]).output_schema["properties"]


def test_a_comparison_of_two_programs_is_an_observation(project):
    compared = project.owed(
        "compare", "programs", "true", "false", "--program", "it", "--run", "it", "--format", "json"
    )
    request = json.dumps({"comparisons": [compared.json["evidence_id"]]})
    answer = project.owed("tool", FIND, "-", stdin=request).json
    assert answer["status"] == "observed_changed"
    assert [each["dimension"] for each in answer["findings"]["items"]] == ["exit"]
