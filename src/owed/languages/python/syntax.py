"""How Python is read."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from owed.languages.syntax.model import Import, Span
from owed.languages.syntax.nodes import (
    Grammar,
    Imports,
    Named,
    Node,
    Readers,
    by_name,
    find,
    parent_kind,
    span_of,
)

_TYPE_MAKERS = {"NewType", "NamedTuple", "namedtuple", "TypedDict", "Enum", "Literal", "Union", "Annotated"}


def _function(node: Node) -> Iterable[Named]:
    if name := node.field("name"):
        is_signature = parent_kind(node) == "decorated_definition" and any(
            before.kind() == "decorator" and before.text().strip().endswith(("@overload", ".overload"))
            for before in node.prev_all()
        )
        yield Named((name.text(),), "function", None if is_signature else node.field("body"))


def _assignment(node: Node) -> Iterable[Named]:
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


def _alias(node: Node) -> Iterable[Named]:
    # The grammar also takes `type(x).name = 1` for an alias.
    name = node.named_children()[0].text().partition("[")[0]
    if name.isidentifier():
        yield Named((name,), "type")


def _stands_alone(string: Node) -> bool:
    """Any string that stands alone as a statement, unless it computes something."""
    if parent_kind(string) == "concatenated_string":
        string = string.parent() or string
    return parent_kind(string) in ("expression_statement", "block", "module") and not string.find(
        kind="interpolation"
    )


_READERS: Readers = {
    "function_definition": _function,
    "class_definition": by_name("type"),
    "assignment": _assignment,
    "type_alias_statement": _alias,
}


def docstrings(root: Node) -> Iterator[Span]:
    return map(span_of, filter(_stands_alone, find(root, ["string"])))


def _is_docstring(node: Node) -> bool:
    if node.kind() == "expression_statement" and len(inner := node.children()) == 1:
        node = inner[0]
    if node.kind() not in ("string", "concatenated_string"):
        return False
    parent = node.parent()
    in_tuple = parent and parent.kind() == "expression_statement" and len(parent.children()) > 1
    return not in_tuple and _stands_alone(node)


def _literal(node: Node, text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.unparse(ast.parse(f"({text})", mode="eval"))
    except (SyntaxError, ValueError):
        return text


def read_import(node: Node) -> Imports:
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


def _from_import(sought: str) -> str | None:
    """The other way to write `import module` and `module.name`."""
    if module := re.fullmatch(r"import ([\w.]+)", sought):
        return rf"\bfrom +{re.escape(module[1])}(?:\.\w+)* +import\b"
    if member := re.fullmatch(r"(\w[\w.]*)\.(\w+)\(?", sought):
        others = r"(?:\((?:[\w\s,]|#.*+)*?|[\w ,]*?)"
        return rf"\bfrom +{re.escape(member[1])} +import *{others}\b{member[2]}\b"
    return None


GRAMMARS = {
    "python": Grammar(
        readers=_READERS,
        imports={"import_statement": read_import, "import_from_statement": read_import},
        other_comments=docstrings,
        strings="string_content",
        calls="call",
        closures="lambda",
        indented=True,
        other_spelling=_from_import,
        is_docstring=_is_docstring,
        literal=_literal,
        optional_semicolons="between",
        ungrouped="if_statement elif_clause while_statement for_statement expression_statement block"
        " except_clause with_item",
        bare_tuples="expression_list pattern_list",
        grouping_pattern="tuple_pattern",
    )
}
