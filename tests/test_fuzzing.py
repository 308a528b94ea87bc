"""Each parser reads damaged copies of a good input. It answers or refuses, and makes no pass of a failure."""

import json
import os
import random
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from ledger_requests import Draft

from owed.app.shards.reports import read_all
from owed.checks.ai.reading import find_decision, read_decisions
from owed.compare.claims import request as claims
from owed.contract.lint import lint
from owed.contract.load import decode_contract, parse_contract
from owed.contract.values import parse_request
from owed.errors import OwedError
from owed.hooks.events import Answer, read_event, reply
from owed.languages.generic.junit import report as junit
from owed.languages.go.gotest.events import Stream
from owed.languages.javascript.running.journal import Journal
from owed.languages.python.pytest import events as pytest_events
from owed.languages.python.pytest import session as pytest_session
from owed.languages.rust.cargo import libtest
from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request
from owed.report.contract_json import parse_json
from owed.state.evidence_file import parse_entries
from owed.state.json_input import decode_json
from owed.tools.table import TOOLS
from support import REPOSITORY, SPEC, bound_to

ROUNDS = int(os.environ.get("OWED_TESTS_FUZZ_ROUNDS", "200"))
TEE = REPOSITORY / "examples/tee/specs"
SCRAPS = [
    *(bytes([byte]) for byte in b"\0\xff\n\r\t\"'\\<>&{}[]:,#`-/ "),
    *(text.encode() for text in ("\ufeff", "\u2028", "\u0085", "：", "²", "\\ud800", "\\u0000", "1e999")),
    b"9" * 5000,
    b'"x":' + b"[" * 3000,
    b'"x":' + b"[" * 3000 + b"]" * 3000 + b",",
]
VALUES = [
    None,
    True,
    0,
    -1,
    0.5,
    2**70,
    1e308,
    "",
    " ",
    "\0",
    "\ud800",
    "é" * 300,
    "../x",
    [],
    [[]],
    {},
    [None],
]


def damaged(content):
    chance = random.Random(1)
    for _ in range(ROUNDS):
        copy = content
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(copy) + 1)
            end = at + chance.choice([0, 0, 1, 2, 20, len(copy)])
            copy = copy[:at] + chance.choice([b"", copy[at:end] * 2, *chance.sample(SCRAPS, 3)]) + copy[end:]
        yield copy


def reshaped(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.1:
        return chance.choice(VALUES)
    copy = value.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if chance.random() < 0.1:
        del copy[key]
    else:
        copy[key] = reshaped(copy[key], chance)
    return copy


def damaged_json(value):
    chance = random.Random(1)
    yield from damaged(json.dumps(value).encode())
    yield from (json.dumps(reshaped(value, chance)).encode() for _ in range(ROUNDS))


def damaged_lines(*values):
    lines = [json.dumps(value).encode() + b"\n" for value in values]
    for at, value in enumerate(values):
        for line in list(damaged_json(value))[at :: len(values)]:
            yield b"".join([*lines[:at], line + b"\n", *lines[at + 1 :]])


def saved(folder, content):
    """Overwriting in place makes some file systems flush each time."""
    (file := folder / "input").unlink(missing_ok=True)
    file.write_bytes(content)
    return file


def answers(read, inputs, refusal=OwedError):
    found = []
    for content in inputs:
        with suppress(refusal):
            found.append(read(content))
    assert found, "nothing was read, so the input was no good to begin with"
    return found


def test_a_damaged_contract_loses_no_scenario_in_silence():
    path = Path("tee.spec.md")
    whole = (TEE / path).read_bytes()
    headings = [line for line in whole.splitlines() if line.startswith(b"Scenario: ")]

    def read(content):
        contract = parse_contract(decode_contract(content, path), path)
        assert parse_json(contract) and lint(contract)
        seen = {f"Scenario: {each.name}" for each in contract.scenarios} | {x.text for x in contract.unread}
        assert {line.decode() for line in content.splitlines() if line in headings} <= seen, content

    answers(read, damaged(whole))


def test_a_damaged_request_never_splits_a_line_of_http():
    whole = b'POST /items?a=1 HTTP/1.1\nAccept: text/plain\nX-Key: 1\n\n{"a": 1}'
    for request in answers(lambda content: parse_request(content.decode(errors="replace")), damaged(whole)):
        assert request.path.startswith("/") and request.path.isascii() and " " not in request.path
        assert not set("\r\n\0") & set(request.path + "".join(map("".join, request.headers)))


def test_a_damaged_junit_report_hides_no_failure(tmp_path):
    whole = b"""<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite name="s" tests="1" failures="1">
    <testcase classname="c" name="t" time="0.1" line="3"><failure message="no">why</failure></testcase>
    </testsuite></testsuites>"""

    def read(content):
        return {case.outcome for case in junit.read_cases(saved(tmp_path, content))}

    assert {"passed"} not in answers(read, damaged(whole), junit.UnreadableError)


def test_a_damaged_libtest_log_passes_no_failed_test():
    for content in damaged(b"ok a\nfailed b\nignored: not\nnow c\nfailed: why d\n"):
        entries = libtest._results(content.decode(errors="replace"), set("abcd"))
        for name in "bcd":
            # Unless the damage spelled out a line that libtest itself writes for a pass.
            is_spelled = any(x.startswith(b"ok") and x.endswith(name.encode()) for x in content.split(b"\n"))
            assert is_spelled or name not in entries or entries[name].outcome != "passed"


def test_damaged_go_events_pass_no_failed_test():
    test = {"Package": "p", "Test": "TestA"}
    for content in damaged_lines(
        {"Action": "run", **test},
        {"Action": "output", **test, "Output": "--- FAIL: TestA (0.00s)\n"},
        {"Action": "fail", **test, "Elapsed": 0.1},
        {"Action": "output", "Package": "p", "Output": "FAIL\n"},
        {"Action": "fail", "Package": "p"},
    ):
        stream = Stream()
        stream.feed(content)
        assert stream.packages["p"].result("TestA") in ("fail", None)


def test_a_damaged_javascript_journal_passes_no_failed_test(tmp_path):
    test = {"file": "/a.js", "titles": ["adds"]}
    for content in damaged_lines(
        {"kind": "start", **test}, {"kind": "result", **test, "outcome": "failed"}, {"kind": "end"}
    ):
        journal = Journal(saved(tmp_path, content), {"/a.js": "a.js"}, lambda *_: 1, 1)
        journal.catch_up()
        assert all(each.outcome != "passed" for log in journal.files.values() for each in log.results)


def test_a_damaged_pytest_event_passes_no_test_without_its_body():
    failure = {"outcome": "failed", "when": "call", "text": "a.py:1: in test\nE  assert 0", "line": 1}
    event = {
        "event": "finished",
        "name": "a.py::t",
        "reports": [failure, {"outcome": "passed", "when": "teardown"}],
    }

    def read(line):
        return pytest_events.finished_record(pytest_session._decode(line)).outcome

    assert "passed" not in answers(read, damaged_json(event), pytest_session._DAMAGED)


def test_a_damaged_recording_is_refused_or_says_the_same():
    path = TEE / "tee.evidence.jsonl"
    line = path.read_bytes().splitlines()[0]
    [(_, record)] = parse_entries(line, path)
    for entries in answers(lambda content: parse_entries(content, path), damaged_json(json.loads(line))):
        assert all(each.record.normalized_result == record.normalized_result for each in entries)


def test_a_damaged_ledger_request_is_never_ready_on_a_failed_verifier():
    request = Draft().add("a", verifier={"status": "fail"}).json()
    ledgers = answers(
        lambda content: evaluate(read_request(decode_json(content, "x"))), damaged_json(request)
    )
    assert "ready" not in {ledger.status for ledger in ledgers}


def test_a_damaged_shard_report_is_refused_or_says_the_same(folder):
    folder.spec(
        "## Completion Criteria\nScenario: a\n  Run: p\n  Expect: 1", "program: p\nrebuild: /bin/false"
    )
    report = folder.owed("lifecycle", SPEC, "--min-score", "0", "--shard", "1/1").json

    def read(content):
        return read_all([str(saved(folder.root, content))])[0].part

    whole = read(json.dumps(report).encode("utf-16"))
    assert all(part == whole for part in answers(read, damaged_json(report)))


@pytest.mark.parametrize(
    "read",
    [
        lambda content: read_decisions(decode_json(content, "x")),
        lambda content: [find_decision(content.decode(errors="replace"), "a")],
    ],
    ids=["file", "answer"],
)
def test_a_damaged_decision_is_no_pass(read):
    decision = {"scenario": "a", "verdict": "fail", "confidence": 0.9, "reasoning": "no", "model": "m"}
    assert {each.verdict for found in answers(read, damaged_json([decision])) for each in found} == {"fail"}


def test_damaged_claims_are_read_or_refused():
    claim = {"claim_id": "a", "kind": "behavioral", "left": "a", "right": "b", "program": "p", "run": ["p"]}
    given = damaged_json({"specification": {"claims": [claim]}, "limit": 5})
    for request, _ in answers(lambda content: claims.read_request(decode_json(content, "x")), given):
        assert request.specification.claims


def test_a_damaged_hook_event_is_refused_or_can_be_answered():
    event = {"hook_event_name": "Stop", "session_id": "s", "cwd": "/a", "workspace_roots": ["/b"]}
    for each in answers(read_event, damaged_json(event)):
        assert each.folders and "owed: no" in reply(each, Answer("block", "no")).values()


@pytest.mark.parametrize("name", [name for name, tool in TOOLS.items() if tool.read_only])
def test_a_tool_answers_or_refuses_any_value_in_any_field(project, monkeypatch, name):
    project.spec(bound_to("a"))
    monkeypatch.chdir(project.root)
    fields = msgspec.structs.fields(TOOLS[name].types()[0])
    usual = {field.encode_name: SPEC for field in fields if field.required}
    refusals = []
    for key in [*(field.encode_name for field in fields), "\ud800"]:
        for value in (None, -1, 2**70, "", "\0", "\ud800", ["\0"], {"\ud800": 1}):
            try:
                TOOLS[name].call(decode_json(json.dumps({**usual, key: value}).encode(), "x"))
            except OwedError as refusal:
                refusals.append(refusal.message)
    assert refusals and all(refusals)
