"""What the text of a Python file tells of its functions, for a tenth of the cost of parsing it."""

import re
from collections.abc import Iterator

from owed.compare.calls.sites import words_in

_TOKENS = (
    r"#[^\n]*"
    r'|"""(?:[^"\\]++|\\.|"(?!""))*+"""'
    r"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
    r'|"(?!"")(?:[^"\\\n]++|\\\r?.)*+"'
    r"|'(?!'')(?:[^'\\\n]++|\\\r?.)*+'"
    r"|\n(?P<indent>[ \t]*+)(?:async[\s\\]+)?(?P<keyword>def|class)[\s\\]+(?P<name>\w+)"
    r"|\n(?=[^ \t\r\n#)])(?P<margin>)"
    r"""|"(?P<open>)|'(?P<open_single>)"""
)


def possible_functions(text: str) -> set[str]:
    """No other name is that of a function."""
    return set(re.findall(r"def[\s\\]+(\w+)", text)).union(*lambda_targets(text))


def lambda_targets(text: str) -> Iterator[list[str]]:
    """The words before each `= lambda`, on its line."""
    for found in re.finditer("lambda", text):
        end = found.start()
        while end and text[end - 1] in " \t\r\n\\":
            end -= 1
        if text.endswith("=", 0, end):
            yield words_in(text[text.rfind("\n", 0, end) + 1 : end])


def sure_functions(text: str) -> dict[str, list[str]]:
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
