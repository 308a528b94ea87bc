"""The calls that each function of a file writes, as written: what they mean is worked out elsewhere."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.code.syntax.imports import Import, imports_of
from owed.code.syntax.model import Definition, Span
from owed.code.syntax.nodes import find, span_of
from owed.code.syntax.source import Source

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_SCRIPT = "call_expression new_expression", "arrow_function function_expression generator_function"
_CALLS_AND_CLOSURES = {
    "python": ("call", "lambda"),
    "rust": ("call_expression macro_invocation", "closure_expression"),
    "go": ("call_expression", "func_literal"),
    "java": (
        "method_invocation object_creation_expression explicit_constructor_invocation",
        "lambda_expression",
    ),
    "c": ("call_expression", ""),
    "cpp": ("call_expression new_expression", "lambda_expression"),
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
}
_SEPARATOR = re.compile(r"\s*(?:[?!]?\.|::|->)\s*")
_CHAIN = re.compile(rf"[\w$#]+(?:{_SEPARATOR.pattern}[\w$#]+)*")
_MEMBER = re.compile(r"(?:\.|->)\s*([\w$#]+)$")
_FRESH = re.compile(r"\(?(?:new )?(\w+)\([^()]*\)\)?\.\w+")
_GENERICS = re.compile(r"(?:::)?<[\w\s,:&*<>\[\]']*>")
_IN_MACRO = re.compile(
    r'"(?:\\.|[^"\\])*"|\'"\'|//.*|(\.\s*)?(\w+(?:::\w+)*)(?:::<[^()]*>)?(!?)\s*\(|(\w+)!|\)\s*\('
)
_BINDING_FIELDS = ("name", "left", "pattern", "declarator", "alias", "parameter")
_BINDERS = re.compile(r"parameters$|pattern|^typed_parameter|^reference_declarator|^(?:global|nonlocal)_")
_ONLY_READ = re.compile(
    r"binary|boolean|comparison|keyword_arg|scoped|qualified|import|use_|jsx|invocation|reference$"
    r"|^function_(?:de|item)|^(?:class|method)_de"
)
_INVENTED = (")", "]", "}", ":", '"', "identifier")
UNKNOWN = "?"


class Site(Struct, frozen=True):
    """`chain` is `a.b.c` in parts. It starts with `UNKNOWN` where an expression gives the receiver."""

    chain: tuple[str, ...]
    offset: int
    node: SgNode
    deferred: bool = False
    """In a closure, which may never be called."""
    dotted: bool = False
    fresh: str = ""
    """The `T` of `T().method()`."""

    def hands_over(self, keyword: str | int) -> bool:
        """Whether this argument is there, and is neither a literal nor a function written on the spot."""
        arguments = self.node.field("arguments")
        if not arguments:
            return True
        given = [child for child in arguments.named_children() if "comment" not in child.kind()]
        if any("splat" in child.kind() or "spread" in child.kind() for child in given):
            return True
        if isinstance(keyword, int):
            values = given[keyword : keyword + 1 or None]
        else:
            named = (child for child in given if re.match(rf"{keyword}\s*=(?!=)", child.text()))
            values = [child.field("value") or child for child in named]
        harmless = "lambda|closure|arrow|func|string|literal|none"
        return any(not re.search(harmless, value.kind()) for value in values)


class FileCalls(Source):
    @cached_property
    def functions(self) -> list[Definition]:
        return [each for each in self.definitions if each.kind == "function" and each.body]

    @cached_property
    def imports(self) -> dict[str, list[Import]]:
        """By local name; `*` for those that bring in every name."""
        return imports_of(self._root, self.language or "")

    @cached_property
    def _nodes(self) -> tuple[list[tuple[SgNode, str, Span]], list[str]]:
        calls, closures = _CALLS_AND_CLOSURES[self.language or ""]
        nodes = find(self._root, f"{calls} {closures} ERROR".split())
        return [(node, node.kind(), span_of(node)) for node in nodes], closures.split()

    @cached_property
    def first_error(self) -> int | None:
        return next((span.start for _, kind, span in self._nodes[0] if kind == "ERROR"), None)

    def first_invention(self) -> int | None:
        """Where the grammar made up a missing token, which leaves no `ERROR`. Slow: it reads every node."""
        empty = self._root.find_all(regex="^$")
        return next((span_of(node).start for node in empty if node.kind() in _INVENTED), None)

    def extent(self, function: Definition) -> Span:
        """What runs when it is called. Python works out defaults and decorators beforehand."""
        return function.body if function.body and self.language == "python" else function.span

    @cached_property
    def sites(self) -> dict[int, list[Site]]:
        """By the start of the innermost function that holds them."""
        nodes, closures = self._nodes
        waiting = sorted(
            ((self.extent(each), each) for each in self.functions), key=lambda pair: -pair[0].start
        )
        bodies = {each.body.end for each in self.functions if each.body}
        sites: dict[int, list[Site]] = {}
        around: list[tuple[Span, Definition]] = []
        closure_ends: dict[int, int] = {}
        for node, kind, span in nodes:
            while waiting and waiting[-1][0].start <= span.start:
                around.append(waiting.pop())
            while around and around[-1][0].end <= span.start:
                around.pop()
            if not around or kind == "ERROR":
                continue
            owner = around[-1][1]
            key = owner.span.start
            if kind not in closures:
                deferred = span.start < closure_ends.get(key, 0)
                sites.setdefault(key, []).extend(_sites(node, kind, span.start, deferred))
            elif not (span.end in bodies and owner.body and span.start < owner.body.start):
                closure_ends[key] = max(span.end, closure_ends.get(key, 0))
        return sites

    def uses(self, name: str, within: Span) -> list[tuple[str, int]]:
        """Where a name stands and is not called: as a `binding`, a `value` or a `member`."""
        if name not in self._uses:
            nodes = self._root.find_all(regex=f"^{name.replace('$', '[$]')}$")
            roles = ((_role(node), span_of(node).start) for node in nodes if "identifier" in node.kind())
            self._uses[name] = [(role, offset) for role, offset in roles if role]
        return [use for use in self._uses[name] if within.start <= use[1] < within.end]

    @cached_property
    def _uses(self) -> dict[str, list[tuple[str, int]]]:
        return {}


def _sites(node: SgNode, kind: str, offset: int, deferred: bool) -> Iterator[Site]:
    if kind == "macro_invocation":
        yield from _macro_sites(node, offset, deferred)
        return
    callee = node.field("function") or node.field("constructor") or node.field("type") or node.field("name")
    text = callee.text() if callee else ""
    if kind == "method_invocation" and (receiver := node.field("object")):
        text = f"{receiver.text()}.{text}"
    if text.isidentifier():
        yield Site((text,), offset, node, deferred)
        return
    text = _GENERICS.sub("", text) if "<" in text else text
    if _CHAIN.fullmatch(text):
        yield Site(tuple(_SEPARATOR.split(text)), offset, node, deferred, "." in text or "->" in text)
    elif member := _MEMBER.search(text[-200:]):
        fresh = _FRESH.fullmatch(text)
        yield Site((UNKNOWN, member[1]), offset, node, deferred, True, fresh[1] if fresh else "")
    else:
        yield Site((UNKNOWN,), offset, node, deferred)


def _macro_sites(node: SgNode, offset: int, deferred: bool) -> Iterator[Site]:
    """The grammar leaves a macro's arguments as tokens. Past a macro that is not standard, none is sure."""
    text = node.text()
    for match in _IN_MACRO.finditer(text):
        dot, path, bang, bare = match.groups()
        at = offset + match.start()
        if bang or bare:
            name = (path or bare).rpartition("::")[2]
            yield Site((f"{name}!",), at, node, deferred)
            deferred |= not re.fullmatch(r"e?print(?:ln)?|write(?:ln)?|format|vec|assert\w*|panic|dbg", name)
        elif path:
            chain = (UNKNOWN, path) if dot else tuple(path.split("::"))
            yield Site(chain, at, node, deferred or "|" in text[: match.start()], bool(dot))
        elif match[0].startswith(")"):
            yield Site((UNKNOWN,), at, node, deferred)


def _is(node: SgNode, parent: SgNode, *fields: str) -> bool:
    span = span_of(node)
    return any(span_of(child) == span for field in fields for child in parent.field_children(field))


def _role(node: SgNode) -> str:
    parent = node.parent()
    if parent is None:
        return ""
    kind = parent.kind()
    if _is(node, parent, "function", "constructor") or (
        kind == "method_invocation" and _is(node, parent, "name")
    ):
        return ""
    qualified = kind.startswith(("scoped", "qualified")) and _is(node, parent, "name")
    if qualified or kind == "method_reference" or _is(node, parent, "attribute", "property", "field"):
        outer = parent.parent()
        return "" if outer and _is(parent, outer, "function") else "member"
    if kind == "expression_list" and (outer := parent.parent()):
        return "binding" if _is(parent, outer, "left") else "value"
    if _ONLY_READ.search(kind):
        return "" if _is(node, parent, "name") and "jsx" not in kind else "value"
    if kind == "dotted_name":
        return ""
    if _is(node, parent, "value", "right"):
        return "binding" if kind == "pair_pattern" else "value"
    return "binding" if _BINDERS.search(kind) or _is(node, parent, *_BINDING_FIELDS) else "value"
