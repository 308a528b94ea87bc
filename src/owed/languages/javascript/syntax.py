"""How JavaScript is read, and TypeScript on top of it."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from owed.languages.syntax.model import Import, Span
from owed.languages.syntax.nodes import (
    Grammar,
    Imports,
    Named,
    Node,
    Readers,
    TitledTest,
    by_name,
    each,
    parent_kind,
    span_of,
)

_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_BINDINGS = ("variable_declarator", "assignment_expression", "pair", "field_definition")
_FROM = re.compile(r"""(?:import|export)\s*([^'"`;=(]*?)\s*from\s*['"](.+?)['"]""")
_REQUIRE = re.compile(r"""([\w$]+|\{[^{}]*\})\s*=\s*require\(['"](.+?)['"]\)((?:\.[\w$]+)*)$""")
_JS_CALL = re.compile(r"(?:t\.)?[xf]?(it|test|describe|suite)\b")


def _bound(names: tuple[str, ...], value: Node | None) -> Named:
    if value and value.kind() in _FUNCTIONS:
        return Named(names, "function", value.field("body"))
    if value and value.kind() == "class":
        return Named(names, "type", value.field("body"))
    return Named(names, "other", variable=True)


def _binding(node: Node) -> Iterable[Named]:
    name, value = node.field("name") or node.field("property") or node.field("key"), node.field("value")
    imported = value and value.kind() == "call_expression" and value.text().startswith("require(")
    if name and name.kind().endswith(("identifier", "string")) and not imported:
        yield _bound((name.text().strip("'\""),), value)


def _assignment(node: Node) -> Iterable[Named]:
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


def _expression(node: Node) -> Iterable[Named]:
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


def _members(node: Node) -> Iterable[Named]:
    """Those of an enum that are given no value."""
    for name in node.field_children("name"):
        yield Named((name.text(),), "other", variable=True)


_READERS: Readers = {
    **each("function_declaration generator_function_declaration method_definition", by_name("function")),
    **each("variable_declarator pair field_definition", _binding),
    **dict.fromkeys(_FUNCTIONS, _expression),
    "class_declaration": by_name("type"),
    "assignment_expression": _assignment,
}
_TYPED_READERS: Readers = {
    **{kind: reader for kind, reader in _READERS.items() if kind != "field_definition"},
    **each("function_signature method_signature abstract_method_signature", by_name("function")),
    **each("abstract_class_declaration interface_declaration enum_declaration", by_name("type")),
    **each("property_signature enum_assignment", by_name("other", variable=True)),
    "type_alias_declaration": by_name("type", body="value"),
    "enum_body": _members,
    "internal_module": by_name("other"),
    "public_field_definition": _binding,
}


def _import(node: Node) -> Imports:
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


def _titled(root: Node) -> Iterator[TitledTest]:
    around: list[tuple[Span, str]] = []
    for call in root.find_all(kind="call_expression"):
        function, arguments = call.field("function"), call.field("arguments")
        kind = _JS_CALL.match(function.text()) if function else None
        given = arguments.named_children() if arguments and arguments.kind() == "arguments" else []
        if not kind or not given or given[0].kind() not in ("string", "template_string"):
            continue
        span, title = span_of(call), re.sub(r"\\(.)", r"\1", given[0].text()[1:-1])
        around = [*(outer for outer in around if outer[0].end >= span.end), (span, title)]
        if kind[1] in ("it", "test"):
            body = next(filter(None, (each.field("body") for each in given[1:])), None)
            names = tuple(name for _, name in around)
            written = body.text() if body else "".join(each.text() for each in given[1:])
            yield names, call, written


def _literal(node: Node, text: str) -> str | None:
    if node.kind() == "number" and re.fullmatch(r"[0-9]*\.[0-9]*", text):
        return repr(float(text))
    if node.kind() == "string" and parent_kind(node) != "jsx_attribute":
        quotes = {"\\'": "'", '"': '\\"'}
        return '"' + re.sub(r'\\.|"', lambda found: quotes.get(found[0], found[0]), text[1:-1]) + '"'
    if node.kind() == "jsx_text":
        text = re.sub(r"[ \t]*\n[ \t\n]*", " ", re.sub(r"^[ \t]*\n[ \t\n]*|\n[ \t\n]*\Z", "", text))
        return text and repr(text)
    return None


_PLAIN = Grammar(
    readers=_READERS,
    imports=dict.fromkeys(("import_statement", "export_statement", "variable_declarator"), _import),
    strings="string_fragment regex_pattern jsx_text",
    calls="call_expression new_expression",
    closures=" ".join(_FUNCTIONS),
    names="property_identifier shorthand_property_identifier shorthand_property_identifier_pattern"
    " statement_identifier",
    attributes_beside=True,
    titled_tests=_titled,
    literal=_literal,
    optional_semicolons="after",
)
_TSX = replace(
    _PLAIN, readers=_TYPED_READERS, compared_as="typescript", names=f"{_PLAIN.names} type_identifier"
)
GRAMMARS = {
    "javascript": _PLAIN,
    "typescript": replace(_TSX, strings="string_fragment regex_pattern"),
    "tsx": _TSX,
}
