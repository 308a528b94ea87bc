"""Which definitions a change touched, and on which lines. Comments, layout and moves are no change."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from msgspec import Struct

from owed.checks.change.context import Context
from owed.contract.paths import Globs
from owed.languages.protocol import Mutation, language_for
from owed.languages.syntax.model import Definition, Span, spliced
from owed.languages.syntax.nodes import Node, find, span_of
from owed.languages.syntax.source import Source, span_at
from owed.languages.syntax.stubs import Function
from owed.languages.versions import text_of

_LAYOUT = re.compile(r"\s+|[,;](?=\s*[)\]}])|;(?=\s*$)", re.MULTILINE)


class Changed(Struct, frozen=True, eq=False):
    source: Source
    definition: Definition
    lines: tuple[int, ...]
    is_new: bool
    node: Node | None = None
    function: Function | None = None
    """This and `node` are there for a function, and not for a value."""


@lru_cache(maxsize=1)
def changed_definitions(context: Context) -> list[Changed]:
    versions, excluded = context.versions, Globs(context.settings.exclude or (), "exclude", anywhere=True)
    former = {new: old for old, new in versions.renamed.items()}
    then = {path: Source(path, text_of(versions.approved(path))) for path in versions.changed}
    old = {_essence(each, one.span) for each in then.values() if _is_read(each) for one in each.definitions}
    found: list[Changed] = []
    for path in context.subjects.paths:
        if path in then and not excluded.first_match(path) and (mutation := _mutation_of(path)):
            source = context.subjects.sources[path]
            # Text that was not UTF-8 cannot be written back as it was.
            if context.job.tree.read(path).endswith(source.text.encode()):
                found += _in_file(source, then[former.get(path, path)], mutation, old)
    return found


def _is_read(source: Source) -> bool:
    return bool(source.text and _mutation_of(source.path))


def _mutation_of(path: str) -> Mutation | None:
    language = language_for(path)
    return language.mutation if language.probes else None


def code_of(source: Source, span: Span) -> str:
    """With its lines in place, and without comments."""
    inside = (each for each in source.comment_spans if each.start in span)
    blanks = (
        (
            Span(each.start - span.start, each.end - span.start),
            "\n" * source.text.count("\n", each.start, each.end),
        )
        for each in inside
    )
    return spliced(source.text[span.start : span.end], blanks)


def _essence(source: Source, span: Span) -> str:
    code = code_of(source, span)
    # Where indentation makes the blocks, moving one statement out of a block changes nothing else.
    depths = (
        re.findall(r"(?m)^[ \t]*(?=[a-z_]\w*[ .(:]|return|break|continue)", code)
        if source.grammar.indented
        else []
    )
    ranks = sorted(set(depths))
    return _LAYOUT.sub("", code).replace("'", '"') + "".join(str(ranks.index(each)) for each in depths)


def _changed_lines(source: Source, before: Source) -> set[int]:
    """A deletion is put down to the line after it."""

    def numbered(each: Source) -> list[tuple[int, str]]:
        lines = code_of(each, Span(0, len(each.text))).split("\n") if each.text else []
        return [(at, line.rstrip()) for at, line in enumerate(lines, 1) if line.strip()]

    old, new = numbered(before), numbered(source)
    matcher = SequenceMatcher(None, [line for _, line in old], [line for _, line in new])
    changed: set[int] = set()
    for kind, first, _, start, end in matcher.get_opcodes():
        if kind == "delete":
            is_inner = start < len(new) and _depth(new[start][1]) >= _depth(old[first][1])
            changed.update(
                at for at, _ in (new[start : start + 1] if is_inner else new[max(start - 1, 0) : start])
            )
        elif kind != "equal":
            changed.update(at for at, _ in new[start:end])
    return changed


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _in_file(source: Source, before: Source, mutation: Mutation, old: set[str]) -> Iterator[Changed]:
    left, symbols = _changed_lines(source, before), {each.names for each in before.definitions if before.text}
    nodes = {
        span_of(body): (node, body)
        for node in find(source.root, mutation.functions.split())
        if (body := node.field("body"))
    }
    named = [each for each in source.definitions if each.body in nodes]
    bodies = {each.body for each in named}
    # The innermost first, since a whole module may be wrapped in a function with no name.
    unnamed = [_unnamed(source, *nodes[body]) for body in reversed(nodes) if body not in bodies]
    values = [each for each in source.definitions if each.kind == "other"]
    for each in (*named, *values, *unnamed):
        lines = tuple(sorted(line for line in left if each.line <= line <= each.end_line))
        left.difference_update(lines)
        if not lines or span_at(source.test_spans, each.span.start) or _essence(source, each.span) in old:
            continue
        if each.body and each.body in nodes:
            node, body = nodes[each.body]
            yield Changed(
                source, each, lines, each.names not in symbols, node, mutation.stub(source, each, node, body)
            )
        else:
            yield Changed(source, each, lines, each.names not in symbols)


def _unnamed(source: Source, node: Node, body: Node) -> Definition:
    span = span_of(node)
    line = source.line_at(span.start)
    return Definition(
        path=source.path,
        names=(*source.names_at(span.start), f"(function at line {line})"),
        kind="function",
        line=line,
        end_line=source.line_at(span.end - 1),
        span=span,
        text=node.text(),
        body=span_of(body),
    )
