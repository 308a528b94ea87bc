"""The calls that each function of a file writes, as written: what they mean is worked out elsewhere."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from owed.code.syntax.imports import IMPORT_READERS, Import, imports_of
from owed.code.syntax.model import Definition, Span
from owed.code.syntax.nodes import find, span_of
from owed.code.syntax.outline import READERS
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
_SCRIPT_NAMES = (
    "property_identifier shorthand_property_identifier shorthand_property_identifier_pattern"
    " statement_identifier"
)
# The kinds of name besides `identifier`.
_NAMES = {
    "python": "",
    "rust": "type_identifier field_identifier shorthand_field_identifier",
    "go": "type_identifier field_identifier package_identifier",
    "java": "type_identifier",
    "c": "type_identifier field_identifier statement_identifier",
    "cpp": "type_identifier field_identifier statement_identifier namespace_identifier",
    "javascript": _SCRIPT_NAMES,
    **dict.fromkeys(("typescript", "tsx"), f"{_SCRIPT_NAMES} type_identifier"),
}
_BLANK_OUT = bytes(code if code > 127 or chr(code).isalnum() or code in b"_$" else 32 for code in range(256))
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
Use = Literal["binding", "value", "member"]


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

    @property
    def arguments(self) -> list[SgNode] | None:
        """`None` in a macro, where the grammar does not tell them apart."""
        listed = self.node.field("arguments")
        if listed is None:
            return None
        return [child for child in listed.named_children() if "comment" not in child.kind()]

    def hands_over(self, keyword: str | int) -> bool:
        """Whether this argument is there, and is neither a literal nor a function written on the spot."""
        given = self.arguments
        if given is None or any("splat" in child.kind() or "spread" in child.kind() for child in given):
            return True
        if isinstance(keyword, int):
            values = given[keyword : keyword + 1]
        else:
            named = (child for child in given if re.match(rf"{keyword}\s*=(?!=)", child.text()))
            values = [child.field("value") or child for child in named]
        harmless = "lambda|closure|arrow|func|string|literal|none"
        return any(not re.search(harmless, value.kind()) for value in values)


class FileCalls(Source):
    @cached_property
    def _nodes(self) -> list[tuple[SgNode, str]]:
        """All that any question starts from, since each walk of the tree costs a fifth of parsing it."""
        language = self.language or ""
        calls = " ".join(_CALLS_AND_CLOSURES[language]).split()
        kinds = {*READERS[language], *IMPORT_READERS[language], *calls, "ERROR"}
        return [(node, node.kind()) for node in find(self.root, kinds)]

    def _declaring_nodes(self) -> list[tuple[SgNode, str]]:
        return self._nodes

    @cached_property
    def functions(self) -> list[Definition]:
        return [each for each in self.definitions if each.kind == "function" and each.body]

    @cached_property
    def nests(self) -> dict[int, list[Definition]]:
        """By a function's start: the outermost function around it, or itself, and then all those in that."""
        nests: dict[int, list[Definition]] = {}
        nest: list[Definition] = []
        for each in self.functions:
            if not nest or nest[0].span.end <= each.span.start:
                nest = []
            nest.append(each)
            nests[each.span.start] = nest
        return nests

    @cached_property
    def imports(self) -> dict[str, list[Import]]:
        """By local name; `*` for those that bring in every name."""
        return imports_of(self._nodes, self.language or "")

    @cached_property
    def first_error(self) -> int | None:
        return next((span_of(node).start for node, kind in self._nodes if kind == "ERROR"), None)

    def first_invention(self) -> int | None:
        """Where the grammar made up a missing token, which leaves no `ERROR`. Slow: it reads every node."""
        empty = self.root.find_all(regex="^$")
        return next((span_of(node).start for node in empty if node.kind() in _INVENTED), None)

    def extent(self, function: Definition) -> Span:
        """What runs when it is called. Python works out defaults and decorators beforehand."""
        return function.body if function.body and self.language == "python" else function.span

    @cached_property
    def sites(self) -> dict[int, list[Site]]:
        """By the start of the innermost function that holds them."""
        calls, closures = (kinds.split() for kinds in _CALLS_AND_CLOSURES[self.language or ""])
        waiting = sorted(
            ((self.extent(each), each) for each in self.functions), key=lambda pair: -pair[0].start
        )
        bodies = {each.body.end for each in self.functions if each.body}
        sites: dict[int, list[Site]] = {each.span.start: [] for each in self.functions}
        around: list[tuple[Span, Definition]] = []
        closure_ends: dict[int, int] = {}
        for node, kind in self._nodes:
            if kind not in calls and kind not in closures:
                continue
            start = node.range().start.index
            while waiting and waiting[-1][0].start <= start:
                around.append(waiting.pop())
            while around and around[-1][0].end <= start:
                around.pop()
            if not around:
                continue
            owner = around[-1][1]
            key = owner.span.start
            deferred = start < closure_ends.get(key, 0)
            if kind == "macro_invocation":
                sites[key] += _macro_sites(node, start, deferred)
            elif kind in calls:
                sites[key].append(_site(node, kind, start, deferred))
            elif not ((end := span_of(node).end) in bodies and owner.body and start < owner.body.start):
                closure_ends[key] = max(end, closure_ends.get(key, 0))
        return sites

    @cached_property
    def loose_words(self) -> set[str]:
        """Those that stand somewhere neither as a callee nor as an outermost function's own name."""
        placed = [site.chain[-1] for sites in self.sites.values() for site in sites]
        placed += [nest[0].names[-1] for start, nest in self.nests.items() if nest[0].span.start == start]
        return words_beyond(self.text, placed)

    def uses(self, name: str, within: Span) -> list[tuple[Use, int]]:
        """Where a name stands and is not called."""
        if (name, within) not in self._uses:
            nodes = self._names.get(name, [])
            first, last = (bisect_left(nodes, at, key=_start) for at in (within.start, within.end))
            self._uses[name, within] = [
                (use, _start(node)) for node in nodes[first:last] if (use := _use(node))
            ]
        return self._uses[name, within]

    @cached_property
    def _uses(self) -> dict[tuple[str, Span], list[tuple[Use, int]]]:
        return {}

    @cached_property
    def _names(self) -> dict[str, list[SgNode]]:
        names: dict[str, list[SgNode]] = {}
        for node in find(self.root, ["identifier", *_NAMES[self.language or ""].split()]):
            names.setdefault(node.text(), []).append(node)
        return names


def words_in(text: str) -> list[str]:
    return text.encode().translate(_BLANK_OUT).decode().split()


def words_beyond(text: str, placed: list[str]) -> set[str]:
    """The words that the text holds more often than `placed` does."""
    known = Counter(placed)
    return {word for word, count in Counter(words_in(text)).items() if count > known.get(word, 0)}


def _start(node: SgNode) -> int:
    return node.range().start.index


def _site(node: SgNode, kind: str, offset: int, deferred: bool) -> Site:
    callee = node.field("function") or node.field("constructor") or node.field("type") or node.field("name")
    text = callee.text() if callee else ""
    if kind == "method_invocation" and (receiver := node.field("object")):
        text = f"{receiver.text()}.{text}"
    if text.isidentifier():
        return Site((text,), offset, node, deferred)
    text = _GENERICS.sub("", text) if "<" in text else text
    if _CHAIN.fullmatch(text):
        return Site(tuple(_SEPARATOR.split(text)), offset, node, deferred, "." in text or "->" in text)
    if member := _MEMBER.search(text[-200:]):
        fresh = _FRESH.fullmatch(text)
        return Site((UNKNOWN, member[1]), offset, node, deferred, True, fresh[1] if fresh else "")
    return Site((UNKNOWN,), offset, node, deferred)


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
    for field in fields:
        for child in parent.field_children(field):
            if span_of(child) == span_of(node):
                return True
    return False


def _use(node: SgNode) -> Use | None:
    parent = node.parent()
    if parent is None:
        return None
    kind = parent.kind()
    if _is(node, parent, "function", "constructor") or (
        kind == "method_invocation" and _is(node, parent, "name")
    ):
        return None
    qualified = kind.startswith(("scoped", "qualified")) and _is(node, parent, "name")
    if qualified or kind == "method_reference" or _is(node, parent, "attribute", "property", "field"):
        outer = parent.parent()
        return None if outer and _is(parent, outer, "function") else "member"
    if kind == "expression_list" and (outer := parent.parent()):
        return "binding" if _is(parent, outer, "left") else "value"
    if _ONLY_READ.search(kind):
        return None if _is(node, parent, "name") and "jsx" not in kind else "value"
    if kind == "dotted_name":
        return None
    if _is(node, parent, "value", "right"):
        return "binding" if kind == "pair_pattern" else "value"
    return "binding" if _BINDERS.search(kind) or _is(node, parent, *_BINDING_FIELDS) else "value"
