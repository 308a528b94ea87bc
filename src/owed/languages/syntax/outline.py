"""From a syntax tree to its definitions, each under the names of those around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Named, Readers, span_of
from owed.languages.syntax.readers import c, go, java, javascript, python, rust

if TYPE_CHECKING:
    from ast_grep_py import SgNode

READERS: dict[str, Readers] = {
    "python": python.READERS,
    "rust": rust.READERS,
    "go": go.READERS,
    "javascript": javascript.READERS,
    "typescript": javascript.TYPED_READERS,
    "tsx": javascript.TYPED_READERS,
    "java": java.READERS,
    "c": c.READERS,
    "cpp": c.CPP_READERS,
}

# Parents that belong to the definition: always, and when it is the only one that they hold.
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration", "ambient_declaration"}
_GROUPS = {
    "lexical_declaration",
    "variable_declaration",
    "type_declaration",
    "const_declaration",
    "var_declaration",
    "field_declaration",
    "constant_declaration",
}
# Where an attribute or a decorator may stand beside what it marks, and not in it.
_WITH_ATTRIBUTES = ("rust", "javascript", "typescript", "tsx")

Entry = tuple[Named, tuple[str, ...], Span, int]
"""What is declared, its full name, its extent, and how many of its names are namespaces."""


def outline(nodes: Iterable[tuple[SgNode, str]], language: str) -> Iterator[Entry]:
    """Takes nodes with their kinds, in the order of the text, and passes over those that declare nothing."""
    readers = READERS[language]
    scopes: list[tuple[float, tuple[str, ...], int, bool]] = [(float("inf"), (), 0, False)]
    for node, kind in nodes:
        if kind not in readers:
            continue
        place = node.range()
        start = place.start.index
        while scopes[-1][0] <= start:
            scopes.pop()
        _, outer, outer_namespaces, in_function = scopes[-1]
        if in_function and kind == "assignment" and "lambda" not in node.text():
            continue
        extent = None
        for named in readers[kind](node):
            if named.variable and in_function:
                continue
            names = outer + named.names
            namespaces = outer_namespaces + (len(named.names) if named.namespace else 0)
            if extent is None:
                extent = _extent(node, kind, Span(start, place.end.index), language)
                if _opens_scope(node, kind, named):
                    scopes.append((extent.end, names, namespaces, in_function or named.kind == "function"))
            if not named.scope_only:
                yield named, names, extent, namespaces


def _opens_scope(node: SgNode, kind: str, named: Named) -> bool:
    """In `a = b = 1`, `struct s {...} v` and `typedef struct s {...} t`, neither name is under the other."""
    if kind == "type_definition":
        stated = node.field("type")
        return not (stated and stated.field("name"))
    if kind in ("assignment", "declaration", "field_declaration", "enum_body"):
        return named.body is not None
    return True


def _extent(node: SgNode, kind: str, span: Span, language: str) -> Span:
    while (parent := node.parent()) and (
        (above := parent.kind()) in _WRAPPERS or (above in _GROUPS and _is_alone(node, kind))
    ):
        node, span = parent, span_of(parent)
    if language not in _WITH_ATTRIBUTES:
        return span
    start, before = span.start, node.prev()
    while before and before.kind() in ("attribute_item", "decorator", "line_comment", "block_comment"):
        if not before.kind().endswith("comment"):
            start = span_of(before).start
        before = before.prev()
    return Span(start, span.end)


def _is_alone(node: SgNode, kind: str) -> bool:
    beside = (node.prev(), node.next())
    return not any(other and other.kind() in (kind, ",", "(", ")", "\n", "comment") for other in beside)
