"""How C is read, and C++ on top of it."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from owed.languages.syntax.delimiters import comments_and_strings
from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.nodes import (
    Grammar,
    Named,
    Node,
    Readers,
    by_name,
    each,
    find,
    parent_kind,
    span_of,
)

_WRAPPERS = ("parenthesized_declarator", "reference_declarator", "attributed_declarator")
_TEST_NAME = re.compile(r"^test(?:_(?!(?:set_?up|tear_?down|init|clean_?up)$)|[A-Z])|_test$|(?:^|_)should_")
_GOOGLE_TEST = re.compile(r"(?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+)\s*,\s*(\w+)\s*\)")


def _names(node: Node) -> tuple[str, ...]:
    """`a::B<T>::f` is a, B, f."""
    scope, name = node.field("scope"), node.field("name")
    if name:
        return (*(_names(scope) if scope else ()), *_names(name))
    text = node.text().partition("(")[0] if node.kind() == "operator_cast" else node.text()
    return tuple(re.sub(r"\s+(?!\w)", "", part).strip() for part in text.split("::"))


def _declared(declarator: Node) -> tuple[tuple[str, ...], bool]:
    """The name inside a declarator, and whether it is a function's rather than a pointer's to one."""
    is_function = False
    while declarator.kind().endswith("declarator"):
        kind = declarator.kind()
        inner = declarator.field("declarator")
        if kind in _WRAPPERS:
            inner = next(
                (child for child in declarator.named_children() if "modifier" not in child.kind()), None
            )
        else:
            is_function = kind == "function_declarator"
        if inner is None:
            return (), False
        declarator = inner
    return _names(declarator), is_function


def _function(node: Node) -> Iterable[Named]:
    declarator, stated = node.field("declarator"), node.field("type")
    if not declarator or not (names := _declared(declarator)[0]):
        return
    # The grammar takes `class EXPORT_MACRO Name {...}` for a function that returns a class.
    if (
        declarator.kind() == "identifier"
        and stated
        and stated.kind() in ("class_specifier", "struct_specifier")
    ):
        yield Named(names, "type", node.field("body"))
    elif not stated and (test := _GOOGLE_TEST.fullmatch(declarator.text())):
        yield Named(test.groups(), "function", node.field("body"))
    elif declarator.kind() != "identifier":
        yield Named(names, "function", node.field("body"))


def _declaration(node: Node) -> Iterable[Named]:
    for declarator in node.field_children("declarator"):
        names, is_function = _declared(declarator)
        if names and parent_kind(node) != "friend_declaration":
            yield Named(names, "function" if is_function else "other", variable=True)


def _typedef(node: Node) -> Iterable[Named]:
    stated = node.field("type")
    body, tag = (stated.field("body"), stated.field("name")) if stated else (None, None)
    for declarator in node.field_children("declarator"):
        names = _declared(declarator)[0]
        # `typedef struct a {...} a` is one type, and the struct's reader gives it.
        if names and not (body and tag and names == (tag.text(),)):
            yield Named(names, "type", body)


def _record(node: Node) -> Iterable[Named]:
    name, body = node.field("name"), node.field("body")
    if name and body:
        yield Named(_names(name), "type", body)


def _namespace(node: Node) -> Iterable[Named]:
    if name := node.field("name"):
        yield Named(_names(name), "other", node.field("body"), namespace=True)


_READERS: Readers = {
    **each("struct_specifier union_specifier enum_specifier", _record),
    **each("declaration field_declaration", _declaration),
    **each("preproc_def preproc_function_def enumerator", by_name("other", variable=True)),
    "function_definition": _function,
    "type_definition": _typedef,
}
_CPP_READERS: Readers = {
    **_READERS,
    **each("alias_declaration concept_definition", by_name("type")),
    "class_specifier": _record,
    "namespace_definition": _namespace,
}


def _macro_comments(root: Node) -> Iterator[Span]:
    """The grammar leaves a macro's body, and a comment after it, as one token."""
    for body in find(root, ["preproc_arg"]):
        start = span_of(body).start
        for span in comments_and_strings("macro.m", body.text())[0]:
            yield Span(start + span.start, start + span.end)


def _is_test(function: Definition) -> bool:
    """By its name. A `main` that only calls the tests is none itself."""
    name, text = function.names[-1], function.text
    if name == "main":
        return not re.search(r"(?i)\btest_?\w+\(\)|\bRUN_", text)
    is_bare = re.match(r"[^(]*\(\s*(?:void)?\s*\)", text)
    gives_status = text.startswith("int ")
    return bool(_GOOGLE_TEST.match(text) or (is_bare and (gives_status or _TEST_NAME.search(name))))


_C = Grammar(
    readers=_READERS,
    compared_as="C or C++",
    other_comments=_macro_comments,
    strings="string_literal",
    calls="call_expression",
    names="type_identifier field_identifier statement_identifier",
    is_test=_is_test,
    unit_suffixes=("c", "cc", "cpp", "cxx"),
)
_CPP = replace(
    _C,
    readers=_CPP_READERS,
    overloads=True,
    strings="string_literal raw_string_content",
    calls="call_expression new_expression",
    closures="lambda_expression",
    names=f"{_C.names} namespace_identifier",
)
GRAMMARS = {"c": _C, "cpp": _CPP}
