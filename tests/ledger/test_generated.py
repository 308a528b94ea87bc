import msgspec
import pytest
from ledger_requests import Draft, codes, outcome, record

from owed.evidence.canonical import digest
from owed.evidence.records import read_record

PROGRAM, SCENARIO = "1" * 64, "2" * 64
NODE, SEMANTIC_NODE = "jag_node_" + "3" * 64, "jsrg_node_" + "4" * 64


def made_by(provider, original):
    content = {**msgspec.json.decode(msgspec.json.encode(original)), "provider": provider}
    del content["evidence_id"]
    return read_record({**content, "evidence_id": "ev_" + digest(content)})


def capture(code=0, signal=0, provider="rea-process", **more):
    result = {
        "manifest": {"executable_sha256": PROGRAM, "full_scenario_sha256": SCENARIO},
        "exit": {"code": code, "signal": signal, "reason": "exited"},
        "frames": [],
        "truncated": False,
        "residual_unknowns": [],
        **more,
    }
    original = record(result, operation="capture_process_scenario", predicate="rea.process-capture")
    return made_by({"id": provider, "name": "REA process capture", "version": "3"}, original)


def graph(coverage="complete", **more):
    observation = {"label": "save", "evidence": {"state": "observed", "authority": "passive-cdp-runtime"}}
    nodes = [{"node_id": NODE, "kind": kind, "observations": [observation]} for kind in ("storage", "module")]
    original = record(
        {
            "root_artifact_sha256": PROGRAM,
            "graph": {"nodes": nodes, "coverage": {"status": coverage}},
            **more,
        },
        operation="analyze_javascript_application",
        predicate="rea.javascript-application-analysis",
        authority="shipped-artifact",
        confidence="derived",
    )
    return made_by({"id": "rea-javascript-application", "name": "analysis", "version": "1"}, original)


def ledger_of(*records):
    draft = Draft()
    draft.records += records
    return draft.ledger()


def test_captures_of_one_scenario_pool_into_one_obligation():
    (found,) = ledger_of(capture(), capture(code=1)).obligations
    key = f"process:{PROGRAM}:{SCENARIO}"
    assert found.obligation_id == "obl_" + digest({"schema": "ReconstructionObligation", "key": key})
    assert {case.kind for case in found.observed_cases} == {"positive", "negative", "teardown"}
    assert (found.source_state, codes(found)) == ("observed", "missing-original-case missing-owner")


def test_a_capture_supplies_its_interruption_and_its_blind_spots():
    (found,) = ledger_of(
        capture(None, 15, residual_unknowns=[{"scope": "net", "reason": "open"}])
    ).obligations
    assert [case.kind for case in found.observed_cases] == ["cancellation", "negative", "teardown"]
    assert (found.status, found.unavailable_authority) == ("unknown", ("net: open",))


@pytest.mark.parametrize(
    "flawed",
    [
        capture(truncated=True),
        capture(exit=None),
        capture(provider="other"),
        graph("partial"),
        graph(graph=None),
    ],
)
def test_a_record_that_is_cut_or_unreadable_is_a_limitation(flawed):
    ledger = ledger_of(flawed)
    assert (ledger.status, ledger.coverage.status) == ("unknown", "partial")
    assert any(flawed.evidence_id in limitation for limitation in ledger.limitations)


@pytest.mark.parametrize(("program", "status"), [(PROGRAM, "verified"), (SCENARIO, "implemented")])
def test_a_capture_shows_only_the_program_that_it_ran(program, status):
    target = {"artifact_sha256": program, "location": "main"}
    draft = Draft().add(seen=capture(), required_original_authority="process", target=target)
    assert outcome(draft)[1] == status


def test_graph_nodes_of_known_kinds_become_obligations():
    semantic = {
        "nodes": [
            {"node_id": SEMANTIC_NODE, "kind": "request", "identity": {}, "evidence": {"context_id": "c"}}
        ],
        "evidence_contexts": [{"context_id": "c", "state": "unavailable"}],
        "unknowns": [{"unknown_id": "where", "node_id": SEMANTIC_NODE}],
        "coverage": {"status": "complete"},
    }
    found = {
        (found.family, found.title, found.source_state, found.requires_parser_type, found.status)
        for found in ledger_of(graph(semantic_graph=semantic)).obligations
    }
    assert found == {
        ("persistence", "save", "observed", False, "unowned"),
        ("request", "request", "unknown", True, "unknown"),
    }
    assert ledger_of(graph()).status == "open"
