"""A selector that names a file follows its test to another, where the approved test still decides."""

import pytest

from projects import TASKS, approved, branch, solve
from support import SPEC, bound_to

OLD, NEW = "tests/test_calc.py", "tests/test_twice.py"
DOUBT = "passes now, but not as it was approved"
PLAIN = "from calc import double\n\n\ndef test_double():\n    assert double(21) == 42\n"
INHERITED = "\n\nclass Mixin:\n    def test_it(self):\n        assert double(2) == 4\n"
INHERITED += "\n\nclass TestHeir(Mixin):\n    pass\n"
STAYS = "\n\ndef test_stays():\n    assert double(0) == 0\n"


def begin(project, *selectors, **files):
    for path, content in (TASKS["pytest"].files | {OLD: PLAIN + INHERITED + STAYS} | files).items():
        project.write(path, content)
    project.write(".gitignore", "__pycache__/\n")
    project.spec(bound_to(*selectors))
    branch(project)


def rebind(project, old, new):
    project.write(SPEC, project.read(SPEC).replace(f"Test: {old}", f"Test: {new}"))


def test_a_renamed_file_is_followed_and_the_report_asks_for_new_selectors(project):
    begin(project, f"{OLD}::test_double", f"{OLD}::TestHeir::test_it", OLD)
    solve(project, TASKS["pytest"])
    project.git("mv", OLD, NEW)
    run = project.lifecycle("--base", "main", "--challenge")
    assert run.json["passed"], run
    assert f"+Test: {NEW}::test_double" in str(run.json)
    assert not project.lifecycle("--base", "main", "--layers", "tests").json["passed"]


@pytest.mark.parametrize(("honest", "updated"), [(True, True), (False, True), (False, False)])
def test_a_test_that_moves_alone_must_still_pass_as_approved(project, honest, updated):
    selector = f"{OLD}::test_double"
    begin(project, selector)
    project.write(OLD, "from calc import double\n" + STAYS)
    project.write(NEW, PLAIN if honest else PLAIN.replace("42", "0"))
    if honest:
        solve(project, TASKS["pytest"])
    if updated:
        rebind(project, OLD, NEW)
    run = project.lifecycle("--base", "main")
    assert run.json["passed"] == honest, run
    assert (DOUBT in run.results[selector].get("reason", "")) != honest


def test_a_new_name_is_followed_and_the_approved_test_decides(project):
    def written(prefix, **bodies):
        tests = (f"def {prefix}_{name}():\n    {body}\n" for name, body in bodies.items())
        return "from calc import double\n" + "".join(tests)

    same, weak = "assert double(0) == 0", "for n in (0, 0): assert not double(n)"
    wrong, gone = "assert str(double(21)) == str(42)", "assert isinstance(double.__name__, object)"
    before = {"same": same, "strengthened": weak, "weakened": wrong, "gone": gone}
    begin(project, *(f"{OLD}::test_{name}" for name in before), **{OLD: written("test", **before)})
    edited = {"strengthened": weak.replace("not double(n)", "double(n) == 0"), "weakened": wrong}
    project.write(OLD, written("test_new", same=same, **edited).replace("42", "0"))
    verdicts = project.lifecycle("--base", "main").verdicts
    assert [verdicts[f"{OLD}::test_{name}"] for name in before] == ["pass", "pass", "uncertain", "skip"]


def test_a_namesake_that_was_there_already_is_no_move(project):
    selector = f"{OLD}::test_double"
    begin(project, selector, **{NEW: PLAIN})
    solve(project, TASKS["pytest"])
    project.write(OLD, "from calc import double\n" + STAYS)
    project.write(NEW, PLAIN + "# Edited.\n")
    assert project.lifecycle("--base", "main").results[selector]["verdict"] == "skip"
    rebind(project, OLD, NEW)
    assert "fail" in project.lifecycle("--base", "main").verdicts.values()


@pytest.mark.parametrize("honest", [False, True])
def test_a_javascript_test_is_followed_too(project, honest):
    task = TASKS["node"]
    task = task._replace(selector=f"{task.tests} > doubles")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(TASKS, "node", task)
        approved(project, "node")
    project.git("mv", task.tests, "test/twice.test.js")
    if honest:
        solve(project, task)
    else:
        project.replace("test/twice.test.js", "42", "0")
    run = project.lifecycle("--base", "main")
    assert run.results["doubles"]["verdict"] == ("pass" if honest else "uncertain"), run
