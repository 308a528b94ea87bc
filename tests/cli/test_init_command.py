from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from owed.contract import draft
from owed.contract.lint import lint
from owed.contract.load import parse_contract
from owed.languages.runners.matching import Matcher
from support import SPEC

TESTS = """
    import pytest

    def test_adds(): assert 1 + 1 == 2

    class TestRandom:
        @pytest.mark.parametrize("n", [1, 2])
        def test_might(self, n): assert n

    @pytest.mark.skip
    def test_later(): assert False
"""


@pytest.mark.parametrize("language", ["en", "zh", "both"])
@pytest.mark.parametrize(
    ("level", "template"),
    [("task", "standard"), ("task", "rewrite-parity"), ("project", "standard"), ("org", "standard")],
)
def test_a_template_lints_clean_and_its_examples_bind_nobody(level, template, language):
    text = draft.from_template(draft.Heading(level, "New", language), template)
    contract = parse_contract(text, Path(SPEC))
    report = lint(contract)
    assert (report.diagnostics, report.acknowledged, report.quality_score.overall) == ((), (), 1)
    assert (contract.constraints, contract.boundaries) == ((), ())
    assert text.isascii() == (language == "en")


@pytest.mark.parametrize("template", ["standard", "rewrite-parity"])
def test_a_mere_template_does_not_pass_on_a_green_project(project, template):
    project.write("test_sums.py", TESTS)
    assert project.owed("init", "--template", template).code == 0
    run = project.lifecycle()
    assert run.code == 1
    assert set(run.verdicts.values()) == {"skip"}


def test_each_level_inherits_the_nearest_parent_that_exists(folder):
    folder.owed("init", "--level", "project")
    folder.owed("init", "--name", "退款 流程", "--lang", "zh")
    assert "inherits:" not in folder.read("specs/project.spec.md")
    assert "inherits: project" in folder.read("specs/退款-流程.spec.md")
    assert folder.owed("lint", "--min-score", "1").code == 0


@pytest.mark.parametrize("existing", [SPEC, "specs/task.spec"])
def test_init_never_overwrites_or_shadows_a_contract(folder, existing):
    folder.write(existing, "mine")
    run = folder.owed("init")
    assert run.code == 1 and existing in run.stderr
    assert [file.read_text() for file in (folder.root / "specs").iterdir()] == ["mine"]


def test_a_name_reaches_neither_another_folder_nor_the_front_matter(folder):
    assert folder.owed("init", "--name", "a\nrunner: go").code == 2
    assert folder.owed("init", "--name", "../up").code == 0
    assert list(folder.root.parent.rglob("*.spec.md")) == [folder.root / "specs/up.spec.md"]


def test_a_file_in_the_place_of_the_specs_folder_is_a_clear_error(folder):
    folder.write("specs", "mine")
    run = folder.owed("init")
    assert run.code == 1 and "writable folder" in run.stderr


def test_a_draft_from_green_tests_lints_clean_and_passes_until_one_breaks(project):
    project.write("test_sums.py", TESTS)
    project.write("test_benchmarks.py", "def test_speed(benchmark): benchmark(sum, [])")
    run = project.owed("init", "--from-tests")
    assert "2 scenarios" in run.stdout and "test_later" in run.stdout
    assert "1 test left out, as benchmarks" in run.stdout
    assert project.owed("lint", "--min-score", "1", "--format", "json").json["diagnostics"] == []
    assert project.lifecycle().code == 0
    project.replace("test_sums.py", "1 + 1 == 2", "1 + 1 == 30")
    assert sorted(project.lifecycle().verdicts.values()) == ["fail", "pass"]


def test_a_failing_test_is_bound_and_not_dropped_from_the_draft(project):
    project.write("test_sums.py", "def test_adds(): assert False")
    assert "not passing today" in project.owed("init", "--from-tests").stdout
    assert list(project.lifecycle().verdicts.values()) == ["fail"]


def test_with_no_tests_nothing_is_drafted(project):
    assert project.owed("init", "--from-tests").code == 1
    assert not (project.root / "specs").exists()


PIECES = ["a", "B", "退", " ", "::", " > ", "`", '"', "'", "*", "<!--", "-->", "\n", "#", ",", "—", "|", "1"]
NAMES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@given(st.lists(NAMES, min_size=1, max_size=4, unique_by=draft.writable), st.sampled_from(["en", "zh"]))
def test_a_test_of_any_name_gets_a_scenario_that_selects_it(names, language):
    selectors = [draft.writable(name) for name in names]
    text = draft.from_tests(draft.Heading("task", "Task", language), selectors, [], None)
    contract = parse_contract(text, Path(SPEC))
    assert sorted(scenario.selector.filter for scenario in contract.scenarios) == sorted(selectors)
    assert all(Matcher([draft.writable(name)]).covering([name]) for name in names)
    assert lint(contract).diagnostics == ()


def test_a_draft_lists_and_runs_the_tests_as_its_parent_says(project):
    project.write("checks/sums.py", "def test_adds(): assert 1 + 1 == 2")
    command = "python -m pytest -o python_files=sums.py"
    project.write("specs/project.spec.md", f"spec: project\nrunner: pytest\ntest_command: {command}\n---\n")
    assert "1 scenario" in project.owed("init", "--from-tests").stdout
    assert project.lifecycle().code == 0


def test_a_test_file_that_does_not_load_is_not_silently_missing_from_a_draft(project):
    project.write("test_sums.py", TESTS)
    project.write("test_broken.py", "import absent_module")
    run = project.owed("init", "--from-tests")
    assert run.code == 1 and "absent_module" in run.stderr
    assert not (project.root / "specs").exists()
