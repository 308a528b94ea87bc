"""How a Java method is made wrong."""

import re

from owed.languages.protocol import Mutation
from owed.languages.syntax import stubs
from owed.languages.syntax.model import Definition
from owed.languages.syntax.nodes import Node, bare
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Constants, Function

_PLAIN = {
    **dict.fromkeys(("boolean", "Boolean"), stubs.BOOLEANS),
    **dict.fromkeys(("String", "CharSequence", "Object"), stubs.STRINGS),
    **dict.fromkeys(("int", "Integer", "short", "Short"), stubs.NUMBERS),
    **dict.fromkeys(("byte", "Byte", "char", "Character"), ("113", "0")),
    **dict.fromkeys(("long", "Long"), ("7919L", "0L", "-1L")),
    **dict.fromkeys(("double", "Double"), stubs.FLOATS),
    **dict.fromkeys(("float", "Float"), ("7919.5f", "0f", "-1f")),
}
_HOLDERS = {
    **dict.fromkeys(
        ("List", "Collection", "Iterable"), ("Collections.singletonList", "Collections.emptyList")
    ),
    "Set": ("Collections.singleton", "Collections.emptySet"),
    "Optional": ("Optional.of", "Optional.empty"),
}


def _constants(stated: str) -> Constants:
    name, arguments = stubs.generic_parts(stated)
    if stated.endswith("[]") and (inner := _PLAIN.get(stated[:-2])):
        return Constants((f"new {stated}{{{inner[0]}}}", f"new {stated}{{}}"))
    if name in _HOLDERS and (inner := _PLAIN.get("".join(arguments))):
        one, none = _HOLDERS[name]
        return Constants((f"java.util.{one}({inner[0]})", f"java.util.{none}()"))
    return Constants(_PLAIN[stated]) if stated in _PLAIN else Constants(("null",), varied=False)


def _stub(source: Source, found: Definition, node: Node, body: Node) -> Function:
    stated, (at, gap) = bare(node.field("type")), stubs.opening(source, body)
    # Without the `if`, the compiler refuses the rest as unreachable.
    start, is_void = f"{gap}if (true) ", stated == "void"
    crash = f'{start}throw new IllegalStateException("owed");'
    made = Constants(("",), varied=False) if is_void else _constants(re.sub(r"^java\.lang\.", "", stated))
    return Function(found, at, f"{start}return VALUE;", crash, made, is_void)


MUTATION = Mutation(
    functions="method_declaration",
    stub=_stub,
    operations="binary_expression assignment_expression",
    literals="decimal_integer_literal true false",
    assertion=r"\bassert\b|\b(?:CHECKING|fail|then|check\w*)(?=\()|\bthrow\b|\bexpected\s*=",
    swallowing=r"(?s).*\bcatch\s*\([^)]*\b(?:Throwable|(?:Assertion)?Error)\b(?:(?!throw|fail|assert|finally).)*",
    is_linked=True,
)
