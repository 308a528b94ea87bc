"""A call path in a target on disk. In source, a node is `path::Type::name`, with `@line` if that repeats."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from owed.compare import binary
from owed.compare.calls.function import Function
from owed.compare.calls.index import File, Index
from owed.compare.calls.search import Call, CallGraph, Calls, Gap, Result, Unresolved, search
from owed.compare.pages import page_of
from owed.errors import OwedError
from owed.languages.files import role_of
from owed.languages.protocol import language_for, language_named, titles_with
from owed.languages.registry import all_names, language_of, suffix_of
from owed.languages.syntax.model import Definition
from owed.phrases import first_names
from owed.repo.tree import Tree
from owed.state.decoding import decode

_LIMITS = (
    "A path is a chain of written calls; no run is shown to take it.",
    "Code outside the target, and functions that are replaced at run time, are not seen.",
)


class SourceGraph:
    def __init__(self, target: Path) -> None:
        whole = target.is_dir()
        tree = Tree(target if whole else target.parent)
        paths = tree.files if whole else (target.name,)
        texts = {path: decode(tree.read(path)) for path in paths if not whole or _is_source(path)}
        files = {
            path: File(path, text)
            for path, text in texts.items()
            if language_named(language_of(path, text)).calls
        }
        if not files:
            raise OwedError(
                "unsupported-target",
                f"{target} holds no source whose calls can be read. Name an ELF binary, or a file or folder "
                f"of {titles_with('calls')}.",
            )
        names = {name for file in files.values() for name in all_names()[file.family].manifests}
        manifests = {path: decode(tree.read(path)) for path in paths if posixpath.basename(path) in names}
        self._index = Index(files, tree.root.name, manifests)
        self._definitions: dict[str, Definition] = {}
        self._calls: dict[str, Calls] = {}

    def find(self, name: str) -> Sequence[str]:
        numbered = re.fullmatch(r"(.+)@(\d{1,9})", name)
        symbol, line = (numbered[1], int(numbered[2])) if numbered else (name, 0)
        path, _, rest = symbol.partition("::")
        path = posixpath.normpath(path)
        path, symbol = (path, rest) if path in self._index.files else ("", symbol)
        names = tuple(re.split(r"::|\.", symbol))
        pool = self._index.files[path].named(names[-1]) if path else self._index.named("", names[-1])
        found = [
            each
            for each in pool
            if each.kind == "function" and each.body and each.names[-len(names) :] == names
            if line in (0, each.line)
        ]
        exact = [each for each in found if each.names == names] if path else []
        return [self._node(each) for each in exact or found]

    def calls(self, node: str) -> Calls:
        if node not in self._calls:
            definition = self._definitions[node]
            file = self._index.files[definition.path]
            resolved: list[Call] = []
            unresolved: dict[Unresolved, None] = {}
            for outcome, offset in Function(self._index, definition).outcomes():
                location = f"{file.path}:{file.line_at(offset)}"
                if isinstance(outcome, str):
                    unresolved[Unresolved(outcome, location)] = None
                else:
                    resolved.append(Call(self._node(outcome), location))
            self._calls[node] = Calls(tuple(resolved), tuple(unresolved))
        return self._calls[node]

    def damaged(self) -> dict[str, str]:
        """Of the nodes read so far, one for each file that lacks a token, and where it does."""
        nodes = {self._index.files[self._definitions[node].path]: node for node in self._calls}
        return {
            node: f"{file.path}:{file.line_at(offset)}"
            for file, node in nodes.items()
            if (offset := file.first_invention()) is not None
        }

    def implicit(self, start: str) -> dict[str, str]:
        """Operators, destructors and the like, which run with no call written, and where they are."""
        index = self._index
        home = index.files[self._definitions[start].path]
        family, rules = home.family, home.rules
        if rules.scope == "global":
            files = (file for file in index.files.values() if file.family == family)
            pool = [each for file in files if file.grammar.overloads for each in file.functions]
        else:
            words = (word for word in index.holders if rules.is_implicit(("", word)))
            pool = [each for word in sorted(words) for each in index.named(family, word)]
        return {
            self._node(each): each.location
            for each in pool
            if each.kind == "function" and each.body and rules.is_implicit(each.names)
        }

    def _node(self, definition: Definition) -> str:
        node = f"{definition.path}::{definition.symbol}"
        twins = self._index.files[definition.path].named(definition.names[-1])
        if len(twins) > 1 and sum(each.names == definition.names and bool(each.body) for each in twins) > 1:
            node += f"@{definition.line}"
        self._definitions[node] = definition
        return node


def _is_source(path: str) -> bool:
    if not suffix_of(path):
        return role_of(path) is None
    return bool(language_for(path).calls) and role_of(path) == "code" and suffix_of(path) != "pyi"


def search_target(target: Path, start: str, goal: str, max_depth: int | None, max_paths: int) -> Result:
    graph = _graph(target)
    first, last = (_one(graph, name, target) for name in (start, goal))
    result = search(graph, first, last, max_depth, max_paths)
    if result.status == "not_found" and isinstance(graph, SourceGraph):
        gaps = tuple(Gap(node, "the file does not parse", place) for node, place in graph.damaged().items())
        gaps += tuple(
            Gap(node, "it runs with no call written, and leads to the goal", location)
            for node, location in graph.implicit(first).items()
            if search(graph, node, last, None, 1).paths.items
        )
        if gaps:
            result = replace(
                result,
                status="unknown",
                search_scope=replace(result.search_scope, exhaustive=False),
                frontier=page_of(gaps),
            )
    return replace(result, limitations=_LIMITS)


def _graph(target: Path) -> CallGraph:
    if binary.is_elf(target):
        return binary.call_graph(target)
    if not (target.is_file() or target.is_dir()):
        raise OwedError("unreadable-file", f"{target} is no file or folder. Name source, or a binary.")
    return SourceGraph(target)


def _one(graph: CallGraph, name: str, target: Path) -> str:
    nodes = graph.find(name)
    if not nodes:
        raise OwedError(
            "unknown-function",
            f"{target} defines no function `{name}` that can be read. Check the spelling and that its file "
            "parses; in a stripped binary, give an address.",
        )
    if len(nodes) > 1:
        raise OwedError(
            "ambiguous-function",
            f"`{name}` names {len(nodes)} functions in {target}. Give one of: {first_names(nodes, 10)}.",
        )
    return nodes[0]
