import msgspec
import pytest
from ledger_requests import ABSENT, DIGEST, Draft, codes, mint_unknown, outcome, proof, record, revise

from owed.errors import OwedError
from owed.evidence.canonical import digest
from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request

READY = ("ready", "verified", "")
STALE = "inapplicable-fixture-proof inapplicable-verifier-proof"
CAPTURE = record({}, operation="capture_process_scenario", predicate="owed.process-capture")
CONTRACT = record({}, predicate="owed.contract", authority="shipped-artifact")


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"level": "packaged-process"},
        {"required_original_authority": "process", "seen": CAPTURE},
        {"required_original_authority": "contract", "seen": CONTRACT},
        {"required_original_authority": "static", "seen": record(1, authority="shipped-artifact")},
        {"required_original_authority": "external", "seen": record(1, authority="external-service")},
        {
            "requires_parser_type": True,
            "bound": {"parser_type": {"parser": "p", "schema": "s", "domain_type": "T"}},
        },
    ],
)
def test_a_fully_proven_obligation_is_ready(change):
    assert outcome(Draft().add(**change)) == READY


@pytest.mark.parametrize(
    ("change", "status", "owed"),
    [
        ({"requires_parser_type": True}, "open", "missing-parser-type"),
        ({"required_case_kinds": ["positive", "negative"]}, "open", "missing-case missing-original-case"),
        ({"bound": {"original_cases": []}}, "open", "missing-original-case static-only"),
        ({"seen": record(1, confidence="derived")}, "open", "static-only weak-original-case-authority"),
        ({"required_original_authority": "contract"}, "open", "static-only weak-original-case-authority"),
        ({"required_original_authority": "process"}, "open", "static-only weak-original-case-authority"),
        ({"level": "unit"}, "open", "weak-fixture-authority weak-verifier-authority"),
        (
            {"proven_by": proof(authority="shipped-artifact")},
            "open",
            "inapplicable-fixture-proof weak-fixture-authority weak-verifier-authority",
        ),
        ({"proven_by": proof(digest="b" * 64)}, "open", STALE),
        ({"proven_by": proof(digest="b" * 64, fixture=False)}, "open", STALE),
        ({"proven_by": proof(version=2)}, "open", STALE),
        ({"proven_by": proof("other")}, "open", STALE),
        ({"proven_by": proof(confidence="inferred")}, "open", STALE),
        ({"proven_by": record({"passed": True})}, "open", STALE),
        ({"proven_by": proof(kind="negative")}, "open", "inapplicable-fixture-proof"),
        ({"proven_by": proof(fixture=False)}, "failed", "fixture-failed"),
        ({"proven_by": proof(verifier=False)}, "failed", "verifier-failed"),
        ({"verifier": {"status": "fail"}}, "failed", "verifier-failed"),
        ({"verifier": {"status": "skipped"}}, "open", "verifier-unavailable"),
        ({"verifier": {"enumerated_obligation_ids": ["b"]}}, "open", "verifier-does-not-enumerate"),
        ({"verifier": {"result_evidence_id": ABSENT}}, "unknown", "missing-verifier-result"),
        ({"bound": {"verifier": None}}, "open", "missing-verifier"),
    ],
)
def test_each_gap_in_a_binding_is_named_and_keeps_it_from_closing(change, status, owed):
    assert outcome(Draft().add(**change)) == (status, "implemented", owed)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"disposition": "blocked"}, ("open", "blocked", "blocked")),
        ({"disposition": "out-of-scope"}, ("open", "out-of-scope", "out-of-scope")),
        ({"residual_unknown_ids": ["why"]}, ("unknown", "unknown", "residual-unknown")),
        ({"unavailable_authority": ["network"]}, ("unknown", "unknown", "unavailable-authority")),
        ({"dependency_obligation_ids": ["b"]}, ("unknown", "blocked", "dependency-missing")),
        ({"dependency_obligation_ids": ["a"]}, ("open", "blocked", "dependency-open")),
        ({"required": False}, ("unknown", "verified", "")),
        (
            {"bound": {"obligation_id": "b"}},
            ("unknown", "unowned", "missing-original-case missing-owner static-only"),
        ),
    ],
)
def test_the_standing_of_an_obligation_decides_its_status(change, expected):
    assert outcome(Draft().add(**change)) == expected


def test_an_empty_ledger_is_unknown():
    assert Draft().ledger().status == "unknown"


def test_an_optional_failure_leaves_the_ledger_ready():
    assert outcome(Draft().add().add("b", required=False, proven_by=proof("b", fixture=False))) == READY


def test_two_bindings_are_no_owner():
    draft = Draft().add()
    draft.bindings *= 2
    assert outcome(draft) == ("open", "unowned", "ambiguous-owner missing-original-case static-only")


def test_a_required_definition_is_not_lost_behind_an_optional_one():
    draft = Draft().add(required=False).add().add("b")
    del draft.bindings[0]
    assert outcome(draft) == ("unknown", "unknown", "duplicate-definition")


def test_a_failure_counts_even_when_the_manifest_leaves_it_out_unless_it_is_stale():
    draft = Draft().add()
    draft.records.append(proof(fixture=False, digest="b" * 64))
    assert outcome(draft) == READY
    draft.records.append(proof(fixture=False, verifier=False))
    assert outcome(draft) == ("failed", "implemented", "fixture-failed verifier-failed")


@pytest.mark.parametrize(
    ("disposition", "present", "absent", "expected"),
    [
        ("active", 2, [], ("failed", "contradicted", "contradiction")),
        ("blocked", 2, [], ("failed", "blocked", "blocked contradiction")),
        ("active", 2, [ABSENT], ("failed", "contradicted", "contradiction contradiction-evidence-missing")),
        ("active", 1, [ABSENT], ("unknown", "implemented", "contradiction-evidence-missing")),
    ],
)
def test_a_contradiction_cannot_be_hidden(disposition, present, absent, expected):
    draft = Draft().add(disposition=disposition)
    cited = [found.evidence_id for found in draft.records[:present]] + absent
    draft.contradictions.append({"obligation_id": "a", "evidence_ids": cited})
    assert outcome(draft) == expected


@pytest.mark.parametrize("found", ["b" * 64, None])
def test_an_owner_that_changed_or_went_reopens_its_obligation(found):
    draft = Draft().add()
    assert outcome(draft, owner_digests={("app.py", "a"): DIGEST, ("app.py", "b"): found}) == READY
    assert outcome(draft, owner_digests={("app.py", "a"): found}) == ("open", "implemented", "stale-owner")


def test_nothing_on_or_behind_a_cycle_verifies():
    draft = Draft()
    for name, needs in {"a": "b", "b": "a", "c": "ad", "d": "", "e": "dd"}.items():
        draft.add(name, dependency_obligation_ids=list(needs))
    assert [codes(found) for found in draft.ledger().obligations] == ["dependency-open"] * 3 + ["", ""]


def test_a_chain_deeper_than_the_stack_is_settled():
    draft = Draft().add("n0")
    for number in range(1, 1500):
        draft.add(f"n{number}", dependency_obligation_ids=[f"n{number - 1}"])
    assert draft.ledger().summary.verified == 1500
    del draft.bindings[0]
    assert draft.ledger().summary.verified == 0


def test_totals_reports_and_graphs_describe_the_obligations():
    draft = Draft().add("c", dependency_obligation_ids=["b"]).add("b", bound={"verifier": None})
    draft.add("d").add("a", required=False, residual_unknown_ids=["why"]).bindings.pop()
    ledger = draft.ledger()
    summary = ledger.summary
    assert (summary.total, summary.required, summary.verified, summary.required_open) == (4, 3, 1, 2)
    counted = {entry.key: entry.count for entry in summary.by_status if entry.count}
    assert counted == {"implemented": 1, "verified": 1, "blocked": 1, "unknown": 1}
    assert msgspec.structs.astuple(ledger.reports) == (("a",), ("b",), (), ("why",))
    assert [edge.symbol for edge in ledger.ownership_graph] == ["b", "c", "d"]
    assert [msgspec.structs.astuple(edge) for edge in ledger.dependency_graph] == [("c", "b")]


@pytest.mark.parametrize("title", ["plain", 'a\x01\x7f"\\\u2028 😀 é', "lone \ud800"])
def test_a_reader_can_recompute_both_digests(title):
    draft = Draft().add(title=title, requires_parser_type=True)
    ledger = msgspec.to_builtins(draft.ledger())
    ledger_id, closure = ledger.pop("ledger_id"), ledger.pop("closure_digest")
    assert closure == digest({**ledger, "schema": "ReconstructionObligationClosure"})
    identity = {
        "schema": "ReconstructionObligationLedger",
        "evidence_ids": sorted(found.evidence_id for found in draft.records),
        "obligation_ids": ["a"],
        "closure_digest": closure,
    }
    assert ledger_id == "rol_" + digest(identity)


def test_text_is_used_trimmed():
    assert Draft().add(title=" T\n", family=" demo ").ledger() == Draft().add(title="T").ledger()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"obligation_id": "a\n"}, r"reviewed_obligations\[0\].obligation_id.*starts with a letter"),
        ({"required_case_kinds": ["odd"]}, r"obligation 'a'.*Use one of positive, negative"),
        ({"required_case_kinds": []}, "required_case_kinds"),
        ({"obligation_version": True}, "obligation_version"),
        ({"family": " "}, "`family` holds blank text"),
        ({"extra": 1}, "`extra`. Remove"),
        ({"review_evidence_ids": [ABSENT]}, f"{ABSENT}, which is not in the bundle"),
        ({"verifier": {"result_evidence_id": "x"}}, r"bindings\[0\].verifier.*64 lowercase hex"),
    ],
)
def test_a_bad_request_is_refused_with_the_place_and_the_fix(change, said):
    with pytest.raises(OwedError, match=said):
        Draft().add(**change).ledger()


@pytest.mark.parametrize("listed", [True, False])
def test_a_question_holds_the_ledger_back_until_it_is_resolved(listed):
    question, asked = mint_unknown(question="Why?", domain="cli")
    draft = Draft().add(residual_unknown_ids=[question.unknown_id] * listed)
    draft.records.append(asked)
    draft.unknowns.append(question)
    assert draft.ledger().status == "unknown"
    resolution = {"disposition": "withdrawn", "rationale": "Moot.", "evidence_ids": []}
    answer, answered = revise(question, status="resolved", resolution=resolution)
    draft.records.append(answered)
    draft.unknowns.append(answer)
    assert outcome(draft) == READY


def test_obligations_beyond_the_limit_are_counted_and_keep_the_ledger_unknown():
    request = {**Draft().add("b").add("a").json(), "limits": {"max_obligations": 1}}
    ledger = evaluate(read_request(request))
    assert [found.obligation_id for found in ledger.obligations] == ["a"]
    assert (ledger.status, ledger.coverage.omitted_count, len(ledger.limitations)) == ("unknown", 1, 1)
