"""Passes that pytest reports, and that prove nothing."""

import pytest

WARNS = "import warnings\ndef test_warns(): warnings.warn('old')\ndef test_quiet(): pass\n"


@pytest.mark.parametrize("selector", ["backend/tests/test_a.py::{}", "{}"])
def test_nested_settings_apply(project, selector):
    project.write("backend/pytest.ini", "[pytest]\nfilterwarnings = error\n")
    project.write("backend/tests/test_a.py", WARNS)
    run = project.judge(selector.format("test_warns"), selector.format("test_quiet"))
    assert list(run.verdicts.values()) == ["fail", "pass"], run


def test_a_shared_teardown_or_a_namesake_voids_only_the_tests_that_it_touches(project):
    project.write(
        "test_a.py",
        """
        import unittest, pytest
        @pytest.fixture(scope="module")
        def database():
            yield
            raise RuntimeError("rows were left")
        def test_uses(database): pass
        def test_apart(): pass
        def test_twice(): assert False
        def test_twice(): pass
        class Case(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): assert False
            def test_first(self): pass
            def test_last(self): pass
        def test_final(): pass
        """,
    )
    expected = {"test_uses": "fail", "test_apart": "pass", "test_twice": "skip"}
    expected |= {"test_first": "fail", "test_last": "fail"}
    assert project.judge(*expected).verdicts == expected


def test_a_plugin_that_is_set_to_update_snapshots_only_compares(project):
    project.write("pytest.ini", "[pytest]\naddopts = --snapshot-update\n")
    project.write(
        "conftest.py",
        """
        import pathlib, pytest
        def pytest_addoption(parser): parser.addoption("--snapshot-update", action="store_true")
        @pytest.fixture
        def matches(request):
            def compare(text, file=pathlib.Path("snapshot")):
                if request.config.option.snapshot_update:
                    file.write_text(text)
                assert file.read_text() == text
            return compare
        """,
    )
    project.write("snapshot", "5")
    project.write(
        "test_a.py", "def test_same(matches): matches('5')\ndef test_other(matches): matches('6')\n"
    )
    assert project.judge("test_same", "test_other").verdicts == {"test_same": "pass", "test_other": "fail"}
    assert project.read("snapshot") == "5"


def test_init_gives_the_cause_when_pytest_crashes(project):
    project.write("pytest.ini", "[pytest]\nfilterwarnings = error\nno_such_option = 1\n")
    project.write("test_a.py", "def test_a(): pass\n")
    run = project.owed("init", "--name", "a", "--from-tests")
    assert run.code == 1 and "no_such_option" in run.stderr
