"""JavaScript, and TypeScript on top of it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from owed.languages.syntax.nodes import Named, Readers, by_name, each, parent_kind

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_BINDINGS = ("variable_declarator", "assignment_expression", "pair", "field_definition")


def _bound(names: tuple[str, ...], value: SgNode | None) -> Named:
    if value and value.kind() in _FUNCTIONS:
        return Named(names, "function", value.field("body"))
    if value and value.kind() == "class":
        return Named(names, "type", value.field("body"))
    return Named(names, "other", variable=True)


def _binding(node: SgNode) -> Iterable[Named]:
    name, value = node.field("name") or node.field("property") or node.field("key"), node.field("value")
    imported = value and value.kind() == "call_expression" and value.text().startswith("require(")
    if name and name.kind().endswith(("identifier", "string")) and not imported:
        yield _bound((name.text().strip("'\""),), value)


def _assignment(node: SgNode) -> Iterable[Named]:
    """`exports.name = ...`, `Type.prototype.name = ...` and `object.name = function`."""
    target, value = node.field("left"), node.field("right")
    if not target or not value or not re.fullmatch(r"[\w$.]+", path := target.text()):
        return
    local = re.sub(r"^(?:(?:module\.)?exports|this)(?:\.|$)", "", path)
    names = tuple(name for name in local.split(".") if name and name != "prototype")
    if not names and (own := value.field("name")):
        names = (own.text(),)
    named = _bound(names, value)
    exported = path.startswith(("exports.", "module.exports.")) and value.kind() != "identifier"
    if names and (named.body or exported or value.kind() == "object"):
        yield named


def _expression(node: SgNode) -> Iterable[Named]:
    """A function that no binding names: it may have a name of its own, and it hides its variables."""
    parent = parent_kind(node)
    if parent in _BINDINGS or parent == "public_field_definition":
        return
    if name := node.field("name"):
        yield Named((name.text(),), "function", node.field("body"))
    elif parent == "export_statement":
        yield Named(("default",), "function", node.field("body"))
    else:
        yield Named((), "function", scope_only=True)


def _members(node: SgNode) -> Iterable[Named]:
    """Those of an enum that are given no value."""
    for name in node.field_children("name"):
        yield Named((name.text(),), "other", variable=True)


READERS: Readers = {
    **each("function_declaration generator_function_declaration method_definition", by_name("function")),
    **each("variable_declarator pair field_definition", _binding),
    **dict.fromkeys(_FUNCTIONS, _expression),
    "class_declaration": by_name("type"),
    "assignment_expression": _assignment,
}
TYPED_READERS: Readers = {
    **{kind: reader for kind, reader in READERS.items() if kind != "field_definition"},
    **each("function_signature method_signature abstract_method_signature", by_name("function")),
    **each("abstract_class_declaration interface_declaration enum_declaration", by_name("type")),
    **each("property_signature enum_assignment", by_name("other", variable=True)),
    "type_alias_declaration": by_name("type", body="value"),
    "enum_body": _members,
    "internal_module": by_name("other"),
    "public_field_definition": _binding,
}
