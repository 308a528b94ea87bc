import json

import pytest

from owed.errors import OwedError
from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request
from support import corpus_files


@pytest.mark.parametrize("file", corpus_files("rea-ledger", "*.json"))
def test_the_evaluator_agrees_with_the_vector(file):
    vector = json.loads(file.read_text())
    if vector["expect"].get("error"):
        with pytest.raises(OwedError):
            read_request(vector["request"])
        return
    ledger = evaluate(read_request(vector["request"]))
    obligations = {
        found.obligation_id: {
            "status": found.status,
            "codes": sorted({owed.code for owed in found.diagnostics}),
        }
        for found in ledger.obligations
    }
    assert {"status": ledger.status, "obligations": obligations} == vector["expect"]


@pytest.mark.parametrize("file", corpus_files("rea-ledger", "ready-minimal.json"))
def test_a_ledger_without_prose_has_the_closure_digest_that_rea_gives(file):
    ledger = evaluate(read_request(json.loads(file.read_text())["request"]))
    assert ledger.closure_digest == "4659a73e0b324a83887616753c7678e42189110f13644fd462c1ee849f9d0972"
