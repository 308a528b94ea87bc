"""Code written out in one layout, so that what a formatter or a comment changes is no difference."""

from __future__ import annotations

from typing import TYPE_CHECKING

from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Grammar, span_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


STRINGS = kinds(
    "string concatenated_string string_literal raw_string_literal interpreted_string_literal char_literal"
    " character_literal rune_literal template_string regex jsx_text"
)
NUMBERS = kinds(
    "integer float number number_literal integer_literal float_literal int_literal imaginary_literal"
    " decimal_integer_literal hex_integer_literal octal_integer_literal binary_integer_literal"
    " decimal_floating_point_literal hex_floating_point_literal"
)
# Each child of these gets a line of its own.
_BLOCKS = kinds(
    "block statement_block compound_statement constructor_body match_block switch_body switch_block"
    " class_body statement_list declaration_list field_declaration_list preproc_if preproc_ifdef"
    " preproc_else preproc_elif expression_case type_case default_case communication_case"
)
_BINARY = kinds("binary_expression binary_operator boolean_operator comparison_operator")
_OPERATORS = _BINARY | {"unary_operator"}
# Parentheses straight under these group nothing, unless they hold one of `_NEEDS_PARENTHESES`.
_UNGROUPED = kinds(
    "return_statement return_expression assignment augmented_assignment assignment_expression"
    " variable_declarator let_declaration init_declarator argument_list arguments keyword_argument pair list"
    " array tuple expression_list parenthesized_expression assert_statement raise_statement if_expression"
)
_NEEDS_PARENTHESES = kinds(
    "sequence_expression comma_expression named_expression yield compound_statement assignment_expression"
)
# Here a lone trailing comma makes a tuple.
_TUPLES = kinds("tuple tuple_pattern tuple_expression tuple_type subscript token_tree")


def is_prose(node: SgNode, grammar: Grammar) -> bool:
    """A comment, or a docstring."""
    kind = node.kind()
    return kind.endswith("comment") or kind == "line_continuation" or grammar.is_docstring(node)


def literal(node: SgNode, grammar: Grammar) -> str:
    """A string or a number on one line, whichever quotes or case it was written in."""
    kind, text = node.kind(), node.text().replace("\r\n", "\n")
    if (spelt := grammar.literal(node, text)) is not None:
        text = spelt
    elif kind in NUMBERS:
        return text.lower()
    elif kind == "concatenated_string":
        return " ".join(literal(part, grammar) for part in node.children() if not is_prose(part, grammar))
    return repr(text) if "\n" in text else text


class Writer:
    """Collects the lines of the nodes that it is given, but for the one at `without`."""

    def __init__(self, text: str, grammar: Grammar, without: Span | None = None) -> None:
        self._text, self._grammar, self._without = text, grammar, without
        self._free, self._bare_tuples = _UNGROUPED | kinds(grammar.ungrouped), kinds(grammar.bare_tuples)
        self._lines: list[str] = []
        self._depth = 0
        self._open = False
        self._last = ""
        self.incomplete = False
        """The grammar had to assume a token that is not there."""

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(self._lines)

    def write(self, node: SgNode, under: str = "") -> None:
        kind, span = node.kind(), span_of(node)
        if span == self._without or is_prose(node, self._grammar):
            return
        if node.is_named() and (kind in STRINGS or kind in NUMBERS):
            self._token(literal(node, self._grammar))
        elif not (children := node.children()):
            self.incomplete |= span.start == span.end
            self._token(node.text().strip())
        elif inner := self._ungrouped(kind, children, under):
            self.write(inner, under)
        else:
            # Grouping is spelt out, since the parentheses that only repeat it were dropped.
            grouped = (kind in _BINARY and under in _OPERATORS) or (kind in self._bare_tuples)
            self._token("(" if grouped else "")
            self._children(node, children, under)
            self._token(")" if grouped else "")

    def _children(self, node: SgNode, children: list[SgNode], under: str) -> None:
        kind, span = node.kind(), span_of(node)
        optional = self._optional(kind, children, under)
        bare_parameter = node.field("parameter") if kind == "arrow_function" else None
        at = span.start
        for child in children:
            extent = span_of(child)
            # A grammar may hide a token between two children.
            self._token(self._text[at : extent.start].strip().strip("\\").strip())
            at = extent.end
            if extent in optional:
                continue
            if bare_parameter and span_of(bare_parameter) == extent:
                for token in ("(", child.text(), ")"):
                    self._token(token)
            elif kind in _BLOCKS and child.is_named() and not is_prose(child, self._grammar):
                step = child.kind() != "statement_list"
                self._open, self._depth = False, self._depth + step
                self.write(child, kind)
                self._open, self._depth = False, self._depth - step
            else:
                self.write(child, kind)
        self._token(self._text[at : span.end].strip())

    def _ungrouped(self, kind: str, children: list[SgNode], under: str) -> SgNode | None:
        """What stands in parentheses that make no difference."""
        if kind == self._grammar.grouping_pattern and len(children) == 3:
            return children[1]
        if kind != "parenthesized_expression":
            return None
        inside = [child for child in children[1:-1] if not is_prose(child, self._grammar)]
        if len(inside) != 1 or inside[0].kind() in _NEEDS_PARENTHESES or children[-1].text() != ")":
            return None
        return (
            inside[0]
            if under in self._free or (under in _OPERATORS and inside[0].kind() in _BINARY)
            else None
        )

    def _optional(self, kind: str, children: list[SgNode], under: str) -> set[Span]:
        """The commas and semicolons that a formatter may add or take away."""
        code = [child for child in children if not child.kind().endswith("comment")]
        marks = [child.kind() for child in code]
        if self._grammar.optional_semicolons == "between" and kind in _BLOCKS:
            return {span_of(child) for child in code if child.kind() == ";"}
        if len(marks) < 2:
            return set()
        if kind == "with_clause" and marks[0] == "(":
            return {span_of(code[at]) for at in (0, -2, -1) if marks[at] in ("(", ",", ")")}
        ends_statement = (
            self._grammar.optional_semicolons == "after" and marks[-1] == ";" and under != "for_statement"
        )
        if ends_statement or (marks[-1] == "," and kind in ("match_arm", "where_clause")):
            return {span_of(code[-1])}
        if len(marks) > 3 and marks[-2] == "," and marks[-1] in ")]}>" and marks[-3] not in ",[":
            is_list = kind == "token_tree" and marks[-1] != ")"
            if kind not in _TUPLES or is_list or marks.count(",") > 1:
                return {span_of(code[-2])}
        return set()

    def _token(self, token: str) -> None:
        if not token:
            return
        if not self._open:
            self._lines.append("  " * self._depth + token)
        else:
            called = token in ("(", "[") and (self._last[-1].isalnum() or self._last[-1] in "_)]!")
            tight = called or token in (",", ";", ":", ")", "]", ".", "::")
            self._lines[-1] += token if tight or self._last in ("(", "[", ".", "::", "@") else f" {token}"
        self._open, self._last = True, token
