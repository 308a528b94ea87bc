"""How Java is read."""

import re

from owed.languages.syntax.model import Import
from owed.languages.syntax.nodes import Grammar, Imports, Node, Readers, by_name, each

_READERS: Readers = {
    **each("method_declaration constructor_declaration", by_name("function")),
    **each("compact_constructor_declaration annotation_type_element_declaration", by_name("function")),
    **each("class_declaration interface_declaration enum_declaration", by_name("type")),
    **each("record_declaration annotation_type_declaration", by_name("type")),
    **each("variable_declarator enum_constant", by_name("other", variable=True)),
}


def _import(node: Node) -> Imports:
    *path, last = node.text().rstrip("; ").split()[-1].split(".")
    yield last, Import("", tuple(path) if last == "*" else (*path, last))


GRAMMARS = {
    "java": Grammar(
        readers=_READERS,
        overloads=True,
        imports={"import_declaration": _import},
        comments="line_comment block_comment",
        strings="string_literal",
        calls="method_invocation object_creation_expression explicit_constructor_invocation",
        closures="lambda_expression",
        names="type_identifier",
        is_test=lambda each: each.names[-1].startswith("test") or bool(re.search(r"@[\w.]*Test", each.text)),
    )
}
