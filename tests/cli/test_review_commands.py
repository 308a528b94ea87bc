"""`explain`, `matrix` and `stamp`."""

import json
import shutil
import subprocess

import pytest

from support import SPEC, bound_to

TESTS = "def test_good():\n    assert True\n\ndef test_bad():\n    assert 1 == 2\n"
FORBIDDEN = "## Boundaries\n### Forbidden\n- secret/**\n\n"
SAYS_YES = "program: say\nrebuild: echo yes"
CASE = "## Completion Criteria\n\nScenario: says yes\n  Run: say\n  Expect: yes\n"


def trailers(project, *flags):
    stamp = project.owed("stamp", SPEC, *flags)
    assert stamp.code == 0
    parsed = subprocess.check_output(
        ["git", "interpret-trailers", "--parse"],
        input=f"Subject\n\n{stamp.stdout}",
        text=True,
        env=project.env,
    )
    assert parsed == stamp.stdout
    return dict(line.split(": ", 1) for line in parsed.splitlines())


def test_all_three_exit_0_on_a_red_run_and_agree_with_lifecycle(project):
    project.write("test_it.py", TESTS)
    criteria = bound_to("test_good", "test_bad", "test_absent").replace(
        "\n\n", "\n\n### Rule: sums — Sums\n\n", 1
    )
    project.spec(f"## Intent\nAdd <b>up</b> | @all\n\n## Decisions\n- Use integers\n\n{FORBIDDEN}{criteria}")
    project.commit()
    project.write("secret/key", "")
    gate = project.lifecycle("--change-scope", "worktree")

    explained = project.owed("explain", SPEC, "--format", "json")
    assert (explained.code, explained.verdicts) == (0, gate.verdicts)
    assert explained.json["ledger"] == gate.json["ledger"]
    rows = project.owed("matrix", SPEC, "--code", ".", "--format", "json").json["rows"]
    assert {row["scenario"]: row["verdict"] for row in rows} == gate.verdicts
    assert [row["test_found"] for row in rows] == ["found", "found", "missing", "none"]
    assert rows[0] == {
        "rule": "sums",
        "scenario": "test_good",
        "test_selector": "test_good",
        "test_found": "found",
        "verdict": "pass",
        "provenance": "computational",
    }
    stamp = trailers(project)
    assert stamp["Spec-Passing"] == "false"
    assert stamp["Spec-Summary"] == "1/4 passed, 2 failed, 1 skipped, 0 uncertain"
    assert stamp["Spec-Closure-Digest"] == gate.json["ledger"]["closure_digest"]

    page = project.owed("explain", SPEC, "--format", "markdown").stdout
    assert page.startswith("## Not passed: Task")
    for part in (r"Add \<b\>up\</b\> \| \@all", "- Use integers", "assert 1 == 2", "owed: task.sums"):
        assert part in page
    row = "| sums | test_absent | test_absent | missing | skip | computational |"
    assert row in page
    assert row in project.owed("matrix", SPEC, "--format", "md").stdout
    for command in ("explain", "matrix"):
        assert row in " ".join(project.owed(command, SPEC).stdout.split())


def test_an_edit_after_a_pass_shows_in_all_three(project):
    project.write("test_it.py", TESTS)
    assert project.judge("test_good").code == 0
    assert trailers(project)["Spec-Passing"] == "true"
    project.replace("test_it.py", "assert True", "assert (")
    assert trailers(project)["Spec-Passing"] == "false"
    assert project.owed("explain", SPEC).stdout.startswith("NOT PASSED")
    (row,) = project.owed("matrix", SPEC, "--format", "json").json["rows"]
    assert (row["verdict"], row["test_found"]) == ("uncertain", "unknown")


def test_stamp_judges_what_is_staged_and_only_prints(project):
    project.spec(FORBIDDEN + CASE, SAYS_YES)
    commit = project.commit()
    project.write("secret/key", "")
    assert trailers(project)["Spec-Passing"] == "true"
    project.git("add", "secret")
    assert trailers(project) == trailers(project, "--dry-run")
    assert trailers(project)["Spec-Passing"] == "false"
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (
        commit,
        "A  secret/key",
    )


@pytest.mark.skipif(not shutil.which("jj"), reason="jj is not installed")
def test_a_stamp_names_the_change_under_jj(project):
    def jj(*words):
        return subprocess.check_output(["jj", *words], cwd=project.root, env=project.env, text=True)

    project.spec(CASE, SAYS_YES)
    project.commit()
    assert "Spec-Change" not in trailers(project)
    jj("git", "init", "--colocate")
    change = trailers(project)["Spec-Change"]
    assert len(change) >= 8 and jj("log", "--no-graph", "-r", "@", "-T", "change_id").startswith(change)


def test_a_stamp_says_when_the_boundaries_were_not_checked(project):
    project.spec(FORBIDDEN + CASE, SAYS_YES)
    assert "boundaries" in trailers(project, "--change-scope", "none")["Spec-Not-Checked"]


def test_a_contract_that_lint_stops_is_shown_as_not_passed(project):
    project.spec("## Completion Criteria\n\nScenario: unbound\n  When it runs\n  Then it holds\n")
    assert trailers(project)["Spec-Passing"] == "false"
    matrix = project.owed("matrix", SPEC, "--format", "json")
    assert (matrix.code, matrix.json["passed"], matrix.json["rows"][0]["verdict"]) == (0, False, "skip")
    assert "\nLint\n  - " in project.owed("explain", SPEC).stdout


def test_a_pending_review_and_then_its_approval_are_marked(project):
    project.spec(CASE + "  Review: human\n", SAYS_YES)
    assert project.lifecycle("--review-mode", "strict").code == 1
    stamp = trailers(project)
    assert (stamp["Spec-Passing"], stamp["Spec-Summary"][-16:]) == ("false", "1 pending review")
    assert "Awaiting review\n  - says yes" in project.owed("explain", SPEC).stdout
    assert project.owed("approve", SPEC, "--scenario", "says yes").code == 0
    page = project.owed("explain", SPEC, "--format", "md").stdout
    assert "### Approvals\n\n- says yes: approved by " in page
    assert "(not signed)" in page
    assert "| pass (approved) |" in page


def test_disputes_and_amendments_reach_the_reviewer(project):
    project.spec(CASE, "program: say\nrebuild: echo no")
    project.lifecycle()
    project.owed("dispute", SPEC, "--scenario", "says yes", "--reason", "it should\n# say no")
    page = project.owed("explain", SPEC, "--format", "md").stdout
    assert "### Disputes\n\n- says yes: it should \\# say no" in page
    assert trailers(project)["Spec-Disputes"] == "1"
    project.replace(SPEC, "Expect: yes", "Expect: no")
    project.owed("amend", SPEC, "--reason", "no is right")
    page = project.owed("explain", SPEC, "--format", "md").stdout
    assert "no is right" in page.partition("### Amendments")[2].partition("###")[0]


def test_the_loop_of_agent_specs_manual_works_as_typed(project):
    project.write("test_it.py", TESTS)
    project.spec(bound_to("test_good", "test_absent"))
    decision = {"scenario": "test_absent", "verdict": "pass", "confidence": 0.9, "reasoning": "it reads well"}

    def typed(line):
        return project.owed(*line.split())

    assert typed(f"lifecycle {SPEC} --code . --format json --run-log-dir .agent-spec/runs").code == 1
    assert "1 run, 1 not passed; no pass yet" in typed(f"explain {SPEC} --history").stdout
    assert typed(f"lifecycle {SPEC} --code . --ai-mode caller --format json").json["ai_pending"]
    project.write("decisions.json", json.dumps([decision]))
    assert typed(f"resolve-ai {SPEC} --code . --decisions decisions.json").code == 0
    assert "| missing | pass | inferential |" in " ".join(typed(f"matrix {SPEC} --code .").stdout.split())
    assert "at confidence 0.9: it reads well" in typed(f"explain {SPEC}").stdout
    assert trailers(project)["Spec-Inferential"] == "1"


def test_approve_answers_in_json(project):
    project.spec(bound_to("test_a"))
    answer = project.owed("approve", SPEC, "--scenario", "test_a", "--format", "json").json
    assert (answer["scenarios"], answer["signed"], answer["contract"]) == (["test_a"], False, False)
    assert (project.root / answer["file"]).is_file()
