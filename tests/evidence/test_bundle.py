import json

import pytest
from ledger_requests import bundle_with, mint_unknown, revise

from owed.errors import OwedError
from owed.evidence.bundle import bundle_json, read_bundle
from owed.evidence.canonical import MAX_DEPTH, digest
from owed.evidence.records import mint, plain, read_record
from owed.evidence.unknowns import Relationship, Resolution
from support import corpus_files

FAULTS_OUTSIDE_THE_BUNDLE = ("bad-obligation-id", "extra-field", "no-case-kinds", "review-evidence-absent")


def seen(result=None, **more):
    return mint(
        predicate_type="p", operation="o", parameters={}, result=result, authority="controlled-replay", **more
    )


def sealed(**changes):
    content = plain(seen()) | changes
    del content["evidence_id"]
    return content | {"evidence_id": "ev_" + digest(content)}


@pytest.mark.parametrize("file", corpus_files("rea-ledger", "*.json"))
def test_the_bundle_of_each_vector_is_read_or_refused_as_expected(file):
    vector = json.loads(file.read_bytes())
    raw = vector["request"]["evidence_bundle"]
    if vector["expect"].get("error") and not file.stem.endswith(FAULTS_OUTSIDE_THE_BUNDLE):
        with pytest.raises(OwedError):
            read_bundle(raw)
    else:
        assert list(read_bundle(raw).records) == [record["evidence_id"] for record in raw["records"]]


def test_minted_records_come_back_from_their_bundle():
    records = [seen((1, 2.5)), seen({"file": "\udcff"})]
    bundle = read_bundle(json.loads(json.dumps(bundle_json(records * 2))))
    assert bundle.records == {record.evidence_id: record for record in records}


def test_a_changed_record_is_refused_by_name():
    record = seen({"passed": False})
    with pytest.raises(OwedError, match=f"{record.evidence_id} does not match its id"):
        read_record(plain(record) | {"normalized_result": {"passed": True}})


def test_each_later_layout_leaves_its_own_fields_out_of_the_id():
    early = {key: value for key, value in plain(seen()).items() if key != "relationship_coverage"}
    early["evidence_id"] = "ev_" + digest({key: early[key] for key in early if key != "evidence_id"})
    subject = {"identity": {"kind": "file"}, "name": "a", "local_path": ""}
    for raw in (
        early,
        early | {"relationship_coverage": None},
        sealed() | {"caller_input_path": "a"},
        sealed(subject=subject["identity"]) | {"evidence_format": 2, "subject": subject},
    ):
        assert plain(read_record(raw)) == raw


def test_nesting_has_a_limit():
    def nested(depth):
        return json.loads("[" * depth + "1.5" + "]" * depth)

    assert read_record(sealed(raw_result=nested(MAX_DEPTH - 1))).raw_result
    with pytest.raises(OwedError, match=f"more than {MAX_DEPTH} deep"):
        read_record(sealed(raw_result=nested(MAX_DEPTH)))
    assert seen(["[" * MAX_DEPTH, "\\", '"' + "{" * MAX_DEPTH, nested(MAX_DEPTH - 2)]).evidence_id
    with pytest.raises(OwedError, match=f"more than {MAX_DEPTH} deep"):
        seen(["\\", '"]', nested(MAX_DEPTH - 1), "]" * MAX_DEPTH])


def test_a_full_bundle_must_be_exact_and_the_shorthand_may_come_in_any_order():
    full = bundle_json([seen(1), seen(2)])
    backwards = full["records"][::-1]
    assert read_bundle({"records": backwards, "unknowns": []}) == read_bundle(full)
    for change, cause in [
        ({"records": backwards}, "out of order"),
        ({"records": backwards[:1] * 2}, "twice"),
        ({"scenarios": []}, "scenarios does not follow"),
        ({"bundle_version": 2}, "another format"),
    ]:
        with pytest.raises(OwedError, match=cause):
            read_bundle(full | change)


def test_providers_may_be_in_code_point_or_english_order_and_no_other():
    providers = {name: {"id": name, "name": name, "version": None} for name in "Zab"}
    full = bundle_json(read_record(sealed(provider=provider)) for provider in providers.values())
    assert full["providers"] == list(providers.values())
    assert read_bundle(full | {"providers": [providers[name] for name in "abZ"]}) == read_bundle(full)
    with pytest.raises(OwedError, match="providers"):
        read_bundle(full | {"providers": [providers[name] for name in "baZ"]})


def test_an_unknown_is_resolved_only_by_strong_enough_evidence_and_a_whole_history():
    first, opened = mint_unknown(question="Is it  rounded?", domain="cli")

    def resolved_by(record, history):
        cited = (record.evidence_id,)
        resolution = Resolution("verified", "Seen", cited)
        second, logged = revise(
            first, status="resolved", supporting_evidence_ids=cited, resolution=resolution
        )
        return read_bundle(bundle_with([opened, logged, record], [second, *history]))

    assert resolved_by(seen(), [first]).unknowns[first.unknown_id].status == "resolved"
    with pytest.raises(OwedError, match="no supporting record"):
        resolved_by(seen(confidence="inferred"), [first])
    with pytest.raises(OwedError, match="does not follow"):
        resolved_by(seen(), [])


def test_unknowns_that_depend_on_each_other_are_refused():
    pairs = [mint_unknown(question=question, domain="cli") for question in "ab"]
    for (one, _), (other, _) in zip(pairs[:], pairs[::-1], strict=True):
        pairs.append(revise(one, relationships=[Relationship("depends-on", other.unknown_id)]))
    unknowns, records = zip(*pairs, strict=True)
    assert len(read_bundle(bundle_with(records, unknowns[:3])).unknowns) == 2
    with pytest.raises(OwedError, match="cycle"):
        read_bundle(bundle_with(records, unknowns))
