"""Whether a test's text holds an assertion that could fail. What cannot be read counts as one."""

import re
from collections.abc import Iterator

from owed.languages.protocol import language_named
from owed.languages.syntax.stubs import split

_STRING = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
_CHECKING = r"\w*(?:[aA]ssert|[eE]xpect|[vV]erify|[rR]equire(?!\()|[sS]napshot)\w*"
_LITERAL = re.compile(r"(?:[\s()!=<>+*-]|\d|\b(?:[tT]rue|[fF]alse|None|null|undefined|not|is|s\d+)\b)*")
_COMPARISON = re.compile(r"[=!]==?|[<>]=|\bis\b")
_BINDING = re.compile(r"(?:^|[;{])\s*(?:let |const |var )?(\w+) :?= ([^;\n]+)", re.MULTILINE)
_BARE_CALL = re.compile(rf"^\s*(?:await )?(?!{_CHECKING}|t\.|test\b|it\b)[\w.]+\(", re.MULTILINE)


def asserts_something(code: str, family: str | None) -> bool:
    if not (mutation := language_named(family).mutation):
        return True
    numbers: dict[str, int] = {}
    code = _STRING.sub(lambda string: f"s{numbers.setdefault(string[0], len(numbers))}", code)
    # Where no statement acts in between, a name is as good as what it was given.
    bindings = _BINDING.findall(code)
    known = {} if _BARE_CALL.search(code) or len(dict(bindings)) < len(bindings) else dict(bindings)
    return not all(
        _is_trivial(operands, known)
        for operands in _operands(code, mutation.assertion.replace("CHECKING", _CHECKING))
    )


def _operands(code: str, assertion: str) -> Iterator[list[str]]:
    """For each assertion, what it looks at. Nothing, where that cannot be read."""
    matchers: set[int] = set()
    for match in re.finditer(assertion, code):
        rest = code[match.end() :]
        if match.start() in matchers or re.search(r"\b(?:def|fn|func|function) $", code[: match.start()]):
            continue
        # A mock holds what it compares its arguments with.
        if rest.startswith("(") and not re.match(r"assert_(?:called|awaited|any|has)", match[0]):
            given, after = _arguments(rest)
            if matcher := re.match(r"\.to\w+(?=\()", after):
                matchers.add(len(code) - len(after) + 1)
                given += _arguments(after[matcher.end() :])[0]
            given = [each for each in given if each != "t"]
            compares = matcher or re.search(r"(?i)eq|is$|same", match[0])
            yield given[:2] if compares else _sides(given[0]) if given else []
        elif match[0] in ("assert", "if"):
            line = re.split(r"\n| \{", rest, maxsplit=1)[0] if match[0] == "if" else rest.partition("\n")[0]
            yield _sides(split(line)[0]) if line.strip(" (,") else []
        else:
            yield []


def _arguments(text: str) -> tuple[list[str], str]:
    depth = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if not depth:
            return split(text[1:at]), text[at + 1 :]
    return [], ""


def _sides(condition: str) -> list[str]:
    return _COMPARISON.split(condition)


def _is_trivial(operands: list[str], known: dict[str, str]) -> bool:
    values = ["".join(known.get(each.strip(), each).split()) for each in operands]
    if len(values) == 2 and values[0] == values[1]:
        return True
    return bool(values) and all(_LITERAL.fullmatch(each) for each in operands)
