import copy
import random

from ledger_requests import Draft, codes, proof

from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request

NAMES = "abcde"


def random_draft(chance):
    draft = Draft()
    for name in [*NAMES, *(chance.choices(NAMES) if chance.random() < 0.2 else ())]:
        flaws = [
            {"proven_by": proof(name, fixture=False)},
            {"proven_by": proof(name, version=2)},
            {"obligation_version": 2},
            {"level": "unit"},
            {"required": False},
            {"disposition": chance.choice(["blocked", "out-of-scope"])},
            {"residual_unknown_ids": ["why"]},
            {"dependency_obligation_ids": chance.sample(NAMES + "z", 2)},
            {"dependency_obligation_ids": list(NAMES[: NAMES.index(name)])},
        ]
        draft.add(name, **chance.choice(flaws + [{}] * 15))
    if chance.random() < 0.2:
        draft.bindings.pop()
    return draft


def shuffled(value, chance):
    if isinstance(value, dict):
        return {key: shuffled(value[key], chance) for key in chance.sample(list(value), len(value))}
    if isinstance(value, list):
        return [shuffled(item, chance) for item in chance.sample(value, len(value))]
    return value


def statuses(ledger):
    return ledger.status, [(found.obligation_id, found.status, codes(found)) for found in ledger.obligations]


def verified(ledger):
    return {found.obligation_id for found in ledger.obligations if found.status == "verified"}


def test_shuffling_the_input_changes_no_status():
    chance, seen = random.Random(1), set()
    for _ in range(200):
        request = random_draft(chance).json()
        expected = statuses(evaluate(read_request(request)))
        request["evidence_bundle"] = {"records": request["evidence_bundle"]["records"], "unknowns": []}
        assert statuses(evaluate(read_request(shuffled(request, chance)))) == expected
        seen.add(expected[0])
    assert seen == {"ready", "open", "failed", "unknown"}


def test_taking_away_a_passing_proof_never_brings_a_ledger_closer_to_ready():
    chance = random.Random(2)
    for _ in range(150):
        draft = random_draft(chance)
        before, name = draft.ledger(), chance.choice(NAMES)
        unrecorded, uncited = copy.copy(draft), copy.copy(draft)
        unrecorded.records = [found for found in draft.records if found != proof(name)]
        uncited.bindings = copy.deepcopy(draft.bindings)
        for binding in uncited.bindings:
            if binding["fixtures"][0]["evidence_ids"] == [proof(name).evidence_id]:
                binding.update(chance.choice([{"fixtures": []}, {"verifier": None}]))
        for after in (unrecorded.ledger(), uncited.ledger()):
            assert verified(after) <= verified(before) - {name}
            assert after.summary.required_open >= before.summary.required_open
            assert after.status != "ready" or before.status == "ready"
            assert after.status == "failed" or before.status != "failed"
