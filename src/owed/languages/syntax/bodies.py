"""Rewriting a function so that it returns at once. Its body stays, so that what it uses stays used."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.languages.syntax import constants
from owed.languages.syntax.constants import Constants
from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.source import Source, span_at

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_SCRIPT_FUNCTIONS = (
    "function_declaration generator_function_declaration method_definition arrow_function"
    " function_expression generator_function"
)
_FUNCTIONS = {
    "python": "function_definition lambda",
    "rust": "function_item",
    "go": "function_declaration method_declaration",
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT_FUNCTIONS),
}
LANGUAGES = frozenset(_FUNCTIONS)
_PYTHON_TYPES = {
    "bool": "true false comparison_operator not_operator",
    "int": "integer",
    "float": "float",
    "str": "string concatenated_string",
    "list": "list list_comprehension",
    "dict": "dictionary dictionary_comprehension",
    "None": "none",
}
_SCRIPT_TYPES = {
    "boolean": "true false",
    "number": "number",
    "string": "string template_string",
    "unknown[]": "array",
    "null": "null",
    "undefined": "undefined",
}


class Edit(Struct, frozen=True, order=True):
    span: Span
    text: str


class Function(Struct, frozen=True, kw_only=True):
    definition: Definition
    returning: tuple[Edit, ...]
    """Each makes it return a constant."""
    guesses: tuple[Edit, ...]
    """More of those, which may not build."""
    raising: Edit
    varied: bool
    """Whether a test that expects any one result must disagree with one of `returning`."""
    void: bool


def functions_in(source: Source) -> Iterator[Function]:
    """Those that are no tests."""
    if source.language not in _FUNCTIONS:
        return
    kinds = _FUNCTIONS[source.language].split()
    nodes = find(source.root, kinds)
    by_body = {span_of(body): (node, body) for node in nodes if (body := node.field("body"))}
    for found in source.definitions:
        if found.body in by_body and not span_at(source.test_spans, found.span.start):
            node, body = by_body[found.body]
            if source.language == "python":
                yield _python(source, found, node, body)
            elif source.language in ("rust", "go"):
                yield (_rust if source.language == "rust" else _go)(source, found, node, body)
            else:
                yield _script(source, found, node, body)


def _function(found: Definition, at: Span, shape: str, raising: str, made: Constants, void: bool) -> Function:
    def edits(values: Iterable[str]) -> tuple[Edit, ...]:
        return tuple(Edit(at, shape.replace("VALUE", value)) for value in values)

    return Function(
        definition=found,
        returning=edits(made.values[:3]),
        guesses=edits(made.guesses),
        raising=Edit(at, raising),
        varied=made.varied,
        void=void,
    )


def _own(body: SgNode, kind: str, functions: str) -> list[SgNode]:
    """The nodes of a kind that are not in an inner function."""
    inner = [span_of(node) for node in find(body, functions.split())]
    return [
        node
        for node in find(body, [kind])
        if not any(span.start <= span_of(node).start < span.end for span in inner)
    ]


def _inferred(values: Iterable[SgNode | None], types: dict[str, str], nothing: str) -> str:
    """The union of the types of what is returned, with `?` for what does not show its type."""

    def type_of(value: SgNode | None) -> str:
        if value is None:
            return nothing
        operator = value.field("operator")
        if "boolean" in types and operator and re.fullmatch(r"!|[=!]==?|[<>]=?|instanceof", operator.text()):
            return "boolean"
        if value.kind() == "string" and value.text()[0] in "bB":
            return "bytes"
        return next((name for name, kinds in types.items() if value.kind() in kinds.split()), "?")

    return " | ".join(dict.fromkeys(map(type_of, values))) or nothing


def _returned(body: SgNode, functions: str) -> list[SgNode | None]:
    return [next(iter(node.named_children()), None) for node in _own(body, "return_statement", functions)]


def _echoing(made: Constants, node: SgNode, shape: str) -> Constants:
    """Text may also come back as it went in: no constant troubles a test of what must be absent from it."""
    parameters = node.field("parameters")
    if (
        len(made.values) != 2
        or not made.values[0].startswith('"owed"')
        or not made.values[1].startswith('""')
    ):
        return made
    for parameter in parameters.named_children() if parameters else ():
        if named := re.fullmatch(r"(?!self$|cls$|_$)(\w+)(?::? &?(?:str|[sS]tring))?", parameter.text()):
            return Constants((*made.values, shape.format(named[1])))
    return made


def _opening(source: Source, body: SgNode) -> tuple[Span, str]:
    """The place after a body's brace, and what sets a first statement off from it."""
    at = span_of(body).start + 1
    gap = re.compile(r"(?:[ \t]*(\r?\n))+([ \t]*)").match(source.text, at)
    return Span(at, at), gap[1] + gap[2] if gap else " "


def _python(source: Source, found: Definition, node: SgNode, body: SgNode) -> Function:
    if node.kind() == "lambda":
        made = constants.python(_inferred([body], _PYTHON_TYPES, "None"))
        return _function(found, span_of(body), "VALUE", "1 // 0", made, False)
    statements = [child for child in body.named_children() if child.kind() != "comment"] or [body]
    # The docstring stays first: it may hold the tests.
    documented = len(statements) > 1 and re.match(r"""[rRuU]?["']""", statements[0].text())
    at = span_of(statements[1 if documented else 0]).start
    indent = source.text[source.line_span(at).start : at]
    end = "; " if indent.strip() else ("\r\n" if "\r\n" in source.text else "\n") + indent
    raising = f'raise RuntimeError("owed"){end}'
    if _own(body, "yield", _FUNCTIONS["python"]):
        made = Constants((f"yield {constants.python('').values[0]}; return", "return"))
        return _function(found, Span(at, at), f"VALUE{end}", raising, made, False)
    annotation = node.field("return_type")
    returned = _returned(body, _FUNCTIONS["python"])
    if statements[-1].kind() not in ("return_statement", "raise_statement"):
        returned.append(None)
    stated = annotation.text() if annotation else _inferred(returned, _PYTHON_TYPES, "None")
    void = stated in ("None", "NoReturn")
    made = Constants(("None",)) if void else _echoing(constants.python(stated), node, "str({})")
    return _function(found, Span(at, at), f"return VALUE{end}", raising, made, void)


def _script(source: Source, found: Definition, node: SgNode, body: SgNode) -> Function:
    is_block = body.kind() == "statement_block"
    returned = _returned(body, _SCRIPT_FUNCTIONS) if is_block else [body]
    annotation = node.field("return_type")
    stated = annotation.text().lstrip(": ") if annotation else _inferred(returned, _SCRIPT_TYPES, "void")
    void = stated in ("void", "undefined", "Promise<void>") or stated.startswith("asserts ")
    made = _echoing(constants.script("void" if void else stated), node, "String({})")
    value = "VALUE" if source.language == "javascript" else "(VALUE as never)"
    if stated.startswith("Promise<") and all(child.kind() != "async" for child in node.children()):
        value = f"Promise.resolve({value})"
    if not is_block:
        return _function(found, span_of(body), value, '(() => { throw new Error("owed") })()', made, void)
    at, gap = _opening(source, body)
    action = "return;" if void else f"return {value};"
    if _own(body, "yield_expression", _SCRIPT_FUNCTIONS):
        action, made, void = "{ yield* VALUE; return; }", Constants(('["owed"]', "[]")), False
    # Under a plain `true`, TypeScript would find the rest unreachable.
    start = f"{gap}if (1 > 0) "
    return _function(found, at, start + action, start + 'throw new Error("owed");', made, void)


def _go(source: Source, found: Definition, node: SgNode, body: SgNode) -> Function:
    result = node.field("result")
    results = [result.text()] if result else []
    if result and result.kind() == "parameter_list":
        results = [
            stated.text()
            for each in result.named_children()
            if (stated := each.field("type"))
            for _ in each.field_children("name") or [each]
        ]
    at, gap = _opening(source, body)
    start, made = f"{gap}if true {{ ", constants.go(results)
    made = _echoing(made, node, "{}") if results == ["string"] else made
    action = "return VALUE };" if results else "return };"
    return _function(found, at, start + action, start + 'panic("owed") };', made, not results)


def _rust(source: Source, found: Definition, node: SgNode, body: SgNode) -> Function:
    result = node.field("return_type")
    stated = result.text() if result else "()"
    made = _variants(source, found.names[-2] if stated == "Self" and found.names[1:] else stated)
    at, gap = _opening(source, body)
    for attribute in body.named_children():
        if attribute.kind() == "inner_attribute_item":
            at = Span(span_of(attribute).end, span_of(attribute).end)
    start, made = f"{gap}if true {{ ", made or constants.rust(stated)
    made = _echoing(made, node, "{}.into()") if stated == "String" else made
    return _function(found, at, start + "return VALUE; }", start + 'panic!("owed"); }', made, stated == "()")


def _variants(source: Source, name: str) -> Constants | None:
    """The variants without data, of an enum in the same file."""
    if not any(found.names == (name,) and f"enum {name} {{" in found.text for found in source.definitions):
        return None
    bare = [
        found.symbol
        for found in source.definitions
        if found.names[:-1] == (name,) and found.text.partition("=")[0].strip() == found.names[-1]
    ]
    return Constants(tuple(reversed(bare)), varied=len(bare) > 1)
