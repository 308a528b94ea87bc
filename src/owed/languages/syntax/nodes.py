"""`Grammar`, which says how to read a language, and small tools over ast-grep's nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from owed.languages.syntax.model import Definition, Import, Kind, Span

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Imports = Iterator[tuple[str, Import]]
"""Each by the name that it brings in."""
TitledTest = tuple[tuple[str, ...], "SgNode", str]
"""The titles from the outermost suite inwards, the call that declares the test, and its body."""


class Named(Struct, frozen=True):
    """What one node declares. A `scope` or `namespace` lends its name to what it holds."""

    names: tuple[str, ...]
    kind: Kind
    body: SgNode | None = None
    variable: bool = False
    """Then it is no definition inside a function."""
    scope_only: bool = False
    namespace: bool = False


Reader = Callable[["SgNode"], Iterable[Named]]
Readers = Mapping[str, Reader]


def nothing(*_: object) -> tuple[()]:
    return ()


def never(*_: object) -> bool:
    return False


class Grammar(Struct, frozen=True, kw_only=True):
    """Kinds of node are ast-grep's, with spaces between them. A function of one node is given the root."""

    readers: Readers = {}
    """What each kind of node declares."""
    imports: Mapping[str, Callable[[SgNode], Imports]] = {}
    comments: str = "comment"
    other_comments: Callable[[SgNode], Iterable[Span]] = nothing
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
    expand: Callable[[SgNode, str], str] = lambda _, text: text
    """The text with macros unwrapped. Offsets stay."""
    unreadable: Callable[[SgNode], Iterable[SgNode]] = nothing
    """What may hide a definition, besides syntax errors."""
    other_spelling: Callable[[str], str | None] = lambda _: None
    """A pattern for another way to write a banned piece of code."""

    is_test: Callable[[Definition], bool] = lambda each: (
        each.names[-1].startswith("test") or "@Test" in each.text
    )
    titled_tests: Callable[[SgNode], Iterable[TitledTest]] | None = None
    """Where tests are calls with a title, and not functions."""
    test_spans: Callable[[SgNode], Iterable[Span]] | None = None
    """Where tests are written among the code."""

    # What a formatter may change.
    is_docstring: Callable[[SgNode], bool] = never
    literal: Callable[[SgNode, str], str | None] = lambda _, __: None
    """The one spelling of a string or a number, given its node and its text."""
    optional_semicolons: Literal["none", "between", "after"] = "none"
    ungrouped: str = ""
    """More kinds under which parentheses group nothing."""
    bare_tuples: str = ""
    grouping_pattern: str = ""
    """A pattern that is only parentheses if it has one item."""


def parse(text: str, language: str) -> SgNode:
    from ast_grep_py import SgRoot

    return SgRoot(text, language).root()


def find(root: SgNode, kinds: Iterable[str]) -> list[SgNode]:
    """Nodes of these kinds, each before those that it holds."""
    return root.find_all(any=[{"kind": kind} for kind in kinds])


def span_of(node: SgNode) -> Span:
    extent = node.range()
    return Span(extent.start.index, extent.end.index)


def parent_kind(node: SgNode) -> str:
    parent = node.parent()
    return parent.kind() if parent else ""


def by_name(kind: Kind, *, body: str = "body", variable: bool = False) -> Reader:
    """The reader for a node that has what it declares in its `name` fields."""

    def read(node: SgNode) -> Iterable[Named]:
        for name in node.field_children("name"):
            if name.is_named():
                yield Named((name.text().removeprefix("r#"),), kind, node.field(body), variable)

    return read


def each(kinds: str, reader: Reader) -> Readers:
    return dict.fromkeys(kinds.split(), reader)
