"""One file of source, parsed when a question first needs it."""

from __future__ import annotations

import codecs
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from io import StringIO
from itertools import accumulate
from typing import TYPE_CHECKING

from owed.languages.syntax import lexical
from owed.languages.syntax.languages import language_of, suffix_of
from owed.languages.syntax.model import Comment, Definition, Span
from owed.languages.syntax.nodes import find, parse, span_of
from owed.languages.syntax.outline import READERS, outline
from owed.languages.syntax.readers import python, rust

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_COMMENTS = {
    "rust": "line_comment block_comment",
    "java": "line_comment block_comment",
    "kotlin": "line_comment multiline_comment",
    "scala": "comment block_comment",
    "swift": "comment multiline_comment",
}
# The literal parts only: what a string interpolates is code. A shell's strings are often code too.
_STRINGS = {
    "python": "string_content",
    "rust": "string_content",
    "go": "interpreted_string_literal raw_string_literal",
    "javascript": "string_fragment regex_pattern jsx_text",
    "typescript": "string_fragment regex_pattern",
    "tsx": "string_fragment regex_pattern jsx_text",
    "java": "string_literal",
    "c": "string_literal",
    "cpp": "string_literal raw_string_content",
    "csharp": "string_literal verbatim_string_literal",
    "elixir": "quoted_content",
    "kotlin": "string_content",
    "lua": "string",
    "php": "string_content",
    "ruby": "string_content heredoc_content",
    "scala": "string",
    "swift": "line_str_text multi_line_str_text",
}


def decode(content: bytes) -> str:
    """Line ends are kept. A byte that is not UTF-8 becomes U+FFFD."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig", "replace")


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.language = language_of(path, text)

    @property
    def has_outline(self) -> bool:
        """Whether `definitions` can be read in this language."""
        return self.language in READERS

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        """In the order of the text, each before those that it holds."""
        if suffix_of(self.path) not in ("c", "cc", "cpp", "cxx"):
            return self.declarations
        # A header defines its interface by prototypes. Elsewhere one only promises a function.
        return tuple(
            each
            for each in self.declarations
            if each.body or each.kind != "function" or len(each.names) > each.namespaces + 1
        )

    @cached_property
    def declarations(self) -> tuple[Definition, ...]:
        """The definitions, and the prototypes that are none."""
        if self.language not in READERS:
            return ()
        text, starts = self.text, self._line_starts
        return tuple(
            Definition(
                path=self.path,
                names=names,
                kind=named.kind,
                line=bisect_right(starts, span.start),
                end_line=bisect_right(starts, span.end - 1),
                span=span,
                text=text[span.start : span.end],
                body=span_of(named.body) if named.body else None,
                namespaces=namespaces,
            )
            for named, names, span, namespaces in outline(self._declaring_nodes(), self.language)
        )

    def _declaring_nodes(self) -> Iterable[tuple[SgNode, str]]:
        return ((node, node.kind()) for node in find(self.root, READERS[self.language or ""]))

    @cached_property
    def comments(self) -> tuple[Comment, ...]:
        """Comments and docstrings, in the order of the text."""
        return tuple(
            Comment(
                self.text[span.start : span.end], self.line_at(span.start), self.line_at(span.end - 1), span
            )
            for span in self.comment_spans
        )

    @cached_property
    def comment_spans(self) -> list[Span]:
        if self.language is None:
            return lexical.comments_and_strings(self.path, self.text)[0]
        nodes = find(self.root, _COMMENTS.get(self.language, "comment").split())
        spans = [span_of(node) for node in nodes]
        if self.language == "python":
            spans += [span_of(node) for node in find(self.root, ["string"]) if python.is_docstring(node)]
        elif self.language in ("c", "cpp"):
            # The grammar leaves a macro's body, and a comment after it, as one token.
            for body in find(self.root, ["preproc_arg"]):
                start = span_of(body).start
                inside = lexical.comments_and_strings("macro.m", body.text())[0]
                spans += [Span(start + span.start, start + span.end) for span in inside]
        return _outermost(spans)

    @cached_property
    def string_spans(self) -> list[Span]:
        if self.language is None:
            return lexical.comments_and_strings(self.path, self.text)[1]
        kinds = _STRINGS.get(self.language, "").split()
        return _outermost(map(span_of, find(self.root, kinds))) if kinds else []

    @cached_property
    def test_spans(self) -> list[Span]:
        """Tests that stand among the code, as Rust's do."""
        return _outermost(rust.test_spans(self.root)) if self.language == "rust" else []

    @cached_property
    def rust_exports(self) -> tuple[rust.Export, ...]:
        return tuple(rust.exports(self.root)) if self.language == "rust" else ()

    @cached_property
    def unreadable_spans(self) -> list[Span]:
        """Where the grammar gave up, or a macro holds items: a definition there goes unseen."""
        if self.language is None:
            return []
        nodes = self.root.find_all(kind="ERROR")
        if self.language == "rust":
            nodes += rust.item_macros(self.root)
        return _outermost(map(span_of, nodes))

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line_span(self, offset: int) -> Span:
        end = self.text.find("\n", offset)
        return Span(self._line_starts[self.line_at(offset) - 1], len(self.text) if end < 0 else end)

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = list(accumulate(map(len, StringIO(self.text, newline="\n")), initial=0))
        return starts if self.text[-1:] in ("", "\n") else starts[:-1]

    @cached_property
    def root(self) -> SgNode:
        assert self.language is not None
        text, root = self.text, parse(self.text, self.language)
        while self.language == "rust" and (unwrapped := rust.unwrap_macros(root, text)) != text:
            text, root = unwrapped, parse(unwrapped, self.language)
        return root


def span_at(spans: list[Span], offset: int) -> Span | None:
    """The one that holds `offset`, among spans that are in order and apart."""
    index = bisect_right(spans, offset, key=lambda span: span.start)
    return spans[index - 1] if index and offset < spans[index - 1].end else None


def _outermost(spans: Iterable[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept
