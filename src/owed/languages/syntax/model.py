"""What is read from source. Lines count from 1; offsets count characters of `Source.text`."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Kind = Literal["function", "type", "other"]


class Span(Struct, frozen=True, order=True):
    start: int
    end: int

    def __contains__(self, offset: int) -> bool:
        return self.start <= offset < self.end


class Definition(Struct, frozen=True, kw_only=True):
    """`text`, `span` and the lines take in decorators, attributes and `export`, but no comment above."""

    path: str
    names: tuple[str, ...]
    """From the outermost scope inwards. A method is under its type, wherever it is written."""
    kind: Kind
    line: int
    end_line: int
    span: Span
    text: str
    body: Span | None
    """With its braces, if it has any. `None` for a prototype, an abstract method or a variable."""
    namespaces: int = 0
    """How many of the first names are namespaces, which a reference may leave out."""

    @property
    def symbol(self) -> str:
        return "::".join(self.names)

    @property
    def location(self) -> str:
        return f"{self.path}:{self.line}"


class Resolution(Struct, frozen=True):
    """What a reference names.

    `found`: one definition, or none for a whole file or crate. `overloaded`: several functions.
    `ambiguous`: several definitions, not all functions. `missing`: it is not there.
    `unknown`: the file could not be read there.
    """

    status: Literal["found", "overloaded", "ambiguous", "missing", "unknown"]
    definitions: tuple[Definition, ...] = ()
    reason: str = ""
    nearest: tuple[str, ...] = ()

    @classmethod
    def among(cls, matches: list[Definition]) -> "Resolution":
        """Prototypes and overload signatures give way to what implements them."""
        implemented = {match.kind for match in matches if match.body}
        kept = tuple(match for match in matches if match.body or match.kind not in implemented)
        if len(kept) == 1:
            return cls("found", kept)
        return cls("overloaded" if all(match.kind == "function" for match in kept) else "ambiguous", kept)


class Import(Struct, frozen=True):
    """`names` lead from `module` to what is meant; none for the module itself."""

    module: str
    names: tuple[str, ...] = ()


class Edit(Struct, frozen=True, order=True):
    span: Span
    text: str


def spliced(text: str, changes: Iterable[tuple[Span, str]]) -> str:
    """The text with each span replaced. A span inside an earlier one is skipped."""
    pieces, done = [], 0
    for span, replacement in sorted(changes, key=lambda change: change[0].start):
        if span.start >= done:
            pieces += [text[done : span.start], replacement]
            done = span.end
    return "".join([*pieces, text[done:]])
