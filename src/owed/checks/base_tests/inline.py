"""Tests that stand among the code, put back by symbol: Rust's `#[cfg(test)]` items, and doc tests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import find, parse, span_of
from owed.languages.syntax.readers import python, rust
from owed.languages.syntax.source import Source
from owed.languages.syntax.splicing import spliced

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_ASSERTION = re.compile(r"(?:debug_)?assert(?:_eq|_ne)?|panic|unreachable|matches")
_RUST_DOC = re.compile(r"(?:^[ \t]*//[/!].*\n)+", re.MULTILINE)


class _Item(Struct, frozen=True):
    within: tuple[str, ...]
    """The headers of the modules and `impl` blocks around it."""
    name: str
    span: Span
    text: str


def with_approved_items(approved: str, present: str) -> str:
    """The present code with the approved test items, each in the module or `impl` that it was in."""
    root = parse(present, "rust")
    old, new = list(_test_items(parse(approved, "rust"), approved)), list(_test_items(root, present))
    changes = [(span, "") for span in _new_assertion_macros(root, approved)]
    for item in new:
        twin = next((each for each in old if (each.within, each.name) == (item.within, item.name)), None)
        if twin:
            old.remove(twin)
        changes.append((item.span, twin.text if twin else ""))
    ends = {_within(body): span_of(body).end - 1 for body in root.find_all(kind="declaration_list")}
    for item in old:
        if not item.within or item.within in ends:
            end = ends[item.within] if item.within else len(present)
            changes.append((Span(end, end), f"\n{item.text}\n"))
    return spliced(present, changes)


def test_items(text: str) -> str:
    """The items for tests at the top of a file, without its code."""
    return "\n".join(item.text for item in _test_items(parse(text, "rust"), text) if not item.within)


def _test_items(root: SgNode, text: str) -> Iterator[_Item]:
    attributes = {span_of(node).start: node for node in root.find_all(kind="attribute_item")}
    attributes |= {span_of(node).start: node for node in root.find_all(kind="inner_attribute_item")}
    done = 0
    for span in sorted(rust.test_spans(root)):
        node = attributes[span.start]
        holder = node.parent()
        if span.start < done or not holder or holder.kind() not in ("source_file", "declaration_list"):
            continue
        if node.kind() == "inner_attribute_item":
            item = holder.parent()
        else:
            item = next((each for each in node.next_all() if span_of(each).end == span.end), None)
        if item:
            start, before = span_of(item).start, item.prev()
            while before and before.kind() in ("attribute_item", "line_comment", "block_comment"):
                if before.kind() == "attribute_item" or before.text().startswith("///"):
                    start = span_of(before).start
                before = before.prev()
            named = item.field("name")
            name = f"{item.kind()} {named.text()}" if named else " ".join(_header(item).split())
            done = span.end
            yield _Item(_within(item), name, Span(start, done), text[start:done])


def _header(node: SgNode) -> str:
    return node.text().partition("{")[0]


def _within(node: SgNode) -> tuple[str, ...]:
    around = (each for each in reversed(node.ancestors()) if each.kind() in _CONTAINERS)
    return tuple("".join(re.sub(r"^pub(?:\([^)]*\))?", "", _header(each)).split()) for each in around)


def _new_assertion_macros(root: SgNode, approved: str) -> Iterator[Span]:
    """The last letter of each one's name: without it, the macro shadows nothing."""
    for macro in root.find_all(kind="macro_definition"):
        name = macro.field("name")
        if name and _ASSERTION.fullmatch(name.text().removeprefix("r#")) and macro.text() not in approved:
            extent = span_of(name)
            yield Span(extent.end - 1, extent.end)


def with_approved_examples(path: str, approved: str, present: str) -> str:
    """The present code, with the approved documentation of each symbol that had an example."""
    mark = "```" if path.endswith(".rs") else ">>>"
    if mark not in approved:
        return present
    old = {names: approved[span.start : span.end] for names, span in _documentation(path, approved)}
    return spliced(
        present,
        ((span, old[names]) for names, span in _documentation(path, present) if mark in old.get(names, "")),
    )


def _documentation(path: str, text: str) -> Iterator[tuple[tuple[str, ...], Span]]:
    definitions = Source(path, text).definitions

    def holder(offset: int) -> tuple[str, ...]:
        around = [each.names for each in definitions if each.span.start <= offset < each.span.end]
        return around[-1] if around else ()

    if path.endswith(".py"):
        seen = set()
        for span in map(span_of, filter(python.is_docstring, find(parse(text, "python"), ["string"]))):
            if (names := holder(span.start)) not in seen:
                seen.add(names)
                yield names, span
        return
    for block in _RUST_DOC.finditer(text):
        span = Span(*block.span())
        if block[0].lstrip().startswith("//!"):
            yield (*holder(span.start), "!"), span
        else:
            yield holder(len(text) - len(text[span.end :].lstrip())), span
