"""The tests that a file's text declares. This guides a run or a message, and never gives a pass."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct

from owed.languages.registry import language_of
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import span_of
from owed.languages.syntax.source import Source, grammar_named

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

    @property
    def content(self) -> str:
        """What renaming it leaves alone too."""
        return self.essence[1].replace(_LAYOUT.sub("", self.name).replace("'", '"'), "", 1)

    def is_named_by(self, selector: str) -> bool:
        """Whether the selector ends in this test's own name, or in that of one of its cases."""
        if grammar_named(language_of(self.path)).titled_tests:
            title = _TITLE_HOLE.sub("*", self.name.replace("[", "[[]"))
            return any(fnmatchcase(selector, pattern) for pattern in (title, f"*[ :>]{title}"))
        return self.name in re.split(r"::|[/.#(]", selector.partition("[")[0])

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
    grammar = source.grammar
    if grammar.titled_tests:
        return tuple(
            DeclaredTest(path, names, span_of(call), source.line_at(span_of(call).start), call.text(), body)
            for names, call, body in grammar.titled_tests(source.root)
        )
    # Where any file may hold tests, most hold none and need not be parsed.
    if grammar.test_spans and "test" not in text:
        return ()
    return tuple(
        DeclaredTest(path, each.names, each.span, each.line, each.text, text[each.body.start : each.body.end])
        for each in source.definitions
        if each.kind == "function" and each.body and grammar.is_test(each)
    )
