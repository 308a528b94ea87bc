"""What the checks ask of JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import partial

from owed.languages.generic.scripts import PRELOADED
from owed.languages.javascript import cucumber, rigging
from owed.languages.javascript.packages import undeclared_packages
from owed.languages.javascript.probes import PROBES, RECALL
from owed.languages.javascript.running.sources import as_glob, full_name
from owed.languages.protocol import Changes, Commands, IsUsed, Language, Mutation, Skips
from owed.languages.syntax import stubs
from owed.languages.syntax.calls import CallRules, word_set
from owed.languages.syntax.model import Definition
from owed.languages.syntax.nodes import Node, parts, span_of
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Constants, Function
from owed.languages.versions import Revisions, Table, merged, put_back, table_at, text_of
from owed.model.contract import Selector

_FUNCTIONS = (
    "function_declaration generator_function_declaration method_definition arrow_function"
    " function_expression generator_function"
)
_TYPES = {
    "boolean": "true false",
    "number": "number",
    "string": "string template_string",
    "unknown[]": "array",
    "null": "null",
    "undefined": "undefined",
}
_USES_FRAMEWORK = re.compile(r"""(?:from|require\()\s*["'](?:node:test|vitest|@jest/globals)["']""")
_SETTINGS = re.compile(
    r"(?:^|/)(?:package\.json|\.mocharc(?:\.\w+)*|(?:jest|vitest|vite)\.(?:[\w-]+\.)*config\.\w+)$"
)
_TRANSFORMS = re.compile(r"(?:^|/)(?:(?:babel|vite)\.config\.\w+|\.babelrc(?:\.\w+)?|\.npmrc)$")
_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")
_MOCHA_HOOKS = re.compile(r"""\b(?:require|file)["']?\s*:\s*(\[[^\]]*\]|(?:- .*\s*)+|[^,\n]*)""")
_HOOKS = re.compile(
    r"\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|environment|testRunner|runner|reporters"
    r"""|snapshotSerializers|resolver|preset)["']?\s*:\s*(\[[^\]]*\]|[^,\n]*)"""
)
_RUNNER = re.compile(r"\b(?:jest|vitest|mocha)\b|--test\b")
_CALLED = re.compile(r"\b(?:npm|yarn|pnpm|run-[sp])\s+(?:run\s+|-\S+\s+)*([\w:.-]+)")
_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")


def _stub(source: Source, found: Definition, node: Node, body: Node) -> Function:
    is_block = body.kind() == "statement_block"
    returned = stubs.returned_values(body, _FUNCTIONS) if is_block else [body]
    annotation = node.field("return_type")
    stated = annotation.text().lstrip(": ") if annotation else stubs.inferred_type(returned, _TYPES, "void")
    void = stated in ("void", "undefined", "Promise<void>") or stated.startswith("asserts ")
    made = stubs.echoing(_constants("void" if void else stated), node, "String({})")
    value = "VALUE" if source.language == "javascript" else "(VALUE as never)"
    if stated.startswith("Promise<") and all(child.kind() != "async" for child in node.children()):
        value = f"Promise.resolve({value})"
    if not is_block:
        return Function(found, span_of(body), value, '(() => { throw new Error("owed") })()', made, void)
    at, gap = stubs.opening(source, body)
    action = "return;" if void else f"return {value};"
    if stubs.own_nodes(body, "yield_expression", _FUNCTIONS):
        action, made, void = "{ yield* VALUE; return; }", Constants(('["owed"]', "[]")), False
    # Under a plain `true`, TypeScript would find the rest unreachable.
    start = f"{gap}if (1 > 0) "
    return Function(found, at, start + action, start + 'throw new Error("owed");', made, void)


def _constants(stated: str) -> Constants:
    """An unknown type gets no object: two of those would differ where the real results were the same."""
    name, arguments = stubs.generic_parts(stated)
    if len(members := stubs.split(stated, "|")) > 1:
        return stubs.either([_constants(member) for member in members])
    if name == "Promise" and arguments:
        return _constants(arguments[0])
    if stated.endswith("[]") or name in ("Array", "ReadonlyArray"):
        return Constants((f"[{_constants(arguments[0] if arguments else stated[:-2]).values[0]}]", "[]"))
    plain = {
        "boolean": stubs.BOOLEANS,
        "number": stubs.NUMBERS,
        "bigint": ("7919n", "0n"),
        "string": stubs.STRINGS,
        "null": ("null",),
        "undefined": ("undefined",),
        "void": ("undefined",),
    }
    return Constants(plain.get("boolean" if " is " in stated else name, ('"owed"', "0", "undefined")))


def _test_support(versions: Revisions) -> Iterator[str]:
    named = {_SUFFIX.sub("", path) for path in _named_by_settings(versions)}
    for path in versions.changed:
        text = text_of(versions.approved(path) or versions.present(path)) if _SUFFIX.search(path) else ""
        if _SUFFIX.sub("", path) in named or _TRANSFORMS.search(path) or _USES_FRAMEWORK.search(text):
            yield path


def _named_by_settings(versions: Revisions) -> Iterator[str]:
    for path in filter(_SETTINGS.search, versions.paths):
        text, folder = text_of(versions.approved(path)), posixpath.dirname(path)
        # Elsewhere in package.json, `require` names the package's own code.
        mocha = text if ".mocharc" in path else "".join(re.findall(r'"mocha"\s*:\s*\{[^}]*', text))
        values = [*_HOOKS.findall(text), *_MOCHA_HOOKS.findall(mocha)]
        words = [word for value in values for word in re.findall(r"[\w./-]+", value)]
        words += [word for script in _test_scripts(text) for word in PRELOADED.findall(script)]
        yield from (posixpath.normpath(posixpath.join(folder, word.lstrip("/"))) for word in words)


def _test_scripts(manifest: str) -> list[str]:
    return re.findall(r'"(?:pre|post)?test[^"]*"\s*:\s*"((?:[^"\\]|\\.)*)"', manifest)


def _scripts_run_by(versions: Revisions, word: str) -> list[str]:
    manifest = versions.approved("package.json") if word in ("npm", "yarn", "pnpm") else None
    return _test_scripts(text_of(manifest))


def _with_new_transform(versions: Revisions, path: str, content: bytes | None, output: str) -> bytes | None:
    """A transform can rig a test, but new code may need it in order to load."""
    needed = _TRANSFORMS.search(path) and re.search("SyntaxError|[Uu]nexpected token", output)
    return versions.present(path) if needed and "vite" not in path else content


def _package_json(old: Table, new: Table) -> None:
    for key in ("jest", "vitest", "mocha", "babel"):
        put_back(old, new, key)
    scripts = {name: str(text) for name, text in table_at(old, "scripts").items()}
    testing = {name for name, text in scripts.items() if _RUNNER.search(text)}
    if "test" in scripts:
        testing.update(filter(re.compile("(?:pre|post)?test").match, (*scripts, *table_at(new, "scripts"))))
    while (
        more := {name for name in scripts if testing.intersection(_CALLED.findall(scripts[name]))} - testing
    ):
        testing |= more
    for name in testing:
        for hook in ("pre", "", "post"):
            put_back(old, new, "scripts", hook + name)


def _unused_imports(source: Source, is_used: IsUsed) -> Changes:
    for statement in source.root.find_all(kind="import_statement"):
        clause, names = statement.find(kind="import_clause"), statement.find(kind="named_imports")
        leaves = statement.find_all(kind="import_specifier")
        used = [leaf.text() for leaf in leaves if is_used(leaf, statement)]
        others = [each for each in parts(clause) if each.kind() != "named_imports"]
        if clause and not used and not any(is_used(each, statement) for each in others):
            yield span_of(statement), ""
        elif names and len(used) < len(leaves):
            yield span_of(names), f"{{ {', '.join(used)} }}"


def _without_skips(text: str) -> str:
    text = re.sub(r"\b(it|test|describe|suite)\.(?:skip|todo|fails|failing)\b", r"\1", text)
    text = re.sub(r"(?<![\w.$])x(it|test|describe)(?=[.(])", r"\1", text)
    return re.sub(r"""(['"`],\s*\{\s*)(?:skip|todo):\s*(?:true|'[^'\n]*'|"[^"\n]*"),?""", r"\1", text)


def _locate(paths: Collection[str], importer: str, module: str) -> str | None:
    base = posixpath.normpath(posixpath.join(posixpath.dirname(importer), module))
    files = (stem + end for stem in (base, base.removesuffix(".js")) for end in _ENDINGS)
    return next((path for path in files if path in paths), None) if module.startswith(".") else None


_CALLS = CallRules(
    scope="module",
    locator=lambda paths, *_: partial(_locate, paths),
    default_export=r"(?m)^export default (?:async |function |class )*(\w+)(?=[;\s(]|$)",
    whole_export=r"(?m)^module\.exports = (?:function |class )?(\w+)",
    functions=word_set(
        """Array BigInt Boolean Date Error Map Number RangeError RegExp Set String Symbol TypeError isFinite
        isNaN parseFloat parseInt encodeURIComponent decodeURIComponent"""
    ),
    qualified=r"(?:Math|Number|String|Date|console)\.\w+|JSON\.(?:parse|stringify)|Array\.isArray"
    r"|Object\.(?:keys|values|entries|freeze)",
    methods=word_set(
        """charAt concat endsWith every filter find forEach includes indexOf join map padEnd padStart pop push
        reduce replace reverse shift slice some sort splice split startsWith substring toFixed toLowerCase
        toString toUpperCase trim unshift"""
    ),
    callbacks={
        **dict.fromkeys(("every", "filter", "find", "forEach", "map", "reduce", "some", "sort"), (0,)),
        **dict.fromkeys(("replace", "parse", "stringify"), (1,)),
    },
    implicit=r"toString|toJSON|valueOf|then|next",
    typed_variable=r"NAME *(?:= *new +(?P<type>[\w.]+)\([^()]*\)\s*[;\n]|: *([\w.]+) *[,)=])",
    constructors=("constructor",),
)
LANGUAGE = Language(
    name="javascript",
    selector_of=lambda test: Selector(full_name(test.path, tuple(map(as_glob, test.names)))),
    feature_tests=cucumber.feature_tests,
    titles=("JavaScript", "TypeScript"),
    calls=_CALLS,
    rigging=rigging.patterns,
    rigging_hint=rigging.HINT,
    mutation=Mutation(
        functions=_FUNCTIONS,
        stub=_stub,
        operations="binary_expression augmented_assignment_expression",
        literals="number true false",
        swallowing=r"(?s).*\}\s*catch\s*(?:\(\w+\))?\s*\{"
        r"(?:(?!throw|expect|assert|done|fail|reject|finally).)*",
        assertion=r"\b(?:CHECKING|t(?=\.(?!test|diagnostic))|ok|\w*[eE]qual|throws|rejects|\w*[mM]atch)"
        r"(?:\.\w+)*(?=[(<])|\bthrow\b|\bshould\b|\bdone\b|\breject\b",
        failing_statement='if (1 > 0) throw new Error("owed");',
    ),
    included_files=re.compile(r"""(?:\bfrom|\bimport|\brequire)[\s(]*["'](\.[^"']*)""").findall,
    commands=Commands(interpreter="node|tsx", variable="NODE", prefix="npx", scripts=_scripts_run_by),
    test_support=_test_support,
    mixed_settings=r"(?:^|/)package\.json$",
    restore_settings=lambda path, approved, present: merged(path, approved, present, _package_json),
    probes=PROBES,
    recall=RECALL,
    undeclared_packages=undeclared_packages,
    skips=Skips(
        condition=r"\bprocess\.(?:platform|versions?|arch)|\bos\.platform|\btypeof \w|require\.resolve"
        r"""|["'] in \w""",
        awaited=r"""(?=(?:typeof |["']\w+["'] in )(\w+))(?:typeof \w+\.|["'])(\w+)""",
        giving_up=r"\b(?:(?:t|assert)\.(?:skip|fail|todo)|throw\s+new\s+Error|todo)\b",
        call=r"t\.(?:skip|todo)",
        without_marks=_without_skips,
    ),
    missing_error="Cannot find (?:module|package)|Failed to (?:load|resolve)",
    relax=_with_new_transform,
    empty_statement="void 0",
    unused_imports=_unused_imports,
)
