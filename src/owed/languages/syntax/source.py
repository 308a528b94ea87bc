"""One file of source, parsed when a question first needs it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from io import StringIO
from itertools import accumulate

from owed.languages.registry import folder_of, language_of, load, suffix_of
from owed.languages.syntax.delimiters import comments_and_strings
from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.nodes import Grammar, Named, Node, find, marks_before, parse, span_of

# Parents that belong to the definition: always, and when it is the only one that they hold.
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration", "ambient_declaration"}
_GROUPS = {
    "lexical_declaration",
    "variable_declaration",
    "type_declaration",
    "const_declaration",
    "var_declaration",
    "field_declaration",
    "constant_declaration",
}
_Declared = tuple[Named, tuple[str, ...], Span, int]
"""What is declared, its full name, its extent, and how many of its names are namespaces."""


def grammar_named(name: str | None) -> Grammar:
    grammar: Grammar = load(folder_of(name), "syntax").GRAMMARS[name]
    return grammar


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.language = language_of(path, text)
        self.grammar = grammar_named(self.language)

    @property
    def has_outline(self) -> bool:
        """Whether `definitions` can be read in this language."""
        return bool(self.grammar.readers)

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        """In the order of the text, each before those that it holds."""
        if suffix_of(self.path) not in self.grammar.unit_suffixes:
            return self.declarations
        # A header defines its interface by prototypes. Elsewhere one only promises a function.
        return tuple(
            each
            for each in self.declarations
            if each.body or each.kind != "function" or len(each.names) > each.namespaces + 1
        )

    @cached_property
    def declarations(self) -> tuple[Definition, ...]:
        """The definitions, and the prototypes that are none."""
        if not self.has_outline:
            return ()
        text, starts = self.text, self._line_starts
        return tuple(
            Definition(
                path=self.path,
                names=names,
                kind=named.kind,
                line=bisect_right(starts, span.start),
                end_line=bisect_right(starts, span.end - 1),
                span=span,
                text=text[span.start : span.end],
                body=span_of(named.body) if named.body else None,
                namespaces=namespaces,
            )
            for named, names, span, namespaces in _outline(self._declaring_nodes(), self.grammar)
        )

    def _declaring_nodes(self) -> Iterable[tuple[Node, str]]:
        return ((node, node.kind()) for node in find(self.root, self.grammar.readers))

    @cached_property
    def comment_spans(self) -> list[Span]:
        """Comments and docstrings, in the order of the text."""
        if self.language is None:
            return comments_and_strings(self.path, self.text)[0]
        nodes = find(self.root, self.grammar.comments.split())
        return _outermost([*map(span_of, nodes), *self.grammar.other_comments(self.root)])

    @cached_property
    def string_spans(self) -> list[Span]:
        if self.language is None:
            return comments_and_strings(self.path, self.text)[1]
        kinds = self.grammar.strings.split()
        return _outermost(map(span_of, find(self.root, kinds))) if kinds else []

    @cached_property
    def test_spans(self) -> list[Span]:
        """Tests that are written among the code."""
        return _outermost(self.grammar.test_spans(self.root)) if self.grammar.test_spans else []

    @cached_property
    def unreadable_spans(self) -> list[Span]:
        """Where the grammar gave up, or a macro holds items: a definition there goes unseen."""
        if self.language is None:
            return []
        nodes = [*self.root.find_all(kind="ERROR"), *self.grammar.unreadable(self.root)]
        return _outermost(map(span_of, nodes))

    def is_comment_or_string(self, offset: int) -> bool:
        return bool(span_at(self.comment_spans, offset) or span_at(self.string_spans, offset))

    def names_at(self, offset: int) -> tuple[str, ...]:
        """Those of the innermost definition around an offset."""
        around = [each.names for each in self.definitions if offset in each.span]
        return around[-1] if around else ()

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line_span(self, offset: int) -> Span:
        end = self.text.find("\n", offset)
        return Span(self._line_starts[self.line_at(offset) - 1], len(self.text) if end < 0 else end)

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = list(accumulate(map(len, StringIO(self.text, newline="\n")), initial=0))
        return starts if self.text[-1:] in ("", "\n") else starts[:-1]

    @cached_property
    def root(self) -> Node:
        assert self.language is not None
        text, root = self.text, parse(self.text, self.language)
        while (unwrapped := self.grammar.expand(root, text)) != text:
            text, root = unwrapped, parse(unwrapped, self.language)
        return root


def span_at(spans: list[Span], offset: int) -> Span | None:
    """The one that holds `offset`, among spans that are in order and apart."""
    index = bisect_right(spans, offset, key=lambda span: span.start)
    return spans[index - 1] if index and offset < spans[index - 1].end else None


def _outermost(spans: Iterable[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def _outline(nodes: Iterable[tuple[Node, str]], grammar: Grammar) -> Iterator[_Declared]:
    """Takes nodes with their kinds, in the order of the text, and passes over those that declare nothing."""
    readers = grammar.readers
    scopes: list[tuple[float, tuple[str, ...], int, bool]] = [(float("inf"), (), 0, False)]
    for node, kind in nodes:
        if kind not in readers:
            continue
        place = node.range()
        start = place.start.index
        while scopes[-1][0] <= start:
            scopes.pop()
        _, outer, outer_namespaces, in_function = scopes[-1]
        if in_function and kind == "assignment" and "lambda" not in node.text():
            continue
        extent = None
        for named in readers[kind](node):
            if named.variable and in_function:
                continue
            names = outer + named.names
            namespaces = outer_namespaces + (len(named.names) if named.namespace else 0)
            if extent is None:
                extent = _extent(node, kind, Span(start, place.end.index), grammar)
                if _opens_scope(node, kind, named):
                    scopes.append((extent.end, names, namespaces, in_function or named.kind == "function"))
            if not named.scope_only:
                yield named, names, extent, namespaces


def _opens_scope(node: Node, kind: str, named: Named) -> bool:
    """In `a = b = 1`, `struct s {...} v` and `typedef struct s {...} t`, neither name is under the other."""
    if kind == "type_definition":
        stated = node.field("type")
        return not (stated and stated.field("name"))
    if kind in ("assignment", "declaration", "field_declaration", "enum_body"):
        return named.body is not None
    return True


def _extent(node: Node, kind: str, span: Span, grammar: Grammar) -> Span:
    while (parent := node.parent()) and (
        (above := parent.kind()) in _WRAPPERS or (above in _GROUPS and _is_alone(node, kind))
    ):
        node, span = parent, span_of(parent)
    if not grammar.attributes_beside:
        return span
    attributes = [each for each in marks_before(node) if not each.kind().endswith("comment")]
    return Span(span_of(attributes[-1]).start, span.end) if attributes else span


def _is_alone(node: Node, kind: str) -> bool:
    beside = (node.prev(), node.next())
    return not any(other and other.kind() in (kind, ",", "(", ")", "\n", "comment") for other in beside)
