"""How Go is read."""

import re
from collections.abc import Iterable

from owed.languages.syntax.model import Import
from owed.languages.syntax.nodes import Grammar, Imports, Named, Node, Readers, by_name, each

_GO_TEST = re.compile(r"(?!TestMain$)(?:Test|Fuzz|Example|Benchmark)(?![a-z])")


def _import(node: Node) -> Imports:
    *alias, quoted = node.text().split()
    path = quoted.strip('"`')
    yield (alias[0].replace(".", "*") if alias else path.rpartition("/")[2]), Import(path)


def _method(node: Node) -> Iterable[Named]:
    name, receiver = node.field("name"), node.field("receiver")
    if name and receiver and (owner := receiver.find(kind="type_identifier")):
        yield Named((owner.text(), name.text()), "function", node.field("body"))


def _closure(node: Node) -> Iterable[Named]:
    yield Named((), "function", scope_only=True)


_READERS: Readers = {
    **each("function_declaration method_elem", by_name("function")),
    **each("type_spec type_alias", by_name("type", body="type")),
    **each("const_spec var_spec field_declaration", by_name("other", variable=True)),
    "method_declaration": _method,
    "func_literal": _closure,
}
GRAMMARS = {
    "go": Grammar(
        readers=_READERS,
        imports={"import_spec": _import},
        strings="interpreted_string_literal raw_string_literal",
        calls="call_expression",
        closures="func_literal",
        names="type_identifier field_identifier package_identifier",
        is_test=lambda function: bool(_GO_TEST.match(function.names[-1])),
        optional_semicolons="between",
    )
}
