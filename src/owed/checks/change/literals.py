"""The literals that changed code compares its input with, and that the tests use too."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from owed.checks.change.definitions import Changed
from owed.checks.change.mutants import inert_spans
from owed.languages.protocol import language_for
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Node, content, find, span_of
from owed.languages.syntax.source import Source

Value = float | str

_EQUALITY = {"==", "===", "!=", "!==", "in", "not in", "is"}
_OTHER_OPERATORS = {"<", "<=", ">", ">=", "+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "^"}
_MATCHING_CALL = re.compile(
    r"(?i)(?:\b(?:eq|has|matches|includes|contains)|equals?|(?:starts|ends)_?with|hasprefix|hassuffix)!?\("
)
# What is compared here is a shape or a code from a fixed list, and not the input.
_NOT_THE_INPUT = re.compile(
    r"(?i)\blen\b|length|size|(?<!dis)(?<!ac)count(?!r)|status|code\b|errno|month|day|hour|version"
)
_STANDARD = re.compile(r"(?:application|text|image|audio|video|multipart)/[\w.+*-]+|127\.0\.0\.1|0\.0\.0\.0")
_KEYWORD = re.compile(r"(?![1-9])[^\w\s]*(?:\w+[^\w\s]*){0,2}")
_LISTED = re.compile(r"[\[(]?-?\d+(?:, ?-?\d+)+[\])]?|[\[(]\\?[\"'].*[\"'][\])]")
_ITEM = re.compile(r"""["']([^"'\\]+)\\?["']|(\d+)""")
_BRANCH = re.compile(r"^(?:if|elif|conditional|ternary)_|case(?:_clause)?$|_arm$|^pair$|^keyed_element")
_LARGEST_EDGE = 2


class Literal(Struct, frozen=True, eq=False):
    node: Node
    value: Value
    part: Span | None = None
    """Of the node, for an item in a string that spells a list."""

    @property
    def span(self) -> Span:
        return self.part or span_of(self.node)

    @property
    def items(self) -> list["Literal"]:
        """Where lists cannot be compared, their text is."""
        if not (isinstance(self.value, str) and _LISTED.fullmatch(self.value)):
            return []
        at = self.span.start
        return [
            Literal(self.node, each[1] or float(each[2]), Span(at + start, at + end))
            for each in _ITEM.finditer(self.node.text(), 1)
            for start, end in [each.span(1 if each[1] else 2)]
        ]

    @property
    def is_edge(self) -> bool:
        """Zero, one or two, a bound of a binary type, at most one character, or a standard name."""
        if isinstance(self.value, str):
            return len(re.sub(r"\\.", "_", self.value)) <= 1 or bool(_STANDARD.fullmatch(self.value))
        near = (int(self.value) + step for step in (0, 1))
        return self.value <= _LARGEST_EDGE or any(each >= 2**7 and each.bit_count() == 1 for each in near)

    @property
    def sort(self) -> str:
        if isinstance(self.value, str):
            return "keyword" if _KEYWORD.fullmatch(self.value) else "text"
        return "number"

    def spelled(self, value: Value) -> str:
        """Another value, with this one's quotes or suffix."""
        text = "0" if self.part else self.node.text()
        if isinstance(self.value, str):
            return f"{value}" if self.part else f"{value}".join(text.rsplit(self.value, 1))
        is_whole = "." not in text and float(value).is_integer()
        return re.sub(r"^(?:0[xob][\da-fA-F_]+|[\d_.]*\d)", str(int(value) if is_whole else value), text)


class Key(Struct, frozen=True, eq=False):
    """A literal that something is compared with or looked up by."""

    literal: Literal
    group: Span
    """The comparison, table or `match` that it is part of."""
    is_in_table: bool
    is_exact: bool = True
    """The whole input must equal it, and not only hold it."""


def literals_in(source: Source, spans: Sequence[Span]) -> Iterator[Literal]:
    probes = language_for(source.path).probes
    for node in find(source.root, probes.values.split()) if probes else ():
        at, text = span_of(node).start, node.text()
        if not any(at in span for span in spans) or any(at in span for span in source.comment_spans):
            continue
        if not text[0].isdigit():
            yield Literal(node, content(node))
        elif number := re.match(r"0[xob][\da-fA-F]+|\d+(?:\.\d+)?(?![eE\d])", text.replace("_", "")):
            yield Literal(node, float(int(number[0], 0) if number[0][1:2].isalpha() else number[0]))


def sorted_out(changed: Changed) -> tuple[list[Key], list[Literal]]:
    """A definition's keys, and its other literals. Edge values and messages are neither."""
    inert, keys, others = inert_spans(changed), [], []
    literals = literals_in(changed.source, [changed.definition.span])
    for each in (each for whole in literals for each in (whole, *whole.items)):
        if not (each.is_edge or any(each.span.start in span for span in inert)):
            if key := as_key(each):
                keys.append(key)
            else:
                others.append(each)
    return keys, others


def as_key(literal: Literal) -> Key | None:
    """Goes by the tokens around it, which the four languages share."""
    node = literal.node
    while (parent := node.parent()) and not re.search(r"block|module|program|source_file", node.kind()):
        before, after = (each.text() if each else "" for each in (node.prev(), node.next()))
        tokens = {each.text() for each in parent.children() if not each.is_named()}
        if (after in (":", "=>") and before in ("", "case")) or _is_pair_at(parent, node):
            return Key(literal, span_of(parent.parent() or parent), is_in_table=before != "case")
        is_call = re.search("call|macro_inv", parent.kind()) and _MATCHING_CALL.search(parent.text())
        if is_call or (tokens & _EQUALITY and not parent.kind().startswith("for")):
            is_input = isinstance(literal.value, str) or not _NOT_THE_INPUT.search(parent.text())
            is_exact = not is_call and not (node is literal.node and after in ("in", "not in"))
            return Key(literal, span_of(parent), is_in_table=False, is_exact=is_exact) if is_input else None
        if tokens & _OTHER_OPERATORS and len(parent.named_children()) > 1:
            return None
        node = parent
    return None


def answers_to(key: Key, source: Source) -> list[Value]:
    """The literals of the branch or the row that it selects."""
    node = key.literal.node
    while (parent := node.parent()) and not (_BRANCH.search(parent.kind()) or _is_pair_at(parent, node)):
        node = parent
    if not parent:
        return []
    end = span_of(other).start if (other := parent.field("alternative")) else span_of(parent).end
    spans = [Span(span_of(parent).start, span_of(node).start), Span(span_of(node).end, end)]
    return [each.value for each in literals_in(source, spans)]


def _is_pair_at(parent: Node, first: Node) -> bool:
    """Whether it starts one of a list of pairs."""
    before, after = (each.text() if each else "" for each in (first.prev(), first.next()))
    table = parent.parent()
    is_row = table and table.text().startswith("[") and "argument" not in parent.kind()
    return before in ("(", "[") and after == "," and len(parent.named_children()) == 2 and bool(is_row)


def neighbours(value: Value, *, inside: bool) -> tuple[Value, Value]:
    """Two values close by. A string grows at an end, which a rule on its start or end may still reach."""
    if not isinstance(value, str):
        return value + 1, value - 1
    places = [each.start() for each in re.finditer(r"(?<![\\%])[^\W_]", value)]
    if not (inside and places):
        return f"{value}x", f"x{value}"
    last, first = (
        value[:at]
        + ("78"[value[at] == "7"] if value[at].isdigit() else "qz"[value[at] == "q"])
        + value[at + 1 :]
        for at in (places[-1], places[0])
    )
    return last, first


def far_from(value: Value) -> Value:
    """It fits a byte if the value does."""
    return f"{value}~owed~" if isinstance(value, str) else value + (23 if value < 100 else -23)
