from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from owed.languages.syntax.nodes import Named, Readers, by_name, each

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def _method(node: SgNode) -> Iterable[Named]:
    name, receiver = node.field("name"), node.field("receiver")
    if name and receiver and (owner := receiver.find(kind="type_identifier")):
        yield Named((owner.text(), name.text()), "function", node.field("body"))


def _closure(node: SgNode) -> Iterable[Named]:
    yield Named((), "function", scope_only=True)


READERS: Readers = {
    **each("function_declaration method_elem", by_name("function")),
    **each("type_spec type_alias", by_name("type", body="type")),
    **each("const_spec var_spec field_declaration", by_name("other", variable=True)),
    "method_declaration": _method,
    "func_literal": _closure,
}
