"""From a syntax tree to its definitions, each under the names of those around it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.code.syntax.model import Span
from owed.code.syntax.nodes import Named, Readers, find, span_of
from owed.code.syntax.readers import c, go, java, javascript, python, rust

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


class Entry(Struct, frozen=True):
    named: Named
    names: tuple[str, ...]
    span: Span
    namespaces: int
    in_function: bool


def outline(root: SgNode, language: str) -> Iterator[Entry]:
    readers = READERS[language]
    scopes: list[Entry] = []
    for node in find(root, readers):
        start = span_of(node).start
        while scopes and scopes[-1].span.end <= start:
            scopes.pop()
        outer = scopes[-1] if scopes else Entry(Named((), "other"), (), Span(0, 0), 0, False)
        entries = [
            Entry(
                named,
                outer.names + named.names,
                _extent(node),
                outer.namespaces + (len(named.names) if named.namespace else 0),
                outer.in_function or named.kind == "function",
            )
            for named in readers[node.kind()](node)
            if not (named.variable and outer.in_function)
        ]
        yield from (entry for entry in entries if not entry.named.scope_only)
        if entries and _opens_scope(node, entries[0].named):
            scopes.append(entries[0])


def _opens_scope(node: SgNode, named: Named) -> bool:
    """In `a = b = 1`, `struct s {...} v` and `typedef struct s {...} t`, neither name is under the other."""
    if node.kind() == "type_definition":
        stated = node.field("type")
        return not (stated and stated.field("name"))
    if node.kind() in ("assignment", "declaration", "field_declaration", "enum_body"):
        return named.body is not None
    return True


def _extent(node: SgNode) -> Span:
    kind = node.kind()
    while (parent := node.parent()) and (
        parent.kind() in _WRAPPERS or (parent.kind() in _GROUPS and _is_alone(node, kind))
    ):
        node = parent
    span = span_of(node)
    start, before = span.start, node.prev()
    while before and before.kind() in ("attribute_item", "decorator", "line_comment", "block_comment"):
        if not before.kind().endswith("comment"):
            start = span_of(before).start
        before = before.prev()
    return Span(start, span.end)


def _is_alone(node: SgNode, kind: str) -> bool:
    beside = (node.prev(), node.next())
    return not any(other and other.kind() in (kind, ",", "(", ")", "\n", "comment") for other in beside)
