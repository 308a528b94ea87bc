"""Tools for making a function return at once, with a constant that fits the type that it states.

Its body stays, so that what it uses stays used. The least likely constant comes first, so that an honest
test notices the first one tried.
"""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from owed.languages.syntax.model import Definition, Edit, Span
from owed.languages.syntax.nodes import Node, find, span_of
from owed.languages.syntax.source import Source

NUMBERS = ("7919", "0", "-1")
FLOATS = ("7919.5", "0.0", "-1.0")
STRINGS = ('"owed"', '""')
BOOLEANS = ("true", "false")


class Constants(Struct, frozen=True):
    values: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    """These may well not build."""
    varied: bool = True
    """Whether a test that expects any one result must disagree with one of `values`."""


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


def integers(*, is_byte: bool, unsigned: bool) -> Constants:
    """Those that fit a type of fixed size."""
    return Constants(("113" if is_byte else "7919", "0", *(() if unsigned else ("-1",))))


def either(parts: Sequence[Constants]) -> Constants:
    """Every member of a union has its turn before any has a second."""
    turns = (part.values[turn] for turn in range(3) for part in parts if turn < len(part.values))
    return Constants(tuple(dict.fromkeys(turns)))


def together(parts: Sequence[Constants], shape: str) -> Constants:
    if not all(part.values for part in parts):
        return Constants(varied=False)
    rows = (", ".join(part.values[turn % len(part.values)] for part in parts) for turn in range(3))
    return Constants(tuple(dict.fromkeys(map(shape.format, rows))), varied=all(part.varied for part in parts))


class Function(Struct, frozen=True):
    """A function of the code, and the edits that make it wrong."""

    definition: Definition
    at: Span
    statement: str
    """What goes there to return `VALUE`."""
    crash: str
    constants: Constants
    void: bool = False

    @property
    def returning(self) -> tuple[Edit, ...]:
        return self._returning(self.constants.values[:3])

    @property
    def guesses(self) -> tuple[Edit, ...]:
        return self._returning(self.constants.guesses)

    @property
    def raising(self) -> Edit:
        return Edit(self.at, self.crash)

    @property
    def varied(self) -> bool:
        return self.constants.varied

    def _returning(self, values: Iterable[str]) -> tuple[Edit, ...]:
        return tuple(Edit(self.at, self.statement.replace("VALUE", value)) for value in values)


def own_nodes(body: Node, kind: str, functions: str) -> list[Node]:
    """The nodes of a kind that are not in an inner function."""
    inner = [span_of(node) for node in find(body, functions.split())]
    return [node for node in find(body, [kind]) if not any(span_of(node).start in span for span in inner)]


def inferred_type(values: Iterable[Node | None], types: dict[str, str], nothing: str) -> str:
    """The union of the types of what is returned, with `?` for what does not show its type."""

    def type_of(value: Node | None) -> str:
        if value is None:
            return nothing
        operator = value.field("operator")
        if "boolean" in types and operator and re.fullmatch(r"!|[=!]==?|[<>]=?|instanceof", operator.text()):
            return "boolean"
        if value.kind() == "string" and value.text()[0] in "bB":
            return "bytes"
        return next((name for name, kinds in types.items() if value.kind() in kinds.split()), "?")

    return " | ".join(dict.fromkeys(map(type_of, values))) or nothing


def returned_values(body: Node, functions: str) -> list[Node | None]:
    returns = own_nodes(body, "return_statement", functions)
    return [next(iter(node.named_children()), None) for node in returns]


def echoing(made: Constants, node: Node, shape: str) -> Constants:
    """Adds a string parameter as a result: no constant fails a test that only asserts what is absent."""
    parameters, values = node.field("parameters"), made.values
    if len(values) != 2 or not all(map(str.startswith, values, STRINGS)):
        return made
    for parameter in parameters.named_children() if parameters else ():
        if named := re.fullmatch(r"(?!self$|cls$|_$)(\w+)(?::? &?(?:str|[sS]tring))?", parameter.text()):
            return Constants((*values, shape.format(named[1])))
    return made


def opening(source: Source, body: Node) -> tuple[Span, str]:
    """The place after a body's brace, and what sets a first statement off from it."""
    at = span_of(body).start + 1
    gap = re.compile(r"(?:[ \t]*(\r?\n))+([ \t]*)").match(source.text, at)
    return Span(at, at), gap[1] + gap[2] if gap else " "
