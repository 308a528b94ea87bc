"""The shortest chains of calls between two nodes, and what stood in the way of seeing them all."""

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import pairwise
from typing import Literal, Protocol

from msgspec import Struct

from owed.compare.pages import Page, page_of

_MOST_STEPS = 100_000


class Call(Struct, frozen=True, omit_defaults=True):
    """A call whose target is certain. `callee` is a node of the same graph."""

    callee: str
    location: str  # `path:line` in source, the instruction's address in a binary


class Unresolved(Struct, frozen=True, omit_defaults=True):
    """A place where control may go on to a function of the target, and nothing says which."""

    reason: str
    location: str


class Calls(Struct, frozen=True):
    """Everything that leaves one function. With no `unresolved`, `resolved` is complete."""

    resolved: tuple[Call, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()


class CallGraph(Protocol):
    """Nodes are unique, readable names. A graph may work out each answer only when asked."""

    def find(self, name: str) -> Sequence[str]:
        """The nodes that a user's name or address may mean: none, one, or several."""

    def calls(self, node: str) -> Calls:
        """What a node calls. One whose body cannot be read has an `unresolved` entry."""


class Node(Struct, frozen=True, omit_defaults=True):
    name: str | None
    address: str | None = None


class Edge(Struct, frozen=True):
    source: str
    target: str
    location: str


class CallPath(Struct, frozen=True):
    hops: int
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


class Paths(Struct, frozen=True, kw_only=True):
    items: tuple[CallPath, ...]
    offset: int = 0
    limit: int | None = None
    total: int | None
    returned: int
    next_offset: int | None = None
    truncated: bool
    lower_bound: int


class Gap(Struct, frozen=True):
    function: str
    reason: str
    location: str


class Scope(Struct, frozen=True):
    max_depth: int | None
    max_paths: int
    exhaustive: bool


class Explored(Struct, frozen=True):
    nodes: int
    edges: int
    depth_reached: int


class Result(Struct, frozen=True, kw_only=True):
    status: Literal["found", "not_found", "unknown", "truncated"]
    start: str
    goal: str
    shortest_hops: int | None
    search_scope: Scope
    explored: Explored
    paths: Paths
    frontier: Page[Gap]
    evidence_links: tuple[str, ...] = ()
    limitations: tuple[str, ...] = ()
    evidence_id: str | None = None


def search(graph: CallGraph, start: str, goal: str, max_depth: int | None, max_paths: int) -> Result:
    depths, queue = {start: 0}, [start]
    edges: dict[str, dict[str, str]] = {}
    gaps: list[Gap] = []
    for node in queue:
        if node == goal:
            continue
        calls = graph.calls(node)
        if calls.unresolved:
            gaps += [Gap(node, each.reason, each.location) for each in calls.unresolved]
        targets = edges[node] = {}
        for call in calls.resolved:
            targets.setdefault(call.callee, call.location)
        for callee, location in sorted(targets.items()):
            if depths[node] == max_depth:
                gaps.append(Gap(node, f"the call of {callee} lies beyond the depth limit", location))
            elif callee not in depths:
                depths[callee] = depths[node] + 1
                queue.append(callee)
    chains, finished = _chains(edges, start, goal, max_depth, max_paths + 1)
    truncated = not finished or len(chains) > max_paths
    paths = tuple(
        CallPath(
            len(chain) - 1,
            tuple(map(Node, chain)),
            tuple(Edge(source, target, edges[source][target]) for source, target in pairwise(chain)),
        )
        for chain in chains[:max_paths]
    )
    return Result(
        status="found" if paths else "unknown" if gaps or truncated else "not_found",
        start=start,
        goal=goal,
        shortest_hops=depths.get(goal),
        search_scope=Scope(max_depth, max_paths, not gaps and not truncated),
        explored=Explored(len(depths), sum(map(len, edges.values())), max(depths.values())),
        paths=Paths(
            items=paths,
            total=None if truncated else len(paths),
            returned=len(paths),
            truncated=truncated,
            lower_bound=len(chains),
        ),
        frontier=page_of(gaps),
    )


def _chains(
    edges: dict[str, dict[str, str]], start: str, goal: str, max_depth: int | None, wanted: int
) -> tuple[list[tuple[str, ...]], bool]:
    """Shortest first, then by name. Knowing each node's distance from the goal spares the dead ends."""
    callers: dict[str, list[str]] = {}
    for source, targets in edges.items():
        for target in targets:
            callers.setdefault(target, []).append(source)
    distance, queue = {goal: 0}, [goal]
    for node in queue:
        for caller in callers.get(node, ()):
            if caller not in distance:
                distance[caller] = distance[node] + 1
                queue.append(caller)
    chains: list[tuple[str, ...]] = []
    heap: list[tuple[int, tuple[str, ...]]] = [(distance[start], (start,))] if start in distance else []
    for _ in range(_MOST_STEPS):
        if not heap or len(chains) == wanted or (max_depth is not None and heap[0][0] > max_depth):
            return chains, True
        cost, begun = heappop(heap)
        chain, seen = list(begun), set(begun)
        while chain[-1] != goal:
            onward = [callee for callee in edges[chain[-1]] if callee in distance and callee not in seen]
            if len(onward) != 1 or len(chain) + distance[onward[0]] != cost:
                for callee in onward:
                    heappush(heap, (len(chain) + distance[callee], (*chain, callee)))
                break
            # With no choice to make, the chain grows in place.
            chain += onward
            seen.add(onward[0])
        else:
            chains.append(tuple(chain))
    return chains, False
