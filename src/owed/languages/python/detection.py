"""Which of pytest, Django's runner and unittest a project uses, and where its subprojects start."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from owed.languages.files import is_test_side
from owed.languages.python.environments import MANIFESTS as MANIFESTS
from owed.languages.python.environments import (
    find_environment,
    has_pytest,
    locked_project,
    own_environments,
    project_folders,
)
from owed.languages.runners.common import text_or_empty
from owed.repo.tree import Tree

_OWN_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")
SETTINGS_FILES = _OWN_FILES + _SHARED_FILES
_SETTINGS = re.compile(rb"^\[(tool[.:])?pytest\b", re.MULTILINE)
_IMPORTS_PYTEST = re.compile(r"^(?:import|from) pytest\b", re.MULTILINE)
_CASE = re.compile(r"^\s*class \w+\([^)]*TestCase\b", re.MULTILINE)
_SAMPLE = re.compile(r"(?:^|/)(?:example|sample|demo|docs?/|fixtures/)")


def runner_of(tree: Tree) -> str | None:
    """pytest wherever it is set up, or could run the tests as they are."""
    tests = list(filter(is_test_file, tree.files))
    folders = project_folders(tree)
    if has_settings(tree.root):
        return "pytest"
    if not tests:
        return None
    if any(map(has_settings, folders)) or any(path.endswith("conftest.py") for path in tree.files):
        return "pytest"
    places = {(tree.root / path).parent for path in tests}
    homes = {max(each for each in folders if place.is_relative_to(each)) for place in places}
    is_installed, is_django = any(_finds_pytest(tree, each) for each in homes), any(django_starts(tree))
    if is_installed and not is_django:
        return "pytest"
    text = "\n".join(text_or_empty(tree.root / path) for path in tests)
    if _IMPORTS_PYTEST.search(text) or not _CASE.search(text):
        return "pytest"
    if is_installed and not re.search(r"\b(?:django|rest_framework)\.test\b", text):
        return "pytest"
    return "django" if is_django else "unittest"


def django_starts(tree: Tree) -> Iterator[tuple[str, list[str]]]:
    """For each Django project its folder, and the arguments to Python that run its tests."""
    names = ("manage.py", "runtests.py", "run_tests.py")
    own = [path for path in tree.files if path.endswith((*names, "settings.py")) and not _SAMPLE.search(path)]
    texts = {path: text_or_empty(tree.root / path) for path in own}
    scripts = [path for path in own if posixpath.basename(path) in names and "django" in texts[path]]
    test = ["test", "--noinput"]
    if "manage.py" in scripts:
        yield "", ["manage.py", *test]
    elif script := next((path for path in scripts if not path.endswith("manage.py")), None):
        yield "", [script]
    elif projects := [path for path in scripts if not is_test_side(posixpath.dirname(path) + "/")]:
        yield from ((posixpath.dirname(path), ["manage.py", *test]) for path in projects)
    elif settings := [path for path in own if "test" in path and "INSTALLED_APPS" in texts[path]]:
        # An app for other projects has settings only for its tests.
        module = min(settings, key=len).removeprefix("src/").removesuffix(".py").replace("/", ".")
        yield "", ["-m", "django", *test, f"--settings={tree.env.get('DJANGO_SETTINGS_MODULE', module)}"]


def is_test_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.endswith("_test.py") or (name.startswith("test") and name.endswith(".py"))


def has_settings(folder: Path) -> bool:
    if any((folder / name).is_file() for name in _OWN_FILES):
        return True
    shared = (folder / name for name in _SHARED_FILES)
    return any(file.is_file() and _SETTINGS.search(file.read_bytes()) for file in shared)


def has_manifest(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("pyproject.toml", "setup.py"))


def is_own_project(root: Path, folder: Path) -> bool:
    """Whether a folder's tests start in it, though it has no settings for pytest."""
    if folder == root or not any((folder / name).is_file() for name in MANIFESTS) or has_settings(root):
        return False
    if own_environments(folder):
        return True
    is_member = "[tool.uv.workspace]" in text_or_empty(root / "pyproject.toml") or not has_manifest(root)
    is_sample = is_test_side(f"{folder.relative_to(root)}/")
    return is_member and has_manifest(folder) and not (is_sample or (root / "conftest.py").exists())


def _finds_pytest(tree: Tree, folder: Path) -> bool:
    if found := find_environment(folder, tree.env):
        if has_pytest(found) or "system-site-packages = true" not in text_or_empty(found / "pyvenv.cfg"):
            return has_pytest(found)
    elif (locked := locked_project(folder)) and 'name = "pytest"' in text_or_empty(locked / "uv.lock"):
        return True
    python = shutil.which("python3", path=tree.env.get("PATH")) or "/usr/bin/python3"
    prefixes = (Path(python).parents[1], Path(os.environ.get("HOME", folder), ".local"))
    return bool(shutil.which("pytest", path=tree.env.get("PATH"))) or any(map(has_pytest, prefixes))
