from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from owed.languages.syntax.nodes import Named, Readers, by_name, parent_kind

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_TYPE_MAKERS = {"NewType", "NamedTuple", "namedtuple", "TypedDict", "Enum", "Literal", "Union", "Annotated"}


def _function(node: SgNode) -> Iterable[Named]:
    if name := node.field("name"):
        is_signature = parent_kind(node) == "decorated_definition" and any(
            before.kind() == "decorator" and before.text().strip().endswith(("@overload", ".overload"))
            for before in node.prev_all()
        )
        yield Named((name.text(),), "function", None if is_signature else node.field("body"))


def _assignment(node: SgNode) -> Iterable[Named]:
    target, value, annotation = node.field("left"), node.field("right"), node.field("type")
    if not target:
        return
    if target.kind() in ("pattern_list", "tuple_pattern"):
        names = [child.text() for child in target.children() if child.kind() == "identifier"]
        yield from (Named((name,), "other", variable=True) for name in names)
    elif target.kind() == "identifier" and value and value.kind() == "lambda":
        yield Named((target.text(),), "function", value.field("body"))
    elif target.kind() == "identifier":
        maker = value and (value.field("function") or value.field("value"))
        is_type = (maker and maker.text().rpartition(".")[2] in _TYPE_MAKERS) or (
            annotation and annotation.text().endswith("TypeAlias")
        )
        yield Named((target.text(),), "type" if is_type else "other", variable=True)


def _alias(node: SgNode) -> Iterable[Named]:
    # The grammar also takes `type(x).name = 1` for an alias.
    name = node.named_children()[0].text().partition("[")[0]
    if name.isidentifier():
        yield Named((name,), "type")


def is_docstring(string: SgNode) -> bool:
    """Any string that stands alone as a statement, unless it computes something."""
    if parent_kind(string) == "concatenated_string":
        string = string.parent() or string
    return parent_kind(string) in ("expression_statement", "block", "module") and not string.find(
        kind="interpolation"
    )


READERS: Readers = {
    "function_definition": _function,
    "class_definition": by_name("type"),
    "assignment": _assignment,
    "type_alias_statement": _alias,
}
