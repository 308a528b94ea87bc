"""`Grammar`, which says how to read a language, and small tools over ast-grep's nodes."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from owed.languages.syntax.model import Definition, Import, Kind, Span

# ast-grep is imported by the first parse, so that a command which parses nothing does not load it.
if TYPE_CHECKING:
    from ast_grep_py import SgNode

    Node = SgNode
else:
    Node = object

MARKS = ("attribute_item", "decorator", "line_comment", "block_comment")
Imports = Iterator[tuple[str, Import]]
"""Each by the name that it brings in."""
TitledTest = tuple[tuple[str, ...], Node, str]
"""The titles from the outermost suite inwards, the call that declares the test, and its body."""


class Named(Struct, frozen=True):
    """What one node declares. A `scope` or `namespace` lends its name to what it holds."""

    names: tuple[str, ...]
    kind: Kind
    body: Node | None = None
    variable: bool = False
    """Then it is no definition inside a function."""
    scope_only: bool = False
    namespace: bool = False


Reader = Callable[[Node], Iterable[Named]]
Readers = Mapping[str, Reader]


def nothing(*_: object) -> tuple[()]:
    return ()


def never(*_: object) -> bool:
    return False


class Grammar(Struct, frozen=True, kw_only=True):
    """Kinds of node are ast-grep's, with spaces between them. A function of one node is given the root."""

    readers: Readers = {}
    """What each kind of node declares."""
    imports: Mapping[str, Callable[[Node], Imports]] = {}
    comments: str = "comment"
    other_comments: Callable[[Node], Iterable[Span]] = nothing
    strings: str = ""
    """The literal parts only: what a string interpolates is code."""
    calls: str = ""
    closures: str = ""
    names: str = ""
    """Besides `identifier`."""
    indented: bool = False
    """Whether indentation makes the blocks."""
    attributes_beside: bool = False
    """Whether an attribute or a decorator is a sibling of what it marks."""
    overloads: bool = False
    """Whether the types of the arguments choose among functions of one name."""
    compared_as: str = ""
    """A name shared by grammars between which a function can move and keep its language."""
    unit_suffixes: tuple[str, ...] = ()
    """Files in which a prototype defines nothing, as it does in a header."""
    expand: Callable[[Node, str], str] = lambda _, text: text
    """The text with macros unwrapped. Offsets stay."""
    unreadable: Callable[[Node], Iterable[Node]] = nothing
    """What may hide a definition, besides syntax errors."""
    other_spelling: Callable[[str], str | None] = lambda _: None
    """A pattern for another way to write a banned piece of code."""

    is_test: Callable[[Definition], bool] = lambda each: (
        each.names[-1].startswith("test") or "@Test" in each.text
    )
    titled_tests: Callable[[Node], Iterable[TitledTest]] | None = None
    """Where tests are calls with a title, and not functions."""
    test_spans: Callable[[Node], Iterable[Span]] | None = None
    """Where tests are written among the code."""

    # What a formatter may change.
    is_docstring: Callable[[Node], bool] = never
    literal: Callable[[Node, str], str | None] = lambda _, __: None
    """The one spelling of a string or a number, given its node and its text."""
    optional_semicolons: Literal["none", "between", "after"] = "none"
    ungrouped: str = ""
    """More kinds under which parentheses group nothing."""
    bare_tuples: str = ""
    grouping_pattern: str = ""
    """A pattern that is only parentheses if it has one item."""


def parse(text: str, language: str) -> Node:
    from ast_grep_py import SgRoot

    return SgRoot(text, language).root()


def find(root: Node, kinds: Iterable[str]) -> list[Node]:
    """Nodes of these kinds, each before those that it holds."""
    return root.find_all(any=[{"kind": kind} for kind in kinds])


def span_of(node: Node) -> Span:
    extent = node.range()
    return Span(extent.start.index, extent.end.index)


def line_of(node: Node) -> int:
    return node.range().start.line + 1


def parent_kind(node: Node) -> str:
    parent = node.parent()
    return parent.kind() if parent else ""


def bare(node: Node | None) -> str:
    """The text without comments and spaces, and with one kind of quotes."""
    if node is None:
        return ""
    text = node.text()
    if "#" in text or "/" in text:
        text = "".join(_tokens(node))
    return re.sub(r"['`]", '"', "".join(text.split()))


def _tokens(node: Node) -> Iterator[str]:
    waiting = [node]
    while waiting:
        each = waiting.pop()
        if "comment" in each.kind():
            continue
        if each.is_leaf() or "string" in each.kind():
            yield each.text()
        else:
            waiting += reversed(each.children())


def parts(node: Node | None) -> list[Node]:
    """Its named children, without comments."""
    children = node.children() if node else ()
    return [child for child in children if child.is_named() and "comment" not in child.kind()]


def content(string: Node) -> str:
    return re.sub(r"""^[A-Za-z#]*["'`]+|["'`]+#*$""", "", string.text())


def enclosing(node: Node, kinds: Collection[str]) -> Node | None:
    return next((above for above in node.ancestors() if above.kind() in kinds), None)


def marks_before(node: Node) -> Iterator[Node]:
    """The attributes, decorators and comments that are siblings just above a node, nearest first."""
    while (above := node.prev()) and above.kind() in MARKS:
        yield (node := above)


def by_name(kind: Kind, *, body: str = "body", variable: bool = False) -> Reader:
    """The reader for a node that has what it declares in its `name` fields."""

    def read(node: Node) -> Iterable[Named]:
        for name in node.field_children("name"):
            if name.is_named():
                yield Named((name.text().removeprefix("r#"),), kind, node.field(body), variable)

    return read


def each(kinds: str, reader: Reader) -> Readers:
    return dict.fromkeys(kinds.split(), reader)
