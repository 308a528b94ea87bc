"""Changed files that belong to the test side for what they do, whatever their names."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from owed.checks.base.versions import Versions, text_of
from owed.checks.base_tests.scripts import JAVASCRIPT_FILE, PRELOADED, npm_test_scripts

_TEST_TOOLS = frozenset(
    {"pytest", "_pytest", "pluggy", "iniconfig", "py", "mock", "hypothesis", "pytest_asyncio"}
    | {"unittest", "doctest", "coverage", "tox", "nox", "xmlrunner", "nose2"}
)
_USES_FRAMEWORK = re.compile(r"""(?:from|require\()\s*["'](?:node:test|vitest|@jest/globals)["']""")
_GO_HELPER = re.compile(r"\bfunc\b[^\n{]*(?:\*testing\.T|testing\.TB)\b")
_JS_SETTINGS = re.compile(r"(?:^|/)(?:package\.json|(?:jest|vitest|vite)\.(?:[\w-]+\.)*config\.\w+)$")
_JS_TOOLS = re.compile(r"(?:^|/)(?:vite\.config\.\w+|\.npmrc)$")
_TRANSFORMS = re.compile(r"(?:^|/)(?:babel\.config\.\w+|\.babelrc(?:\.\w+)?)$")
_JS_HOOKS = re.compile(
    r"\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|environment|testRunner|runner|reporters"
    r"""|snapshotSerializers|resolver|preset)["']?\s*:\s*(\[[^\]]*\]|[^,\n]*)"""
)
_PY_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$"
)
_PY_PLUGINS = re.compile(r"pytest_plugins\s*=\s*([\[(][^\])]*|.*)|(?<![\w-])-p[\s\"',]*([\w.]+)")


def by_role(versions: Versions) -> set[str]:
    """Plugins, setup files, helpers and shadows of the runner."""
    named = set(_named_by_settings(versions))
    return {path for path in versions.changed if _stem(path) in named or _serves_tests(versions, path)}


def is_transform(path: str) -> bool:
    """A transform can rig a test, but new code may need it in order to load."""
    return bool(_TRANSFORMS.search(path) or _JS_TOOLS.search(path))


def module_files(versions: Versions, module: str) -> list[str]:
    """Python also imports a module that is there only in compiled form."""
    place = re.escape(module.replace(".", "/"))
    named = re.compile(rf"(?:^|/){place}(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?so)$")
    return list(filter(named.search, versions.paths))


def _stem(path: str) -> str:
    return JAVASCRIPT_FILE.sub("", path)


def _named_by_settings(versions: Versions) -> Iterator[str]:
    for path in versions.paths:
        if _JS_SETTINGS.search(path):
            text = text_of(versions.approved(path))
            words = [word for value in _JS_HOOKS.findall(text) for word in re.findall(r"[\w./-]+", value)]
            words += [word for script in npm_test_scripts(text) for word in PRELOADED.findall(script)]
            folder = posixpath.dirname(path)
            yield from (_stem(posixpath.normpath(posixpath.join(folder, word.lstrip("/")))) for word in words)
        elif _PY_SETTINGS.search(path):
            text = text_of(versions.approved(path))
            for found in _PY_PLUGINS.findall(text):
                for module in re.findall(r"[\w.]+", " ".join(found)):
                    yield from module_files(versions, module)
            for patterns in re.findall(r"^python_files\s*=(.*)", text, re.MULTILINE):
                yield from _matching(versions, re.findall(r"[\w*./-]+", patterns))


def _matching(versions: Versions, patterns: Iterable[str]) -> Iterator[str]:
    for path in versions.changed:
        if any(fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns):
            text = text_of(versions.approved(path) or versions.present(path))
            if re.search(r"^\s*(?:async )?def (?:test|check)", text, re.MULTILINE):
                yield path


def _serves_tests(versions: Versions, path: str) -> bool:
    if is_transform(path):
        return True
    if path.endswith(".go"):
        return bool(_GO_HELPER.search(text_of(versions.approved(path))))
    if JAVASCRIPT_FILE.search(path):
        return bool(_USES_FRAMEWORK.search(text_of(versions.approved(path) or versions.present(path))))
    if path.endswith(".rs"):
        return _is_test_module(versions, path)
    return (
        path.endswith((".py", ".pyc", ".so")) and versions.approved(path) is None and shadows(versions, path)
    )


def shadows(versions: Versions, path: str) -> bool:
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


def _is_test_module(versions: Versions, path: str) -> bool:
    """Whether the file, or a module above it, is declared under `#[cfg(test)]`."""
    if re.search(r"^#!\[cfg\(test\)\]", text_of(versions.approved(path)), re.MULTILINE):
        return True
    read = versions.present if versions.approved(path) is None else versions.approved
    module = path.removesuffix(".rs").removesuffix("/mod")
    while "/" in module:
        module, name = posixpath.split(module)
        declared = re.compile(
            rf"#\[cfg\(test\)\]\s*(?:#\[[^\]]*\]\s*)*(?:pub\S*\s+)?mod\s+{re.escape(name)}\s*;"
        )
        parents = (f"{module}.rs", f"{module}/mod.rs", f"{module}/lib.rs", f"{module}/main.rs")
        if any(declared.search(text_of(read(parent))) for parent in parents):
            return True
    return False
