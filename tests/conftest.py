import pytest
from hypothesis import settings

from support import Project

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path):
    """A project that is not under git."""
    return Project(tmp_path / "project")


@pytest.fixture
def project(folder):
    folder.git("init", "--quiet", "--initial-branch", "main")
    return folder
