"""What the checks ask of Go: rigging patterns, stubs, and the test side."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from owed.languages.go.probes import PROBES
from owed.languages.protocol import Changes, IsUsed, Language, Mutation, Skips
from owed.languages.syntax import stubs
from owed.languages.syntax.calls import CallRules, Locate, word_set, words_in
from owed.languages.syntax.model import Definition, spliced
from owed.languages.syntax.nodes import Node, bare, content, enclosing, find, never, span_of
from owed.languages.syntax.rigging import VARIABLES, Suspects, always_gives, names_a_runner
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Constants, Function
from owed.languages.versions import Revisions, text_of
from owed.model.contract import Selector

_HINT = rf"Equal|[Tt]est|\bIs\(|go-build|{VARIABLES}"
_FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
_EQUALITY = ("Equal", "Equals", "Is")
_FLAG = re.compile(
    r"-{0,2}test\.(?:v|run|count|timeout|short|paniconexit0|failfast|testlogfile)\b.*|-test\.?"
)
_BINARY = re.compile(r"[._]test(?:\.exe)?|.*go-build.*")
_PROCESS = re.compile(r"\bos\.(?:Args\b|Executable\()")
_FRAME = re.compile(r"_test\.go|testing\.(?:tRunner|go)?|\.?Test\w*")
_STACK = re.compile(r"\b(?:runtime\.(?:Callers?|Stack)|debug\.Stack)\(")
_HELPER = re.compile(r"\bfunc\b[^\n{]*(?:\*testing\.T|testing\.TB)\b")
_ASSERTING = re.compile(r"testify|gomega|ginkgo|go-cmp|gotest\.tools|quicktest|check\.v1|matryer/is")
_IMPORTED = re.compile(r'^\s*(?:import[\s(]*)?(?:[\w.]+\s+)?"([\w./-]+)"', re.MULTILINE)
# What follows a dot is never being defined. Nor is a whole line of comment.
_USES = re.compile(r"\.\w+|\n\t*//[^\n*]*")


def _rigging(path: str, root: Node) -> Suspects:
    for method in find(root, ["method_declaration"]):
        compares = bare(method.field("name")) in _EQUALITY and bare(method.field("parameters")) != "()"
        if compares and always_gives(method, True, _FUNCTIONS):
            yield "equality", method
    imports = [each for each in find(root, ["import_spec"]) if bare(each.field("path")) == '"testing"']
    questions = {f"{bare(each.field('name')) or 'testing'}.Testing".lstrip(".") for each in imports}
    for node in find(root, ["selector_expression", "identifier"]) if questions else ():
        if node.text() in questions:
            yield "detection", node
    for string in find(root, ["interpreted_string_literal", "raw_string_literal"]):
        if names_a_runner(string) or _asks(string):
            yield "detection", string
    for directive in root.find_all(kind="comment", regex=r"^//go:linkname \S+ testing\."):
        yield "patch", directive


def _asks(string: Node) -> bool:
    text = content(string)
    if not (_FLAG.fullmatch(text) or _BINARY.fullmatch(text) or _FRAME.fullmatch(text)):
        return False
    scope = (enclosing(string, _FUNCTIONS[:2]) or enclosing(string, ["var_declaration"]) or string).text()
    if _FLAG.fullmatch(text):
        return bool(re.search(r"\.(?:Lookup|Set)\(", scope) or _PROCESS.search(scope))
    return (_PROCESS if _BINARY.fullmatch(text) else _STACK).search(scope) is not None


def _stub(source: Source, found: Definition, node: Node, body: Node) -> Function:
    result = node.field("result")
    results = [result.text()] if result else []
    if result and result.kind() == "parameter_list":
        results = [
            stated.text()
            for each in result.named_children()
            if (stated := each.field("type"))
            for _ in each.field_children("name") or [each]
        ]
    at, gap = stubs.opening(source, body)
    start, made = f"{gap}if true {{ ", stubs.together([_constants(each) for each in results], "{}")
    made = stubs.echoing(made, node, "{}") if results == ["string"] else made
    action = "return VALUE };" if results else "return };"
    return Function(found, at, start + action, start + 'panic("owed") };', made, not results)


def _constants(stated: str) -> Constants:
    if re.fullmatch(r"u?int\d*|byte|rune|float\d+|time\.Duration", stated):
        return stubs.integers(is_byte=stated.endswith(("8", "byte")), unsigned=stated.startswith(("u", "b")))
    if stated.startswith("[]"):
        return Constants((f"{stated}{{{_constants(stated[2:]).values[0]}}}", "nil"))
    if stated.startswith("*"):
        return Constants((f"new({stated[1:]})", "nil"))
    # The error is made without an import.
    plain = {"bool": stubs.BOOLEANS, "string": stubs.STRINGS, "error": ("nil", "struct{ error }{}")}
    plain |= dict.fromkeys(("any", "interface{}"), ('"owed"', "nil"))
    return Constants(plain[stated]) if stated in plain else Constants((f"*new({stated})",), varied=False)


def _without_new_replacements(path: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    before = text_of(approved)
    lines = text_of(present).splitlines(keepends=True)
    kept = [
        line
        for line in lines
        if "=>" not in line or line.strip() in before or not _ASSERTING.search(line.partition("=>")[0])
    ]
    return present if kept == lines else "".join(kept).encode()


def _unused_imports(source: Source, is_used: IsUsed) -> Changes:
    code = spliced(source.text, ((span, "") for span in (*source.comment_spans, *source.string_spans)))
    for spec in source.root.find_all(kind="import_spec"):
        alias, address = spec.field("name"), spec.field("path")
        if address and not (alias and alias.text() in ("_", ".")):
            last = re.sub(r"[./]v\d+$", "", address.text().strip('"`')).rpartition("/")[2]
            names = [alias.text()] if alias else re.findall(r"\w+", last)
            if not any(re.search(rf"\b{name}\.\w", code) for name in names):
                yield span_of(spec), '_ "testing"'


def _helpers(versions: Revisions) -> Iterator[str]:
    for path in versions.changed:
        if path.endswith(".go") and _HELPER.search(text_of(versions.approved(path))):
            yield path


def _is_imported(path: str, packages: Collection[str]) -> bool:
    is_built = path.endswith(".go") and not path.endswith("_test.go")
    return is_built and any(name.endswith(f"/{posixpath.dirname(path)}") for name in packages)


def _is_example_with_output(text: str) -> bool:
    return text.startswith("func Example") and bool(
        re.search(r"(?i)// (unordered )?output:\s*(//\s*)?[^\s}]", text)
    )


def _locator(paths: Collection[str], root_name: str, manifests: Mapping[str, str]) -> Locate:
    folders = {
        module[1]: posixpath.dirname(path)
        for path, text in manifests.items()
        if path.endswith("go.mod") and (module := re.search(r"(?m)^module\s+(\S+)", text))
    }

    def locate(importer: str, package: str) -> str | None:
        for module, folder in sorted(folders.items(), reverse=True):
            if f"{package}/".startswith(f"{module}/"):
                return f"{folder}{package[len(module) :]}".strip("/")
        return None

    return locate


_CALLS = CallRules(
    scope="package",
    locator=_locator,
    constructors=None,
    may_override=never,
    may_define=lambda text: words_in(_USES.sub(" ", text)),
    functions=word_set(
        """append cap clear close copy delete len make max min new panic print println recover bool byte rune
        string int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 float32 float64"""
    ),
    qualified=r"(?:fmt|math|strconv|errors|unicode)\.\w+|(?:strings|bytes)\.(?!Map|\w+Func)\w+"
    r"|sort\.(?:Ints|Strings)",
    implicit=r"String|Error|Format|GoString|Write|Read",
    typed_variable=r"NAME +(?::= *&?(?P<type>[\w.]+)\{[^{}]*\}\s*[;\n]|\*?([\w.]+)[,)\n])",
)
LANGUAGE = Language(
    name="go",
    selector_of=lambda test: Selector(test.name, f"./{posixpath.dirname(test.path)}".rstrip("/")),
    titles=("Go",),
    calls=_CALLS,
    rigging=_rigging,
    rigging_hint=_HINT,
    mutation=Mutation(
        functions="function_declaration method_declaration",
        stub=_stub,
        operations="binary_expression assignment_statement",
        literals="int_literal true false",
        needs_no_assertion=r"func (?:Fuzz|Benchmark|Example)",
        assertion=r"\bif\b(?=[\s\S]*(?:(?<![eE]rr)\.(?:Error|Fatal|Fail)\w*|panic)\()"
        r"|\b(?:CHECKING|is|qt)(?:\.\w+)*(?=\()|\b(?:case|default)\b|\w\(t,",
        methods_in_other_files=True,
        has_implicit_check=_is_example_with_output,
    ),
    imported_modules=_IMPORTED.findall,
    is_imported=_is_imported,
    test_support=_helpers,
    mixed_settings=r"(?:^|/)go\.(?:mod|work)$",
    restore_settings=_without_new_replacements,
    probes=PROBES,
    skips=Skips(
        condition=r"\bruntime\.(?:GO|Version)|exec\.LookPath|testing\.Short|os\.Gete?uid",
        giving_up=r"\b(?:(?:t|assert)\.(?:Skip\w*|Fatalf?|Errorf?|Fail\w*|Parallel)|panic)\b",
        call=r"t\.Skip(?:Now)?",
    ),
    package=r"\.go$",
    package_tests=r"testdata/|[^/]*_test\.go$",
    unused_imports=_unused_imports,
)
