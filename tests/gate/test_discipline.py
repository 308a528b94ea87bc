"""Escalation, and what happens to a contract that is changed while it fails."""

import json

import pytest

from support import SPEC, contract

EVIDENCE = "specs/task.evidence.jsonl"
FRONT = "program: greet\nrebuild: sh ./greet.sh"
GREETS = "Scenario: greets\n  Run: greet\n  Expect: hello\n"
ENDS = "Scenario: ends well\n  Run: greet\n  Exit: 0\n"
CRITERIA = f"## Completion Criteria\n\n{ENDS}\n{GREETS}"
CHANGED = "[discipline] scenario `greets` was failing"
DISPUTED = "[discipline] scenario `greets` is disputed"


@pytest.fixture
def greeter(project):
    """Its scenario `greets` fails."""
    project.write("greet.sh", "echo hullo\n")
    project.spec(CRITERIA, FRONT)
    project.commit()
    return project


def gate(project, *arguments, **options):
    return project.lifecycle("--min-score", "0", *arguments, **options)


def guard(project, *arguments):
    return project.owed("guard", "--min-score", "0", "--format", "json", *arguments)


def findings(run):
    return {name: result for name, result in run.results.items() if name.startswith("[discipline]")}


def amend(project, spec=SPEC, reason="the greeting is British"):
    run = project.owed("amend", spec, "--reason", reason, "--format", "json")
    assert run.code == 0, run
    return run.json


def dispute(project, *arguments):
    return project.owed("dispute", SPEC, "--scenario", "greets", *arguments)


def test_the_third_failure_in_a_row_escalates_and_a_pass_starts_the_count_again(greeter):
    assert [gate(greeter).json["escalate"] for _ in range(2)] == [[], []]
    assert gate(greeter, "--layers", "lint").json["escalate"] == []
    third = gate(greeter).json
    assert third["escalate"] == ["greets"]
    assert "person" in third["next"][0]
    greeter.write("greet.sh", "echo hello\n")
    assert gate(greeter).code == 0
    greeter.write("greet.sh", "echo hullo\n")
    assert gate(greeter).json["escalate"] == []


def test_looking_at_a_failure_is_not_another_try(greeter):
    gate(greeter)
    assert [gate(greeter, "--resume").json["escalate"] for _ in range(2)] == [[], []]
    greeter.write("greet.sh", "echo hallo\n")
    assert greeter.owed("explain", SPEC).code == 0
    assert gate(greeter, "--resume").json["escalate"] == []
    greeter.write("greet.sh", "echo hollo\n")
    assert gate(greeter, "--resume").json["escalate"] == ["greets"]


def test_a_weakened_scenario_stays_red_until_it_is_amended(greeter):
    gate(greeter)
    greeter.replace(SPEC, "Expect: hello", "Expect: hullo")
    for _ in range(2):
        run = gate(greeter)
        assert (run.code, run.verdicts["greets"], run.verdicts[CHANGED]) == (1, "pass", "fail")
    assert "- Run: greet  Expect: 'hello\\n'" in run.results[CHANGED]["excerpt"]
    assert "owed amend" in run.json["next"][0]
    assert any("hullo" in line for line in amend(greeter)["changes"])
    assert gate(greeter).code == 0
    assert "the greeting is British" in greeter.owed("explain", SPEC, "--format", "md").stdout


def test_putting_it_back_needs_no_amendment(greeter):
    gate(greeter)
    greeter.replace(SPEC, "Expect: hello", "Expect: hi")
    assert findings(gate(greeter))
    greeter.spec(CRITERIA, FRONT)
    greeter.write("greet.sh", "echo hello\n")
    assert gate(greeter).code == 0


def test_an_amendment_may_come_first_and_covers_no_later_failure(greeter):
    gate(greeter)
    amend(greeter)
    greeter.replace(SPEC, "Expect: hello", "Expect: hi")
    assert not findings(gate(greeter))
    greeter.replace(SPEC, "Expect: hi", "Expect: hullo")
    assert findings(gate(greeter))
    amend(greeter)
    assert gate(greeter).code == 0


def test_an_amendment_made_in_another_checkout_counts(greeter):
    gate(greeter)
    greeter.git("clone", "--quiet", ".", "../author")
    assert greeter.owed("amend", SPEC, "--reason", "British", cwd="../author").code == 0
    greeter.write(EVIDENCE, greeter.read(f"../author/{EVIDENCE}"))
    greeter.replace(SPEC, "Expect: hello", "Expect: hullo")
    assert gate(greeter).code == 0


def test_every_way_of_going_back_on_a_scenario_is_found_and_no_honest_edit_is(project):
    def scenario(name, fields=""):
        return f"Scenario: {name}\n  Run: greet {name}\n  Expect: hello\n{fields}"

    weakened = {
        "removed": "",
        "renamed": scenario("renamed").replace("Scenario: renamed", "Scenario: other"),
        "commented": f"<!--\n{scenario('commented')}-->\n",
        "masked": scenario("masked", "  Mask: h.llo\n"),
        "narrowed": scenario("narrowed", "  Compare: exit\n"),
        "loosened": scenario("loosened", "  Format: words\n"),
        "hinted": scenario("hinted", "  Env: TESTING=1\n"),
        "inferred": "Scenario: inferred\n  Review: ai\n  When it runs\n  Then it greets\n",
        "optional": f"### Rule: extra — Extras\nRequired: no\n\n{scenario('optional')}",
    }
    honest = {
        "moved": "**Scenario:** moved\n    Run: greet moved\n    Expect: hello\n\n<!-- soon -->\n",
        "extended": scenario("extended", "  Run: greet again\n  Expect: hello\n"),
        "reviewed": scenario("reviewed", "  Review: human\n"),
    }
    project.write("greet.sh", "echo hullo\n")
    project.spec("\n".join(["## Completion Criteria\n", ENDS, *map(scenario, weakened | honest)]), FRONT)
    assert project.owed("verify", SPEC, "--format", "json").json["summary"]["failed"] == len(
        weakened | honest
    )
    passing = ENDS.replace("greet", "greet twice")
    parts = ["## Completion Criteria\n", scenario("added"), *honest.values(), passing, *weakened.values()]
    project.spec("\n".join(parts), FRONT)
    run = project.owed("verify", SPEC, "--format", "json")
    assert set(findings(run)) == {f"[discipline] scenario `{name}` was failing" for name in weakened}


def test_settings_and_fixtures_are_part_of_a_scenario(greeter):
    greeter.write("specs/data/name.txt", "hard\n")
    greeter.replace(SPEC, "Scenario: greets\n", "Scenario: greets\n  Files: data\n")
    gate(greeter)
    greeter.write("specs/data/more.txt", "for another case\n")
    assert not findings(gate(greeter))
    greeter.write("specs/data/name.txt", "easy\n")
    greeter.replace(SPEC, "sh ./greet.sh", "echo hello")
    excerpt = gate(greeter).results[CHANGED]["excerpt"]
    assert "+ rebuild: echo hello" in excerpt
    assert "- Files: name.txt" in excerpt


def test_a_skip_may_be_rebound_but_a_failure_may_not_even_by_way_of_a_skip(project):
    project.write("test_it.py", "def test_good(): assert 1\ndef test_bad(): assert 0\n")
    body = "## Completion Criteria\n\nScenario: greets\n  Test: test_god\n  When it runs\n  Then it holds\n"
    project.spec(body)
    assert gate(project).verdicts == {"greets": "skip"}
    project.replace(SPEC, "test_god", "test_bad")
    assert gate(project).verdicts == {"greets": "fail"}
    project.write("test_it.py", "def test_good(): assert 1\n")
    assert gate(project).verdicts == {"greets": "skip"}
    project.spec(body.replace("test_god", "test_good"), "test_command: python -m pytest")
    excerpt = gate(project).results[CHANGED]["excerpt"].splitlines()
    assert excerpt == ["- Test: test_bad", "+ Test: test_good", "+ test_command: python -m pytest"]


def test_a_ban_cannot_be_lifted_in_a_parent_until_the_parent_is_amended(project):
    parent = 'spec: project\nname: "All"\n---\n\n## Constraints\n### Must Not\n- Do not use `eval(`\n'
    project.write("specs/project.spec.md", f"{parent}- Do not use `exec(`\n")
    project.write("greet.sh", "echo hello\n")
    project.write("app.py", "exec('1')\n")
    project.spec(CRITERIA, f"{FRONT}\ninherits: project")
    assert gate(project).code == 1
    project.replace("specs/project.spec.md", "- Do not use `eval(`\n", "")
    assert not findings(gate(project))
    project.write("specs/project.spec.md", parent)
    assert list(findings(gate(project))) == ["[discipline] ban Do not use `exec(` was failing"]
    amend(project, "specs/project.spec.md")
    assert gate(project).code == 0


@pytest.mark.parametrize("judge", [gate, guard])
def test_a_crossed_boundary_cannot_be_moved_but_one_that_holds_again_can(project, judge):
    limits = "## Boundaries\n### Allowed Changes\n- greet.sh\n\n### Forbidden\n- vault/\n- attic/\n\n"
    project.write("greet.sh", "echo hello\n")
    project.commit()
    project.spec(limits + CRITERIA, FRONT)
    strays = [project.write("notes.txt", "x"), project.write("vault/key.txt", "x")]
    assert judge(project, "--change-scope", "worktree").code == 1
    project.spec(
        limits.replace("- vault/\n- attic/", "- cellar/").replace("greet.sh", "**") + CRITERIA, FRONT
    )
    run = judge(project, "--change-scope", "worktree")
    assert run.code == 1
    assert "[discipline] the list of allowed paths was failing" in run.stdout
    assert "[discipline] forbidden path vault/ was failing" in run.stdout
    assert "attic" not in run.stdout
    project.spec(limits + CRITERIA, FRONT)
    for stray in strays:
        stray.unlink()
    assert judge(project, "--change-scope", "worktree").code == 0
    project.replace(SPEC, "- greet.sh", "- **")
    assert judge(project, "--change-scope", "worktree").code == 0


def test_a_missing_symbol_cannot_be_struck_out(greeter):
    greeter.write("app.py", "def here(): pass\n")
    greeter.spec(f"## Boundaries\n### Symbols\n- app.py::here\n- app.py::absent\n\n{CRITERIA}", FRONT)
    gate(greeter)
    greeter.spec(CRITERIA, FRONT)
    assert list(findings(gate(greeter))) == ["[discipline] symbol app.py::absent was failing"]


def test_failures_follow_a_contract_that_is_renamed(greeter):
    second, third = "specs/second.spec.md", "specs/third.spec.md"
    gate(greeter)
    gate(greeter)
    greeter.git("mv", SPEC, second)
    run = gate(greeter, spec=second)
    assert (findings(run), run.json["escalate"]) == ({}, ["greets"])
    greeter.git("mv", second, third)
    greeter.replace(third, "Expect: hello", "Expect: hullo")
    assert [list(findings(gate(greeter, spec=third))) for _ in range(2)] == [[CHANGED], [CHANGED]]
    amend(greeter, third)
    assert gate(greeter, spec=third).code == 0


def test_guard_misses_a_failing_contract_that_was_deleted(greeter):
    other = "specs/other.spec.md"
    greeter.write(other, contract(f"## Completion Criteria\n\n{ENDS}", FRONT).replace("Task", "Other"))
    guard(greeter)
    (greeter.root / SPEC).unlink()
    assert gate(greeter, spec=other).code == 0
    run = guard(greeter)
    assert run.code == 1
    assert f"[discipline] {SPEC} was failing" in run.stdout
    assert amend(greeter)["failing"] == ["scenario `greets`"]
    assert guard(greeter).code == 0


def test_checking_out_other_work_is_no_edit_but_a_new_branch_is_no_escape(greeter):
    greeter.replace(SPEC, "Expect: hello", "Expect: hullo")
    greeter.commit()
    greeter.git("branch", "before")
    greeter.git("switch", "--quiet", "--create", "work")
    greeter.spec(CRITERIA, FRONT)
    gate(greeter)
    greeter.commit()
    greeter.git("switch", "--quiet", "before")
    assert gate(greeter).code == 0
    greeter.git("switch", "--quiet", "--create", "escape", "work")
    greeter.replace(SPEC, "Expect: hello", "Expect: hullo")
    assert list(findings(gate(greeter))) == [CHANGED]


def test_damaged_state_is_rebuilt(greeter):
    gate(greeter)
    (file,) = (greeter.root / ".owed/discipline").iterdir()
    file.write_bytes(file.read_bytes()[:40])
    assert gate(greeter).verdicts["greets"] == "fail"
    greeter.replace(SPEC, "Expect: hello", "Expect: hullo")
    assert findings(gate(greeter))


def test_a_dispute_keeps_every_checkout_red_until_it_is_withdrawn(greeter):
    assert dispute(greeter, "--reason", "first thought").code == 0
    assert dispute(greeter, "--reason", "the manual says hullo").code == 0
    greeter.write("greet.sh", "echo hello\n")
    greeter.commit()
    greeter.git("clone", "--quiet", ".", "../ci")
    run = gate(greeter, cwd="../ci")
    assert (run.code, run.verdicts["greets"]) == (1, "pass")
    assert run.results[DISPUTED]["reason"] == "the manual says hullo"
    explained = greeter.owed("explain", SPEC, "--format", "md").stdout
    assert "the manual says hullo" in explained
    assert "first thought" not in explained
    greeter.replace(SPEC, GREETS, "")
    assert list(findings(gate(greeter))) == [DISPUTED]
    assert dispute(greeter, "--withdraw").code == 0
    assert gate(greeter).code == 0


def test_an_amendment_settles_the_disputes_before_it_only(greeter):
    greeter.write("greet.sh", "echo hello\n")
    dispute(greeter, "--reason", "wrong")
    assert amend(greeter)["settled"] == ["greets"]
    assert gate(greeter).code == 0
    dispute(greeter, "--reason", "wrong")
    assert list(findings(gate(greeter))) == [DISPUTED]


def test_a_recording_and_a_dispute_share_their_file(project):
    project.write("greet.sh", "echo hello\n")
    project.spec(
        "## Completion Criteria\n\nScenario: greets\n  Run: greet\n", f"{FRONT}\noriginal: echo hello"
    )
    dispute(project, "--reason", "wrong")
    assert project.owed("record", SPEC).code == 0
    amend(project)
    kinds = [json.loads(line)["predicate_type"] for line in project.read(EVIDENCE).splitlines()]
    kinds = [each for each in kinds if each != "owed.coverage"]  # Where `echo` has a manual.
    assert kinds == ["owed.process-capture", "owed.dispute", "owed.amendment"]
    assert gate(project).code == 0


def test_bad_input_is_refused_and_writes_nothing(greeter):
    attempts = {
        "greets": greeter.owed("dispute", SPEC, "--scenario", "greet", "--reason", "wrong"),
        "--reason": greeter.owed("amend", SPEC, "--reason", "..."),
        "nothing to withdraw": dispute(greeter, "--withdraw"),
        "specs/none.spec.md": greeter.owed("amend", "specs/none.spec.md", "--reason", "why"),
    }
    for advice, run in attempts.items():
        assert run.code == 1 and advice in run.stderr, run
    assert greeter.git("status", "--porcelain") == ""


def test_a_dispute_that_was_edited_by_hand_is_an_error(greeter):
    dispute(greeter, "--reason", "wrong")
    greeter.replace(EVIDENCE, "wrong", "right")
    run = gate(greeter)
    assert run.code == 1
    assert f"{EVIDENCE}:1" in run.stderr


def test_status_knows_of_a_dispute_and_its_end_without_a_run(greeter):
    greeter.write("greet.sh", "echo hello\n")
    gate(greeter)
    dispute(greeter, "--reason", "wrong")
    run = greeter.owed("status")
    assert run.code == 1
    assert DISPUTED in run.stdout
    gate(greeter)
    amend(greeter)
    assert greeter.owed("status").code == 0


def test_resume_neither_hides_an_edit_nor_misses_an_amendment(greeter):
    gate(greeter)
    greeter.replace(SPEC, "Expect: hello", "Expect: hullo")
    assert [list(findings(gate(greeter, "--resume"))) for _ in range(2)] == [[CHANGED], [CHANGED]]
    amend(greeter)
    assert gate(greeter, "--resume").code == 0
