"""A call path, or why there is none to show."""

from owed.compare.calls.search import Result
from owed.report.terminal import safe

_HEADLINES = {
    "found": "{start} leads to {goal}",
    "truncated": "there are too many paths from {start} to {goal} to list",
    "not_found": "no call leads from {start} to {goal}, and every call on the way was followed",
    "unknown": "no path from {start} to {goal} was seen, but some calls could not be followed",
}


def render(result: Result) -> str:
    paths, frontier = result.paths, result.frontier
    lines = [f"{result.status}: {_HEADLINES[result.status].format(start=result.start, goal=result.goal)}"]
    total = f"at least {paths.lower_bound}" if paths.total is None else paths.total
    for number, path in enumerate(paths.items, paths.offset + 1):
        lines += ["", f"Path {number} of {total}:", f"  {result.start}"]
        lines += [f"  -> {edge.target}  (called at {edge.location})" for edge in path.edges]
    shows_frontier = result.status != "found"
    if frontier.total and shows_frontier:
        lines += ["", f"Not followed ({frontier.returned} of {frontier.total}):"]
        lines += [f"  {gap.location}  in {gap.function}: {gap.reason}" for gap in frontier.items]
    lines += ["", f"Functions reached: {result.explored.nodes}. Places not followed: {frontier.total}."]
    if following := paths.next_offset or (shows_frontier and frontier.next_offset):
        lines.append(f"More: --offset {following}")
    if result.evidence_id:
        lines.append(f"Evidence: {result.evidence_id}")
    return "\n".join(map(safe, lines))
