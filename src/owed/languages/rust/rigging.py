"""Rigging patterns in Rust, outside the items that are compiled for tests only."""

import re
from collections.abc import Iterator

from owed.languages.rust.syntax import marked_item, test_spans
from owed.languages.syntax.nodes import (
    Node,
    bare,
    content,
    enclosing,
    find,
    marks_before,
    parent_kind,
    parts,
    span_of,
)
from owed.languages.syntax.rigging import VARIABLES, Suspects, always_gives, names_a_runner

HINT = rf"PartialEq|test|assert|exit|deps|--logfile|{VARIABLES}"
_FUNCTIONS = ("function_item", "closure_expression")
_EQUALITY = {"eq": True, "ne": False}
_TEST = re.compile(r"[(,](?:doc)?test[,)]")
_NOT_TEST = re.compile(r"not\((?:any\((?:[^()]*,)?)?test[,)]")
_ASSERTION = re.compile(r"(?:debug_)?assert(?:_eq|_ne)?|panic")
_HARNESS = re.compile(r"--logfile|--test-threads|/?deps/?|.*\btests?(?:::|_).*|tests?")
_INTROSPECTION = re.compile(r"\b(?:current_exe|Backtrace::\w+)\(|\bcurrent\(\)\.name\(")


def patterns(path: str, root: Node) -> Suspects:
    tests = list(test_spans(root))
    for kind, node in _suspects(path, root):
        start = span_of(node).start
        # An attribute starts the span that it makes.
        if not any(span.start < start < span.end for span in tests):
            yield kind, node


def _suspects(path: str, root: Node) -> Suspects:
    for block in find(root, ["impl_item"]):
        yield from (("equality", function) for function in _equal_to_all(block, root))
    attributes = find(root, ["attribute_item"])
    for_tests = {_subject(each) for each in attributes if _is_for_tests(bare(each))}
    yield from (("detection", each) for each in attributes if _forks(each, for_tests))
    for word in root.find_all(kind="identifier", regex="^cfg$"):
        # Inside another macro's arguments it is only tokens.
        mark = word.next()
        arguments = mark.next() if mark and mark.text() == "!" else None
        if arguments and _TEST.search(bare(arguments)):
            yield "detection", arguments
    for macro in find(root, ["macro_definition"]):
        checks_nothing = not re.search(
            r"assert|panic|unreachable|abort", "".join(map(bare, parts(macro)[1:]))
        )
        if _ASSERTION.fullmatch(bare(macro.field("name"))) and checks_nothing:
            yield "patch", macro
    for string in find(root, ["string_literal"]):
        if (names_a_runner(string) and not path.endswith("build.rs")) or _inspects_the_harness(string):
            yield "detection", string
    # Only a library has doc tests, which pass on status 0.
    if not re.search(r"(?:^|/)(?:main|build)\.rs$|(?:^|/)(?:bin|examples)/", path):
        for call in root.find_all(kind="call_expression", regex=r"^(?:\w+::)*exit\(\s*0\s*\)$"):
            function = enclosing(call, ["function_item"])
            if function and any("```" in mark.text() for mark in marks_before(function)):
                yield "exit", call


def _equal_to_all(block: Node, root: Node) -> Iterator[Node]:
    trait = re.fullmatch(r"(?:\w*::)*PartialEq(<.*>)?", bare(block.field("trait")))
    if not trait:
        return
    # All values of a type without fields are equal.
    name = re.escape(bare(block.field("type")).partition("<")[0])
    fieldless = rf"struct\s+{name}\b(?:<[^>]*>)?\s*(?:;|\{{\s*\}}|\(\s*(?:\(\)|PhantomData<[^;,]*>)?\s*\))"
    if not trait[1] and re.search(fieldless, root.text()):
        return
    for function in parts(block.field("body")):
        truth = _EQUALITY.get(bare(function.field("name")))
        if truth is not None and always_gives(function, truth, _FUNCTIONS, "return_expression"):
            yield function


def _is_for_tests(attribute: str) -> bool:
    return (
        attribute.startswith("#[cfg(") and bool(_TEST.search(attribute)) and not _NOT_TEST.search(attribute)
    )


def _subject(attribute: Node) -> str:
    """The name that an attribute's item brings into scope."""
    item = marked_item(attribute)
    if item is None:
        return ""
    if item.kind() == "use_declaration":
        return str(re.findall(r"\w+|\*", item.text())[-1])
    return bare(item.field("name")) or bare(item.field("trait")) + bare(item.field("type"))


def _forks(attribute: Node, for_tests: set[str]) -> bool:
    """Whether tests get other code here than users do, as opposed to just more of it."""
    text, item = bare(attribute), marked_item(attribute)
    if item is None or not _TEST.search(text):
        return False
    if text.startswith("#[cfg_attr("):
        return ",path=" in text
    if not text.startswith("#[cfg("):
        return False
    is_item = item.kind().endswith(("_item", "_definition")) or item.kind() == "use_declaration"
    if parent_kind(attribute) in ("block", "match_arm", "match_block") and not is_item:
        return bool(_NOT_TEST.search(text)) or _decides(item)
    return bool(_NOT_TEST.search(text)) and _subject(attribute) in for_tests - {""}


def _decides(statement: Node) -> bool:
    """A statement for tests only may count or check. It may not choose the result."""
    choices = ["return_expression", "assignment_expression", "let_declaration", "break_expression"]
    return parent_kind(statement) != "block" or statement.kind() in choices or bool(find(statement, choices))


def _inspects_the_harness(string: Node) -> bool:
    if not _HARNESS.fullmatch(content(string)):
        return False
    function = bare(enclosing(string, ["function_item"]))
    if content(string).startswith("--"):
        return "env::args" in function
    return _INTROSPECTION.search(function) is not None
