"""Small slips on the changed lines of one definition, and the statements that those lines belong to."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from owed.checks.challenge.alterations import mutants_in
from owed.checks.change.definitions import Changed, code_of
from owed.languages.protocol import Probes, language_for
from owed.languages.syntax.model import Edit, Span
from owed.languages.syntax.nodes import Node, find, parent_kind, parts, span_of
from owed.languages.syntax.source import span_at
from owed.model.facts import Mutant, MutantKind

_MOST_FOR_A_FUNCTION = 6
_MOST_FOR_A_VALUE = 1
_CONDITIONALS = ("if_statement", "elif_clause", "if_expression")
_DOES_NOTHING = re.compile(r"[\s{};]*(?:pass|\.\.\.)?[\s{};]*")


class Slip(Struct, frozen=True):
    edit: Edit
    mutant: Mutant


def probes_of(changed: Changed) -> Probes:
    probes = language_for(changed.source.path).probes
    assert probes
    return probes


def body_code(changed: Changed) -> str:
    return code_of(changed.source, changed.definition.body or Span(0, 0)).strip(" \t\r\n{}")


def is_stub(changed: Changed) -> bool:
    return changed.is_new and bool(re.fullmatch(probes_of(changed).stub, body_code(changed), re.DOTALL))


def is_declaration(changed: Changed) -> bool:
    """An abstract method, an overload or an empty hook has nothing to test."""
    head = changed.definition.text.partition("(")[0]
    return bool(changed.function) and bool(_DOES_NOTHING.fullmatch(body_code(changed)) or "abstract" in head)


def statements(changed: Changed) -> dict[int, Node | None]:
    """For each changed line the innermost statement that holds it, or `None` outside the body."""
    source, probes, found = changed.source, probes_of(changed), list[Node]()
    if changed.node:
        blocks = find(changed.node, probes.blocks.split())
        found += (each for block in blocks for each in parts(block) if not _is_field(block, "value", each))
        for kind, field in (each.split(".") for each in probes.lone_statements.split()):
            lone = (node.field(field) for node in find(changed.node, [kind]))
            found += (each for each in lone if each and each.kind() not in probes.blocks.split())
    body = changed.definition.body or Span(0, 0)
    spans = {span_of(each): each for each in found if not span_at(source.comment_spans, span_of(each).start)}
    extents = [
        (source.line_at(span.start), source.line_at(span.end - 1), span)
        for span in spans
        if span.start in body
    ]

    def holder(line: int) -> Node | None:
        around = [span for first, last, span in extents if first <= line <= last]
        return spans[max(around, key=lambda span: span.start)] if around else None

    return {line: holder(line) for line in changed.lines}


def _is_field(node: Node, field: str, child: Node) -> bool:
    found = node.field(field)
    return found is not None and span_of(found) == span_of(child)


def slips(changed: Changed, holders: Sequence[Node]) -> list[Slip]:
    """A few, spread over the changed lines. A function with no others gets its result replaced."""
    source, probes, inert = changed.source, probes_of(changed), inert_spans(changed)

    def slip(kind: MutantKind, edit: Edit) -> Slip:
        old = source.text[edit.span.start : edit.span.end]
        line = source.line_at(edit.span.start)
        return Slip(edit, Mutant(kind=kind, line=line, old=old, new=edit.text))

    scope = changed.definition.body if changed.function else changed.definition.span
    found = [slip("replaced", edit) for edit in mutants_in(source, [scope] if scope else [])]
    found += (slip("negated", edit) for edit in _negations(changed, probes))
    found += (
        slip("removed", Edit(span_of(each), probes.no_statement))
        for each in holders
        if re.match(probes.removable, each.text()) and parent_kind(each) in probes.blocks.split()
    )
    if not changed.function:
        found += (slip("replaced", edit) for edit in _strings(changed))
    found = [
        each
        for each in found
        if each.mutant.line in changed.lines and not any(each.edit.span.start in span for span in inert)
    ]
    matters = not holders or any(not any(span_of(each).start in span for span in inert) for each in holders)
    if not found and matters:
        return constants(changed)[:1]
    found.sort(key=lambda each: each.edit)
    most = min(len(found), _MOST_FOR_A_FUNCTION if changed.function else _MOST_FOR_A_VALUE)
    return [found[turn * len(found) // most] for turn in range(most)]


def constants(changed: Changed) -> list[Slip]:
    """The function returns at once."""
    if not (function := changed.function):
        return []
    line, values = changed.lines[0], function.constants.values
    return [
        Slip(edit, Mutant(kind="returns", line=line, old="", new="" if function.void else value))
        for edit, value in zip(function.returning[:2], values, strict=False)
    ]


def _negations(changed: Changed, probes: Probes) -> Iterator[Edit]:
    waiting = [changed.node] if changed.node else []
    for node in waiting:
        waiting += node.named_children()
        condition = node.field("condition") if node.kind() in _CONDITIONALS else None
        # A condition that binds a name cannot be negated, and one that compares has its own mutants.
        if condition and not re.search(r"\blet\b|[=!]=", condition.text()):
            inner = parts(condition)[0] if condition.kind() == "parenthesized_expression" else condition
            yield Edit(span_of(inner), probes.negation.format(inner.text()))


def _strings(changed: Changed) -> Iterator[Edit]:
    for span in changed.source.string_spans:
        if span.start in changed.definition.span and not span_at(changed.source.comment_spans, span.start):
            text = changed.source.text[span.start : span.end]
            if word := re.search(r"(?<![\\{%\w])\w+(?![\w'\"#]*$)|(?<=['\"])\w+|^\w+$", text):
                yield Edit(Span(span.start + word.start(), span.start + word.end()), f"{word[0]}X")


def inert_spans(changed: Changed) -> list[Span]:
    probes, span = probes_of(changed), changed.definition.span
    pattern, kinds, found = re.compile(probes.inert), probes.inert_kinds.split(), []
    waiting = [changed.source.root]
    for node in waiting:
        own = span_of(node)
        is_inert = node.kind() in kinds or pattern.match(changed.source.text, own.start, own.end)
        # A block starts with its first statement, and is not that statement.
        is_block = node.kind() in (*probes.blocks.split(), changed.source.root.kind())
        if own.start in span and is_inert and not is_block:
            found.append(own)
        elif own.start < span.end and span.start < own.end:
            waiting += node.named_children()
    return found
