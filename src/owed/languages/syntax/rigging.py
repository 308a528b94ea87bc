"""Tools for finding rigging patterns: shapes of code that can satisfy a test without doing the work."""

import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from owed.languages.registry import any_language
from owed.languages.syntax.nodes import Node, bare, content, enclosing, find, line_of, parts
from owed.model.facts import RiggingKind

VARIABLES = any_language("runner_variables").pattern
Suspects = Iterator[tuple[RiggingKind, Node]]
_OWN_MARKS = re.compile(rf"(?:{VARIABLES})=?|_owed_gate[\w.]*|owed-witness")
_SELF_COMPARISON = re.compile(r"([\w.]+)(?:===?|>=|<=)\1")


class Rigging(Struct, frozen=True):
    kind: RiggingKind
    line: int
    essence: str
    """The code without its layout, by which it is recognised after a move."""

    @classmethod
    def at(cls, kind: RiggingKind, node: Node) -> "Rigging":
        essence = node.text() if node.kind() == "comment" else re.sub(r"[(),;]", "", bare(node))
        return cls(kind, line_of(node), essence)


def names_a_runner(string: Node) -> bool:
    return _OWN_MARKS.fullmatch(content(string)) is not None


def is_constant(node: Node, truth: bool) -> bool:
    """Whether an expression has that truth value whatever the data."""
    inner, text = parts(node), bare(node)
    if node.kind() in ("parenthesized_expression", "expression_list") and len(inner) == 1:
        return is_constant(inner[0], truth)
    operator = bare(node.field("operator"))
    if len(inner) == 2 and operator in ("or", "||", "and", "&&"):
        either = (operator in ("or", "||")) == truth
        return (any if either else all)(is_constant(each, truth) for each in inner)
    if len(inner) == 1 and node.children()[0].text() in ("not", "!"):
        return is_constant(inner[0], not truth)
    if truth:
        return text in ("True", "true", "1", "bool(1)") or _SELF_COMPARISON.fullmatch(text) is not None
    return text in ("False", "false", "0")


def always_gives(
    function: Node, truth: bool, functions: Collection[str], leaving: str = "return_statement"
) -> bool:
    """Whether a function ends in such a constant, and no node of kind `leaving` gives anything else."""
    body = function.field("body")
    if body is None:
        return False
    if body.kind() not in ("block", "statement_block"):
        return is_constant(body, truth)
    last = parts(body)[-1:]
    while last and last[0].kind() in ("statement_list", "expression_statement"):
        last = parts(last[0])[-1:]
    if not last or not (last[0].kind() == leaving or is_constant(last[0], truth)):
        return False
    returns = (parts(each) for each in find(body, [leaving]) if enclosing(each, functions) == function)
    return all(values and is_constant(values[0], truth) for values in returns)
