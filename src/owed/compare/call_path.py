"""A call path in a target on disk."""

from pathlib import Path

from msgspec.structs import replace

from owed.compare import binary
from owed.compare.calls.graph import CallGraph
from owed.compare.calls.search import Gap, Result, search
from owed.compare.calls.source import SourceGraph
from owed.compare.pages import page_of
from owed.errors import OwedError
from owed.phrases import first_names

_LIMITS = (
    "A path is a chain of written calls; no run is shown to take it.",
    "Code outside the target, and functions that are replaced at run time, are not seen.",
)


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
