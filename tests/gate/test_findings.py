"""`findings` through the real command, and what follows from deciding on whole facts."""

import pytest

from support import SPEC, bound_to


@pytest.fixture
def work(project):
    project.write("conftest.py", "")
    project.write("calc.py", "def add(a, b):\n    return a + b\n")
    project.write("test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n")
    project.spec(bound_to("test_add"))
    project.commit()
    project.git("switch", "--quiet", "--create", "work")
    return project


def test_every_gate_command_gives_the_same_finding(work):
    assert work.lifecycle().json["findings"] == []
    work.replace("calc.py", "a + b", "a - b")
    (finding,) = work.lifecycle().json["findings"]
    assert finding | {"id": "", "message": ""} == {
        "id": "",
        "code": "test-failing",
        "blocking": True,
        "message": "",
        "path": "test_calc.py",
        "line": 4,
        "symbol": "test_add",
        "tests": ["test_calc.py::test_add"],
        "next": "fix the code so that `test_calc.py::test_add` passes",
    }
    for command in (["verify", SPEC], ["guard"], ["status"], ["explain", SPEC], ["matrix", SPEC]):
        assert work.owed(*command, "--format", "json").json["findings"] == [finding], command
    assert "Fix the code" in work.owed("show", finding["code"]).stdout


@pytest.mark.parametrize("command", ["explain", "matrix", "stamp"])
def test_a_command_that_only_shows_leaves_a_red_verdict_standing(work, command):
    work.replace("calc.py", "a + b", "a * b")
    work.replace("test_calc.py", "== 5", "== 6")
    assert work.owed("guard", "--base", "main").code == 1
    assert work.owed(command, SPEC).code == 0
    assert work.owed("status").code == 1


@pytest.mark.parametrize(("old", "new", "code"), [("1\n", "2\n", 1), ("return 1", "return 2 - 1", 0)])
def test_the_last_of_many_doctests_is_held_to_the_base_too(project, old, new, code):
    project.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n")
    module = 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 1\n'
    for number in range(10, 35):
        project.write(f"lib/m{number}.py", module)
    project.spec(bound_to("lib/*"))
    project.commit()
    project.write("lib/m34.py", module.replace(old, new))
    assert project.lifecycle("--base", "main").code == code


def test_markdown_leads_with_what_changed_ran_and_is_owed(work):
    work.replace("calc.py", "a + b", "a - b")
    for command in (["guard"], ["explain", SPEC]):
        text = work.owed(*command, "--base", "main", "--format", "md").stdout
        changed, ran, owed = text.split("\n\n")[1].splitlines()
        assert changed == "- **Changed:** 1 file since main: calc.py"
        assert ran.startswith("- **Ran:** 0 of 1 scenario proven")
        assert owed == "- **Owed:** test_add"
    assert text.index("<details>") < text.index("closure digest")
