import json
import shlex
import sys

import pytest

from owed.checks.ai.reading import find_decision, read_decisions
from owed.errors import OwedError
from support import SPEC, bound_to

PENDING = ".agent-spec/pending-ai-requests.json"
PREAMBLE = """
## Intent
Refuse late refunds politely.

## Constraints
### Must Not
- blame the customer

## Boundaries
### Allowed Changes
- src/**

"""


def unbound(name, *fields):
    lines = "".join(f"  {field}\n" for field in fields)
    return f'\nScenario: {name}\n{lines}  When a refund is 31 days late\n  Then the answer says "sorry"\n'


def start(project, *scenarios, selectors=(), front=""):
    project.write("src/refund.py", "ANSWER = 'sorry'\n")
    project.spec(PREAMBLE + bound_to(*selectors) + "".join(scenarios), front)
    project.commit()


def decision(name, verdict="pass", confidence=0.9, **more):
    return {"scenario": name, "verdict": verdict, "confidence": confidence, "reasoning": "it says so", **more}


def ask(project, *flags, **options):
    return project.lifecycle("--ai-mode", "caller", "--min-score", "0", *flags, **options)


def resolve(project, *decisions, flags=()):
    project.write("decisions.json", json.dumps(decisions))
    return project.owed("resolve-ai", SPEC, "--code", ".", "--decisions", "decisions.json", *flags)


def verdict(project, *flags):
    return project.owed("verify", SPEC, "--format", "json", *flags).verdicts["polite"]


def unapplied(run):
    return {entry["scenario_name"]: entry["reason"] for entry in run.json["unapplied_decisions"]}


def pending(project):
    return [request["scenario_name"] for request in json.loads(project.read(PENDING))]


def test_the_caller_is_asked_with_context_and_its_answer_passes_the_gate(project):
    start(project, unbound("polite"))
    project.write("src/refund.py", "ANSWER = 'so sorry'\n")
    asked = ask(project, "--change-scope", "worktree")
    assert (asked.code, asked.json["ai_pending"], asked.json["ai_requests_file"]) == (1, True, PENDING)
    assert "owed resolve-ai" in asked.json["next"][0]
    (request,) = json.loads(project.read(PENDING))
    assert request["steps"] == ["a refund is 31 days late", 'the answer says "sorry"']
    assert request["contract_intent"] == "Refuse late refunds politely."
    assert request["contract_constraints"] == ["Must not: blame the customer"]
    assert request["change_paths"] == request["relevant_paths"] == ["src/refund.py"]
    assert (request["spec_name"], request["prior_evidence"]) == ("Task", [])
    assert project.git("status", "--short") == "M src/refund.py"

    run = resolve(project, decision("polite", model="m1"))
    assert (run.code, run.json["stage"], run.json["failure_summary"]) == (0, "resolve-ai", None), run
    assert run.results["polite"]["provenance"] == "inferential"
    assert run.results["polite"]["evidence"] == [
        {"type": "ai_analysis", "model": "m1", "confidence": 0.9, "reasoning": "it says so"}
    ]
    assert not (project.root / PENDING).exists()
    again = ask(project, "--change-scope", "worktree")
    assert again.code == 0 and "ai_pending" not in again.json, again


def test_a_decision_stands_in_only_for_a_missing_test(project):
    tests = "import pytest\ndef test_red(): assert 0\ndef test_green(): pass\ndef test_off(): pytest.skip()\n"
    project.write("test_it.py", tests)
    scenarios = [unbound(name) for name in ("doubtful", "twice", "waits", "shy", "wrong")]
    scenarios += [unbound("human", "Review: human", "Test: test_none"), unbound("after", "Depends: test_red")]
    start(project, *scenarios, selectors=("test_red", "test_green", "test_off", "test_absent"))
    project.write("outside.py", "")
    (boundary,) = (name for name in ask(project, "--change-scope", "worktree").results if name[0] == "[")
    assert not {"test_red", "test_green", "test_off", "human"}.intersection(pending(project))
    run = resolve(
        project,
        *map(
            decision,
            ("test_red", "test_off", "test_absent", "human", "after", "twice", "doubtfull", boundary),
        ),
        decision("test_green", "fail"),
        decision("twice", "fail"),
        decision("doubtful", confidence=0.69),
        decision("waits", "pendingreview", 0.7),
        decision("shy", "pending_review", 0),
        decision("wrong", "fail", 0.1),
    )
    assert run.code == 1
    assert run.verdicts == {
        **dict.fromkeys((boundary, "test_red", "wrong"), "fail"),
        **dict.fromkeys(("test_green", "test_absent"), "pass"),
        **dict.fromkeys(("test_off", "human", "twice", "after"), "skip"),
        **dict.fromkeys(("doubtful", "shy"), "uncertain"),
        "waits": "pending_review",
    }
    refused = unapplied(run)
    assert set(refused) == {"test_red", "test_green", "test_off", "human", "twice", "doubtfull", boundary}
    assert "Did you mean `doubtful`?" in refused["doubtfull"]
    assert pending(project) == ["twice"]


def test_no_decision_replaces_a_case_that_was_never_recorded(project):
    front = "original: /bin/echo\nrebuild: /bin/echo\nledger: report"
    start(project, unbound("polite", "Test: test_absent", "Run: echo sorry"), front=front)
    assert "ai_pending" not in ask(project).json
    run = resolve(project, decision("polite"))
    assert run.code == 1 and "it has cases" in unapplied(run)["polite"]


def test_a_looser_run_in_between_hides_no_failure(project):
    start(project, unbound("polite"))
    project.write("outside.py", "")
    project.replace(SPEC, "sorry", "no")
    ask(project, "--base", "main")
    project.lifecycle("--ai-mode", "stub", "--min-score", "0", "--allow-amendments")
    run = resolve(project, decision("polite"))
    failed = {result["layer"] for result in run.results.values() if result["verdict"] == "fail"}
    assert (run.code, run.verdicts["polite"], failed) == (1, "pass", {"boundaries", "integrity"})
    assert "outside.py" in run.stdout and "decisions.json" not in run.json["failure_summary"]


@pytest.mark.parametrize(
    ("path", "cause"), [("src/refund.py", "(src/refund.py)"), (SPEC, "the contract has changed")]
)
def test_answers_to_an_old_request_are_refused_however_often_they_are_given(project, path, cause):
    start(project, unbound("polite"))
    project.write("decisions.json", "left from earlier")
    ask(project, "--review-mode", "strict")
    project.replace(path, "sorry", "no")
    project.owed("explain", SPEC)
    for _ in range(2):
        run = resolve(project, decision("polite"))
        assert run.code == 1 and cause in unapplied(run)["polite"]
    again = run.json["next"][0].partition(": owed ")[2]
    assert "--review-mode strict --ai-mode caller" in again
    project.owed(*shlex.split(again))
    assert resolve(project, decision("polite")).code == 0


def test_a_kept_decision_lasts_until_the_code_or_the_contract_changes(project):
    start(project, unbound("polite", "Review: ai"))
    assert verdict(project, "--ai-mode", "stub") == "uncertain"
    ask(project)
    assert resolve(project, decision("polite", confidence=0.6)).code == 1
    assert resolve(project, decision("polite", confidence=0.6), flags=("--min-confidence", "0.5")).code == 0
    assert verdict(project) == "uncertain"
    assert ask(project).json["ai_pending"]
    resolve(project, decision("polite"))
    project.replace(SPEC, "## Intent", "\n\n## Intent")
    assert verdict(project) == verdict(project, "--base", "main", "--ai-mode", "stub") == "pass"
    assert verdict(project, "--ai-mode", "off") == verdict(project, "--base", "main") == "skip"
    project.replace(SPEC, "politely", "kindly")
    assert verdict(project) == "skip"
    project.replace(SPEC, "kindly", "politely")
    project.replace("src/refund.py", "sorry", "no")
    assert verdict(project) == "skip"


def test_an_inferred_pass_closes_no_obligation(project):
    start(
        project,
        "\n### Rule: tone — Be kind\nOwner: src/refund.py\n",
        unbound("polite"),
        front="ledger: report",
    )
    ask(project)
    run = resolve(project, decision("polite"))
    assert run.verdicts["polite"] == "pass" and run.json["ledger"]["status"] != "ready"


def test_damaged_state_gives_no_pass_and_is_rebuilt(project):
    start(project, unbound("polite"))
    ask(project)
    for file in project.root.glob(".owed/ai-requests/*"):
        file.write_text("{")
    assert "damaged" in unapplied(resolve(project, decision("polite")))["polite"]
    project.write(PENDING, "[1")
    ask(project)
    assert resolve(project, decision("polite", "fail")).verdicts["polite"] == "fail"
    (kept,) = project.root.glob(".owed/ai-decisions/*")
    kept.write_text(kept.read_text().replace('"fail"', '"pass"'))
    assert verdict(project) == "skip"


def test_where_nothing_can_be_written_decisions_still_get_their_verdict(project):
    project.write(".owed", "in the way")
    project.write(".agent-spec", "in the way")
    start(project, unbound("polite"))
    assert "could not be written" in " ".join(ask(project).json["not_checked"])
    run = project.owed("resolve-ai", SPEC, "--decisions", "-", stdin=json.dumps([decision("polite")]))
    assert run.verdicts["polite"] == "pass", run
    assert "the next run will lack them" in " ".join(run.json["not_checked"])


def test_one_contract_leaves_the_requests_of_another_alone(project):
    project.spec(PREAMBLE + bound_to() + unbound("other"), path="specs/other.spec.md")
    start(project, unbound("polite"))
    project.owed("guard", "--ai-mode", "caller", "--min-score", "0")
    assert pending(project) == ["other", "polite"]
    assert resolve(project, decision("polite")).code == 0
    assert pending(project) == ["other"]


def test_a_malformed_file_is_named_and_nothing_of_it_is_applied(project):
    start(project, unbound("polite"))
    run = resolve(project, decision("polite"), decision("other", confidence=90))
    assert run.code == 1 and "decisions.json: decision 2: `confidence` is 90" in run.stderr
    assert verdict(project) == "skip"


BACK_END = """
import json, sys, time
request = json.load(sys.stdin)
name = request["scenario_name"]
open(sys.argv[1], "a").write(name + "\\n")
good = "sorry" in request["files"]["src/refund.py"] and ".env" not in request["files"]
answer = json.dumps({"verdict": "pass" if good else "fail", "confidence": 0.8, "reasoning": "read it"})
print("I cannot say" if name == "mute" else f"Here you are:\\n```json\\n{answer}\\n```", flush=True)
time.sleep(60 if name == "slow" else 0)
sys.exit(name == "crash")
"""


def test_a_back_end_is_asked_once_and_one_that_fails_gives_uncertain(project, tmp_path):
    project.write(".env", "KEY=1")
    project.write("judge.py", BACK_END)
    start(project, *map(unbound, ("polite", "mute", "crash")), unbound("slow", "Timeout: 500ms"))
    log = tmp_path / "asked"
    flags = ("--min-score", "0", "--ai-mode", "command", "--ai-command")
    command = shlex.join([sys.executable, "-S", "judge.py", str(log)])
    for _ in range(2):
        run = project.lifecycle(*flags, command, "--jobs", "2")
        assert run.verdicts == {"polite": "pass"} | dict.fromkeys(("mute", "crash", "slow"), "uncertain")
    assert run.results["mute"]["excerpt"] == "I cannot say"
    assert "did not finish" in run.results["slow"]["reason"]
    asked = log.read_text().split()
    assert (asked.count("polite"), asked.count("crash")) == (1, 2)
    assert set(project.lifecycle(*flags, "./absent").verdicts.values()) == {"uncertain"}


def test_jobs_says_how_many_back_ends_run_at_once(project, tmp_path):
    start(project, unbound("one"), unbound("two"), front="timeout: 30s")
    answer = shlex.quote(json.dumps({"verdict": "pass", "confidence": 1, "reasoning": "yes"}))
    alone = "mkdir busy && sleep 0.1 && rmdir busy"
    together = "touch met.$$; until set -- met.*; [ $# = 2 ]; do sleep 0.01; done"
    for jobs, line in ((1, alone), (2, together)):
        command = f"cd {shlex.quote(str(tmp_path))}; {line} && echo {answer}"
        flags = ("--min-score", "0", "--jobs", jobs, "--ai-mode", "command", "--ai-command", command)
        assert project.lifecycle(*flags).verdicts == {"one": "pass", "two": "pass"}


def test_a_name_is_matched_in_either_unicode_spelling(project):
    start(project, unbound("caf\u00e9"))
    ask(project)
    assert resolve(project, decision("cafe\u0301")).verdicts == {"caf\u00e9": "pass"}


ANSWER = json.dumps(decision("s"))


@pytest.mark.parametrize(
    "output",
    [
        ANSWER,
        f'The code has {{braces}} and {{"a": 1}} and {{"broken.\n```json\n{ANSWER}\n```\nDone.',
        json.dumps({"type": "result", "result": f"```json\n{ANSWER}\n```"}),
        json.dumps({"choices": [{"message": {"content": ANSWER}}]}),
        f"[{ANSWER}]\n{ANSWER}",
    ],
)
def test_a_decision_is_found_in_what_model_programs_print(output):
    assert find_decision(output, "s") == read_decisions([decision("s")])[0]


@pytest.mark.parametrize(
    "output",
    [
        "pass",
        ANSWER[:-1],
        ANSWER + json.dumps(decision("s", "fail")),
        json.dumps(decision("another")),
        json.dumps({"contract_intent": "", "files": {"a.py": f"# {ANSWER}"}}),
        ANSWER.replace("{", '{"verdict": "fail", '),
        ANSWER.replace("0.9", "NaN"),
        '{"a":' * 5000,
    ],
    ids=range(8),
)
def test_an_ambiguous_answer_or_an_echo_of_the_request_is_no_decision(output):
    with pytest.raises(OwedError):
        find_decision(output, "s")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"confidence": True}, "`confidence` is true"),
        ({"confidence": -0.1}, "`confidence` is -0.1"),
        ({"verdict": "passed"}, '`verdict` is "passed"'),
        ({"reasoning": " "}, "`reasoning`"),
        ({"scenario": None}, "`scenario` is missing"),
        ({"scenario_name": "t"}, "differ"),
    ],
)
def test_a_bad_field_is_named(change, named):
    with pytest.raises(OwedError, match=named):
        read_decisions([decision("s") | change])
