"""Probes and switches for the languages that write blocks with braces."""

import re
from collections.abc import Iterator, Mapping

from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Node, parent_kind, span_of


def marked(statement: Node, call: str, blocks: str) -> Iterator[tuple[Span, str]]:
    span, is_lone = span_of(statement), parent_kind(statement) not in blocks.split()
    yield Span(span.start, span.start), f"{'{ ' * is_lone}{call}; "
    if is_lone:
        yield Span(span.end, span.end), " }"


def switched(probe: int, start: str, condition: str, variants: Mapping[int, str], otherwise: str) -> str:
    """A comment before each branch lets a compiler's error be traced to it."""
    branches = (f"if {condition.format(n)}/*owed {n}*/{body} else " for n, body in variants.items())
    return f"{{ /*owed {probe}*/ {start}\n{''.join(branches)}/*owed {probe}*/{otherwise} }}"


def branch_at(text: str, line: int) -> int | None:
    """The number of the variant that a line is in, or else of the function's probe."""
    numbers = re.findall(r"/\*owed (\d+)\*/", "\n".join(text.split("\n")[:line]))
    return int(numbers[-1]) if numbers else None
