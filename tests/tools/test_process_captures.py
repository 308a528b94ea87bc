import json

import pytest

from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.evidence.records import mint, plain
from owed.tools.table import find_tool
from support import corpus_files

REA_KEYS = ("status", "terminal", "interaction", "exit", "filesystem", "protocol", "process", "shim")


def call(**request):
    return plain(find_tool("compare_process_captures").call(request))


def recorded(*outputs):
    runs = [{"exit": 0, "stdout": output} for output in outputs]
    kind = {"predicate_type": "owed.process-capture", "operation": "capture_process_scenario"}
    return plain(mint(**kind, parameters={}, result={"runs": runs}, authority="controlled-replay"))


def of_rea(contract=None, **fields):
    plans = {"scenario": {}, "comparison_contract": contract or {}, "shim_plan": [], "replay_plan": {}}
    digests = {f"{name.replace('scenario', 'full_scenario')}_sha256": digest(plans[name]) for name in plans}
    lists = "frames rendered_frames interaction_events process_samples filesystem_checkpoints files_after"
    lists += " filesystem_effects shim_events protocol_events residual_unknowns"
    return {
        "manifest": {**plans, **digests, "normalization_sha256": digest({})},
        **{name: [] for name in lists.split()},
        "normalization": {},
        "exit": {"code": 0},
        "settlement": {},
        "truncated": False,
        **fields,
    }


def test_the_tool_gives_a_status_for_each_dimension_and_evidence(project):
    request = {"left": recorded("a\n"), "right": {"exit": 0, "stdout": "b\n"}}
    answer = project.owed("tool", "compare_process_captures", "-", stdin=json.dumps(request)).json
    assert (answer["status"], answer["exit"], answer["stdout"]) == ("changed", "unchanged", "changed")
    assert answer["details"][0]["diff"].endswith("-a\n+b")
    assert answer["evidence"]["normalized_result"]["status"] == "changed"
    assert call(**request, masks=["[ab]"])["status"] == "unchanged"


def test_an_unstable_recording_or_a_program_never_started_is_unknown():
    assert call(left=recorded("a", "b"), right=recorded("a"))["status"] == "unknown"
    assert call(left=recorded("a"), right=recorded("a", "b"))["status"] == "unknown"
    assert call(left={"exit": 0, "started": False}, right={"exit": 0})["status"] == "unknown"


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"left": {}, "right": {}}, "shows no run"),
        ({"left": {"exit": 0}}, "either `right`"),
        ({"left_evidence_id": "ev_0"}, "names no record"),
        ({"left": {**recorded("a"), "normalized_result": {}}}, "does not match its id"),
        ({"masks": ["("]}, "no regular expression"),
        ({"trace_spec": {}}, "trace_spec"),
        ({"left": of_rea(), "right": {"exit": 0}}, "one tool"),
        ({"left": of_rea(), "right": of_rea({"timeout_ms": 1})}, "different comparison contracts"),
        ({"left": of_rea(normalization={"pids": True})}, "not the digest"),
    ],
)
def test_a_request_that_cannot_be_judged_is_refused(request_, cause):
    with pytest.raises(OwedError, match=cause):
        call(**request_)


def test_captures_made_by_rea_are_compared_by_its_rules():
    frames = [{"at_ms": 5, "data": "a"}]
    assert call(left=of_rea(), right=of_rea())["status"] == "unchanged"
    added = call(left=of_rea(), right=of_rea(frames=frames))
    assert (added["status"], added["terminal"], added["first_divergence"]["right_at_ms"]) == (
        "changed",
        "added",
        5,
    )
    doubted = of_rea(frames=frames, residual_unknowns=[{"scope": "terminal"}])
    assert call(left=of_rea(), right=doubted)["status"] == "unknown"
    assert call(left=of_rea(truncated=True), right=of_rea())["exit"] == "truncated"


@pytest.mark.parametrize("first", corpus_files("rea-comparisons", "README.md"))
def test_the_comparisons_that_rea_made_come_out_the_same(first):
    checked = 0
    for path in sorted(first.parent.glob("*/*.json")):
        vector = json.loads(path.read_text())
        records = {
            record["evidence_id"]: record for record in vector["request"]["evidence_bundle"]["records"]
        }
        for record in records.values() if "error" not in vector["expect"] else ():
            given, theirs = record["parameters"], record["normalized_result"]
            if record["operation"] != "compare_process_captures" or given.get("trace_spec"):
                continue
            ours = call(left=records[given["left_evidence_id"]], right=records[given["right_evidence_id"]])
            assert [ours[key] for key in REA_KEYS] == [theirs[key] for key in REA_KEYS], path
            for key in ("status", "dimension", "index", "left_at_ms", "right_at_ms"):
                assert ours["first_divergence"].get(key) == theirs["first_divergence"].get(key), path
            checked += 1
    print(f"{checked} comparisons agree")
    assert checked
