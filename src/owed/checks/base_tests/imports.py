"""The imports that nothing in a test file uses, each with what to write in its place."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from owed.languages.syntax.declared_tests import JAVASCRIPT
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import find, parse, span_of
from owed.languages.syntax.source import Source
from owed.languages.syntax.splicing import spliced

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_Changes = Iterator[tuple[Span, str]]
_IsUsed = Callable[["SgNode", "SgNode"], bool]
_WORD = re.compile(r"\w+")


def unused_imports(source: Source, importers: str) -> _Changes:
    """`importers` is the text of the files that may take names from this one."""
    if not source.language:
        return
    root = parse(source.text, source.language)
    words = Counter(_WORD.findall(f"{source.text}\n{importers}"))

    def is_used(leaf: SgNode, statement: SgNode) -> bool:
        name = (_WORD.findall(leaf.text()) or ["_"])[-1]
        return name in ("_", "self") or words[name] > _WORD.findall(statement.text()).count(name)

    if source.language == "go":
        yield from _go(root, source)
    elif source.language == "python":
        yield from _python(root, is_used)
    elif source.language == "rust":
        yield from _rust(root, is_used)
    elif source.language in JAVASCRIPT:
        yield from _javascript(root, is_used)


def _go(root: SgNode, source: Source) -> _Changes:
    code = spliced(source.text, ((span, "") for span in (*source.comment_spans, *source.string_spans)))
    for spec in root.find_all(kind="import_spec"):
        alias, address = spec.field("name"), spec.field("path")
        if address and not (alias and alias.text() in ("_", ".")):
            last = re.sub(r"[./]v\d+$", "", address.text().strip('"`')).rpartition("/")[2]
            names = [alias.text()] if alias else _WORD.findall(last)
            if not any(re.search(rf"\b{name}\.\w", code) for name in names):
                yield span_of(spec), '_ "testing"'


def _python(root: SgNode, is_used: _IsUsed) -> _Changes:
    for statement in find(root, ("import_from_statement", "import_statement")):
        leaves = statement.field_children("name")
        # A submodule is used under another name, and a test by being there.
        used = [
            leaf.text()
            for leaf in leaves
            if re.search(r"\.|^Test|^test_", leaf.text()) or is_used(leaf, statement)
        ]
        if len(used) < len(leaves):
            module = statement.field("module_name")
            start = f"from {module.text()} " if module else ""
            yield span_of(statement), f"{start}import {', '.join(used)}" if used else "pass"


def _rust(root: SgNode, is_used: _IsUsed) -> _Changes:
    for statement in root.find_all(kind="use_declaration"):
        listed = [leaf for each in statement.find_all(kind="use_list") for leaf in each.named_children()]
        for leaf in listed or statement.field_children("argument"):
            # A trait is used without being named, so what may be one stays.
            is_value = re.fullmatch(r"[a-z_][\w ]*|[A-Z_\d]+", leaf.text().rpartition("::")[2])
            if is_value and not is_used(leaf, statement):
                yield span_of(leaf), "{}"


def _javascript(root: SgNode, is_used: _IsUsed) -> _Changes:
    for statement in root.find_all(kind="import_statement"):
        clause, names = statement.find(kind="import_clause"), statement.find(kind="named_imports")
        leaves = statement.find_all(kind="import_specifier")
        used = [leaf.text() for leaf in leaves if is_used(leaf, statement)]
        others = (
            [each for each in clause.named_children() if each.kind() != "named_imports"] if clause else []
        )
        if clause and not used and not any(is_used(each, statement) for each in others):
            yield span_of(statement), ""
        elif names and len(used) < len(leaves):
            yield span_of(names), f"{{ {', '.join(used)} }}"
