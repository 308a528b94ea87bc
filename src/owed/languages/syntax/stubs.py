"""Tools for making a function return at once, with a constant that fits the type that it states.

Its body stays, so that what it uses stays used. The least likely constant comes first, so that an honest
test notices the first one tried.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.languages.syntax.model import Definition, Edit, Span
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.source import Source

if TYPE_CHECKING:
    from ast_grep_py import SgNode

SOME_NUMBERS = ("7919", "0", "-1")
SOME_FLOATS = ("7919.5", "0.0", "-1.0")
SOME_STRINGS = ('"owed"', '""')
BOOLEANS = ("true", "false")


class Constants(Struct, frozen=True):
    values: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    """These may well not build."""
    varied: bool = True
    """Whether a test that expects any one result must disagree with one of `values`."""


NO_CONSTANTS = Constants(varied=False)


def split(text: str, separator: str = ",") -> list[str]:
    """The parts between those separators that are in no brackets."""
    parts, depth = [""], 0
    for token in re.findall(r""""(?:\\.|[^"\\])*"|[-=]>|[\s\S]""", text):
        depth += (token in ("(", "[", "{", "<")) - (token in (")", "]", "}", ">"))
        if token == separator and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def generic_parts(stated: str) -> tuple[str, list[str]]:
    """`a.Name[x, y]` or `a::Name<x, y>` as its name and arguments."""
    match = re.fullmatch(r"(?:\w*(?:\.|::))*(\w+)\s*(?:[\[<](.*)[\]>])?", stated.strip(), re.DOTALL)
    return (match[1], split(match[2] or "")) if match else ("", [])


def either(parts: Sequence[Constants]) -> Constants:
    """Every member of a union has its turn before any has a second."""
    turns = (part.values[turn] for turn in range(3) for part in parts if turn < len(part.values))
    return Constants(tuple(dict.fromkeys(turns)))


def together(parts: Sequence[Constants], shape: str) -> Constants:
    if not all(part.values for part in parts):
        return NO_CONSTANTS
    rows = (", ".join(part.values[turn % len(part.values)] for part in parts) for turn in range(3))
    return Constants(tuple(dict.fromkeys(map(shape.format, rows))), varied=all(part.varied for part in parts))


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


def stubbed(found: Definition, at: Span, shape: str, raising: str, made: Constants, void: bool) -> Function:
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


def own_nodes(body: SgNode, kind: str, functions: str) -> list[SgNode]:
    """The nodes of a kind that are not in an inner function."""
    inner = [span_of(node) for node in find(body, functions.split())]
    return [
        node
        for node in find(body, [kind])
        if not any(span.start <= span_of(node).start < span.end for span in inner)
    ]


def inferred_type(values: Iterable[SgNode | None], types: dict[str, str], nothing: str) -> str:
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


def returned_values(body: SgNode, functions: str) -> list[SgNode | None]:
    return [
        next(iter(node.named_children()), None) for node in own_nodes(body, "return_statement", functions)
    ]


def echoing(made: Constants, node: SgNode, shape: str) -> Constants:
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


def opening(source: Source, body: SgNode) -> tuple[Span, str]:
    """The place after a body's brace, and what sets a first statement off from it."""
    at = span_of(body).start + 1
    gap = re.compile(r"(?:[ \t]*(\r?\n))+([ \t]*)").match(source.text, at)
    return Span(at, at), gap[1] + gap[2] if gap else " "
