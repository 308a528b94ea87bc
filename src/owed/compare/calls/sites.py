"""The calls that each function of a file writes, as written: what they mean is worked out elsewhere."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from owed.languages.protocol import language_named
from owed.languages.syntax.calls import BLANK_OUT, words_in
from owed.languages.syntax.model import Definition, Import, Span
from owed.languages.syntax.nodes import Grammar, Node, find, parts, span_of
from owed.languages.syntax.source import Source

_KEEP_PARENTHESIS = bytes(code if code == ord("(") else kept for code, kept in enumerate(BLANK_OUT))
_SEPARATOR = re.compile(r"\s*(?:[?!]?\.|::|->)\s*")
_CHAIN = re.compile(rf"[\w$#]+(?:{_SEPARATOR.pattern}[\w$#]+)*")
_MEMBER = re.compile(r"(?:\.|->)\s*([\w$#]+)$")
_FRESH = re.compile(r"\(?(?:new )?(\w+)\([^()]*\)\)?\.\w+")
_GENERICS = re.compile(r"(?:::)?<[\w\s,:&*<>\[\]']*>")
_IN_MACRO = re.compile(
    r'"(?:\\.|[^"\\])*"|\'"\'|//.*|(\.\s*)?(\w+(?:::\w+)*)(?:::<[^()]*>)?(!?)\s*\(|(\w+)!|\)\s*\('
)
_INVENTED = (")", "]", "}", ":", '"', "identifier")
_FEW = 50  # Up to so many nodes, placing each costs less than bisecting.
UNKNOWN = "?"
Use = Literal["binding", "value", "member"]
_BINDING_FIELDS = ("name", "left", "pattern", "declarator", "alias", "parameter")
_BINDERS = re.compile(r"parameters$|pattern|^typed_parameter|^reference_declarator|^(?:global|nonlocal)_")
_ONLY_READ = re.compile(
    r"binary|boolean|comparison|keyword_arg|scoped|qualified|import|use_|jsx|invocation|reference$"
    r"|^function_(?:de|item)|^(?:class|method)_de"
)
_OF_VALUES = {"argument_list", "arguments", "return_statement", "comparison_operator", "not_operator"}


class Site(Struct, frozen=True):
    """`chain` is `a.b.c` in parts. It starts with `UNKNOWN` where an expression gives the receiver."""

    chain: tuple[str, ...]
    offset: int
    node: Node
    deferred: bool = False
    """In a closure, which may never be called."""
    dotted: bool = False
    fresh: str = ""
    """The `T` of `T().method()`."""

    @property
    def arguments(self) -> list[Node] | None:
        """`None` in a macro, where the grammar does not tell them apart."""
        listed = self.node.field("arguments")
        return parts(listed) if listed else None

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
    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        language = language_named(self.language)
        assert language.calls
        self.rules, self.family = language.calls, language.name
        """The files of one family call each other by name."""
        self._holders: dict[Span, Node] = {}
        self._names_below: dict[Node, dict[str, list[Node]]] = {}

    @cached_property
    def _nodes(self) -> list[tuple[Node, str]]:
        """All that any question starts from, since each walk of the tree costs a fifth of parsing it."""
        grammar = self.grammar
        kinds = {*grammar.readers, *grammar.imports, *f"{grammar.calls} {grammar.closures} ERROR".split()}
        return [(node, node.kind()) for node in find(self.root, kinds)]

    def _declaring_nodes(self) -> list[tuple[Node, str]]:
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
        readers = self.grammar.imports
        found: dict[str, list[Import]] = {}
        for name, origin in (
            each for node, kind in self._nodes if kind in readers for each in readers[kind](node)
        ):
            if origin not in found.setdefault(name, []):
                found[name].append(origin)
        return found

    @cached_property
    def first_error(self) -> int | None:
        return next((span_of(node).start for node, kind in self._nodes if kind == "ERROR"), None)

    def first_invention(self) -> int | None:
        """Where the grammar made up a missing token, which leaves no `ERROR`. Slow: it reads every node."""
        empty = self.root.find_all(regex="^$")
        return next((span_of(node).start for node in empty if node.kind() in _INVENTED), None)

    def extent(self, function: Definition) -> Span:
        """What runs when it is called."""
        return function.body if function.body and self.rules.early_defaults else function.span

    def sites(self, function: Definition) -> list[Site]:
        """Less those of the functions in it."""
        sites: list[Site] = []
        for node, kind, start, deferred in self._calls.get(function.span.start, ()):
            if kind == "macro_invocation":
                sites += _macro_sites(node, start, deferred)
            else:
                sites.append(_site(node, kind, start, deferred))
        return sites

    @cached_property
    def _calls(self) -> dict[int, list[tuple[Node, str, int, bool]]]:
        """By the start of the innermost function that holds them: node, kind, offset, and if in a closure."""
        calls, closures = set(self.grammar.calls.split()), set(self.grammar.closures.split())
        waiting = [(self.extent(each), each) for each in self.functions]
        waiting.sort(key=lambda pair: -pair[0].start)
        bodies = {each.body.end for each in self.functions if each.body}
        found: defaultdict[int, list[tuple[Node, str, int, bool]]] = defaultdict(list)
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
            if kind in calls:
                found[key].append((node, kind, start, key in closure_ends and start < closure_ends[key]))
            elif not ((end := span_of(node).end) in bodies and owner.body and start < owner.body.start):
                closure_ends[key] = max(end, closure_ends.get(key, 0))
        return found

    def loose_words(self, function: Definition, sites: list[Site]) -> set[str]:
        """Those of its nest that may stand somewhere other than as a callee, or as its own name."""
        text = self.nests[function.span.start][0].text
        if function.text.startswith(self.rules.function_openers):
            # Here a word before a parenthesis is never a value. It keeps that, and so equals no name.
            return set(text.encode().replace(b"(", b"( ").translate(_KEEP_PARENTHESIS).decode().split())
        counts = Counter(words_in(text))
        counts.subtract([function.names[-1], *(site.chain[-1] for site in sites)])
        return {word for word, count in counts.items() if count > 0}

    def uses(self, name: str, function: Definition) -> Iterator[tuple[Use, int]]:
        """Where in a function a name stands and is not called."""
        return ((use, start) for node, start in self._places(name, function.span) if (use := use_of(node)))

    def bindings(self, name: str, function: Definition) -> list[int]:
        """Where in a function a name is given a meaning."""
        places = self._places(name, function.span)
        if self.rules.local_by_assignment:
            # Before a dot it never is, and the text tells that far sooner than the tree.
            text, length = self.text, len(name)
            places = [(node, at) for node, at in places if not text.startswith(".", at + length)]
        return [start for node, start in places if use_of(node) == "binding"]

    def _places(self, name: str, span: Span) -> list[tuple[Node, int]]:
        if span not in self._holders:
            self._holders[span] = self._around(span)
        if (holder := self._holders[span]) not in self._names_below:
            self._names_below[holder] = names_below(holder, self.grammar)
        nodes = self._names_below[holder].get(name, [])
        if len(nodes) > _FEW:
            first, last = (bisect_left(nodes, at, key=_start) for at in (span.start, span.end))
            nodes = nodes[first:last]
        return [(node, start) for node in nodes if span.start <= (start := _start(node)) < span.end]

    def _around(self, span: Span) -> Node:
        """The smallest node that holds all of a definition."""
        node = self._nodes[bisect_left(self._nodes, span.start, key=lambda pair: _start(pair[0]))][0]
        while (_start(node) > span.start or span_of(node).end < span.end) and (parent := node.parent()):
            node = parent
        return node


def _start(node: Node) -> int:
    return node.range().start.index


def _site(node: Node, kind: str, offset: int, deferred: bool) -> Site:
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


def _macro_sites(node: Node, offset: int, deferred: bool) -> Iterator[Site]:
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


def names_below(holder: Node, grammar: Grammar) -> dict[str, list[Node]]:
    """Each name's nodes, in the order of the text."""
    names: dict[str, list[Node]] = {}
    for node in find(holder, ["identifier", *grammar.names.split()]):
        names.setdefault(node.text(), []).append(node)
    return names


def _is(node: Node, parent: Node, *fields: str) -> bool:
    """Whether it is in one of these fields. Asking for a field's first node is far cheaper than for all."""
    for field in fields:
        if (first := parent.field(field)) and (first == node or node in parent.field_children(field)):
            return True
    return False


def use_of(node: Node) -> Use | None:
    parent = node.parent()
    if parent is None:
        return None
    kind = parent.kind()
    if kind in _OF_VALUES:
        return "value"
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
