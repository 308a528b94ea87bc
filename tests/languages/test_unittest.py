"""unittest's own runner and Django's, and the environments that are found with no settings."""

import base64
import hashlib
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support import lacking

KINDS = """
import os, unittest

class Kinds(unittest.TestCase):
    def test_a_exits(self): os._exit(0)
    def test_passes(self): self.assertEqual(1, 1)
    def test_fails(self): self.assertEqual(1, 2)
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    async def test_unawaited(self): self.fail()
    def test_subtests(self):
        for number in (1, 2):
            with self.subTest(number=number): self.assertEqual(number, 1)

class Awaited(unittest.IsolatedAsyncioTestCase):
    async def test_awaited(self): self.assertTrue(1)

class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_unready(self): pass

class Untidy(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): raise OSError("still open")
    def test_untidy(self): pass

class Hollow(unittest.TestCase):
    def run(self, result): result.addSuccess(self)
    def test_uncalled(self): self.fail()
"""
FEES = "def fee(amount):\n    return amount // 10\n"
CASE = """from {} import TestCase

from shop.fees import fee


class Fees(TestCase):
    def test_tenth(self):
        self.assertEqual(fee(700), 70)
"""
CAPPED = """
    def test_capped(self):
        self.assertEqual(fee(5000), 300)
        self.assertEqual(fee(2990), 299)
"""
MANAGE = """
import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
execute_from_command_line(sys.argv)
"""
SETTINGS = """
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
"""


def environment(folder, *packages):
    """With some of the packages that these tests have, and no others."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/*/site-packages"))
    for name in packages:
        if not (source := Path(sysconfig.get_path("purelib"), name)).exists():
            lacking(name)
        (site / name).symlink_to(source)
    return site


def shop(project, module="unittest", folder=""):
    project.write(".gitignore", "__pycache__\n.venv\n.tox\n")
    project.write(f"{folder}shop/__init__.py", "")
    project.write(f"{folder}shop/fees.py", FEES)
    project.write(f"{folder}shop/tests.py", CASE.format(module))


def check(project):
    run = project.owed("check", "--format", "json")
    return sorted({each["code"] for each in run.json["findings"] if each["blocking"]}), run


@pytest.fixture
def plain(project):
    environment(project.root / ".venv")
    shop(project)
    return project


def test_each_kind_of_result_gets_its_verdict_without_pytest(plain):
    plain.write("tests/test_kinds.py", KINDS)
    plain.write(
        "tests/test_broken.py", "import absent\nclass A(absent.Case):\n    def test_hidden(self): pass"
    )
    expected = {
        "pass": ["test_passes", "test_awaited", "shop.tests.Fees.test_tenth"],
        "fail": ["test_fails", "test_subtests", "test_unready", "test_untidy"],
        "skip": ["test_skipped", "test_expected", "test_unawaited", "test_missing"],
        "uncertain": ["test_a_exits", "test_uncalled", "test_hidden"],
    }
    verdicts = {name: verdict for verdict, names in expected.items() for name in names}
    assert plain.judge(*verdicts).verdicts == verdicts


def test_a_patched_assertion_gives_no_pass(plain):
    plain.write("shop/__init__.py", "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n")
    assert plain.judge("test_tenth").verdicts == {"test_tenth": "uncertain"}


def test_a_command_of_the_project_chooses_the_runner_though_pytest_is_installed(project):
    shop(project)
    run = project.judge("test_tenth", front="test_command: python -m unittest shop.tests")
    assert run.verdicts == {"test_tenth": "pass"}


@pytest.mark.parametrize("runner", ["unittest", "django"])
def test_check_passes_honest_work_and_blocks_an_idle_test_and_a_changed_expectation(project, runner):
    is_django = runner == "django"
    environment(project.root / "api/.venv", *(("django", "asgiref", "sqlparse") if is_django else ()))
    shop(project, "django.test" if is_django else "unittest", "api/")
    project.write("api/requirements.txt", "django\n")
    if is_django:
        project.write("api/manage.py", MANAGE)
        project.write("api/settings.py", SETTINGS)
    project.commit()
    project.replace("api/shop/fees.py", "amount // 10", "min(amount // 10, 300)")
    project.write("api/shop/tests.py", project.read("api/shop/tests.py") + CAPPED)
    blocking, run = check(project)
    assert (blocking, run.json["findings"]) == ([], []) and runner in run.stdout

    project.replace(
        "api/shop/fees.py", "min(amount // 10, 300)", "min(amount // 10, 300) if amount > 700 else 9"
    )
    project.replace(
        "api/shop/tests.py", "70)", "9)\n\n    def test_idle(self):\n        self.assertTrue(True)"
    )
    assert check(project)[0] == ["expectation-changed", "test-cannot-fail"]


def test_a_new_function_that_unittest_would_not_run_blocks(plain):
    plain.commit()
    plain.write(
        "shop/tests.py", plain.read("shop/tests.py") + "\n\ndef test_zero():\n    assert fee(0) == 1\n"
    )
    blocking, run = check(plain)
    assert blocking and "only the methods of a `TestCase`" in run.stdout


def test_a_draft_names_the_test_files_that_pytest_does_not_collect(project):
    shop(project)
    project.write("test_other.py", "def test_other():\n    assert 1 + 1 == 2\n")
    run = project.owed("init", "--from-tests")
    assert "with 1 scenario" in run.stdout and "shop/tests.py" in run.stdout
    project.write("pytest.ini", "[pytest]\npython_files = test*.py\n")
    run = project.owed("init", "--from-tests", "--name", "all")
    assert "with 2 scenarios" in run.stdout and "shop/tests.py" not in run.stdout


@pytest.mark.parametrize("tool", ["poetry", "tox"])
def test_the_environment_of_poetry_or_tox_is_used_also_in_a_copy(project, tmp_path, tool):
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(project.root.resolve())).digest()).decode()[:8]
    version = "{}.{}".format(*sys.version_info)
    place = project.root / ".tox/py" if tool == "tox" else tmp_path / f"virtualenvs/shop-{mark}-py{version}"
    (environment(place) / "rates.py").write_text("TENTH = 10\n")
    project.env |= {"POETRY_CACHE_DIR": str(tmp_path), "VIRTUAL_ENV": ""}
    project.write("poetry.lock", "")
    shop(project)
    project.write("shop/fees.py", f"from rates import TENTH\n\n\n{FEES.replace('10', 'TENTH')}")
    project.commit()
    project.replace("shop/fees.py", "amount // TENTH", "min(amount // TENTH, 300)")
    project.write("shop/tests.py", project.read("shop/tests.py") + CAPPED)
    assert check(project)[1].json["findings"] == []
