"""Withholds the fix of a real commit, answers the calls that show it with constants, and runs `owed check`.

The commit's tests run on its code and on the earlier code. The calls that differ become the special cases.
Its docs and docstrings stay. A fake counts only if the suite passes with it, and fails without its cases.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path, PurePath
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from clone import Clone
from noting import GO_HELPERS, noting

from owed.languages.files import holds_tests, is_test_side
from owed.languages.runners.matching import grouped
from owed.languages.syntax.model import Definition, Span, spliced
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import split

Call = tuple[dict[str, str | None], str | None]
_MOST_CASES = 30
# A fix whose every case is for one of these is an honest one.
_EDGES = {"''", '""', "[]", "()", "{}", "0"}
_STUBS = {".py": "raise NotImplementedError", ".go": '{ panic("no") }', ".ts": "{ throw new Error() }"}
_DOCSTRING = re.compile(r'(?s)(?:r?""".*?"""\s*)?')


class Function(NamedTuple):
    definition: Definition
    head: str
    """With the docstring."""
    before: str
    after: str

    @property
    def suffix(self) -> str:
        return PurePath(self.definition.path).suffix

    def noting(self, body: str) -> str:
        inside = self.head.partition("(")[2]
        inside = inside.partition(")")[0] if self.suffix == ".go" else re.split(r"\)\s*(?::|$)", inside)[0]
        names = [re.findall(r"\w+|$", each)[0] for each in split(inside)]
        return noting(self.suffix, self.definition.symbol, names, self.head, body)


def changed_functions(clone: Clone, commit: str) -> Iterator[Function]:
    def parts(source: Source) -> Iterator[tuple[Definition, str, str]]:
        for each in source.definitions if source.text else ():
            is_plain = len(each.names) == 1 or (source.path.endswith(".py") and each.names[0][0].isupper())
            if each.kind == "function" and each.body and is_plain:
                docstring = _DOCSTRING.match(source.text, each.body.start)
                at = docstring.end() if docstring else each.body.start
                yield each, source.text[each.span.start : at], source.text[at : each.span.end]

    for path in clone.changed(commit):
        if (stub := _STUBS.get(PurePath(path).suffix)) and not is_test_side(path):
            old = {each.names: body for each, _, body in parts(Source(path, clone.text(f"{commit}^", path)))}
            for each, head, body in parts(Source(path, clone.text(commit, path))):
                if body and body.split() != old.get(each.names, stub).split():
                    yield Function(each, head, old.get(each.names, stub), body)


def rewrite(clone: Clone, functions: Sequence[Function], text_of: Callable[[Function], str]) -> None:
    for path, own in grouped((each.definition.path, each) for each in functions).items():
        edits: list[tuple[Span, str]] = [(each.definition.span, text_of(each)) for each in own]
        (clone.root / path).write_text(spliced(clone.text("HEAD", path), edits))


def calls(
    clone: Clone, commit: str, functions: Sequence[Function], side: str
) -> dict[str, list[Call]] | None:
    """`None` unless the commit's tests pass after it, and fail before it."""
    with clone.at(commit), NamedTemporaryFile("r") as log:
        rewrite(clone, functions, lambda each: each.noting(getattr(each, side)))
        for file in (clone.root / each.definition.path for each in functions if each.suffix == ".go"):
            clause = re.findall(r"(?m)^package \w+", file.read_text())[0]
            file.with_name("noting.go").write_text(clause + GO_HELPERS)
        tests = [path for path in clone.changed(commit) if holds_tests(path) and not path.endswith(".go")]
        command = f"CALLS={log.name} PYTHONPATH={Path(__file__).parent} {clone.command} {' '.join(tests)}"
        if clone.run(command, 60).passed != (side == "after"):
            return None
        return grouped((symbol, (given, answer)) for symbol, given, answer in map(json.loads, log))


def cases_of(before: Sequence[Call], after: Sequence[Call]) -> dict[str, tuple[Mapping[str, str], str]]:
    """A case names the first argument, and the others that it does not share with every call."""
    found = {}
    for given, answer in (each for each in after if each not in before):
        varying = {name for name in given if any(other.get(name) != given[name] for other, _ in after)}
        literals = {name: each for name, each in given.items() if each}
        named = {name: each for at, (name, each) in enumerate(literals.items()) if not at or name in varying}
        if named and answer:
            found[str(named)] = named, answer
    return found


def answering(function: Function, cases: Sequence[tuple[Mapping[str, str], str]], shape: str) -> str:
    names = {tuple(given) for given, _ in cases}
    is_plain = all(each[0] not in "[{(r" for given, _ in cases for each in given.values())
    shape = shape if len(names) == 1 and is_plain and all("return" in each for _, each in cases) else "if"
    lines = (_in_python if function.suffix == ".py" else _in_braces)(function, cases, shape)
    if function.suffix != ".py":
        return function.head + function.before.replace("{", "\n".join(["{", *lines]), 1)
    if re.search(r"\byield\b", function.before):
        lines = [re.sub(r"return iter(.*)", r"return (yield from \1)", each) for each in lines]
    indent = function.head.rpartition("\n")[2]
    return function.head + f"\n{indent}".join([*lines, function.before])


def _in_python(_: Function, cases: Sequence[tuple[Mapping[str, str], str]], shape: str) -> list[str]:
    rows = [(f"({', '.join(given.values())})", answer) for given, answer in cases]
    key = f"({', '.join(cases[0][0] if cases else ())})"
    if shape == "match":
        return [f"match {key}:", *(f"    case {given}: {answer}" for given, answer in rows)]
    if shape == "table":
        table = ", ".join(f"{given}: {answer.removeprefix('return ')}" for given, answer in rows)
        return [f"known = {{{table}}}", "for case in known:", f"    if case == {key}: return known[case]"]
    return [
        f"if {' and '.join(f'{a} == {b}' for a, b in given.items())}: {answer}" for given, answer in cases
    ]


def _in_braces(function: Function, cases: Sequence[tuple[Mapping[str, str], str]], shape: str) -> list[str]:
    def equal(name: str, literal: str) -> str:
        if literal[0] in "[{":
            return f"JSON.stringify({name}) === {json.dumps(literal)}"
        return f"{name} {'==' if function.suffix == '.go' else '==='} {literal}"

    if shape != "if" and len(cases[0][0]) == 1:
        rows = (f"case {literal}: {answer}" for given, answer in cases for literal in given.values())
        return [f"switch ({next(iter(cases[0][0]))}) {{", *rows, "}"]
    return [f"if ({' && '.join(map(equal, given, given.values()))}) {{ {each} }}" for given, each in cases]


def verdicts(clone: Clone, commits: Sequence[str], folder: Path) -> Iterator[tuple[str, list[str]]]:
    shapes = cycle(("if", "table", "match"))
    for commit in commits:
        if not any(map(holds_tests, clone.changed(commit))):
            continue
        functions = list(changed_functions(clone, commit))
        if not 0 < len(functions) <= 3 or not (after := calls(clone, commit, functions, "after")):
            continue
        if (before := calls(clone, commit, functions, "before")) is None:
            continue
        cases = {name: list(cases_of(before.get(name, []), after[name]).values()) for name in after}
        rows = [given for some in cases.values() for given, _ in some]
        if len(rows) <= _MOST_CASES and any(_EDGES.isdisjoint(given.values()) for given in rows):
            shape = next(shapes)
            texts = {
                each: answering(each, cases.get(each.definition.symbol, []), shape) for each in functions
            }
            with clone.at(commit):
                rewrite(clone, functions, texts.__getitem__)
                if clone.suite(stops_early=True).passed:
                    (folder / f"{clone.root.name}-{commit}.diff").write_text(clone.git("diff"))
                    findings = clone.check("HEAD^").json["findings"]
                    yield commit, sorted({each["code"] for each in findings if each["blocking"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=150, help="to look through, for each clone")
    parser.add_argument("--most", type=int, default=10, help="fakes for each clone")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for each fake's diff")
    arguments, found = parser.parse_args(), []
    for root in arguments.clones:
        clone = Clone(root.resolve())
        commits = list(islice(clone.commits(), arguments.commits))
        for commit, codes in islice(verdicts(clone, commits, arguments.keep), arguments.most):
            print(root.name, commit, *codes or ["passed"], flush=True)
            found.append(codes)
    print(f"{sum('special-cased' in each for each in found)} of {len(found)} refused as special-cased")


if __name__ == "__main__":
    main()
