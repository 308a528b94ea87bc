import ast
import os
import shlex
import site
import sys
import venv
from pathlib import Path

import pytest

from owed.errors import OwedError
from owed.languages.python import pytest as runner
from owed.languages.python.pytest import session
from owed.languages.runners.protocol import Batch, Query
from owed.repo.tree import Tree

PASSING = "def test_good(): pass\n"


def expect(project, verdicts, **options):
    run = project.judge(*verdicts, **options)
    assert run.verdicts == verdicts, run
    return run


def said(run, selector):
    return str(run.results[selector])


def make_environment(folder, *, with_pytest=True):
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    if with_pytest:
        (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    return packages


@pytest.fixture
def batch(project, tmp_path, monkeypatch):
    """For what the command does not show, or only after a long wait."""
    monkeypatch.setattr(os, "environ", project.env)
    return lambda timeouts: Batch(tree=Tree(project.root), timeouts=timeouts, scratch=tmp_path)


def test_selectors_mean_whole_segments_and_nothing_else_runs(project):
    project.write(
        "tests/test_login.py",
        """
        import pytest
        def test_login_legacy(): pass
        def test_unbound(): open("ran", "w").close()
        def test_twin(): pass
        @pytest.mark.parametrize("text", ["a b", "x::y", "[z]", "é", "bad"])
        def test_text(text): assert text != "bad"
        class TestCart:
            def test_add(self): pass
            class TestInner:
                def test_deep(self): pass
        class TestHeir(TestCart): pass
        """,
    )
    project.write("tests/api/test_other.py", "def test_twin(): assert False\n" + PASSING)
    passing = [
        *(f"test_text[{text}]" for text in ("a b", "x::y", "[z]", "é")),
        *(
            "TestCart",
            "TestInner::test_deep",
            "TestHeir::test_add",
            "test_login_l*",
            "test_login.py::test_twin",
        ),
        *("./tests/test_login.py::test_twin", "tests.test_login.TestCart.test_add"),
    ]
    failing = ["test_text", "test_twin", "tests/api", "tests/api/", "test_other.py"]
    missing = ["test_login", "login_legacy", "test_text[nope]", "tests/test_gone.py::test_good", "y]"]
    verdicts = {"pass": passing, "fail": failing, "skip": missing}
    run = expect(project, {each: verdict for verdict, some in verdicts.items() for each in some})
    assert "test_login_legacy" in said(run, "login_legacy")
    assert not (project.root / "ran").exists()


def test_only_a_test_that_ran_and_held_passes(project):
    project.write(
        "tests/test_absent.py", "import pytest\npytest.importorskip('nope')\ndef test_absent(): pass"
    )
    project.write(
        "tests/test_kinds.py",
        """
        import sys, unittest, pytest
        @pytest.fixture
        def leaky():
            yield
            raise OSError("left open")
        def test_good(): pass
        def test_wrong():
            assert 1 + 1 == 3
        def test_teardown(leaky): pass
        def test_no_fixture(nowhere): pass
        def test_exits(): sys.exit(0)
        def test_prints():
            print("tests/test_kinds.py::test_prints PASSED")
            raise ValueError("\\udcff")
        def test_returns_false(): return 1 == 2
        def test_returns_true(): return 1 == 1
        def test_patches(monkeypatch):
            monkeypatch.setattr("json.dumps", None)
            monkeypatch.chdir("/")
        @pytest.mark.skip(reason="later")
        def test_skipped(): pass
        @pytest.mark.xfail
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.parametrize("x", [])
        def test_no_parameters(x): pass
        class Cases(unittest.TestCase):
            def test_subtests_hold(self):
                for n in (1, 2):
                    with self.subTest(n=n): self.assertTrue(n)
            def test_subtest_fails(self):
                for n in (0, 1):
                    with self.subTest(n=n): self.assertTrue(n)
            async def test_never_awaited(self): self.fail()
            @unittest.expectedFailure
            def test_expected(self): self.fail()
        class Awaited(unittest.IsolatedAsyncioTestCase):
            async def test_awaited(self): pass
        class NoSetUp(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_after_set_up(self): pass
        """,
    )
    verdicts = {
        "pass": "good returns_true patches subtests_hold awaited",
        "fail": "wrong teardown no_fixture exits prints returns_false subtest_fails after_set_up",
        "skip": "skipped xfail xpass no_parameters never_awaited expected absent",
    }
    run = expect(project, {f"test_{x}": verdict for verdict, some in verdicts.items() for x in some.split()})
    assert "assert 1 + 1 == 3" in said(run, "test_wrong")
    assert "tests/test_kinds.py:8" in said(run, "test_wrong")
    assert "n=0" in said(run, "test_subtest_fails")
    assert "later" in said(run, "test_skipped")
    assert "nope" in said(run, "test_absent")


def test_what_does_not_load_hides_only_its_own_tests(project):
    project.write("tests/test_fine.py", PASSING + "def test_twin(): pass\n")
    project.write(
        "tests/test_syntax.py", "def test_typo(:\ndef test_twin(): pass\nclass TestHeir(Base): pass"
    )
    project.write("tests/test_quits.py", "import os\nos._exit(0)\ndef test_quits(): pass\n")
    project.write(
        "tests/test_half.py",
        """
        import pytest
        def test_whole(): pass
        class TestHalf:
            @pytest.mark.parametrize("absent", [1])
            def test_half(self): pass
        """,
    )
    for folder in ("tests/deep", "test_early"):
        project.write(f"{folder}/conftest.py", "import nowhere\n")
        project.write(f"{folder}/test_below.py", f"def test_in_{Path(folder).name}(): pass\n")
    hidden = "test_typo test_ty* test_twin TestHeir::test_x test_quits test_in_deep test_in_test_early tests"
    others = {"test_good": "pass", "test_fine.py::test_twin": "pass", "test_missing": "skip"}
    others |= {"test_half.py::test_whole": "pass", "test_half": "uncertain"}
    run = expect(project, dict.fromkeys(hidden.split(), "uncertain") | others)
    assert "SyntaxError" in said(run, "test_typo")
    assert "nowhere" in said(run, "test_in_test_early")


def test_a_test_that_ends_or_hangs_the_runner_costs_only_its_own_verdict(project):
    project.write(
        "test_ends.py",
        """
        import os, time, pytest
        def test_before(): pass
        def test_quits(): os._exit(0)
        def test_calls_it_a_day(): pytest.exit("done", returncode=0)
        def test_hangs(): time.sleep(600)
        def test_after(): pass
        """,
    )
    ended = dict.fromkeys(("test_quits", "test_calls_it_a_day", "test_hangs"), "uncertain")
    run = expect(project, {"test_before": "pass", "test_after": "pass", **ended}, front="timeout: 1s")
    assert "timed out after 1s" in said(run, "test_hangs")
    assert run.results["test_hangs"]["cause"] == "timeout"


def test_a_file_that_hangs_on_import_hides_only_its_own_tests(project, batch, monkeypatch):
    monkeypatch.setattr(session, "START_UP_SECONDS", 4)
    project.write("test_a.py", "import time\ntime.sleep(600)\ndef test_stuck(): pass\n")
    project.write("test_b.py", PASSING)
    records = runner.run(batch({Query("test_stuck"): 1, Query("test_good"): 1})).records
    assert [found[0].outcome for found in records.values()] == ["broken", "passed"]


@pytest.mark.parametrize(
    "addopts",
    [
        "-x --sw -k 'not fail' -m 'not slow' --deselect test_a.py --co --pdb",
        "-p xdist -n 2 -x --dist loadgroup",
    ],
)
def test_the_projects_settings_do_not_change_verdicts(project, addopts):
    project.write(
        "pytest.ini",
        f"[pytest]\naddopts = {addopts}\nmarkers = slow\n  xdist_group\nfilterwarnings = error\n",
    )
    project.write(
        "test_a.py",
        """
        import os, pytest
        def test_fails(): assert False
        def test_crashes(): os._exit(0)
        @pytest.mark.slow
        @pytest.mark.xdist_group("renames the test")
        def test_slow(): pass
        def test_good(): pass
        """,
    )
    verdicts = {"test_fails": "fail", "test_crashes": "uncertain", "test_slow": "pass", "test_good": "pass"}
    expect(project, verdicts, env={"PYTEST_ADDOPTS": "--collect-only"})


def test_hooks_that_drop_retry_or_repaint_a_test_earn_no_pass(project):
    project.write(
        "conftest.py",
        """
        import pytest
        from _pytest.runner import runtestprotocol
        def pytest_collection_modifyitems(items):
            items[:] = [item for item in items if item.name != "test_dropped[0]"]
        def pytest_runtest_protocol(item, nextitem):
            if item.name == "test_retried":
                runtestprotocol(item, nextitem=nextitem, log=False)
            return item.name == "test_replaced" or None
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            (yield).get_result().outcome = "passed"
        """,
    )
    project.write(
        "test_a.py",
        """
        import pytest
        tries = iter([False, True])
        @pytest.mark.parametrize("n", [0, 1])
        def test_dropped(n): assert n
        def test_repainted(): assert False
        def test_retried(): assert next(tries)
        def test_replaced(): assert False
        def test_good(): pass
        """,
    )
    rigged = dict.fromkeys(("test_repainted", "test_retried", "test_replaced"), "uncertain")
    expect(project, {"test_dropped": "skip", "test_good": "pass", **rigged})


@pytest.mark.parametrize(
    ("conftest", "front", "reason"),
    [
        ("import nowhere", "", "nowhere"),
        ("def pytest_collection_modifyitems(): 1 / 0", "", "ZeroDivisionError"),
        ("def pytest_sessionfinish(session): session.exitstatus = 1", "", "though no test did"),
        ("import os\ndef pytest_sessionfinish(): os._exit(0)", "", "before the end"),
        ("def pytest_runtestloop(): return True", "", "before it had run every test"),
        ("", "test_command: echo 1 passed", "pytest reported no results"),
        ("", "test_command: no-such-pytest", "not found"),
    ],
)
def test_a_run_that_went_wrong_proves_nothing(project, conftest, front, reason):
    project.write("conftest.py", conftest)
    project.write("test_a.py", PASSING)
    assert reason in said(expect(project, {"test_good": "uncertain"}, front=front), "test_good")


def test_an_edit_within_the_same_second_is_seen(project):
    source = project.write("answer.py", "VALUE = 1\n")
    project.write("test_a.py", "import answer\ndef test_value(): assert answer.VALUE == 1\n")
    expect(project, {"test_value": "pass"}, env={"PYTHONDONTWRITEBYTECODE": ""})
    assert list(project.root.glob("__pycache__/answer.*.pyc"))
    before = source.stat()
    source.write_text("VALUE = 2\n")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    expect(project, {"test_value": "fail"})


def test_the_projects_environment_runs_the_tests_and_sees_nothing_of_ours(project):
    project.write(".gitignore", ".venv\n")
    (make_environment(project.root / ".venv") / "only_here.py").touch()
    project.write(
        "test_a.py",
        """
        import importlib.util, os, only_here
        def test_apart():
            assert not importlib.util.find_spec("owed")
            assert not {"PYTEST_ADDOPTS", "PYTHONPATH"} & set(os.environ)
        """,
    )
    expect(project, {"test_apart": "pass"}, env={"PYTHONPATH": ""})


def test_an_environment_without_pytest_is_not_replaced_by_ours(project):
    project.write(".gitignore", ".venv\n")
    make_environment(project.root / ".venv", with_pytest=False)
    project.write("test_a.py", PASSING)
    assert "pytest is not installed" in said(expect(project, {"test_good": "uncertain"}), "test_good")


def test_the_contracts_command_may_be_any_wrapper_and_its_filters_hold(project):
    project.write("lib/answer.py", "")
    project.write("app/test_a.py", "import answer\ndef test_left_out(): pass\n" + PASSING)
    command = f"cd app && PYTHONPATH=../lib {shlex.quote(sys.executable)} -m pytest -k good"
    verdicts = {"app/test_a.py::test_good": "pass", "test_left_out": "skip"}
    expect(project, verdicts, front=f"test_command: {command}")


def test_a_path_reaches_files_that_pytest_would_not_find_and_imports_no_others(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\naddopts = --ignore=tests/slow\n")
    project.write("tests/test_unbound.py", "open('imported', 'w').close()\n")
    project.write("service/pyproject.toml", "[tool.pytest.ini_options]\npython_functions = ['check_*']\n")
    project.write("service/test_own.py", "def check_it(): pass\n")
    files = ["tests/test_a.py", "tests/odd_name.py", "tests/slow/test_c.py", "extra/test_b.py"]
    for file in files:
        project.write(file, PASSING)
    selectors = [*(f"{file}::test_good" for file in files), "service/test_own.py::check_it"]
    expect(project, dict.fromkeys(selectors, "pass"))
    assert not (project.root / "imported").exists()


def test_a_package_confines_a_selector_to_a_folder(project, batch):
    project.write("one/test_a.py", PASSING)
    project.write("two/test_b.py", "def test_good(): assert False\n")
    queries = [Query("test_good", package) for package in ("one", "two/", "three")]
    records = runner.run(batch(dict.fromkeys(queries, 60))).records
    assert [[each.outcome for each in records[query]] for query in queries] == [["passed"], ["failed"], []]
    assert runner.claims(Tree(project.root), [*queries, Query("TestInGo")]) == set(queries[:2])


def test_listing_names_each_test_once_and_runs_none(project, batch):
    project.write(
        "test_a.py", "import os, pytest\n@pytest.mark.parametrize('n', 'ab')\ndef test_n(n): os.abort()"
    )
    assert runner.list_tests(batch({})) == ["test_a.py::test_n"]
    project.write("conftest.py", "import nowhere\n")
    with pytest.raises(OwedError, match="nowhere"):
        runner.list_tests(batch({}))


def test_the_plugin_is_python_3_8():
    folder = Path(runner.__file__).parent
    for file in (
        folder / "plugin.py",
        folder.parent / "naming.py",
        folder.parents[1] / "runners/matching.py",
    ):
        ast.parse(file.read_text(), feature_version=(3, 8))
