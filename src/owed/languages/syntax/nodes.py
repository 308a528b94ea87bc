"""Small tools over ast-grep's nodes, shared by the readers of each language."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.languages.syntax.model import Kind, Span

if TYPE_CHECKING:
    from ast_grep_py import SgNode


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
