"""The tests that a file's text declares. This guides a run or a message, and never gives a pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.languages.syntax.languages import language_of
from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.nodes import parse, span_of
from owed.languages.syntax.source import Source

if TYPE_CHECKING:
    from ast_grep_py import SgNode

JAVASCRIPT = ("javascript", "typescript", "tsx")
_GO_TEST = re.compile(r"(?!TestMain$)(?:Test|Fuzz|Example|Benchmark)(?![a-z])")
_RUST_TEST = re.compile(r"#\[\s*(?:\w+::)*\w*(?:test|test_case|quickcheck)\s*[(\]]")
_JS_CALL = re.compile(r"(?:t\.)?[xf]?(it|test|describe|suite)\b")
_TITLE_HOLE = re.compile(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+")
_LAYOUT = re.compile(r"[\s;]+|,(?=\s*[)\]}])")


class DeclaredTest(Struct, frozen=True):
    path: str
    names: tuple[str, ...]
    """From the outermost class, module or suite inwards."""
    span: Span
    line: int
    text: str
    body: str

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def essence(self) -> tuple[str, str]:
        """What moving or reformatting it leaves alone."""
        return self.name, _LAYOUT.sub("", self.text).replace("'", '"')

    def is_named_by(self, selector: str) -> bool:
        """Whether the selector ends in this test's own name, or in that of one of its cases."""
        if language_of(self.path, "") in JAVASCRIPT:
            title = _TITLE_HOLE.sub("*", self.name.replace("[", "[[]"))
            return any(fnmatchcase(selector, pattern) for pattern in (title, f"*[ :>]{title}"))
        return self.name in re.split(r"::|[/.]", selector.partition("[")[0].removesuffix(".py"))

    def may_be_bound_by(self, selector: str) -> bool:
        """Also through its file, its class or a glob."""
        last = re.split(r"::|/| > ", selector.partition("[")[0].rstrip("/:"))[-1]
        parts = self.path.split("/")
        holders = (*parts, parts[-1].partition(".")[0], *self.names, " ".join(self.names))
        endings = (last, last.rpartition(".")[2]) if "." in last and last not in parts else (last,)
        return self.is_named_by(selector) or any(
            fnmatchcase(name, end) for name in holders for end in endings
        )


@lru_cache(maxsize=512)
def declared_tests(path: str, text: str) -> tuple[DeclaredTest, ...]:
    source = Source(path, text)
    if source.language in JAVASCRIPT:
        return tuple(_titled(source, parse(text, str(source.language))))
    if source.language == "rust" and "test" not in text:
        return ()
    return tuple(
        DeclaredTest(path, each.names, each.span, each.line, each.text, text[each.body.start : each.body.end])
        for each in source.definitions
        if each.kind == "function" and each.body and _is_test(source, each)
    )


def _is_test(source: Source, function: Definition) -> bool:
    if source.language == "go":
        return bool(_GO_TEST.match(function.names[-1]))
    if source.language == "rust":
        return bool(_RUST_TEST.search(function.text.partition("fn ")[0]))
    return function.names[-1].startswith("test") or "@Test" in function.text


def _titled(source: Source, root: SgNode) -> Iterator[DeclaredTest]:
    around: list[tuple[Span, str]] = []
    for call in root.find_all(kind="call_expression"):
        function, arguments = call.field("function"), call.field("arguments")
        kind = _JS_CALL.match(function.text()) if function else None
        given = arguments.named_children() if arguments and arguments.kind() == "arguments" else []
        if not kind or not given or given[0].kind() not in ("string", "template_string"):
            continue
        span, title = span_of(call), re.sub(r"\\(.)", r"\1", given[0].text()[1:-1])
        around = [*(outer for outer in around if outer[0].end >= span.end), (span, title)]
        if kind[1] in ("it", "test"):
            body = next(filter(None, (each.field("body") for each in given[1:])), None)
            names = tuple(name for _, name in around)
            written = body.text() if body else "".join(each.text() for each in given[1:])
            yield DeclaredTest(source.path, names, span, source.line_at(span.start), call.text(), written)
