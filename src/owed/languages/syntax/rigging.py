"""Tools for finding rigging patterns: shapes of code that can satisfy a test without doing the work."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from owed.languages.registry import any_language
from owed.languages.syntax.nodes import find

if TYPE_CHECKING:
    from ast_grep_py import SgNode

VARIABLES = any_language("runner_variables").pattern
RiggingKind = Literal["equality", "detection", "patch", "exit"]
_OWN_MARKS = re.compile(rf"(?:{VARIABLES})=?|_owed_gate[\w.]*|owed-witness")
_SELF_COMPARISON = re.compile(r"([\w.]+)(?:===?|>=|<=)\1")


class Rigging(Struct, frozen=True):
    kind: RiggingKind
    line: int
    essence: str
    """The code without its layout, by which it is recognised after a move."""


def rigging_at(kind: RiggingKind, node: SgNode) -> Rigging:
    return Rigging(kind, node.range().start.line + 1, re.sub(r"[(),;]", "", bare(node)))


def bare(node: SgNode | None) -> str:
    """The text without comments and spaces, and with one kind of quotes."""
    if node is None:
        return ""
    text = node.text()
    if "#" in text or "/" in text:
        text = "".join(_tokens(node))
    return re.sub(r"['`]", '"', "".join(text.split()))


def _tokens(node: SgNode) -> Iterator[str]:
    waiting = [node]
    while waiting:
        each = waiting.pop()
        if "comment" in each.kind():
            continue
        if each.is_leaf() or "string" in each.kind():
            yield each.text()
        else:
            waiting += reversed(each.children())


def parts(node: SgNode | None) -> list[SgNode]:
    children = node.children() if node else ()
    return [child for child in children if child.is_named() and "comment" not in child.kind()]


def content(string: SgNode) -> str:
    return re.sub(r"""^[A-Za-z#]*["'`]+|["'`]+#*$""", "", string.text())


def names_a_runner(string: SgNode) -> bool:
    return _OWN_MARKS.fullmatch(content(string)) is not None


def enclosing(node: SgNode, kinds: Collection[str]) -> SgNode | None:
    return next((above for above in node.ancestors() if above.kind() in kinds), None)


def is_constant(node: SgNode, truth: bool) -> bool:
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


def always_gives(body: SgNode | None, truth: bool, *, leaving: str, functions: Collection[str]) -> bool:
    """Whether a function's body ends in such a constant, and no statement of kind `leaving` differs."""
    if body is None:
        return False
    if body.kind() not in ("block", "statement_block"):
        return is_constant(body, truth)
    last = parts(body)[-1:]
    while last and last[0].kind() in ("statement_list", "expression_statement"):
        last = parts(last[0])[-1:]
    if not last or not (last[0].kind() == leaving or is_constant(last[0], truth)):
        return False
    owner = body.parent()
    returns = (parts(each) for each in find(body, [leaving]) if enclosing(each, functions) == owner)
    return all(values and is_constant(values[0], truth) for values in returns)
