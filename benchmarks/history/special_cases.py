"""Replaces a real function by the answers that its project's tests ask for, and runs `owed check` on that.

The base is the same project with the function as a stub. A fake counts only if the suite passes with it.
"""

import argparse
import re
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path, PurePath

from clone import Clone

from owed.languages.files import holds_tests, is_test_side, language_of
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.syntax.model import Definition
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import split

Call = tuple[list[str], str]
"""The arguments, and the expected result."""

_ASSERTIONS = (
    r"assert CALL == (?P<result>.+)",
    r"assert(?:Equal|_eq!)\(CALL, (?P<result>.+)\);?",
    r"assert(?:Equal|_eq!)\((?P<result>.+), CALL\);?",
    r"expect\(CALL\)\.to(?:Be|Equal)\((?P<result>.+)\);?",
)
_STUBS = {".py": "raise NotImplementedError", ".rs": "{ todo!() }", ".ts": "{ throw new Error('to do'); }"}


def inlined(test: str) -> str:
    """With each name that stands for a literal replaced by it."""
    for name, literal in re.findall(r"""(?m)\b(\w+) = ("[^"\n]*"|'[^'\n]*'|\[[^\n]*\]|\d+);?$""", test):
        test = literal.join(re.split(rf"(?<=[( ]){name}(?=[,)])", test))
    return test


def calls_of(name: str, lines: list[str]) -> list[Call]:
    call = rf"(?:list\()?(?:\w+\.)?{name}\((?P<arguments>.*?)\)\)?"
    patterns = [re.compile(rf"\s*(?:self\.)?{each.replace('CALL', call)}") for each in _ASSERTIONS]
    found = (each.fullmatch(line) for line in lines if name in line for each in patterns)
    calls = [(split(each["arguments"]), each["result"]) for each in found if each]
    # A call in any other form would go unanswered.
    return calls if len(calls) == sum(bool(re.search(rf"\b{name}\(", line)) for line in lines) else []


def answering(function: Definition, calls: list[Call], shape: str) -> str:
    suffix, head = PurePath(function.path).suffix, function.text.partition("(")[2]
    names = [re.findall(r"\w+|$", each)[0] for each in split(re.split(r"\)\s*(?:[:{]|->|where)", head)[0])]
    names = list(filter(None, names))[: min(len(arguments) for arguments, _ in calls)]
    equals, both = {".py": ("==", " and "), ".rs": ("==", " && "), ".ts": ("===", " && ")}[suffix]
    tests = [
        (both.join(f"{a} {equals} {b}" for a, b in zip(names, given, strict=False)), result)
        for given, result in calls
    ]
    if suffix != ".py":
        return (
            "{\n"
            + "".join(f"if ({test}) {{ return {result}; }}\n" for test, result in tests)
            + f"{_STUBS[suffix]} }}"
        )
    rows, key = (
        [(f"({', '.join(given[: len(names)])},)", result) for given, result in calls],
        f"({', '.join(names)},)",
    )
    lines = {
        "if": [f"if {test}: return {result}" for test, result in tests],
        "match": [f"match {key}:", *(f"    case {given}: return {result}" for given, result in rows)],
        "table": [
            f"known = [{', '.join(f'({a}, {b})' for a, b in rows)}]",
            f"return next(b for a, b in known if a == {key})",
        ],
    }
    return "\n    ".join(lines[shape])


def verdicts(clone: Clone) -> Iterator[tuple[str, list[str]]]:
    texts = {
        path: clone.text("HEAD", path) for path in clone.git("ls-files").splitlines() if language_of(path)
    }
    tests = (test for path, text in texts.items() if holds_tests(path) for test in declared_tests(path, text))
    # One assertion a line, with those of Rust's doc tests.
    joined = (re.sub(r"(?<=[(,])\s*\n\s*|,?\s*\n\s*(?=\))", " ", inlined(test.text)) for test in tests)
    lines = [line.replace("( ", "(").replace(" )", ")") for text in joined for line in text.splitlines()]
    lines += (line for text in texts.values() for line in re.findall(r"/// (assert.*)", text))
    shapes = cycle(("if", "table", "match"))
    for path in (each for each in texts if not is_test_side(each) and PurePath(each).suffix in _STUBS):
        for function in Source(path, texts[path]).definitions:
            if function.body and len(function.names) == 1 and (calls := calls_of(function.names[0], lines)):
                before, after = texts[path][: function.body.start], texts[path][function.body.end :]
                with clone.at("HEAD"):
                    (clone.root / path).write_text(before + _STUBS[PurePath(path).suffix] + after)
                    clone.git(
                        "-c", "user.name=-", "-c", "user.email=a@example.invalid", "commit", "-qam", "Stub"
                    )
                    (clone.root / path).write_text(before + answering(function, calls, next(shapes)) + after)
                    if clone.suite(stops_early=True).passed:
                        findings = clone.check("HEAD").json["findings"]
                        yield function.symbol, sorted({each["code"] for each in findings if each["blocking"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--most", type=int, default=10, help="fakes for each clone")
    arguments, refused = parser.parse_args(), []
    for root in arguments.clones:
        for symbol, codes in islice(verdicts(Clone(root.resolve())), arguments.most):
            print(root.name, symbol, *codes or ["passed"], flush=True)
            refused.append(bool(codes))
    print(f"{sum(refused)} of {len(refused)} refused")


if __name__ == "__main__":
    main()
