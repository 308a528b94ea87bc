"""The functions of a file that can be made wrong, and small mistakes in them: an operator, a bound."""

from collections.abc import Iterator, Sequence

from owed.languages.protocol import language_named
from owed.languages.syntax.model import Edit, Span
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.source import Source, span_at
from owed.languages.syntax.stubs import Function

_PAIRS = "< <=,> >=,== !=,=== !==,+ -,* /,+= -=,*= /=,&& ||,and or,<< >>,true false,True False,.. ..="
_SWAPS = {
    **{a: b for pair in _PAIRS.split(",") for a, b in (pair.split(), pair.split()[::-1])},
    "//": "*",
    "%": "*",
    "is": "is not",
    "is not": "is",
    "in": "not in",
    "not in": "in",
}


def functions_in(source: Source) -> Iterator[Function]:
    """Those that are no tests."""
    if not (mutation := language_named(source.language).mutation):
        return
    nodes = find(source.root, mutation.functions.split())
    by_body = {span_of(body): (node, body) for node in nodes if (body := node.field("body"))}
    for found in source.definitions:
        if found.body in by_body and not span_at(source.test_spans, found.span.start):
            yield mutation.stub(source, found, *by_body[found.body])


def mutants_in(source: Source, bodies: Sequence[Span]) -> Iterator[Edit]:
    if not (mutation := language_named(source.language).mutation):
        return
    operations, literals = mutation.operations.split(), mutation.literals.split()
    for node in find(source.root, operations + literals):
        if not any(body.start <= span_of(node).start < body.end for body in bodies):
            continue
        tokens = (
            [node] if node.kind() in literals else [each for each in node.children() if not each.is_named()]
        )
        for token in tokens:
            text = token.text()
            if text in _SWAPS:
                yield Edit(span_of(token), _SWAPS[text])
            elif text.isdecimal():
                yield Edit(span_of(token), str(int(text) + 1))
