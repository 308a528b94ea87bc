"""Python's rules for call graphs, and what its text shows for a tenth of the cost of parsing it."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from owed.languages.registry import suffix_of
from owed.languages.syntax.calls import CallRules, Locate, word_set, words_in

_TOKENS = (
    r"#[^\n]*"
    r'|"""(?>(?:[^"\\]++|\\.|"(?!""))*)"""'
    r"|'''(?>(?:[^'\\]++|\\.|'(?!''))*)'''"
    r'|"(?!"")(?>(?:[^"\\\n]++|\\\r?.)*)"'
    r"|'(?!'')(?>(?:[^'\\\n]++|\\\r?.)*)'"
    r"|\n(?P<indent>[ \t]*+)(?:async[\s\\]+)?(?P<keyword>def|class)[\s\\]+(?P<name>\w+)"
    r"|\n(?=[^ \t\r\n#)])(?P<margin>)"
    r"""|"(?P<open>)|'(?P<open_single>)"""
)


def _possible_functions(text: str) -> set[str]:
    """No other name is that of a function."""
    return set(re.findall(r"def[\s\\]+(\w+)", text)).union(*_lambda_targets(text))


def _lambda_targets(text: str) -> Iterator[list[str]]:
    """The words before each `= lambda`, on its line."""
    for found in re.finditer("lambda", text):
        end = found.start()
        while end and text[end - 1] in " \t\r\n\\":
            end -= 1
        if text.endswith("=", 0, end):
            yield words_in(text[text.rfind("\n", 0, end) + 1 : end])


def _sure_functions(text: str) -> dict[str, list[str]]:
    """Those whose `def` starts a line outside any string, each with the outermost classes that it is a
    method of. Nothing is sure where a quote is left open."""
    functions: dict[str, list[str]] = {}
    owner, least_indent = "", 0
    for token in re.finditer(_TOKENS, f"\n{text}", re.DOTALL):
        if token.lastgroup == "name":
            indent, is_class = len(token["indent"]), token["keyword"] == "class"
            if not indent:
                owner, least_indent = token["name"] if is_class else "", len(text)
            else:
                least_indent = min(indent, least_indent)
            if not is_class:
                owners = functions.setdefault(token["name"], [])
                owners += [owner] if owner and indent == least_indent else []
        elif token.lastgroup == "margin":
            owner = ""
        elif token.lastgroup:
            return {}
    return functions


def _may_define(text: str) -> list[str]:
    lambdas = (word for head in _lambda_targets(text) for word in head[:1])
    return [*re.findall(r"def[\s\\]+(\w+)", text), *re.findall(r"class[\s\\]+(\w+)", text), *lambdas]


def _locator(paths: Collection[str], root_name: str, manifests: Mapping[str, str]) -> Locate:
    # Any folder that is not itself a package may be on the import path.
    modules: dict[str, list[str]] = {}
    for path in paths:
        if suffix_of(path) == "py":
            parts = [root_name, *path.removesuffix(".py").split("/")]
            parts = parts[:-1] if parts[-1] == "__init__" else parts
            for start in range(len(parts)):
                if not start or "/".join([*parts[1:start], "__init__.py"]) not in paths:
                    modules.setdefault(".".join(parts[start:]), []).append(path)

    def locate(importer: str, module: str) -> str | None:
        folder, name = posixpath.dirname(importer), module.lstrip(".")
        if dots := len(module) - len(name):
            base = posixpath.normpath(posixpath.join(folder, *[".."] * (dots - 1), *name.split(".")))
            files = (posixpath.normpath(f"{base}/__init__.py"), f"{base}.py")
            return next((path for path in files if path in paths), None)
        options = modules.get(name, [])
        if len(options) > 1:
            options = [path for path in options if posixpath.dirname(path) == folder]
        return options[0] if len(options) == 1 else None

    return locate


CALLS = CallRules(
    scope="module",
    locator=_locator,
    local_by_assignment=True,
    early_defaults=True,
    raise_constructs=True,
    submodules=True,
    may_define=_may_define,
    possible_functions=_possible_functions,
    sure_functions=_sure_functions,
    function_openers=("def ", "async ", "@"),
    functions=word_set(
        """abs all any ascii bin bool bytearray bytes callable chr complex dict divmod enumerate filter float
        format frozenset hash hex id input int isinstance issubclass iter len list map max min next object oct
        open ord pow print range repr reversed round set slice sorted str sum super tuple type zip
        Exception KeyError IndexError ValueError TypeError RuntimeError OSError NotImplementedError
        AssertionError AttributeError LookupError StopIteration SystemExit ZeroDivisionError"""
    ),
    qualified=r"(?:math|string|os\.path|time|textwrap|base64|hashlib|str|int|bytes)\.\w+|os\.get\w+"
    r"|re\.(?:compile|match|fullmatch|search|findall|finditer|split|escape|sub)|json\.(?:loads?|dumps?)"
    r"|sys\.std(?:out|err)\.(?:write|flush)",
    methods=word_set(
        """add append clear copy count decode discard encode endswith extend find format get index insert
        isalpha isdigit isspace items join keys lower lstrip partition pop remove removeprefix removesuffix
        replace reverse rpartition rsplit rstrip setdefault sort split splitlines startswith strip title
        update upper values"""
    ),
    callbacks={
        **dict.fromkeys(("sorted", "sort", "min", "max"), ("key",)),
        **dict.fromkeys(("map", "filter"), (0,)),
        **dict.fromkeys(("iter", "sub"), (1, "repl")),
        **dict.fromkeys(("load", "loads", "dump", "dumps"), (r"(?:default|cls|object_\w+|parse_\w+)",)),
        "open": ("opener",),
    },
    implicit=r"__(?!init__)\w+__",
    typed_variable=r"NAME *(?:= *(?P<type>[\w.]+)\([^()]*\)\s*(?:\n|$)|: *([\w.]+) *[,)=])",
    constructors=("__init__", "__new__", "__post_init__"),
)
