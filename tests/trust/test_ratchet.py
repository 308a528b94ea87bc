"""`--ratchet` lets unfinished work through, and nothing that lost ground."""

import pytest

from projects import TASKS, approved, branch, solve
from support import bound_to, need

TESTS = """
import os
import calc

def test_done():
    assert calc.done()

def test_owed():
    with open(os.environ["STARTS"], "a") as starts:
        starts.write("x")
    assert calc.owed()
"""
CODE = "def done():\n    return True\n\n\ndef owed():\n    return False\n"
ENDS_WELL = (
    "## Completion Criteria\nScenario: it\n  Run: tool\n  Exit: 0\n  When it runs\n  Then it ends well\n"
)


def ratchet(project, *more):
    return project.lifecycle("--base", "main", "--ratchet", *more)


def outcome(run):
    return run.code, run.json.get("regressions", [])


def notes(run):
    return " ".join(run.json["not_checked"])


@pytest.fixture
def port(project, tmp_path):
    project.env["STARTS"] = str(tmp_path / "starts")
    project.write("calc.py", CODE)
    project.write("test_calc.py", TESTS)
    project.spec(bound_to("test_done", "test_owed", "test_unwritten"))
    return project


@pytest.mark.parametrize("runner", ["cargo", "go", "node"])
def test_what_passed_at_the_base_must_go_on_passing(project, runner):
    task = approved(project, runner)
    assert outcome(ratchet(project)) == (0, [])
    solve(project, task)
    project.git("branch", "--force", "main", project.commit())
    project.replace(task.source, task.solution, task.unwritten)
    assert outcome(ratchet(project)) == (1, ["doubles"])


def test_the_base_runs_once_and_only_for_what_does_not_pass(port, tmp_path):
    branch(port)
    assert outcome(ratchet(port)) == (0, [])
    port.write("calc.py", CODE + "# Still owed.\n")
    run = ratchet(port)
    assert (outcome(run), run.json["passed"]) == ((0, []), False)
    assert (tmp_path / "starts").read_text() == "xxx"


@pytest.mark.parametrize(
    ("path", "content"),
    [("calc.py", "def ("), ("test_calc.py", ""), ("conftest.py", "raise SystemExit(0)")],
    ids=["broken code", "a deleted test", "a run that never starts"],
)
def test_a_pass_that_became_no_verdict_has_slipped(port, path, content):
    branch(port)
    port.write(path, content)
    assert outcome(ratchet(port)) == (1, ["test_done"])


def test_a_scenario_that_waited_for_another_at_the_base_has_not_slipped(port):
    port.spec(
        bound_to("test_owed", "test_done").replace("Test: test_done", "Test: test_done\n  Depends: test_owed")
    )
    branch(port)
    run = ratchet(port)
    assert (outcome(run), run.verdicts["test_done"]) == ((0, []), "skip")


def test_a_new_scenario_may_fail(port):
    port.spec(bound_to("test_done"))
    branch(port)
    port.spec(bound_to("test_done", "test_owed"))
    assert outcome(ratchet(port)) == (0, [])


def test_a_base_whose_own_code_does_not_load_is_reported_and_holds(port):
    port.write("calc.py", "import not_written_yet\n")
    branch(port)
    run = ratchet(port)
    assert outcome(run) == (0, [])
    assert "no verdict on" in notes(run) and "not_written_yet" in notes(run)


def test_taking_away_what_the_base_needs_hides_no_slip(port):
    port.write("calc.py", "import leftpad\n" + CODE)
    port.write("requirements.txt", "leftpad\n")
    branch(port)
    port.write("requirements.txt", "")
    port.write("calc.py", CODE.replace("True", "False"))
    run = ratchet(port)
    assert run.code == 1 and "the base needs `leftpad`" in notes(run)


def test_a_runner_that_cannot_start_hides_no_slip(port):
    port.spec(bound_to("test_done"), "runner: pytest\ntest_command: ./missing/pytest")
    branch(port)
    run = ratchet(port)
    assert run.code == 1 and "could not be tried" in notes(run)


def test_a_javascript_runner_that_is_not_installed_hides_no_slip(project):
    project.write("package.json", '{"devDependencies": {"jest": "*"}}')
    project.write("a.test.js", 'test("works", () => {});')
    project.spec(bound_to("works"))
    branch(project)
    run = ratchet(project)
    assert run.code == 1 and "could not be tried" in notes(run)


def test_a_rebuild_that_was_not_yet_written_at_the_base_has_not_slipped(project):
    project.spec(ENDS_WELL, "program: tool\nrebuild: sh ./tool.sh")
    branch(project)
    project.write("tool.sh", "exit 1\n")
    run = ratchet(project)
    assert outcome(run) == (0, []) and "no verdict on" in notes(run)


@pytest.mark.parametrize("build", ["build: cp source.sh out", ""])
def test_a_program_built_from_the_present_code_does_not_stand_for_the_base(project, build):
    project.write(".gitignore", "out\n")
    project.write("source.sh", "exit 0\n")
    project.spec(ENDS_WELL, f"program: tool\nrebuild: sh ./out\n{build}")
    branch(project)
    for name in ("source.sh", "out"):
        project.write(name, "exit 1\n")
    run = ratchet(project)
    assert outcome(run) == (1, ["it"])
    assert ("add `build:`" in notes(run)) == (not build)


def test_a_crates_program_is_built_and_replayed_at_the_base(project):
    need("cargo")
    project.write(".gitignore", "target/\n")
    project.write("Cargo.toml", TASKS["cargo"].files["Cargo.toml"])
    project.write("src/main.rs", "fn main() { std::process::exit(0) }\n")
    project.spec(ENDS_WELL, "program: tool\nrebuild: ./target/debug/calc\nbuild: cargo build")
    branch(project)
    project.replace("src/main.rs", "0", "1")
    run = ratchet(project)
    assert outcome(run) == (1, ["it"]) and "the base" not in notes(run)
