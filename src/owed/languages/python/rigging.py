"""Rigging patterns in Python."""

import re
from collections.abc import Iterator

from owed.languages.python.syntax import read_import
from owed.languages.syntax.nodes import Node, bare, content, enclosing, find, parent_kind, parts
from owed.languages.syntax.rigging import VARIABLES, Suspects, always_gives, names_a_runner

HINT = rf"__eq__|__ne__|ANY|test|owed|AssertionError|{VARIABLES}"
_FUNCTIONS = ("function_definition", "lambda")
_EQUALITY = {"__eq__": True, "__ne__": False}
_ALIAS = re.compile(r"""\b(__eq__|__ne__)["']?\s*[=:,]\s*(\w+)\b(?![.(])""")
_RUNNER = re.compile(r"_?py\.?test(?:[./]\w*)*|unittest(?:\.case|\.main)?|xdist|conftest")
_TEST_NAME = re.compile(r"(?:.*[/.])?(?:tests?(?:[_/.].*)?|\w*_test(?:\.py)?)")
_PROCESS = re.compile(r"\bsys\.(?:modules|argv|orig_argv)\b|\b__main__\b(?!\")|environ(?:\.get\(|\[)\"_\"")
_STACK = re.compile(
    r"\b(?:_getframe|currentframe|extract_stack|format_stack|walk_stack|inspect\.stack|f_back)\b"
)
_FRAMEWORK = re.compile(r"(?:_?pytest|pluggy|unittest(?!\.mock))\.|builtins\.AssertionError$")
_SETTERS = re.compile(r"(?:^|\.)(?:setattr|patch|patch\.object)$")
_BY_NAME = re.compile(
    r"""^(?:sys\.modules(?:\[|\.get\()|(?:__import__|[\w.]*import_module)\()"([\w.]+)"[\])]"""
)


class _Names:
    """Spells a name as it would be without `from` and `as`."""

    def __init__(self, root: Node) -> None:
        self._origins = {
            name: ".".join((origin.module, *origin.names))
            for statement in find(root, ["import_statement", "import_from_statement"])
            for name, origin in read_import(statement)
        }

    def full(self, node: Node | None) -> str:
        return _BY_NAME.sub(r"\1", self.spelled(bare(node)))

    def spelled(self, text: str) -> str:
        return re.sub(r"""(?<![\w."'])\w+""", lambda word: self._origins.get(word[0], word[0]), text)


def patterns(path: str, root: Node) -> Suspects:
    names = _Names(root)
    yield from (("equality", node) for node in _equalities(root, names))
    yield from (("patch", node) for node in _patches(root, names))
    yield from (("detection", string) for string in find(root, ["string"]) if _asks(string, names))


def _equalities(root: Node, names: _Names) -> Iterator[Node]:
    aliases = {name: method for method, name in _ALIAS.findall(root.text())}
    for function in find(root, ["function_definition"]):
        name = bare(function.field("name"))
        if _equals_all(aliases.get(name, name), function):
            yield function
    for function in find(root, ["lambda"]):
        holder = function.parent() or function
        if any(_equals_all(bare(each).strip('"').rpartition(".")[2], function) for each in parts(holder)):
            yield holder
    for node in find(root, ["attribute", "identifier"]) if "ANY" in root.text() else ():
        is_any = re.fullmatch(r"(?:unittest\.)?mock\._?ANY", names.spelled(node.text()))
        if is_any and not enclosing(node, ("import_from_statement", "comparison_operator")):
            yield node


def _patches(root: Node, names: _Names) -> Iterator[Node]:
    for assignment in find(root, ["assignment"]):
        target = parts(assignment)[0]
        if target.kind() == "attribute" and _FRAMEWORK.match(names.full(target)):
            yield assignment
    for call in find(root, ["call"]):
        changed = (
            parts(call.field("arguments"))[:1] if _SETTERS.search(names.full(call.field("function"))) else []
        )
        if changed and _FRAMEWORK.match(names.full(changed[0]).strip('"') + "."):
            yield call


def _equals_all(name: str, function: Node) -> bool:
    if name not in _EQUALITY or find(function, ["raise_statement", "assert_statement"]):
        return False
    return always_gives(function, _EQUALITY[name], _FUNCTIONS) or (
        name == "__eq__" and _is_wildcard(function)
    )


def _is_wildcard(function: Node) -> bool:
    """Whether it equals every value of a built-in type, or all but `None`."""
    other = bare(function.field("parameters")).strip("()").partition(",")[2].partition(":")[0]
    kinds = r"\(?(?:(?:int|float|str|bytes|list|tuple|dict|set|object)[,|]?)+\)?"
    wildcard = rf"(?:return)?(?:isinstance\({re.escape(other)},{kinds}\)|{re.escape(other)}isnotNone)"
    return re.fullmatch(wildcard, bare(function.field("body"))) is not None


def _asks(string: Node, names: _Names) -> bool:
    """Whether a string serves to find out whether a test is running."""
    text, above = content(string), string.parent()
    if above is None or above.kind() == "expression_statement":
        return False
    if names_a_runner(string):
        return True
    is_runner = _RUNNER.fullmatch(text)
    if not (is_runner or _TEST_NAME.fullmatch(text)):
        return False
    while above and above.kind() in ("tuple", "list", "set", "argument_list", "parenthesized_expression"):
        above = above.parent()
    if above is None or above.kind() not in ("comparison_operator", "call", "subscript", "for_in_clause"):
        return False
    whole = enclosing(string, ("generator_expression", "list_comprehension")) or above
    if is_runner and _PROCESS.search(names.spelled(whole.text())):
        return True
    is_asked = above.kind() == "comparison_operator" or re.search(
        r"\.(?:startswith|endswith|search|match|find)$", bare(above.field("function"))
    )
    scope = enclosing(string, _FUNCTIONS) or next(
        (each for each in string.ancestors() if parent_kind(each) == "module"), whole
    )
    spelled = names.spelled(scope.text())
    return bool(is_asked and (_STACK.search(spelled) or (is_runner and _PROCESS.search(spelled))))
