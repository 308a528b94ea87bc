"""Probes and mutants behind a switch, in Python."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from owed.languages.protocol import Probes, Recall
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import Node, parse, parts, span_of
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import own_nodes

# One object for the process, on `sys`, where the plugin that forks for each trial finds it.
_RUNTIME = """
import os, sys
class Probe:
    def __init__(self, folder):
        with open(folder + "/variant") as file:
            self.variant = int(file.read())
        self.log = os.open(folder + "/hits", os.O_WRONLY | os.O_APPEND)
        self.begin(os.environ.get("OWED_TEST", ""))
    def begin(self, test):
        self.test, self.seen = test, set()
    def hit(self, number, write=os.write):
        if number not in self.seen:
            self.seen.add(number)
            try:
                write(self.log, ("%d\\t%s\\n" % (number, self.test)).encode(errors="replace"))
            except OSError:
                pass
if not hasattr(sys, "_owed"):
    sys._owed = Probe(folder)
"""


def _indent(source: Source, at: int) -> str | None:
    """`None` if something else stands before it on its line."""
    before = source.text[source.line_span(at).start : at]
    return None if before.strip() else before


def _is_docstring(statement: Node) -> bool:
    return statement.kind() == "expression_statement" and "string" in statement.children()[0].kind()


def _mark(source: Source, statement: Node, probe: int) -> Iterator[tuple[Span, str]]:
    at = span_of(statement).start
    indent = _indent(source, at)
    yield Span(at, at), f"_owed.hit({probe})" + ("; " if indent is None else f"\n{indent}")


def _switch(
    source: Source, function: Node, probe: int, variants: Mapping[int, str], marked: str
) -> tuple[Span, str] | None:
    """The `if` goes between the indentation of the `def` and that of the body, so no line need move."""
    body, outer = function.field("body"), _indent(source, span_of(function).start)
    if function.kind() == "lambda" or not body or outer is None:
        return None
    span, first = span_of(body), parts(body)[0]
    own = _indent(source, span.start)
    inner = own or f"{outer}    "
    if "\t" in inner or len(inner) < len(outer) + 2:
        return None
    kinds = ("global_statement", "nonlocal_statement")
    declared = [each.text() for kind in kinds for each in own_nodes(body, kind, "function_definition")]

    def branch(head: str, text: str) -> str:
        for statement in declared:
            text = re.sub(rf"{re.escape(statement)}\b", "pass", text)
        return f"{head}:\n{inner}{text}"

    lines = [*[first.text()] * _is_docstring(first), *declared, f"_owed.hit({probe})", "if False: pass"]
    lines += (branch(f"elif _owed.variant == {number}", text) for number, text in variants.items())
    lines.append(branch("else", marked))
    return span, "".join(f"\n{outer} {line}" for line in lines)


def _starting_with(text: str, line: str) -> str:
    statements = parts(parse(text, "python"))
    first = next(
        each for each in statements if not _is_docstring(each) and each.kind() != "future_import_statement"
    )
    at = span_of(first).start
    return f"{text[:at]}{line}\n{text[at:]}"


def _add_runtime(source: Source, text: str, folder: Path) -> dict[str, str]:
    line = f"exec({_RUNTIME!a}, {{'folder': {str(folder)!a}}}); _owed = __import__('sys')._owed"
    return {source.path: _starting_with(text, line)}


def _wrap(source: Source, function: Node, name: str) -> Iterator[tuple[Span, str]]:
    at = span_of(function).start
    if function.kind() != "lambda" and (indent := _indent(source, at)) is not None:
        yield Span(at, at), f"@_owed({name!a})\n{indent}"


def _add_recorder(text: str, folder: Path) -> str:
    code = Path(__file__).with_name("recalling.py").read_text()
    code += f"\nif not hasattr(sys, '_owed_calls'): sys._owed_calls = Recorder({str(folder)!a})"
    return _starting_with(text, f"exec({code!a}, {{}}); _owed = __import__('sys')._owed_calls")


RECALL = Recall(
    wrap=_wrap,
    add_runtime=_add_recorder,
    seed_variable="PYTHONHASHSEED",
    is_private=lambda each: any(re.fullmatch(r"_\w*[^_]", name) for name in each.names),
)
PROBES = Probes(
    blocks="block",
    mark=_mark,
    switch=_switch,
    add_runtime=_add_runtime,
    values="string integer float",
    negation="not ({})",
    removable=r"(?:await )?[\w.]+\(|raise\b|del\b|break|continue|\w+[.\[][^=(]*=|\w+ ?[-+*|]=",
    no_statement="pass",
    inert=r"(?:\w+\.)*_*(?:log(?:ger|ging)?|LOG\w*)\.\w+\(|(?:warnings\.)?warn\(|assert\b"
    r"|[\w.]*(?:Error|Exception|Warning)\(|(?:\w+\.)?(?:TypeVar|NewType|ParamSpec|getLogger)\("
    r"|__\w+__\b(?![.(\[])|if (?:\w+\.)?TYPE_CHECKING",
    inert_kinds="type import_statement import_from_statement",
    stub=r"raise\s+NotImplementedError\b.*",
)
