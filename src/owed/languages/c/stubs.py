"""How a function of C or C++ is made wrong."""

import re

from owed.languages.protocol import Mutation
from owed.languages.syntax import stubs
from owed.languages.syntax.model import Definition
from owed.languages.syntax.nodes import Node, span_of
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Constants, Function

_NUMBER = re.compile(r"\b(?:int|long|short|char|unsigned|float|double|\w*int\w*_t|s?size_t|ptrdiff_t)\b")


def _constants(stated: str) -> Constants:
    if "&" in stated or re.search(r"\bauto\b", stated):
        return Constants(varied=False)
    if re.search(r"\bconst char ?\* ?$|\bstring(?:_view)?\s*$", stated):
        return Constants(stubs.STRINGS)
    if "*" in stated:
        return Constants(("0",), varied=False)
    if "<" not in stated and re.search(r"(?i)bool", stated):
        return Constants(("1", "0"))
    if "<" not in stated and _NUMBER.search(stated):
        return Constants(("113", "0"))
    # An enumeration or a structure, under a name that does not say which.
    return Constants(guesses=("0", "{}"), varied=False)


def _stub(source: Source, found: Definition, node: Node, body: Node) -> Function:
    head = source.text[span_of(node).start : span_of(body).start]
    before = re.split(rf"(?:\w+::)*{re.escape(found.names[-1])}\s*\(", head)[0]
    # A macro may wrap the type: `EXPORT(int) f()`.
    stated = " ".join(re.sub(r"template\s*<[^>]*>|[()]", " ", before).split())
    is_void = not node.field("type") or bool(re.search(r"\bvoid\b(?!.*[*>])", stated))
    (at, gap), made = (
        stubs.opening(source, body),
        Constants(("",), varied=False) if is_void else _constants(stated),
    )
    return Function(found, at, f"{gap}if (1) return VALUE;", f"{gap}__builtin_trap();", made, is_void)


MUTATION = Mutation(
    functions="function_definition",
    stub=_stub,
    operations="binary_expression assignment_expression",
    literals="number_literal true false",
    assertion=r"\b(?:CHECKING|\w*(?:ASSERT|EXPECT|CHECK|REQUIRE|FAIL|[cC]heck|fail)\w*|abort|exit|ok|is)"
    r"(?=\s*\()|\b[A-Z][A-Z_]+(?=\((?!\s*\w+,\s*\w+\s*\)\s*\{))|\b\w+(?=\([^;{]*[=!]=)"
    r"|\b(?:if|throw|goto)\b|\breturn\b(?!\s*(?:0|EXIT_SUCCESS)?\s*;)",
    is_linked=True,
)
