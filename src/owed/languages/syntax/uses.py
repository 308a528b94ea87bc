"""How a name is used where it is not called: bound, read as a value, or read as a member."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal

from owed.languages.syntax.nodes import find

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Use = Literal["binding", "value", "member"]

_SCRIPT_NAMES = (
    "property_identifier shorthand_property_identifier shorthand_property_identifier_pattern"
    " statement_identifier"
)
# The kinds of name besides `identifier`.
_NAMES = {
    "python": "",
    "rust": "type_identifier field_identifier shorthand_field_identifier",
    "go": "type_identifier field_identifier package_identifier",
    "java": "type_identifier",
    "c": "type_identifier field_identifier statement_identifier",
    "cpp": "type_identifier field_identifier statement_identifier namespace_identifier",
    "javascript": _SCRIPT_NAMES,
    **dict.fromkeys(("typescript", "tsx"), f"{_SCRIPT_NAMES} type_identifier"),
}
_BINDING_FIELDS = ("name", "left", "pattern", "declarator", "alias", "parameter")
_BINDERS = re.compile(r"parameters$|pattern|^typed_parameter|^reference_declarator|^(?:global|nonlocal)_")
_ONLY_READ = re.compile(
    r"binary|boolean|comparison|keyword_arg|scoped|qualified|import|use_|jsx|invocation|reference$"
    r"|^function_(?:de|item)|^(?:class|method)_de"
)
_OF_VALUES = {"argument_list", "arguments", "return_statement", "comparison_operator", "not_operator"}


def names_below(holder: SgNode, language: str) -> dict[str, list[SgNode]]:
    """Each name's nodes, in the order of the text."""
    names: dict[str, list[SgNode]] = {}
    for node in find(holder, ["identifier", *_NAMES[language].split()]):
        names.setdefault(node.text(), []).append(node)
    return names


def _is(node: SgNode, parent: SgNode, *fields: str) -> bool:
    """Whether it is in one of these fields. Asking for a field's first node is far cheaper than for all."""
    for field in fields:
        if (first := parent.field(field)) and (first == node or node in parent.field_children(field)):
            return True
    return False


def use_of(node: SgNode) -> Use | None:
    parent = node.parent()
    if parent is None:
        return None
    kind = parent.kind()
    if kind in _OF_VALUES:
        return "value"
    if _is(node, parent, "function", "constructor") or (
        kind == "method_invocation" and _is(node, parent, "name")
    ):
        return None
    qualified = kind.startswith(("scoped", "qualified")) and _is(node, parent, "name")
    if qualified or kind == "method_reference" or _is(node, parent, "attribute", "property", "field"):
        outer = parent.parent()
        return None if outer and _is(parent, outer, "function") else "member"
    if kind == "expression_list" and (outer := parent.parent()):
        return "binding" if _is(parent, outer, "left") else "value"
    if _ONLY_READ.search(kind):
        return None if _is(node, parent, "name") and "jsx" not in kind else "value"
    if kind == "dotted_name":
        return None
    if _is(node, parent, "value", "right"):
        return "binding" if kind == "pair_pattern" else "value"
    return "binding" if _BINDERS.search(kind) or _is(node, parent, *_BINDING_FIELDS) else "value"
