"""Measures an original by a trace function, which costs a quarter of what coverage.py does for one run."""

import ast
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from owed.errors import OwedError
from owed.languages.coverage import Meter, Reading
from owed.model.coverage import Point

_TRACER = Path(__file__).with_name("tracing")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class TraceMeter(Meter, frozen=True, kw_only=True):
    def variables(self, counters: str, given: Mapping[str, str]) -> dict[str, str]:
        path = os.pathsep.join(filter(None, (str(_TRACER), given.get("PYTHONPATH"))))
        return {"PYTHONPATH": path, "OWED_COUNTERS": counters, "OWED_SOURCE": self.source}

    def how_to_build(self) -> str:
        return "Start Python without -I, -E and -S, and let `source:` name the very files that it imports."

    def read(self, counters: Path) -> Reading:
        steps: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for file in counters.glob("*.steps"):
            parts = os.fsdecode(file.read_bytes()).split("\0")
            for path, text in zip(parts[::2], parts[1::2], strict=False):
                if name := self.file_at(path):
                    numbers = list(map(int, text.split()))
                    steps[name].update(zip(numbers[::2], numbers[1::2], strict=False))
        names = self.files if steps and self.lists_all else list(steps)
        return {point: hit for name in names for point, hit in _outline(self.source, name).read(steps[name])}


class _Outline:
    """Counts statements, since the lines within one that get an event differ between versions."""

    def __init__(self, name: str, tree: ast.Module) -> None:
        self._name = name
        self._statement_at: dict[int, int] = {}
        self._functions: dict[int, Point] = {}
        self._choices: dict[int, int] = {}
        self._visit(tree, "")

    def _visit(self, parent: ast.AST, scope: str) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.expr):
                continue
            if isinstance(node, ast.stmt | ast.ExceptHandler) and not _runs_nothing(node):
                body = getattr(node, "body", None) or [case.pattern for case in getattr(node, "cases", ())]
                end = max(node.lineno, _first_line(body[0]) - 1) if body else node.end_lineno or node.lineno
                self._statement_at |= dict.fromkeys(range(_first_line(node), end + 1), node.lineno)
            if isinstance(node, _Function):
                point = Point("function", self._name, node.lineno, scope + node.name, node.end_lineno or 0)
                self._functions[_first_line(node)] = point
            if isinstance(node, ast.If | ast.While | ast.For | ast.AsyncFor):
                is_constant = isinstance(getattr(node, "test", None), ast.Constant)
                if node.body[0].lineno > node.lineno and not is_constant:
                    self._choices[node.lineno] = node.body[-1].end_lineno or 0
            self._visit(
                node, f"{scope}{node.name}::" if isinstance(node, _Function | ast.ClassDef) else scope
            )

    def read(self, steps: set[tuple[int, int]]) -> Iterator[tuple[Point, bool]]:
        at = self._statement_at
        following: dict[int, set[int]] = defaultdict(set)
        for start, end in steps:
            following[at.get(start, start)].add(at.get(end, end))
        ran = {at.get(end) for start, end in steps if start >= 0}
        yield from ((Point("line", self._name, line), line in ran) for line in set(at.values()))
        yield from ((point, (-1, first) in steps) for first, point in self._functions.items())
        for line, last in self._choices.items():
            ways = {line < other <= last for other in following[line] if other != line}
            yield Point("branch", self._name, line, "taken"), True in ways
            yield Point("branch", self._name, line, "not taken"), False in ways


def _first_line(node: ast.stmt | ast.ExceptHandler) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _runs_nothing(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Global | ast.Nonlocal | ast.Try | ast.TryStar)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.AnnAssign) and node.value is None)
    )


@cache
def _outline(source: str, name: str) -> _Outline:
    try:
        return _Outline(name, ast.parse(Path(source, name).read_bytes()))
    except (SyntaxError, ValueError) as error:
        message = f"cannot read {source}/{name}: {error}. Run owed on a Python as new as the original's."
        raise OwedError("no-source", message) from None


METER = TraceMeter
