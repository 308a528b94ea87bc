import pytest

from support import SPEC, bound_to

TESTS = """
    import calc

    def ran(name):
        with open("../ran.log", "a") as log:
            log.write(name + " ")

    def test_add():
        ran("add")
        assert calc.add(2, 3) == 5

    def test_sub():
        ran("sub")
        assert calc.sub(5, 3) == 2
"""
RULES = """
    ## Completion Criteria
    ### Rule: add — Adds
    Owner: calc.py::add

    Scenario: test_add
      Test: test_add

    ### Rule: sub — Subtracts
    Owner: calc.py::sub

    Scenario: test_sub
      Test: test_sub
"""


@pytest.fixture
def calc(project):
    project.write("test_calc.py", TESTS)
    project.spec(RULES.replace("Test: test_", "When it runs\n      Then it holds\n      Test: test_"))

    def code(add="a + b", sub="a - b"):
        project.write("calc.py", f"def add(a, b): return {add}\ndef sub(a, b): return {sub}\n")

    def gate(*flags, **options):
        project.write("../ran.log", "")
        run = project.owed("lifecycle", *flags, SPEC, **options)
        return run, project.read("../ran.log").split()

    project.code, project.gate = code, gate
    return project


def test_passes_are_carried_while_red_close_nothing_and_are_rerun_before_a_yes(calc):
    calc.code(sub="0")
    assert calc.gate("--resume")[1] == ["add", "sub"]
    calc.code(sub="1")
    red, ran = calc.gate("--resume")
    assert (red.code, ran, red.results["test_add"]["rechecked"]) == (1, ["sub"], False)
    assert red.json["ledger"]["summary"]["verified"] == 0
    calc.code()
    green, ran = calc.gate("--resume")
    assert (green.code, ran, green.json["ledger"]["status"]) == (0, ["sub", "add"], "ready")
    assert "rechecked" not in green.results["test_add"]


def test_a_fix_that_breaks_a_carried_scenario_is_caught_in_the_same_call(calc):
    calc.code(sub="0")
    calc.gate()
    calc.code(add="0")
    run, _ = calc.gate("--resume")
    assert (run.code, run.verdicts) == (1, {"test_add": "fail", "test_sub": "pass"})
    assert run.json["regressions"] == ["test_add"]


def test_a_break_after_a_green_run_is_never_resumed_as_a_pass(calc):
    calc.code()
    calc.gate()
    calc.code(add="a * b")
    assert [calc.gate("--resume")[0].code for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(("sub", "code"), [("a - b", 0), ("0", 1)])
def test_nothing_runs_when_nothing_changed(calc, sub, code):
    calc.code(sub=sub)
    first, _ = calc.gate()
    calc.commit()
    again, ran = calc.gate("--resume")
    assert (again.code, ran, again.verdicts) == (code, [], first.verdicts)
    assert again.json["ledger"] == first.json["ledger"]


def test_a_new_toolchain_or_setting_reruns_everything(calc):
    calc.code()
    calc.gate()
    assert calc.gate("--resume", env={"PYTHONOPTIMIZE": "0"})[1] == ["add", "sub"]
    calc.replace(SPEC, "---", "timeout: 60s\n---")
    assert calc.gate("--resume", env={"PYTHONOPTIMIZE": "0"})[1] == ["add", "sub"]


def test_another_contracts_scenario_of_the_same_name_is_not_resumed(calc):
    calc.code()
    calc.gate()
    calc.spec(bound_to("test_add").replace("Test: test_add", "Test: test_none"), path="specs/other.spec.md")
    assert calc.lifecycle("--resume", spec="specs/other.spec.md").verdicts == {"test_add": "skip"}


def test_conservative_reruns_everything_and_lists_regressions(calc):
    calc.code(sub="0")
    calc.gate()
    assert calc.gate("--resume", "conservative")[1] == ["add", "sub"]
    calc.code(add="0", sub="0")
    assert calc.gate("--resume=conservative")[0].json["regressions"] == ["test_add"]


def test_a_ban_is_remembered_only_for_the_tree_that_was_searched(calc):
    calc.replace(SPEC, "## Completion", "## Constraints\n### Must NOT\n- Do not use `eval(`\n\n## Completion")
    calc.code(add="eval('a + b')")
    assert [calc.gate("--resume")[0].code for _ in range(2)] == [1, 1]
    calc.code()
    assert calc.gate("--resume")[0].code == 0


def test_damaged_memory_is_rebuilt_and_gives_no_pass(calc):
    calc.code(sub="0")
    calc.gate()
    for file in (calc.root / ".owed").rglob("*.json"):
        file.write_text(file.read_text().replace('"failed"', '"passed"'))
    run, ran = calc.gate("--resume")
    assert (run.code, ran) == (1, ["add", "sub"])


def test_a_carried_scenario_that_awaits_review_does_not_lower_the_count_of_proven_ones(calc):
    calc.replace(SPEC, "Test: test_add", "Test: test_add\n  Review: human")
    calc.write(
        SPEC, calc.read(SPEC) + "\nScenario: later\n  Test: test_later\n  When it runs\n  Then it holds\n"
    )
    calc.code(sub="0")
    calc.gate()
    calc.code()
    assert "1 of 3 scenarios proven" in calc.gate("--resume", "--format", "text")[0].stdout
