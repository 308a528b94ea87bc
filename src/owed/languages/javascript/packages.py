"""Which of a file's imports no `package.json` declares."""

import re
from pathlib import PurePosixPath

from owed.languages.syntax.nodes import content, enclosing, find, line_of
from owed.languages.syntax.source import Source
from owed.languages.versions import read_settings, table_at
from owed.repo.tree import Tree

_LOADS = re.compile(r"""(?:\bfrom|^import|\b(?:require|import)\()\s*$""")
_PACKAGE = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*(?=/|$)")
_LISTS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
# Node's own modules that have a namesake in the registry, which may be installed for another package.
_BUILT_IN = "assert buffer crypto events fs path process punycode querystring stream string_decoder url util"


def undeclared_packages(tree: Tree, source: Source) -> dict[str, int]:
    """Only those that are installed: any other name is an alias or built in, or the tests would not load."""
    folders, declared = PurePosixPath(source.path).parents, set(_BUILT_IN.split())
    for path in filter(tree.files.__contains__, (str(each / "package.json") for each in folders)):
        manifest = read_settings(path, tree.read(path)) or {}
        declared.update([str(manifest.get("name"))], *(table_at(manifest, each) for each in _LISTS))
    found: dict[str, int] = {}
    for string in find(source.root, ["string"]):
        holder = enclosing(string, ("import_statement", "export_statement", "call_expression"))
        before = holder.text().partition(string.text())[0] if holder else ""
        if (
            not _LOADS.search(before)
            or re.match(r"\w+ type\b", before)
            or enclosing(string, ["try_statement"])
        ):
            continue
        name = package[0] if (package := _PACKAGE.match(content(string))) else ""
        places = (tree.root / each / "node_modules" / name for each in folders)
        if name and name not in declared and any(each.exists() for each in places):
            found.setdefault(name, line_of(string))
    return found
