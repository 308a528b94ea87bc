"""A call path in a target on disk, kept as evidence and cut into pages."""

from pathlib import Path

from msgspec.structs import replace

from owed.compare.calls.graph import CallGraph
from owed.compare.calls.search import Frontier, Gap, Result, search
from owed.compare.calls.source import SourceGraph
from owed.errors import OwedError
from owed.evidence.records import mint
from owed.store.outputs import Outputs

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
                frontier=Frontier(items=gaps, total=len(gaps), returned=len(gaps)),
            )
    return replace(result, limitations=_LIMITS)


def keep(result: Result, target: str | None) -> Result:
    """With the id of its record, or none where that cannot be written."""
    scope = result.search_scope
    record = mint(
        predicate_type="owed.call-path/v1",
        operation="build_call_path",
        parameters={
            "target": target,
            "start": result.start,
            "goal": result.goal,
            "max_depth": scope.max_depth,
            "max_paths": scope.max_paths,
        },
        result=result,
        authority="analyst-inference",
        confidence="derived",
        links=result.evidence_links,
        limitations=result.limitations,
    )
    with Outputs(Path.cwd()) as outputs:
        return replace(result, evidence_id=outputs.keep_record(record))


def paged(result: Result, offset: int, limit: int) -> Result:
    """The same slice of the paths and of the frontier."""
    end = offset + limit
    paths, frontier = (
        replace(
            part,
            items=part.items[offset:end],
            offset=offset,
            limit=limit,
            returned=len(part.items[offset:end]),
            next_offset=end if end < len(part.items) else None,
        )
        for part in (result.paths, result.frontier)
    )
    return replace(result, paths=paths, frontier=frontier)


def _graph(target: Path) -> CallGraph:
    try:
        if target.is_dir():
            return SourceGraph(target)
        if not target.is_file():
            raise OwedError("unreadable-file", f"{target} is no file or folder. Name source, or a binary.")
        with target.open("rb") as file:
            is_elf = file.read(4) == b"\x7fELF"
    except OSError as error:
        raise OwedError(
            "unreadable-file", f"cannot read {target}: {error.strerror}. Check its rights."
        ) from error
    if not is_elf:
        return SourceGraph(target)
    from owed.compare.binary import call_graph

    return call_graph(target)


def _one(graph: CallGraph, name: str, target: Path) -> str:
    nodes = graph.find(name)
    if not nodes:
        raise OwedError(
            "unknown-function",
            f"{target} defines no function `{name}` that can be read. Check the spelling and that its file "
            "parses; in a stripped binary, give an address.",
        )
    if len(nodes) > 1:
        more = f" and {len(nodes) - 10} more" if len(nodes) > 10 else ""
        raise OwedError(
            "ambiguous-function",
            f"`{name}` names {len(nodes)} functions in {target}. Give one of: {', '.join(nodes[:10])}{more}.",
        )
    return nodes[0]
