from support import SPEC, bound_to

HEDGED = """
    ## Completion Criteria
    Scenario: bad input fails
      Test: test_it
      When it runs
      Then it might stop
"""


def test_json_has_the_keys_of_agent_spec(folder):
    folder.spec(HEDGED)
    run = folder.owed("lint", SPEC, "--format", "json")
    assert run.code == 0
    assert list(run.json) == ["spec_name", "diagnostics", "quality_score"]
    assert list(run.json["quality_score"]) == ["determinism", "testability", "coverage", "overall"]
    [found] = run.json["diagnostics"]
    assert list(found) == ["rule", "severity", "message", "span", "suggestion"]
    assert found["span"] == {"start_line": 9, "end_line": 9, "start_col": 0, "end_col": 0}


def test_a_low_score_fails_and_says_which_part_is_low(folder):
    folder.spec(HEDGED)
    run = folder.owed("lint", SPEC, "--min-score", "0.7")
    assert run.code == 1
    assert run.stdout.startswith(f"FAIL {SPEC}")
    assert "under the minimum 0.7: determinism 0.00" in run.stdout
    assert f"{SPEC}:9: warning:" in run.stdout
    assert folder.owed("lint", SPEC, "--min-score", "nan").code == 2


def test_with_no_file_every_contract_is_linted_and_one_error_fails_the_run(folder):
    folder.spec(bound_to("test_error"))
    folder.spec("## Intent\nNothing yet.", path="specs/later/empty.spec")
    run = folder.owed("lint")
    assert run.code == 1
    assert f"OK {SPEC}" in run.stdout and "FAIL specs/later/empty.spec" in run.stdout
    assert f"OK ../../{SPEC}" in folder.owed("lint", cwd="specs/later").stdout


def test_linting_nothing_is_not_a_success(folder):
    assert folder.owed("lint").code == 1
    folder.write("specs/notes.md", "Not a contract.")
    assert folder.owed("lint", "--format", "json").json["error"]["code"] == "no-contracts"


def test_a_mistyped_parent_is_reported(folder):
    folder.write("specs/project.spec.md", "spec: project\n---\n")
    folder.spec(bound_to("test_error"), "inherits: projcet")
    run = folder.owed("lint", SPEC)
    assert run.code == 1 and "projcet" in run.stderr


def test_a_contracts_text_stays_text_in_a_terminal_and_in_markdown(folder):
    folder.spec(bound_to("test_error") + "## Questions\n- a | <b> \x1b[2J?")
    assert "\x1b" not in folder.owed("lint").stdout
    table = folder.owed("lint", "--format", "md").stdout
    assert r"a \| \<b\>" in table and "\x1b" not in table


def test_a_rule_with_no_scenario_is_owed_unless_it_is_not_required(project):
    project.write("test_sums.py", "def test_adds(): assert 1 + 1 == 2")
    body = "<!-- lint-ack: bdd-rule-grouping -->\n" + bound_to("test_adds") + "\nRule: limits\n"
    project.spec(body)
    run = project.lifecycle()
    assert (run.code, run.verdicts) == (1, {"test_adds": "pass", "[rule] limits": "skip"})
    project.spec(body + "Required: no\n", "ledger: report")
    assert project.lifecycle().code == 0
