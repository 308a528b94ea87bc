"""Requests in REA's format, through `owed tool`, `owed schema` and `owed ledger --request`."""

import json
import re
from hashlib import sha256
from typing import get_args

import msgspec
import pytest
from jsonschema import Draft202012Validator

from owed.checks.owners import Owners
from owed.cli.output import json_bytes
from owed.errors import OwedError
from owed.evidence.bundle import bundle_json
from owed.evidence.records import mint
from owed.ledger.result import Code
from owed.repo.tree import Tree
from owed.tools.table import TOOLS, describe
from support import REPOSITORY, SPEC, bound_to, corpus_files

TOOL = "build_reconstruction_obligation_ledger"
EMPTY = {
    "evidence_bundle": {"records": [], "unknowns": []},
    "reviewed_obligations": [],
    "manifest": {"bindings": [], "contradictions": []},
}
SOURCE = "def greet():\n    return 'hello'\n"


def record(operation, predicate, result):
    return mint(
        predicate_type=predicate,
        operation=operation,
        parameters={},
        result=result,
        authority="controlled-replay",
    )


def obligation(name, **changes):
    return {
        "obligation_id": name,
        "obligation_version": 1,
        "application_layer": "cli",
        "family": "greeting",
        "required": True,
        "required_case_kinds": ["positive"],
        "required_original_authority": "runtime",
        "required_fixture_authority": "unit",
        "required_verifier_authority": "unit",
        "requires_parser_type": False,
        "dependency_obligation_ids": [],
        "residual_unknown_ids": [],
        **changes,
    }


def proven_request(*others, path="greet.py", symbol="greet", digest="0" * 64):
    """One obligation that closes, beside `others`, which have no owner."""
    seen = record("observe", "rea.analysis", {})
    outcome = {
        "obligation_id": "greet",
        "obligation_version": 1,
        "owner_sha256": digest,
        "fixtures": [{"fixture_id": "f", "case_kind": "positive", "passed": True}],
        "verifiers": [{"verifier_id": "v", "claim_id": "c", "passed": True}],
    }
    proof = record("verify_reconstruction_obligations", "rea.reconstruction-proof", {"bindings": [outcome]})
    binding = {
        "obligation_id": "greet",
        "owner": {"module_path": path, "symbol": symbol, "owner_sha256": digest},
        "parser_type": None,
        "original_cases": [{"kind": "positive", "evidence_id": seen.evidence_id, "location": "/"}],
        "fixtures": [
            {
                "fixture_id": "f",
                "case_kind": "positive",
                "authority": "unit",
                "evidence_ids": [proof.evidence_id],
            }
        ],
        "verifier": {
            "verifier_id": "v",
            "claim_id": "c",
            "command": "make check",
            "authority": "unit",
            "status": "pass",
            "result_evidence_id": proof.evidence_id,
            "enumerated_obligation_ids": ["greet"],
            "nondeterminism": {"mode": "total-order", "specification": "one trace"},
        },
    }
    request = {
        "evidence_bundle": bundle_json([seen, proof]),
        "reviewed_obligations": [obligation("greet"), *others],
        "manifest": {"bindings": [binding], "contradictions": []},
    }
    return json.loads(msgspec.json.encode(request))


def ledger(folder, request, *flags, form="json"):
    return folder.owed("ledger", "--request", "-", "--format", form, *flags, stdin=json.dumps(request))


@pytest.fixture(scope="module")
def validators():
    description = describe(TOOLS[TOOL])
    return Draft202012Validator(description.input_schema), Draft202012Validator(description.output_schema)


def test_the_tool_exits_zero_on_any_answer_and_the_ledger_only_when_ready(folder):
    for request, status, code in ((EMPTY, "unknown", 1), (proven_request(), "ready", 0)):
        folder.write("request.json", json.dumps(request).encode("utf-16"))
        tool, judged = folder.owed("tool", TOOL, "request.json"), ledger(folder, request)
        assert (tool.code, tool.json["status"], judged.code) == (0, status, code)
        assert tool.json == judged.json


@pytest.mark.parametrize(
    ("arguments", "stdin", "code", "expected"),
    [
        (["nonsense", "-"], "{}", 2, TOOL),
        ([TOOL], "", 2, "FILE"),
        ([TOOL, "absent.json"], "", 1, "cannot read absent.json"),
        ([TOOL, json.dumps(EMPTY)], "", 1, "not the name of a file"),
        ([TOOL, "-"], "{,}", 1, "standard input:1:2"),
        ([TOOL, "-"], json.dumps({**EMPTY, "manifest": 1}), 1, "standard input: "),
    ],
    ids=["no such tool", "no file named", "no such file", "inline", "bad JSON", "bad request"],
)
def test_every_error_of_a_tool_is_json(folder, arguments, stdin, code, expected):
    run = folder.owed("tool", *arguments, stdin=stdin)
    assert run.code == code
    assert expected in run.json["error"]["message"]


def test_pages_add_up_to_the_ledger_and_each_carries_its_totals(folder):
    request = proven_request(*(obligation(f"owed{number}") for number in range(4)))
    whole = ledger(folder, request).json
    runs = [ledger(folder, request, "--offset", offset, "--limit", 3) for offset in (0, 3, 9)]
    assert [run.code for run in runs] == [1, 1, 1]
    pages = [run.json for run in runs]
    assert [page.pop("page")["next_offset"] for page in pages] == [3, None, None]
    assert [entry for page in pages for entry in page.pop("obligations")] == whole.pop("obligations")
    assert pages == [whole] * 3


def test_a_page_of_proven_obligations_still_says_what_is_owed(folder):
    run = ledger(folder, proven_request(obligation("wave")), "--limit", 1, form="text")
    assert run.code == 1
    assert run.stdout.startswith("OPEN  1 of 2 required obligations proven, 1 owed\n")
    assert "1 to 1 of 2. Next page: --offset 1" in run.stdout
    assert "not checked: owner digests against the files" in run.stdout


def test_the_text_names_each_debt_and_a_title_stays_text(folder):
    request = proven_request(obligation("wave", title="x\nREADY\x1b[0m"), obligation("bow", required=False))
    text = ledger(folder, request, form="text").stdout
    assert (
        text.index("wave")
        < text.index("missing-owner: ")
        < text.index("but not required\n")
        < text.index("bow")
    )
    assert "x\\nREADY\\x1b[0m" in text


@pytest.mark.parametrize(
    "flags", [["--limit", "0"], ["--offset", "-1"], ["--export", "out.json"], ["a.spec.md"]]
)
def test_flags_that_make_no_sense_are_usage_errors(folder, flags):
    assert ledger(folder, EMPTY, *flags).code == 2


def test_an_owner_digest_holds_until_the_definition_changes(folder):
    folder.write("greet.py", SOURCE)
    request = proven_request(digest=Owners(Tree(folder.root)).digest("greet.py", "greet"))
    folder.write("greet.py", f"{SOURCE}\n\ndef wave():\n    pass\n")
    honest = ledger(folder, request, "--code", ".")
    assert (honest.code, honest.json["not_checked"]) == (0, [])
    folder.replace("greet.py", "hello", "bye")
    assert ledger(folder, request, "--code", ".").code == 1


@pytest.mark.parametrize(
    ("path", "symbol", "hashed", "code", "unchecked"),
    [
        ("./greet.py", "greet", SOURCE, 0, None),
        ("greet.py", "invented", SOURCE, 1, None),
        ("gone.py", "greet", SOURCE, 1, None),
        ("greet.zig", "greet", SOURCE, 0, None),
        ("greet.zig", "*", "other", 1, None),
        ("greet.zig", "greet", "other", 0, "language"),
        ("../greet.py", "greet", SOURCE, 0, "out of the code root"),
    ],
)
def test_an_owner_is_checked_or_named_as_unchecked(folder, path, symbol, hashed, code, unchecked):
    folder.write("greet.py", SOURCE)
    folder.write("greet.zig", SOURCE)
    request = proven_request(path=path, symbol=symbol, digest=sha256(hashed.encode()).hexdigest())
    run = ledger(folder, request, "--code", ".")
    assert run.code == code
    assert [unchecked in item["reason"] for item in run.json["not_checked"]] == ([True] if unchecked else [])


def test_every_tool_has_sound_schemas(folder):
    described = folder.owed("schema").json["tools"]
    assert [tool["name"] for tool in described] == list(TOOLS)
    assert folder.owed("schema", TOOL).json in described
    for schema in (tool[side] for tool in described for side in ("input_schema", "output_schema")):
        Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"


def test_the_schemas_accept_real_data_and_refuse_what_the_tool_refuses(folder, validators):
    inputs, outputs = validators
    for request in (EMPTY, proven_request(obligation("wave", dependency_obligation_ids=["greet"]))):
        inputs.validate(request)
        answer = folder.owed("tool", TOOL, "-", stdin=json.dumps(request)).json
        outputs.validate(answer)
    assert not outputs.is_valid({**answer, "status": "done"})
    for change in ({"required": "yes"}, {"required_case_kinds": []}, {"obligation_id": "1"}, {"extra": 1}):
        assert not inputs.is_valid({**EMPTY, "reviewed_obligations": [obligation("wave", **change)]}), change


@pytest.mark.parametrize("file", corpus_files("rea-ledger", "*.json"))
def test_each_vector_and_its_answer_fit_the_schemas(file, validators):
    vector = json.loads(file.read_bytes())
    if vector["expect"].get("error"):
        with pytest.raises(OwedError):
            TOOLS[TOOL].call(vector["request"])
        return
    validators[0].validate(vector["request"])
    validators[1].validate(json.loads(json_bytes(TOOLS[TOOL].call(vector["request"]))))


def test_the_manual_gives_a_fix_for_every_diagnostic():
    section = (
        (REPOSITORY / "docs/how-it-decides/verdicts.md")
        .read_text()
        .split("## Diagnostics")[1]
        .split("\n## ")[0]
    )
    with_cause_and_fix = re.findall(r"^\| `([a-z-]+)` \| \S[^|]* \| \S[^|]* \|$", section, re.MULTILINE)
    assert sorted(with_cause_and_fix) == sorted(get_args(Code))


def test_an_export_that_cannot_be_written_is_an_error_and_spares_the_contract(folder):
    contract = folder.spec(bound_to("test_greet")).read_text()
    assert folder.owed("ledger", "--export", SPEC).code == 2
    assert folder.read(SPEC) == contract
    assert (
        "cannot write absent/request.json" in folder.owed("ledger", "--export", "absent/request.json").stderr
    )
    exported = folder.owed("ledger", "specs", "--export", "../request.json", "--format", "json")
    assert exported.json == folder.owed("tool", TOOL, "../request.json").json
    assert (exported.code, exported.json["status"]) == (1, "open")
