"""What the checks ask of Python."""

import re
from collections.abc import Collection, Iterable, Iterator

from owed.languages.protocol import Changes, Commands, IsUsed, Language, Mutation, Skips, with_doc_tests
from owed.languages.python import calls, features, rigging, test_side
from owed.languages.python.packages import undeclared_packages
from owed.languages.python.probes import PROBES, RECALL
from owed.languages.python.syntax import docstrings
from owed.languages.syntax import stubs
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.syntax.model import Definition, Span, spliced
from owed.languages.syntax.nodes import Node, find, parse, span_of
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Constants, Function
from owed.model.contract import Selector

_FUNCTIONS = "function_definition lambda"
_TYPES = {
    "bool": "true false comparison_operator not_operator",
    "int": "integer",
    "float": "float",
    "str": "string concatenated_string",
    "list": "list list_comprehension",
    "dict": "dictionary dictionary_comprehension",
    "None": "none",
}
# One object for every call, so that a value compared with itself stays equal. It survives most uses.
_STAND_IN = '(lambda m: vars(m).setdefault("stand_in", m.MagicMock()))(__import__("unittest.mock").mock)'
_PYTEST_MARK = re.compile(r"(?:pytest\.)?mark\.(?:skip|xfail)")
_UNITTEST_MARK = re.compile(r"@(?:unittest\.)?(?:skip\(|expectedFailure\b)")
_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*|[\w., *]+)", re.MULTILINE)


def _stub(source: Source, found: Definition, node: Node, body: Node) -> Function:
    if node.kind() == "lambda":
        made = _constants(stubs.inferred_type([body], _TYPES, "None"))
        return Function(found, span_of(body), "VALUE", "1 // 0", made)
    statements = [child for child in body.named_children() if child.kind() != "comment"] or [body]
    # The docstring stays first: it may hold the tests.
    documented = len(statements) > 1 and re.match(r"""[rRuU]?["']""", statements[0].text())
    at = span_of(statements[1 if documented else 0]).start
    indent = source.text[source.line_span(at).start : at]
    end = "; " if indent.strip() else ("\r\n" if "\r\n" in source.text else "\n") + indent
    raising = f'raise RuntimeError("owed"){end}'
    if stubs.own_nodes(body, "yield", _FUNCTIONS):
        made = Constants((f"yield {_constants('').values[0]}; return", "return"))
        return Function(found, Span(at, at), f"VALUE{end}", raising, made)
    annotation = node.field("return_type")
    returned = stubs.returned_values(body, _FUNCTIONS)
    if statements[-1].kind() not in ("return_statement", "raise_statement"):
        returned.append(None)
    stated = annotation.text() if annotation else stubs.inferred_type(returned, _TYPES, "None")
    void = stated in ("None", "NoReturn")
    made = Constants(("None",)) if void else stubs.echoing(_constants(stated), node, "str({})")
    return Function(found, Span(at, at), f"return VALUE{end}", raising, made, void)


def _constants(stated: str) -> Constants:
    stated = stated.strip().strip("'\"")
    name, arguments = stubs.generic_parts(stated)
    if len(members := stubs.split(stated, "|")) > 1 or name in ("Union", "Optional"):
        members = members if len(members) > 1 else arguments + ["None"] * (name == "Optional")
        return stubs.either([_constants(member) for member in members or [""]])
    item = _constants(arguments[0]).values[0] if arguments else stubs.NUMBERS[0]
    name = name.lower()
    if name == "tuple" and arguments and "..." not in arguments:
        return stubs.together([_constants(argument) for argument in arguments], "({},)")
    plain = {
        "none": ("None",),
        "bool typeguard typeis": ("True", "False"),
        "int": stubs.NUMBERS,
        "float": stubs.FLOATS,
        "str": stubs.STRINGS,
        "bytes": ('b"owed"', 'b""'),
        "list sequence collection iterable": (f"[{item}]", "[]"),
        "iterator": (f"iter([{item}])", "iter([])"),
        "tuple": (f"({item},)", "()"),
        "set frozenset": (f"{{{item}}}", "set()"),
        "dict mapping": ('{"owed": 7919}', "{}"),
    }
    return Constants(next((plain[names] for names in plain if name in names.split()), (_STAND_IN, "None")))


def _unused_imports(source: Source, is_used: IsUsed) -> Changes:
    for statement in find(source.root, ("import_from_statement", "import_statement")):
        leaves = statement.field_children("name")
        # A submodule is used under another name, and a test by being there.
        kept = re.compile(r"\.|^Test|^test_").search
        used = [leaf.text() for leaf in leaves if kept(leaf.text()) or is_used(leaf, statement)]
        if len(used) < len(leaves):
            module = statement.field("module_name")
            start = f"from {module.text()} " if module else ""
            yield span_of(statement), f"{start}import {', '.join(used)}" if used else "pass"


def _skip_marks(text: str) -> Iterator[tuple[Span, str]]:
    if not re.search(r"skip|xfail|expectedFailure", text):
        return
    for node in find(parse(text, "python"), ("attribute", "decorator")):
        if node.kind() == "decorator" and _UNITTEST_MARK.match(node.text()):
            yield span_of(node), "@(lambda test: test)"
        elif _PYTEST_MARK.fullmatch(node.text()):
            parent = node.parent()
            whole = parent if parent and parent.kind() == "call" else node
            yield span_of(whole), f'{node.text().rpartition(".")[0]}.skipif(False, reason="")'


def _imported_modules(text: str) -> Iterator[str]:
    for package, names in _IMPORT.findall(text):
        modules = [package, *(f"{package}.{name}" for name in re.findall(r"[\w.]+", names))]
        yield from (module.strip(".").replace(".", "/") for module in modules)


def _is_imported(path: str, modules: Collection[str]) -> bool:
    stem = path.removesuffix(".py").removesuffix("/__init__")
    return path.endswith(".py") and any(f"/{stem}".endswith(f"/{name}") for name in modules)


def _documentation(source: Source) -> Iterable[tuple[tuple[str, ...], Span]]:
    first: dict[tuple[str, ...], Span] = {}
    for span in docstrings(source.root):
        first.setdefault(source.names_at(span.start), span)
    return first.items()


def _declares(path: str, text: str, names: tuple[str, ...]) -> bool:
    if names[-1] not in text:
        return False
    if len(names) == 1:
        return bool(re.search(rf"^(?:class|def|async def) {re.escape(names[0])}\b", text, re.MULTILINE))
    return any(test.names[: len(names)] == names for test in declared_tests(path, text))


def _files_run_by(word: str) -> tuple[str, ...]:
    if word.startswith("-m"):
        module = word.split()[-1].replace(".", "/")
        return f"{module}.py", f"{module}/__main__.py"
    return ("noxfile.py",) if word == "nox" else ()


def _is_removable(definition: Definition) -> bool:
    name, *inner = definition.names
    return not inner and not re.fullmatch(r"pytest.*|collect_ignore.*|load_tests", name)


LANGUAGE = Language(
    name="python",
    selector_of=lambda test: Selector("::".join((test.path, *test.names))),
    feature_tests=features.feature_tests,
    titles=("Python",),
    calls=calls.CALLS,
    rigging=rigging.patterns,
    rigging_hint=rigging.HINT,
    is_runner_plugin=test_side.is_plugin,
    mutation=Mutation(
        functions=_FUNCTIONS,
        stub=_stub,
        operations="binary_operator comparison_operator boolean_operator augmented_assignment",
        literals="integer true false",
        swallowing=r"(?s).*\n\s*except\b(?:\s*|[^:\n]*\b(?:(?:Base)?Exception|AssertionError)\b[^:\n]*):"
        r"(?:(?!raise|fail|assert|else:|finally:).)*",
        needs_no_assertion=r"(?s)(?:@.*)?(?:@(?:\w+\.)*(?:given|benchmark)\b|def \w+\([^)]*\bbenchmark\b)",
        assertion=r"\bassert\b|\b(?:CHECKING|raises|warns|deprecated_call|fail|check_\w+)(?=\()|\braise\b",
        failing_statement='raise RuntimeError("owed")',
        has_implicit_check=lambda text: bool(
            re.search(r"""(?:simplefilter|filterwarnings)\(\s*["']error""", text)
        ),
        conditional_definitions=True,
        lazy_imports=True,
    ),
    imported_modules=_imported_modules,
    is_imported=_is_imported,
    commands=Commands(
        interpreter=r"python[\d.]*", variable=r"PY\w*", prefix="(?:uv|poetry|pdm) run", files=_files_run_by
    ),
    test_support=test_side.test_support,
    shadows_runner=test_side.shadows,
    mixed_settings=r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini)$",
    restore_settings=test_side.restore_settings,
    disable_plugins=test_side.disable_plugins,
    probes=PROBES,
    recall=RECALL,
    undeclared_packages=undeclared_packages,
    skips=Skips(
        condition=r"\b(?:sys\.(?:platform|version|implementation|maxsize)|platform\.|os\.name|importorskip|ImportError"
        r"|ModuleNotFoundError|find_spec|which\(|hasattr\(|__version__|is None|locale\.)",
        giving_up=r"\b(?:(?:pytest|self)\.(?:skip|skipTest|xfail|fail)|assert\s+(?:False|0)"
        r"|raise\s+(?:NotImplementedError|AssertionError|(?:unittest\.)?SkipTest))\b",
        awaited=r"""(?:No module named '|hasattr\()(\w+)(?:[\w.]*\.|[\w.]*, ["'])([^\W_]\w*)["']""",
        call=r"pytest\.(?:skip|xfail)|self\.skipTest",
        without_marks=lambda text: spliced(text, _skip_marks(text)),
    ),
    restore_doc_tests=lambda path, old, new: with_doc_tests(path, old, new, ">>>", _documentation),
    declares=_declares,
    missing_error=r"No module named|fixture '\w+' not found|async def functions are not",
    relax=test_side.relax,
    empty_statement="pass",
    is_removable=_is_removable,
    unused_imports=_unused_imports,
)
