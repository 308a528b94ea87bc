"""The names that a file brings in, and where it says that they come from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.languages.syntax.readers import rust

if TYPE_CHECKING:
    from ast_grep_py import SgNode


class Import(Struct, frozen=True):
    """`names` lead from `module` to what is meant; none for the module itself."""

    module: str
    names: tuple[str, ...] = ()


Found = Iterator[tuple[str, Import]]


def imports_of(nodes: Iterable[tuple[SgNode, str]], language: str) -> dict[str, list[Import]]:
    """Takes nodes with their kinds, and passes over those that import nothing."""
    readers = IMPORT_READERS[language]
    found: dict[str, list[Import]] = {}
    for name, origin in (each for node, kind in nodes if kind in readers for each in readers[kind](node)):
        if origin not in found.setdefault(name, []):
            found[name].append(origin)
    return found


def _python(node: SgNode) -> Found:
    module = node.field("module_name")
    if module and node.text().endswith("*"):
        yield "*", Import(module.text())
    for item in node.field_children("name"):
        name, *alias = item.text().split()
        if module:
            yield (alias or [name])[-1], Import(module.text(), (name,))
        elif alias:
            yield alias[-1], Import(name)
        else:
            yield name.partition(".")[0], Import(name.partition(".")[0])


def _go(node: SgNode) -> Found:
    *alias, quoted = node.text().split()
    path = quoted.strip('"`')
    yield (alias[0].replace(".", "*") if alias else path.rpartition("/")[2]), Import(path)


def _rust(node: SgNode) -> Found:
    for name, target in rust.use_leaves(node.field("argument"), ()):
        yield name, Import("", target)


def _java(node: SgNode) -> Found:
    *path, last = node.text().rstrip("; ").split()[-1].split(".")
    yield last, Import("", tuple(path) if last == "*" else (*path, last))


_FROM = re.compile(r"""(?:import|export)\s*([^'"`;=(]*?)\s*from\s*['"](.+?)['"]""")
_REQUIRE = re.compile(r"""([\w$]+|\{[^{}]*\})\s*=\s*require\(['"](.+?)['"]\)((?:\.[\w$]+)*)$""")


def _script(node: SgNode) -> Found:
    text = node.text()
    if match := _REQUIRE.match(text):
        inner = tuple(match[3].split(".")[1:])
        if not text.startswith("{"):
            yield match[1], Import(match[2], inner)
    elif match := _FROM.match(text):
        inner = ()
        for star, name in re.findall(r"(\*\s*as\s+)?([\w$]+)", match[1].partition("{")[0]):
            yield name, Import(match[2], () if star else ("default",))
    else:
        return
    for item in match[1].partition("{")[2].rstrip("} ").split(","):
        if words := re.findall(r"[\w$]+", item):
            yield words[-1], Import(match[2], (*inner, words[0]))


_SCRIPT = dict.fromkeys(("import_statement", "export_statement", "variable_declarator"), _script)
IMPORT_READERS: dict[str, Mapping[str, Callable[[SgNode], Found]]] = {
    "python": {"import_statement": _python, "import_from_statement": _python},
    "go": {"import_spec": _go},
    "rust": {"use_declaration": _rust},
    "java": {"import_declaration": _java},
    "c": {},
    "cpp": {},
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
}
