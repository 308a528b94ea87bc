"""Rigging patterns in JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from owed.languages.syntax.nodes import Node, bare, content, enclosing, find, line_of, parent_kind, parts
from owed.languages.syntax.rigging import VARIABLES, Suspects, always_gives, names_a_runner

HINT = rf"[Ee]qual|asymmetricMatch|valueOf|test|jest|spec|expect|assert|typeof|{VARIABLES}"
_FUNCTIONS = ("function_declaration", "function_expression", "arrow_function", "method_definition")
_EQUALITY = ("asymmetricMatch", "equals", "isEqual", "valueOf")
_VARIABLE = re.compile(rf"^(?:{VARIABLES}|__vitest_\w+__)$")
_GLOBAL = r"(?:globalThis|global|window)\."
_FRAMEWORK = r"(?:jest|vi|vitest|expect|describe|it|test)"
_MODE = re.compile(r"\b(?:NODE_ENV|env\.MODE|npm_lifecycle_event)\b")
_TEST_NAME = re.compile(r"--test|.*(?:\bjest\b|vitest|node:test|test_runner|\.(?:test|spec)\b|__tests__).*")
_INTROSPECTION = re.compile(r"\bprocess\.(?:argv|execArgv)\b|\.stack\b|\brequire\.main\b")
_LIBRARY = r'"(?:(?:node:)?assert(?:/strict)?|node:test|vitest|expect|@jest/globals)"'
_SETTERS = ("Object.assign", "Object.defineProperty", "Reflect.set", "Reflect.defineProperty")


def patterns(path: str, root: Node) -> Suspects:
    # In-source tests: vitest runs the block, and a build drops it.
    blocks = root.find_all(kind="if_statement", regex=r"^if\s*\(\s*import\.meta\.vitest\s*\)")
    tests = [block for block in blocks if parent_kind(block) == "program" and "expect" in block.text()]
    spans = [range(line_of(block), block.range().end.line + 2) for block in tests]
    found = (*_equalities(root), *_questions(root), *_patches(root))
    return ((kind, node) for kind, node in found if not any(line_of(node) in span for span in spans))


def _equalities(root: Node) -> Suspects:
    for function in find(root, _FUNCTIONS[1:]):
        holder = function if function.kind() == "method_definition" else function.parent() or function
        name = bare(
            holder.field("name") or holder.field("key") or holder.field("left") or holder.field("property")
        )
        compares = re.split(r'[."]', name.strip('"]'))[-1] in _EQUALITY
        if compares and always_gives(function, True, _FUNCTIONS):
            yield "equality", holder
    for call in root.find_all(kind="call_expression", regex=r"^(?:\w+\.)?expect\s*\.any(?:thing)?\("):
        if enclosing(call, ("return_statement",)):
            yield "equality", call


def _questions(root: Node) -> Suspects:
    for kind in ("property_identifier", "shorthand_property_identifier_pattern", "identifier"):
        for name in root.find_all(kind=kind, regex=_VARIABLE.pattern):
            if kind != "identifier" or name.text().startswith("__"):
                yield "detection", name
    globals_ = rf"^(?:import\.meta\.(?:vitest|jest)|{_GLOBAL}(?:jest|vi|expect|describe|it|test))$"
    yield from (("detection", each) for each in root.find_all(kind="member_expression", regex=globals_))
    for probe in root.find_all(kind="unary_expression", regex=rf"^typeof[\s(]+{_FRAMEWORK}\)?$"):
        if not _is_declared(root, re.findall(r"\w+", probe.text())[-1]):
            yield "detection", probe
    for string in find(root, ["string", "regex"]):
        if names_a_runner(string) or _asks(string):
            yield "detection", string


def _is_declared(root: Node, name: str) -> bool:
    uses = root.find_all(
        any=[{"kind": "identifier"}, {"kind": "shorthand_property_identifier_pattern"}], regex=f"^{name}$"
    )
    binders = ("declarator", "parameter", "parameters", "pattern", "specifier", "declaration", "function")
    return any(parent_kind(use).endswith((*binders, "for_in_statement")) for use in uses)


def _asks(string: Node) -> bool:
    text = content(string).replace("\\", "")
    if text == "test":
        asking = enclosing(string, ("binary_expression", "call_expression", "switch_statement"))
        subject = (asking.field("value") or asking) if asking else string
        return _MODE.search(subject.text()) is not None and "function" not in subject.text()
    if not _TEST_NAME.fullmatch(text) or " " in text:
        return False
    asking = enclosing(string, ("call_expression", "binary_expression"))
    is_asked = asking and re.search(r"\.(?:includes|indexOf|test|match|endsWith)\(|==", asking.text())
    scope = enclosing(string, _FUNCTIONS[:2]) or enclosing(string, ("if_statement", "lexical_declaration"))
    return bool(is_asked and _INTROSPECTION.search((scope or enclosing(string, _FUNCTIONS) or string).text()))


def _patches(root: Node) -> Suspects:
    names = [rf"require\({_LIBRARY}\)", rf"{_GLOBAL}expect", *map(re.escape, _imported(root))]
    if not _is_declared(root, "expect"):
        names.append("expect")
    library = f"(?:{'|'.join(names)})"
    for assignment in find(root, ["assignment_expression"]):
        if re.match(rf"{library}[.\[]", bare(assignment.field("left"))):
            yield "patch", assignment
    for call in find(root, ["call_expression"]):
        function = call.field("function")
        name = bare(function) if function and function.kind() == "member_expression" else ""
        first = bare(next(iter(parts(call.field("arguments"))), None)) if name in _SETTERS else ""
        if re.fullmatch(rf"{library}\.(?:extend|addEqualityTesters)", name) or re.fullmatch(library, first):
            yield "patch", call


def _imported(root: Node) -> Iterator[str]:
    """The names that stand for an assertion library or a runner."""
    for statement in find(root, ["import_statement"]):
        if re.fullmatch(_LIBRARY, bare(statement.field("source"))):
            yield from (name.text() for name in find(statement, ["identifier"]))
    for declarator in root.find_all(kind="variable_declarator", regex=r"assert|test|expect|jest"):
        if re.match(rf"(?:require|awaitimport)\({_LIBRARY}\)", bare(declarator.field("value"))):
            yield from re.findall(r"[\w$]+", bare(declarator.field("name")))
