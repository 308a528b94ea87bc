"""Tests that never run, because a later definition in the same file takes their name."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from owed.languages.runners.common import text_or_empty
from owed.languages.runners.protocol import Query
from owed.model.facts import Record
from owed.repo.tree import Tree

_TEST = re.compile(r"\bdef (test\w*)")
_REASON = "a later test has the same name, so the one at line {} never runs: rename or remove one of them"


def with_shadowed(tree: Tree, records: Mapping[Query, Sequence[Record]]) -> dict[Query, list[Record]]:
    """Adds a skipped record for each earlier namesake of a test that passed."""
    shadowed_in = cache(lambda file: _shadowed(text_or_empty(tree.root / file)))

    def hidden(some: Sequence[Record]) -> Iterator[Record]:
        for name in dict.fromkeys(each.name.partition("[")[0] for each in some if each.outcome == "passed"):
            file, _, inside = name.partition("::")
            if line := shadowed_in(file).get(inside):
                yield Record(name=name, outcome="skipped", reason=_REASON.format(line), file=file, line=line)

    return {query: [*some, *hidden(some)] for query, some in records.items()}


def _shadowed(text: str) -> dict[str, int]:
    names = _TEST.findall(text)
    if len(names) == len(set(names)):
        return {}
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    first: dict[str, ast.stmt] = {}
    found = {}
    for name, node in _functions(module.body, ""):
        # A copy that says the same hides nothing.
        if (earlier := first.setdefault(name, node)) is not node and ast.dump(earlier) != ast.dump(node):
            found[name] = earlier.lineno
    return found


def _functions(body: Sequence[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.stmt]]:
    """Not those under an `if` or a `try`, of which only one is meant to exist."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + node.name, node
