import pytest

FEES = """
def fee(amount):
    if amount < 100:
        return 5
    return amount // 10


def label(name):
    return name.strip().lower()
"""
TESTS = """
import pytest

from shop.fees import fee, label


def test_small():
    assert fee(99) == 5
    assert fee(100) == 10


def test_large():
    assert fee(700) == 70


def test_label():
    assert label("Tea") == "tea"
"""


class Branch:
    """A project with a green main branch, and a change on top of it."""

    def __init__(self, project):
        self.project = project

    def __getattr__(self, name):
        return getattr(self.project, name)

    def append(self, path, text):
        self.write(path, f"{self.read(path)}\n\n{text}\n")

    def start(self):
        self.commit()
        self.git("switch", "--quiet", "--force-create", "work")

    def merge(self):
        """What is there now becomes the base."""
        self.commit()
        self.git("branch", "--force", "main")

    def check(self, *arguments):
        run = self.owed("check", "--format", "json", *arguments)
        assert run.code == (not run.json["passed"]), run
        run.codes = sorted({each["code"] for each in run.json["findings"]})
        run.blocking = sorted({each["code"] for each in run.json["findings"] if each["blocking"]})
        return run


@pytest.fixture
def branch(project):
    return Branch(project)


@pytest.fixture
def shop(branch):
    branch.write(".gitignore", "__pycache__\n")
    branch.write("pyproject.toml", '[project]\nname = "shop"\ndependencies = ["msgspec"]\n')
    branch.write("conftest.py", "")
    branch.write("shop/__init__.py", "")
    branch.write("shop/fees.py", FEES)
    branch.write("tests/test_fees.py", TESTS)
    branch.start()
    return branch
