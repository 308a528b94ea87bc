import pytest

from owed.languages.runners.nearest import NearestNames
from support import SPEC, bound_to

TESTS = """
    import pytest

    def test_good(): assert 1 + 1 == 2
    def test_also_good(): assert 2 + 2 == 4
    def test_bad(): assert 1 + 1 == 3
    def test_login_legacy(): assert True

    @pytest.mark.skip(reason="later")
    def test_skipped(): assert False

    @pytest.mark.parametrize("number", [1, 2, 3])
    def test_small(number): assert number < 3

    def test_noisy():
        print("".join(f"line {number}\\n" for number in range(3000)))
        assert False
"""


@pytest.fixture
def tested(project):
    project.write("tests/test_it.py", TESTS)
    return project


def scenarios(*entries):
    """Each entry is a name, a selector and any further lines."""
    blocks = (
        "\n  ".join([f"\nScenario: {name}", f"Test: {selector}", *lines, "When it runs", "Then it holds\n"])
        for name, selector, *lines in entries
    )
    return "## Completion Criteria\n" + "".join(blocks)


def test_proven_scenarios_pass_with_nothing_to_do_next(tested):
    run = tested.judge("test_good", "test_also_good")
    assert (run.code, run.json["passed"], run.json["stage"], run.json["next"]) == (0, True, "complete", [])
    assert run.json["failure_summary"] is None
    assert run.results["test_good"]["provenance"] == "computational"
    assert [step["verdict"] for step in run.results["test_good"]["step_results"]] == ["pass", "pass"]


def test_each_kind_of_debt_gets_its_verdict_and_failures_come_first_in_next(tested):
    tested.write("tests/test_broken.py", "def test_unreadable(:\n")
    run = tested.judge("test_skipped", "test_unreadable", "test_bad", "test_small", "test_good")
    assert run.code == 1
    assert run.verdicts == {
        "test_skipped": "skip",
        "test_unreadable": "uncertain",
        "test_bad": "fail",
        "test_small": "fail",
        "test_good": "pass",
    }
    assert run.json["verification"]["summary"] == {
        "total": 5, "passed": 1, "failed": 2, "skipped": 1, "uncertain": 1, "pending_review": 0
    }  # fmt: skip
    assert "test_bad" in run.json["next"][0]
    assert run.results["test_small"]["reason"].startswith("1 of the 3 tests")


def test_a_selector_that_finds_nothing_is_skipped_with_the_nearest_names(tested):
    run = tested.judge("test_login")
    assert (run.code, run.verdicts) == (1, {"test_login": "skip"})
    assert "test_login_legacy" in run.results["test_login"]["reason"]


def test_the_prefix_that_all_tests_share_makes_none_of_them_near():
    nearest = NearestNames(["pkg::TestUIS", "pkg::TestIPNets", "pkg::TestSizeUnit"])
    assert nearest.to("TestSizeUnits") == ["pkg::TestSizeUnit"]


def test_a_project_without_a_runner_proves_nothing(project):
    run = project.judge("test_good")
    assert (run.code, run.verdicts) == (1, {"test_good": "skip"})
    assert "runner" in run.json["next"][0]


def test_a_failed_prerequisite_holds_back_the_whole_chain(tested):
    tested.spec(
        scenarios(
            ("third", "test_good", "Depends: second"),
            ("second", "test_good", "Depends: first"),
            ("first", "test_bad"),
            ("apart", "test_good"),
        )
    )
    assert tested.lifecycle().verdicts == {
        "third": "skip",
        "second": "skip",
        "first": "fail",
        "apart": "pass",
    }


def test_scenarios_that_depend_on_each_other_never_pass_even_without_lint(tested):
    tested.spec(scenarios(("one", "test_good", "Depends: two"), ("two", "test_good", "Depends: one")))
    assert tested.owed("verify", SPEC, "--format", "json").verdicts == {"one": "skip", "two": "skip"}


@pytest.mark.parametrize(("mode", "code"), [("auto", 0), ("strict", 1), ("Strict", 1)])
def test_human_review_blocks_only_in_strict_mode_and_satisfies_a_dependant(tested, mode, code):
    tested.spec(scenarios(("looks", "test_good", "Review: human"), ("after", "test_good", "Depends: looks")))
    run = tested.lifecycle("--review-mode", mode)
    assert (run.code, run.verdicts) == (code, {"looks": "pending_review", "after": "pass"})


def test_a_failure_is_not_left_to_human_review(tested):
    tested.spec(scenarios(("looks", "test_bad", "Review: human")))
    assert tested.lifecycle().verdicts == {"looks": "fail"}


def test_a_risk_class_does_not_let_a_pending_review_through(tested):
    tested.spec(scenarios(("looks", "test_good", "Review: human")), "risk: C")
    run = tested.lifecycle()
    assert (run.code, run.json["qa_missing_evidence"]) == (1, ["lifecycle"])


def test_a_lint_error_stops_the_run_before_any_test(tested):
    tested.write("conftest.py", "open('ran', 'w').close()")
    tested.spec("## Completion Criteria\nScenario: unbound\n  When it runs\n  Then it holds")
    run = tested.lifecycle()
    assert (run.code, run.json["stage"], run.json["passed"]) == (1, "lint", False)
    assert "explicit-test-binding" in [item["rule"] for item in run.json["lint_report"]["diagnostics"]]
    assert not (tested.root / "ran").exists()


def test_verify_does_not_pass_a_contract_without_scenarios(tested):
    tested.spec("## Intent\nNothing yet.")
    run = tested.owed("verify", SPEC, "--format", "json")
    assert (run.code, run.json["summary"]["total"]) == (1, 0)


def test_agent_specs_spelling_of_layers_keeps_a_boundary_failure(tested):
    tested.spec("## Boundaries\n### Forbidden\n- vault/**\n\n" + scenarios(("[api] bad", "test_bad")))
    tested.write("vault/key", "secret")
    run = tested.lifecycle("--layers", "lint,boundary,test", "--change", "vault/key")
    assert sorted(run.verdicts.values()) == ["fail", "fail"]
    assert "structural: left out by --layers" in run.json["not_checked"]


def test_leaving_out_the_tests_layer_proves_no_scenario(tested):
    tested.spec(bound_to("test_good"))
    run = tested.lifecycle("--layers", "lint,boundaries")
    assert (run.code, run.verdicts) == (1, {"test_good": "skip"})


def test_long_output_is_cut_by_a_stated_amount_and_shown_whole_on_request(tested):
    (evidence,) = tested.judge("test_noisy").results["test_noisy"]["evidence"]
    assert len(evidence["stdout"]) < 2200
    whole = tested.owed("show", evidence["output_id"], cwd="tests").stdout
    assert all(f"line {number}\n" in whole for number in range(2999))
    assert len(whole.rstrip("\n")) - evidence["omitted_chars"] == 2000
    assert ".owed" not in tested.git("status", "--porcelain")


def test_output_that_cannot_be_stored_is_not_cut(tested):
    tested.write(".owed", "a file where the folder should be")
    (evidence,) = tested.judge("test_noisy").results["test_noisy"]["evidence"]
    assert "line 1500\n" in evidence["stdout"]
    assert "output_id" not in evidence


def test_text_gives_the_verdict_first_and_then_only_what_is_wrong(tested):
    tested.spec(scenarios(("adds up", "test_good"), ("goes \x1b[2Kwrong", "test_bad")))
    run = tested.owed("lifecycle", SPEC, "--format", "text")
    assert run.stdout.startswith("NOT PASSED Task: 1 of 2 scenarios proven (1 failed)\n")
    assert "assert 1 + 1 == 3" in run.stdout
    assert "\nnext: fix the code" in run.stdout
    assert "adds up" not in run.stdout
    assert "\x1b" not in run.stdout + run.stderr


def test_markdown_keeps_a_scenarios_name_as_text(tested):
    tested.spec(scenarios(("a | <b>c</b>", "test_bad")))
    assert r"| fail | a \| \<b\>c\</b\> |" in tested.owed("lifecycle", SPEC, "--format", "markdown").stdout


def test_a_scenario_in_a_comment_and_an_unknown_setting_are_named_as_not_checked(tested):
    tested.spec(bound_to("test_good") + "<!--\nScenario: hidden\n  Test: test_bad\n-->", "colour: blue")
    run = tested.lifecycle()
    assert (run.code, run.verdicts) == (0, {"test_good": "pass"})
    assert [entry.split("`")[1] for entry in run.json["not_checked"]] == ["colour: blue", "Scenario: hidden"]
