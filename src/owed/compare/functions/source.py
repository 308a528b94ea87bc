"""The dossier of a function in a file of source: its signature, text, calls, constants and control flow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.compare.dossier import Dossier, Facet
from owed.compare.functions.canonical import NUMBERS, STRINGS, Writer, is_prose, kinds, literal
from owed.errors import OwedError
from owed.languages.protocol import titles_with
from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.nodes import Grammar, parent_kind, span_of
from owed.languages.syntax.references import resolve_in
from owed.languages.syntax.source import Source
from owed.state.decoding import decode

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# The field that names what is called.
_CALLS = {
    "call": "function",
    "call_expression": "function",
    "macro_invocation": "macro",
    "method_invocation": "name",
    "object_creation_expression": "type",
    "explicit_constructor_invocation": "constructor",
    "new_expression": "constructor",
}
_MEMBERS = ("attribute", "property", "field", "name")
_WORDS = kinds("true false none null undefined nil nullptr null_literal")
_FLOW = {
    kind: word
    for word, names in {
        "if": "if_statement if_expression elif_clause if_clause conditional_expression ternary_expression",
        "else": "else_clause",
        "loop": "for_statement for_in_statement for_expression for_range_loop enhanced_for_statement"
        " for_in_clause while_statement while_expression loop_expression do_statement",
        "switch": "match_statement match_expression switch_statement switch_expression select_statement"
        " expression_switch_statement type_switch_statement",
        "case": "case_clause match_arm switch_case switch_default switch_label case_statement"
        " expression_case type_case default_case communication_case",
        "try": "try_statement try_with_resources_statement",
        "catch": "except_clause catch_clause",
        "finally": "finally_clause defer_statement",
        "with": "with_statement synchronized_statement",
        "return": "return_statement return_expression co_return_statement",
        "return on error": "try_expression",
        "throw": "raise_statement throw_statement",
        "assert": "assert_statement",
        "break": "break_statement break_expression",
        "continue": "continue_statement continue_expression",
        "goto": "goto_statement fallthrough_statement",
        "yield": "yield yield_expression yield_statement co_yield_statement",
        "await": "await await_expression co_await_expression",
        "go": "go_statement",
    }.items()
    for kind in names.split()
}
_SHORT_CIRCUITS = {"and": "and", "&&": "and", "or": "or", "||": "or", "??": "or else"}
_LIMITATION = "Only the function's own text is compared: not what it calls, nor the names and macros it uses."


class Anatomy(Struct, frozen=True, kw_only=True):
    signature: tuple[str, ...]
    """All that is outside the body, decorators and attributes too."""
    text: tuple[str, ...]
    calls: tuple[str, ...]
    """By the name written, once for each call. Sorted, as are the constants."""
    constants: tuple[str, ...]
    flow: tuple[str, ...]
    """Branches, loops and exits, indented as they nest."""
    parses: bool


def anatomy(source: Source, definition: Definition) -> Anatomy:
    assert definition.body
    grammar, span = source.grammar, definition.span
    whole = _nodes_at(source.root, span)
    signature = Writer(source.text, grammar, without=definition.body)
    for node in whole:
        signature.write(node)
    text = Writer(source.text, grammar)
    for node in _nodes_at(source.root, definition.body):
        text.write(node)
    parts = list(_walk(whole, grammar, 0))
    # Where indentation ends a function, code that does not parse may cut it short.
    reach = len(source.text) - len(source.text[span.end :].lstrip()) if grammar.indented else span.end - 1
    broken = any(bad.start <= reach and bad.end > span.start for bad in source.unreadable_spans)
    return Anatomy(
        signature=signature.lines,
        text=text.lines,
        calls=tuple(sorted(name for node, _ in parts if (name := _called(node)))),
        constants=tuple(sorted(value for node, _ in parts if (value := _constant(node, grammar)))),
        flow=tuple("  " * depth + word for node, depth in parts if (word := _flow(node))),
        parses=not (broken or signature.incomplete or text.incomplete),
    )


def _nodes_at(node: SgNode, span: Span) -> list[SgNode]:
    """The outermost nodes, under this one, that fill a span."""
    while True:
        children = [(span_of(child), child) for child in node.children()]
        around = (
            child for at, child in children if at != span and at.start <= span.start < span.end <= at.end
        )
        if (inner := next(around, None)) is None:
            return [child for at, child in children if span.start <= at.start and at.end <= span.end]
        node = inner


def _walk(nodes: Iterable[SgNode], grammar: Grammar, depth: int) -> Iterator[tuple[SgNode, int]]:
    """Each named node, with the number of control structures around it."""
    for node in nodes:
        if node.is_named() and not is_prose(node, grammar):
            yield node, depth
            yield from _walk(node.children(), grammar, depth + bool(_flow(node)))


def _flow(node: SgNode) -> str | None:
    kind = node.kind()
    if kind in ("boolean_operator", "binary_expression") and (operator := node.field("operator")):
        return _SHORT_CIRCUITS.get(operator.text())
    # Some grammars have no node for an `else`.
    if kind == "block" and (before := node.prev()) and before.kind() == "else":
        return None if parent_kind(node) == "else_clause" else "else"
    return _FLOW.get(kind)


def _constant(node: SgNode, grammar: Grammar) -> str | None:
    kind = node.kind()
    if kind in _WORDS or kind == "boolean_literal":
        return node.text()
    if (kind in STRINGS or kind in NUMBERS) and parent_kind(node) != "concatenated_string":
        return literal(node, grammar)
    return None


def _called(node: SgNode) -> str | None:
    kind = node.kind()
    if kind == "identifier" and parent_kind(node) == "token_tree":
        # The arguments of a macro are bare tokens.
        after = node.next()
        bang = "!" if after and after.kind() == "!" else ""
        after = after.next() if after and bang else after
        is_call = after and after.kind() == "token_tree" and (bang or after.text().startswith("("))
        return node.text() + bang if is_call else None
    if kind not in _CALLS or not (target := node.field(_CALLS[kind]) or node.field("type")):
        return None
    if kind == "method_invocation" and (receiver := node.field("object")):
        return f"{_path(receiver)}.{target.text()}"
    return _path(target) + ("!" if kind == "macro_invocation" else "")


def _path(node: SgNode) -> str:
    """`a.b.c`, with `(...)` for whatever is computed."""
    children = [child for child in node.children() if not child.kind().endswith(("comment", "continuation"))]
    if node.kind() in STRINGS or node.kind() in _CALLS:
        return "(...)"
    if not children:
        return node.text()
    if any(node.field(name) for name in _MEMBERS) or node.kind().startswith("generic"):
        path = "".join(_path(child) for child in children if not child.kind().endswith("arguments"))
        return path.removesuffix("::")
    return "(...)"


def dossier_of(path: str, content: bytes, symbol: str) -> Dossier:
    """`symbol` may end in `@LINE`, to choose among the definitions of one name."""
    source = Source(path, decode(content))
    if not source.has_outline:
        raise OwedError(
            "unsupported-language",
            f"functions cannot be read in {path}. Name an ELF binary, or a file of {titles_with('calls')}.",
        )
    return dossier_from(source, _definition(source, symbol), sha256(content).hexdigest())


def dossier_from(source: Source, definition: Definition, subject_sha256: str) -> Dossier:
    """For a function with a body, in a source that is already parsed."""
    try:
        parts = anatomy(source, definition)
    except RecursionError:
        facets = [Facet(unknown=f"{definition.symbol} nests too deeply to be read")] * 5
    else:
        doubt = "" if parts.parses else f"part of {definition.symbol} does not parse"
        items = (parts.signature, parts.text, parts.calls, parts.constants, parts.flow)
        facets = [Facet(each, partial=doubt) for each in items]
    identity, text, calls, strings_names, cfg = facets
    return Dossier(
        kind="source",
        path=source.path,
        name="::".join(definition.names[definition.namespaces :]),
        language=source.grammar.compared_as or source.language or "",
        subject_sha256=subject_sha256,
        location=f"line {definition.line}",
        limitations=(_LIMITATION,),
        identity=identity,
        text=text,
        calls=calls,
        strings_names=strings_names,
        cfg=cfg,
    )


def _definition(source: Source, symbol: str) -> Definition:
    chosen = re.fullmatch(r"(.+)@([0-9]{1,9})", symbol)
    name = chosen[1] if chosen else symbol
    resolution = resolve_in(source, name)
    if resolution.status == "unknown":
        raise OwedError("unreadable-function", f"{resolution.reason}. Fix the file, or expand the macro.")
    if resolution.status == "missing":
        hint = f"Did you mean {' or '.join(resolution.nearest)}?" if resolution.nearest else "Check the name."
        raise OwedError("unknown-function", f"{resolution.reason}. {hint}")
    functions = [found for found in resolution.definitions if found.kind == "function" and found.body]
    if not functions:
        raise OwedError(
            "not-a-function",
            f"{name}, at {resolution.definitions[0].location}, is no function with a body."
            " Name one, as in PATH::function or PATH::Type::method.",
        )
    matches = [found for found in functions if not chosen or found.line <= int(chosen[2]) <= found.end_line]
    if len(matches) != 1:
        cause = f"defines {name} {len(matches)} times" if matches else f"has no {name} on that line"
        choices = ", ".join(f"{name}@{found.line}" for found in functions)
        raise OwedError("ambiguous-function", f"{source.path} {cause}. Choose one by its line: {choices}.")
    return matches[0]
