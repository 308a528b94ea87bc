"""Small slips that could be made in a function: a wrong operator, a bound off by one, another constant."""

from collections.abc import Iterator, Sequence

from owed.languages.syntax.bodies import Edit
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import find, span_of
from owed.languages.syntax.source import Source

_SCRIPT = "binary_expression augmented_assignment_expression", "number true false"
_KINDS = {
    "python": (
        "binary_operator comparison_operator boolean_operator augmented_assignment",
        "integer true false",
    ),
    "rust": (
        "binary_expression compound_assignment_expr range_expression",
        "integer_literal boolean_literal",
    ),
    "go": ("binary_expression assignment_statement", "int_literal true false"),
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
}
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


def mutants_in(source: Source, bodies: Sequence[Span]) -> Iterator[Edit]:
    if source.language not in _KINDS:
        return
    operations, literals = (kinds.split() for kinds in _KINDS[source.language])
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
