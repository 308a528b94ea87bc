"""How Rust is read."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from owed.languages.syntax.model import Import, Span
from owed.languages.syntax.nodes import (
    MARKS,
    Grammar,
    Imports,
    Named,
    Node,
    Readers,
    by_name,
    each,
    find,
    span_of,
)

ATTRIBUTES = ("attribute_item", "inner_attribute_item")
_RUST_TEST = re.compile(r"#\[\s*(?:\w+::)*\w*(?:test|test_case|quickcheck)\s*[(\]]")
_TEST_ATTRIBUTE = re.compile(r"#!?\[(?:(?:\w+::)*(?:test|rstest)[(\]]|cfg\((?:test\)|all\(test,))")
_PASS_THROUGH = re.compile(r"(?:\w+::)*(?:cfg_(?!if\b)\w+|pin_project)!\s*\{")


class Export(Struct, frozen=True):
    """One leaf of a `pub use`, written in the inline module `scope`. A glob's `name` is `*`."""

    scope: tuple[str, ...]
    name: str
    target: tuple[str, ...]


def _impl(node: Node) -> Iterable[Named]:
    subject = node.field("type")
    while subject and (inner := subject.field("type") or subject.field("name") or subject.field("trait")):
        subject = inner
    if subject:
        yield Named((subject.text(),), "other", scope_only=True)


def marked_item(attribute: Node) -> Node | None:
    item = attribute.parent() if attribute.kind() == "inner_attribute_item" else attribute
    while item and item.kind() in MARKS:
        item = item.next()
    return item


def test_spans(root: Node) -> Iterator[Span]:
    """The items that are compiled for tests only."""
    for attribute in find(root, ATTRIBUTES):
        if not _TEST_ATTRIBUTE.match("".join(attribute.text().split())):
            continue
        if item := marked_item(attribute):
            yield Span(span_of(attribute).start, span_of(item).end)


def _item_macros(root: Node) -> list[Node]:
    """Calls of macros that stand where an item could."""
    return [
        call
        for call in root.find_all(kind="macro_invocation")
        if all(node.kind() not in ("block", "const_item", "static_item") for node in call.ancestors())
    ]


def _unwrap_macros(root: Node, text: str) -> str:
    """The text with blanks for the calls of macros that pass their items through. Offsets stay."""
    for call in _item_macros(root):
        span = span_of(call)
        if (opening := _PASS_THROUGH.match(text, span.start)) and text[span.end - 1] == "}":
            blanks = " " * len(opening[0])
            text = f"{text[: span.start]}{blanks}{text[opening.end() : span.end - 1]} {text[span.end :]}"
    return text


def exports(root: Node) -> Iterator[Export]:
    for use in root.find_all(kind="use_declaration", has={"kind": "visibility_modifier"}):
        modules = [node.field("name") for node in reversed(use.ancestors()) if node.kind() == "mod_item"]
        scope = tuple(name.text() for name in modules if name)
        for name, target in _use_leaves(use.field("argument"), ()):
            yield Export(scope, name, target)


def _use_leaves(node: Node | None, prefix: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    if node is None or node.kind().endswith("comment"):
        return
    if node.kind() == "use_list":
        for child in node.named_children():
            yield from _use_leaves(child, prefix)
    elif node.kind() == "scoped_use_list":
        yield from _use_leaves(node.field("list"), prefix + _segments(node.field("path")))
    elif node.kind() == "use_wildcard":
        yield "*", prefix + _segments(node)
    else:
        alias = node.field("alias")
        target = prefix + _segments(node.field("path") if alias else node)
        if prefix and target[-1] == "self":
            target = target[:-1]
        if target:
            yield (alias.text() if alias else target[-1]), target


def _segments(node: Node | None) -> tuple[str, ...]:
    return tuple(re.findall(r"(?:r#)?(\w+)", node.text())) if node else ()


_READERS: Readers = {
    **each("function_item function_signature_item", by_name("function")),
    **each("struct_item enum_item union_item trait_item type_item associated_type", by_name("type")),
    **each("mod_item macro_definition enum_variant field_declaration", by_name("other")),
    **each("const_item static_item", by_name("other", variable=True)),
    "impl_item": _impl,
}


def _import(node: Node) -> Imports:
    for name, target in _use_leaves(node.field("argument"), ()):
        yield name, Import("", target)


GRAMMARS = {
    "rust": Grammar(
        readers=_READERS,
        imports={"use_declaration": _import},
        comments="line_comment block_comment",
        strings="string_content",
        calls="call_expression macro_invocation",
        closures="closure_expression",
        names="type_identifier field_identifier shorthand_field_identifier",
        attributes_beside=True,
        expand=_unwrap_macros,
        unreadable=_item_macros,
        is_test=lambda function: bool(_RUST_TEST.search(function.text.partition("fn ")[0])),
        test_spans=test_spans,
    )
}
