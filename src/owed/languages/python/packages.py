"""Which of a file's imports the project's manifests do not provide for."""

import os
import posixpath
import re
import sys
from collections.abc import Iterator

from owed.languages.python.environments import find_environment
from owed.languages.python.syntax import read_import
from owed.languages.syntax.nodes import Node, find, line_of
from owed.languages.syntax.source import Source
from owed.languages.versions import read_settings, table_at, text_of, value_at
from owed.repo.tree import Tree

_OTHER_MANIFEST = re.compile(r"setup\.(?:py|cfg)|Pipfile|environment\.ya?ml|requirements.*\.(?:txt|in)")
_OPTIONAL = re.compile(r"try\b[\s\S]*\bexcept\b|with .*suppress|if .*(?:TYPE_CHECKING|sys\.|platform)")
# In the standard library of some supported Python, but perhaps not of ours.
_STANDARD = {*sys.stdlib_module_names, "annotationlib", "compression", "distutils", "imp", "cgi", "_typeshed"}


def undeclared_packages(tree: Tree, source: Source) -> dict[str, int]:
    own = {part for path in tree.files if "." in path for part in path.partition(".")[0].split("/")}
    found = {name: line for name, line in _imported(source) if name not in _STANDARD and name not in own}
    if not found or (declared := _declared(tree, source.path)) is None:
        return {}
    missing = {name: line for name, line in found.items() if _plain(name) not in declared}
    provided = _modules_of(tree, declared) if missing else set()
    return {name: line for name, line in missing.items() if name not in provided}


def _imported(source: Source) -> Iterator[tuple[str, int]]:
    for node in reversed(find(source.root, ["import_statement", "import_from_statement"])):
        if not _is_optional(node):
            names = (each.module.partition(".")[0] for _, each in read_import(node))
            yield from ((name, line_of(node)) for name in names if name)


def _is_optional(node: Node) -> bool:
    return any(
        each.kind().endswith("_statement") and _OPTIONAL.match(each.text()) for each in node.ancestors()
    )


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _declared(tree: Tree, path: str) -> set[str] | None:
    """By the manifests beside the file and above it. `None` if there is no manifest."""
    texts = []
    for file in tree.files:
        folder, name = posixpath.split(file)
        if not path.startswith(f"{folder.removesuffix('requirements').rstrip('/')}/".lstrip("/")):
            continue
        if name == "pyproject.toml":
            settings = read_settings(file, tree.read(file))
            # Only a package's own code is held to what its users get. A script may use any group.
            is_shipped = posixpath.join(posixpath.dirname(path), "__init__.py") in tree.files
            lists = [value_at(settings, "project", key) for key in ("dependencies", "optional-dependencies")]
            lists.append(list(table_at(settings, "tool", "poetry", "dependencies")))
            texts.append(str(lists if is_shipped else settings))
        elif _OTHER_MANIFEST.fullmatch(name) or (folder.endswith("requirements") and name.endswith(".txt")):
            texts.append(text_of(tree.read(file)))
    return {_plain(word) for text in texts for word in re.findall(r"\w[\w.-]*", text)} if texts else None


def _modules_of(tree: Tree, names: set[str]) -> set[str]:
    """What the installed distributions of these names can be imported as."""
    from importlib.metadata import distributions

    environment = find_environment(tree.root, os.environ)
    sites = [str(each) for each in environment.glob("lib/*/site-packages")] if environment else sys.path
    found = (each for each in distributions(path=sites) if _plain(each.name or "") in names)
    return {file.parts[0].partition(".")[0] for each in found for file in each.files or ()}
