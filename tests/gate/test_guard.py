import pytest

from support import bound_to, need


@pytest.fixture
def two_tasks(project):
    project.write("conftest.py", "print('started', file=open('starts.log', 'a'))")
    project.write(".gitignore", "starts.log\n__pycache__/\n")
    project.write("test_it.py", "def test_one(): assert True\ndef test_two(): assert True\n")
    project.write("specs/project.spec.md", 'spec: project\nname: "House rules"\n---\n\n## Intent\nShared.\n')
    project.spec(bound_to("test_one"), "inherits: project", path="specs/one.spec.md")
    project.spec(bound_to("test_two"), path="specs/done/two.spec")
    project.commit()
    return project


def test_all_contracts_share_one_start_of_the_runner_and_a_parent_needs_no_scenario(two_tasks):
    run = two_tasks.owed("guard", "--format", "json")
    assert (run.code, run.json["summary"]["passed"], run.json["next"]) == (0, 2, [])
    assert [contract["passed"] for contract in run.json["contracts"]] == [True] * 3
    assert two_tasks.read("starts.log") == "started\n"


def test_a_finished_contract_in_a_subfolder_catches_a_regression(two_tasks):
    two_tasks.replace("test_it.py", "test_two(): assert True", "test_two(): assert False")
    run = two_tasks.owed("guard")
    assert run.code == 1
    assert "specs/done/two.spec" in run.stdout
    assert "specs/one.spec.md" not in run.stdout


def test_a_contract_that_lint_refuses_blocks_without_hiding_the_others(two_tasks):
    two_tasks.spec("## Intent\nNo scenario yet.", path="specs/three.spec.md")
    run = two_tasks.owed("guard", "--format", "json")
    assert (run.code, run.json["summary"]["passed"]) == (1, 2)
    assert run.json["next"] == ["fix the contract: owed lint specs/three.spec.md"]


def test_parents_alone_prove_nothing(project):
    project.write("specs/project.spec.md", 'spec: project\nname: "House rules"\n---\n\n## Intent\nShared.\n')
    assert project.owed("guard").code == 1


@pytest.mark.parametrize("folder_name", ["spces", "empty"])
def test_a_mistyped_or_empty_folder_is_an_error(two_tasks, folder_name):
    (two_tasks.root / "empty").mkdir()
    run = two_tasks.owed("guard", "--spec-dir", folder_name, "--format", "json")
    assert (run.code, run.json["error"]["code"]) == (1, "no-contracts")


def test_a_mixed_repository_sends_each_selector_to_its_own_runner(project):
    need("go", "node")
    project.write("test_it.py", "def test_in_python(): assert True")
    project.write("go.mod", "module example.invalid/mixed\n\ngo 1.19\n")
    project.write(
        "it_test.go", 'package mixed\n\nimport "testing"\n\nfunc TestInGo(t *testing.T) { t.Fail() }\n'
    )
    project.write("package.json", '{"scripts": {"test": "node --test"}}')
    project.write("it.test.js", "require('node:test')('in node', () => {});")
    run = project.judge("test_in_python", "TestInGo", "in node", "nowhere")
    assert run.verdicts == {
        "test_in_python": "pass",
        "TestInGo": "fail",
        "in node": "pass",
        "nowhere": "skip",
    }


def test_a_change_that_an_older_task_forbids_is_noted_and_blocks_once_the_task_is_named(project):
    project.write("test_it.py", "def test_one(): assert True\n")
    project.spec("## Boundaries\n### Forbidden\n- vault/**\n\n" + bound_to("test_one"))
    project.commit()
    project.write("vault/key", "new")
    unnamed = project.owed("guard", "--base", "main")
    assert unnamed.code == 0
    assert "owed guard specs/task.spec.md" in unnamed.stdout
    assert project.owed("guard", "specs/task.spec.md", "--base", "main").code == 1


def test_finished_tasks_do_not_widen_the_allowed_paths_of_a_named_one(project):
    project.write("test_it.py", "def test_one(): assert True\n")
    allows = "## Boundaries\n### Allowed Changes\n- {}/**\n\n" + bound_to("test_one")
    project.spec(allows.format("old"), path="specs/old.spec.md")
    project.spec(allows.format("new"))
    project.commit()
    project.write("new/a.txt", "")
    assert project.owed("guard", "specs/task.spec.md", "--base", "main").code == 0
    project.write("old/a.txt", "")
    named = project.owed("guard", "specs/task.spec.md", "--base", "main")
    assert named.code == 1 and "old/a.txt (added) is outside the allowed paths" in named.stdout, named


def test_thirty_older_contracts_do_not_bury_the_one_that_is_owed(project):
    project.write("test_it.py", "def test_one(): assert True\ndef test_two(): assert False\n")
    for number in range(30):
        body = "## Boundaries\n### Forbidden\n- src/**\n\n" + bound_to("test_one")
        project.spec(body, path=f"specs/older-{number:02}.spec.md")
    project.spec(bound_to("test_two"))
    project.commit()
    project.owed("guard")
    project.write("src/a.txt", "")
    run = project.owed("guard", "--resume", "--change-scope", "worktree")
    assert run.code == 1 and "fail  test_two" in run.stdout, run
    assert "30 contracts passed earlier" in run.stdout and "or 27 more" in run.stdout, run
    assert len(run.stdout.splitlines()) < 25, run


def test_a_deleted_contract_is_told_once_and_not_as_a_debt_of_the_others(project):
    project.write("calc.py", "def add(): pass\n")
    project.write("test_calc.py", "def test_add(): pass\n")
    body = bound_to("test_add").replace("\nScenario", "\n### Rule: r — adds\nOwner: calc.py::add\n\nScenario")
    for name in ("a", "b", "old"):
        project.spec(body, path=f"specs/{name}.spec.md")
    project.commit()
    project.git("rm", "-q", "specs/old.spec.md")
    run = project.owed("guard", "--base", "main")
    assert run.code == 1 and run.stdout.count("put it back") == 1, run
