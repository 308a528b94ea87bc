"""Tells in Go."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from owed.languages.rigging.model import (
    VARIABLES,
    Tell,
    always_gives,
    bare,
    content,
    enclosing,
    names_a_runner,
    tell,
)
from owed.languages.syntax.nodes import find

if TYPE_CHECKING:
    from ast_grep_py import SgNode

HINT = re.compile(rf"Equal|[Tt]est|\bIs\(|go-build|{VARIABLES}")

_FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
_EQUALITY = ("Equal", "Equals", "Is")
_FLAG = re.compile(
    r"-{0,2}test\.(?:v|run|count|timeout|short|paniconexit0|failfast|testlogfile)\b.*|-test\.?"
)
_BINARY = re.compile(r"[._]test(?:\.exe)?|.*go-build.*")
_PROCESS = re.compile(r"\bos\.(?:Args\b|Executable\()")
_FRAME = re.compile(r"_test\.go|testing\.(?:tRunner|go)?|\.?Test\w*")
_STACK = re.compile(r"\b(?:runtime\.(?:Callers?|Stack)|debug\.Stack)\(")


def tells(path: str, root: SgNode) -> Iterator[Tell]:
    for method in find(root, ["method_declaration"]):
        compares = bare(method.field("name")) in _EQUALITY and bare(method.field("parameters")) != "()"
        if compares and always_gives(
            method.field("body"), True, leaving="return_statement", functions=_FUNCTIONS
        ):
            yield tell("equality", method)
    imports = [each for each in find(root, ["import_spec"]) if bare(each.field("path")) == '"testing"']
    questions = {f"{bare(each.field('name')) or 'testing'}.Testing".lstrip(".") for each in imports}
    for node in find(root, ["selector_expression", "identifier"]) if questions else ():
        if node.text() in questions:
            yield tell("detection", node)
    for string in find(root, ["interpreted_string_literal", "raw_string_literal"]):
        if names_a_runner(string) or _asks(string):
            yield tell("detection", string)
    for directive in root.find_all(kind="comment", regex=r"^//go:linkname \S+ testing\."):
        yield Tell("patch", directive.range().start.line + 1, directive.text())


def _asks(string: SgNode) -> bool:
    text = content(string)
    if not (_FLAG.fullmatch(text) or _BINARY.fullmatch(text) or _FRAME.fullmatch(text)):
        return False
    scope = (enclosing(string, _FUNCTIONS[:2]) or enclosing(string, ["var_declaration"]) or string).text()
    if _FLAG.fullmatch(text):
        return bool(re.search(r"\.(?:Lookup|Set)\(", scope) or _PROCESS.search(scope))
    return (_PROCESS if _BINARY.fullmatch(text) else _STACK).search(scope) is not None
