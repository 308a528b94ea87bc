"""Putting back pytest's approved settings, plugins and fixtures."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from owed.languages.files import holds_tests
from owed.languages.syntax.source import Source
from owed.languages.versions import (
    Revisions,
    Table,
    merged,
    put_back,
    read_settings,
    table_at,
    text_of,
    value_at,
)

PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_PLUGINS = (("project", "entry-points", "pytest11"), ("tool", "poetry", "plugins", "pytest11"))
_TASKS = ("hatch.envs", "pdm.scripts", "poe", "taskipy", "tox", "pytest_env")
# These say where the code is and how to call a test. None can turn a failure into a pass.
_LOADING = ("pythonpath", "asyncio_mode", "anyio_mode", "markers", "DJANGO_SETTINGS_MODULE")
_PYTEST_SECTIONS = {
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_TEST_TOOLS = frozenset(
    {"pytest", "_pytest", "pluggy", "iniconfig", "py", "mock", "hypothesis", "pytest_asyncio"}
    | {"unittest", "doctest", "coverage", "tox", "nox", "xmlrunner", "nose2"}
)
_PY_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$"
)
_PY_PLUGINS = re.compile(r"pytest_plugins\s*=\s*([\[(][^\])]*|.*)|(?<![\w-])-p[\s\"',]*([\w.]+)")


def test_support(versions: Revisions) -> Iterator[str]:
    """Plugins, tests under other names, and shadows of the runner."""
    for path in filter(_PY_SETTINGS.search, versions.paths):
        text = text_of(versions.approved(path))
        for found in _PY_PLUGINS.findall(text):
            for module in re.findall(r"[\w.]+", " ".join(found)):
                yield from module_files(versions, module)
        for patterns in re.findall(r"^python_files\s*=(.*)", text, re.MULTILINE):
            yield from _matching(versions, re.findall(r"[\w*./-]+", patterns))
    for path in versions.changed:
        if (
            path.endswith((".py", ".pyc", ".so"))
            and versions.approved(path) is None
            and shadows(versions, path)
        ):
            yield path


def _matching(versions: Revisions, patterns: Iterable[str]) -> Iterator[str]:
    for path in versions.changed:
        if any(fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns):
            text = text_of(versions.approved(path) or versions.present(path))
            if re.search(r"^\s*(?:async )?def (?:test|check)", text, re.MULTILINE):
                yield path


def module_files(versions: Revisions, module: str) -> list[str]:
    """Python also imports a module that is there only in compiled form."""
    place = re.escape(module.replace(".", "/"))
    named = re.compile(rf"(?:^|/){place}(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?so)$")
    return list(filter(named.search, versions.paths))


def shadows(versions: Revisions, path: str) -> bool:
    """Whether a new module would be imported in place of the runner's, or of the standard library's."""
    folder, name = posixpath.split(path)
    name = name.partition(".")[0]
    if name in ("__init__", "__main__"):
        folder, name = posixpath.split(folder)
    while folder and not folder.endswith("..") and versions.present(f"{folder}/__init__.py") is not None:
        folder, name = posixpath.split(folder)
    if name in _TEST_TOOLS:
        return not any(versions.approved(each) is not None for each in module_files(versions, name))
    return (
        folder in ("", "src")
        and name in sys.stdlib_module_names
        and path == posixpath.join(folder, f"{name}.py")
    )


def restore_settings(path: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    return merged(path, approved, present, _pyproject if path.endswith(".toml") else _ini)


def _pyproject(old: Table, new: Table) -> None:
    for keys in (("tool", "pytest"), *_PLUGINS, *(("tool", *task.split(".")) for task in _TASKS)):
        put_back(old, new, *keys)


def _ini(old: Table, new: Table) -> None:
    for section in {*old, *new}:
        if section in ("pytest", "tool:pytest") or section.startswith("testenv"):
            put_back(old, new, section)


def plugin_modules(path: str, content: bytes | None) -> set[str]:
    """The modules that one of `PYTHON_MANIFESTS` registers as plugins of pytest."""
    if path.endswith(("setup.py", "setup.cfg")):
        listed = re.search(r"pytest11\W+((?:[\w.-]+\s*=[ \t]*[\w.:]+[\s'\",]*)+)", text_of(content))
        return set(re.findall(r"=\s*([\w.]+)", listed[1])) if listed else set()
    table = read_settings(path, content)
    named = (str(each) for keys in _PLUGINS for each in table_at(table, *keys).values())
    return {module for each in named for module in re.findall(r"[\w.]+", each)[:1]}


def disable_plugins(versions: Revisions) -> Iterator[tuple[str, bytes]]:
    """An installed entry point loads its module whatever the project's files say, so the module gives way."""
    for path in versions.changed:
        if path.endswith(PYTHON_MANIFESTS):
            old, new = (plugin_modules(path, read(path)) for read in (versions.approved, versions.present))
            for module in (each for plugin in new - old for each in _loaded_only_for(versions, plugin)):
                yield from ((file, versions.approved(file) or b"") for file in module_files(versions, module))


def _loaded_only_for(versions: Revisions, plugin: str) -> Iterator[str]:
    """The plugin, and the packages around it that the approved tests would not load themselves."""
    yield plugin
    tests = [text_of(versions.approved(path)) for path in versions.paths if holds_tests(path)]
    while plugin := plugin.rpartition(".")[0]:
        if any(map(re.compile(rf"\b(?:from|import) {re.escape(plugin)}\b").search, tests)):
            return
        yield plugin


def is_plugin(versions: Revisions, path: str) -> bool:
    """Whether the file is in a package that the approved revision gives to pytest as a plugin."""
    if not path.endswith(".py"):
        return False
    names = path.removesuffix(".py").split("/")
    for depth in range(len(names)):
        for manifest in (posixpath.join(*names[:depth], name) for name in PYTHON_MANIFESTS):
            modules = plugin_modules(manifest, versions.approved(manifest))
            if any(module.partition(".")[0] in names[depth : depth + 2] for module in modules):
                return True
    return False


def relax(versions: Revisions, path: str, content: bytes | None, output: str) -> bytes | None:
    if posixpath.basename(path) == "conftest.py":
        return _with_new_fixtures(content, text_of(versions.present(path)), output)
    return _with_loading_settings(path, content, versions.present(path))


def _with_loading_settings(path: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    """The approved settings of pytest, with those of the present ones that it may need to load the code."""
    name = path.rpartition("/")[2]
    if name not in (*_PYTEST_SECTIONS, "pyproject.toml", "pytest.toml", ".pytest.toml"):
        return approved
    homes = [("tool", "pytest", "ini_options"), ("tool", "pytest"), (_PYTEST_SECTIONS.get(name, "pytest"),)]

    def keep(now: Table, settings: Table) -> None:
        for home in homes:
            for key in _LOADING:
                if value_at(now, *home, key) is not None:
                    put_back(now, settings, *home, key)

    return merged(path, present, approved, keep)


def _with_new_fixtures(approved: bytes | None, present: str, output: str) -> bytes | None:
    """The fixtures that an approved test asks for in vain, with what they use, and no hook."""
    missing = set(re.findall(r"fixture '(\w+)' not found", output))
    offered = {
        each.names[0]: each.text
        for each in Source("conftest.py", present).definitions
        if len(each.names) == 1 and not each.names[0].startswith("pytest") and "autouse" not in each.text
        if not re.search(rf"^(?:def |class )?{each.names[0]}\b", text_of(approved), re.MULTILINE)
    }
    wanted = missing & offered.keys()
    if not wanted:
        return approved
    while (
        more := {word for name in wanted for word in re.findall(r"\w+", offered[name])}
        & offered.keys() - wanted
    ):
        wanted |= more
    imports = re.findall(
        r"^(?:import .*|from (?!__future__)\S+ import (?:\([^)]*\)|.*))", present, re.MULTILINE
    )
    added = [*imports, *(text for name, text in offered.items() if name in wanted)]
    return "\n".join([text_of(approved), *added, ""]).encode()
