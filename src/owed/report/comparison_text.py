"""The results of `compare`, `call-path` and `claims`, for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from owed.phrases import count
from owed.report.terminal import Style, one_line, safe

if TYPE_CHECKING:  # Each command loads only its own comparison.
    from owed.compare.artifacts.comparison import Change as FileChange
    from owed.compare.artifacts.comparison import Comparison
    from owed.compare.calls.search import Result
    from owed.compare.claims.verdicts import ClaimResult, Verification
    from owed.compare.functions.comparison import Change, FunctionsAnswer


def artifacts_text(comparison: Comparison) -> str:
    left, right, changes = comparison.left, comparison.right, comparison.changes
    counts = [f"{number:,} {name}" for name, number in asdict(comparison.summary).items() if number]
    lines = [
        f"{comparison.status}: {left.name} ({left.format}) against {right.name} ({right.format})",
        ", ".join(counts) or "no files",
    ]
    if changes.items:
        width = max(len(change.classification) for change in changes.items)
        lines.append("")
        lines += [
            f"  {item.classification:<{width}}  {item.logical_path}{_detail(item)}" for item in changes.items
        ]
    if len(changes.items) < changes.total:
        more = "" if changes.next_offset is None else f" Next: --offset {changes.next_offset}"
        lines += ["", f"{len(changes.items):,} of {changes.total:,} shown.{more}"]
    lines += ["", *comparison.limitations]
    if comparison.evidence_id:
        lines.append(f"evidence: {comparison.evidence_id}")
    else:
        lines.append("The evidence was not kept, since .owed cannot be written here.")
    # A name may hold a line break, and must not pose as a line of the report.
    return "\n".join(safe(line).replace("\n", "\\n") for line in lines)


def _detail(change: FileChange) -> str:
    old, new = change.left, change.right
    if change.reason:
        return f"  ({change.reason})"
    if not (old and new):
        return "/" if (held := old or new) and held.kind == "directory" else ""
    words = {
        "kind": f"{old.kind} -> {new.kind}",
        "size": f"{old.size or 0:,} -> {new.size or 0:,} bytes",
        "executable": "now executable" if new.executable else "no longer executable",
        "link_target": f"target {old.target} -> {new.target}",
    }
    return f"  ({', '.join(words.get(name, name) for name in change.dimensions)})"


_LINE_CHARACTERS = 300


def functions_text(answer: FunctionsAnswer, style: Style) -> str:
    paints = {"unchanged": style.green, "changed": style.red}
    details = {change.dimension: change for change in answer.changes.items}
    lines = []
    for result in answer.dimensions:
        lines.append(paints.get(result.status, style.yellow)(f"{result.status:<10}") + result.dimension)
        if result.dimension in details:
            lines += _details(details[result.dimension], style)
    names = dict.fromkeys((answer.function_match.left_name, answer.function_match.right_name))
    tally = ", ".join(f"{number} {status}" for status, number in answer.summary.items() if number)
    verdict = paints.get(answer.status, style.yellow)(answer.status.capitalize())
    total = count(len(answer.dimensions), "dimension")
    lines += ["", f"{verdict}: {one_line(' and '.join(names))}. Of {total}, {tally or 'none compared'}."]
    if len(details) < (page := answer.changes).total:
        more = f" Next: --offset {page.next_offset}" if page.next_offset else ""
        lines.append(f"Details of {len(details)} of {page.total} are shown.{more}")
    lines += [style.dim(one_line(note)) for note in answer.limitations]
    where = (
        f"owed show {answer.evidence_id}"
        if answer.stored
        else f"{answer.evidence_id} (it could not be stored)"
    )
    return "\n".join([*lines, f"Evidence: {where}"])


def _details(change: Change, style: Style) -> Iterator[str]:
    yield from (f"  {one_line(note)}" for note in change.limitations)
    for line in change.diff:
        paint = {"-": style.red, "+": style.green}.get(line[0], style.dim)
        rest = len(line) - _LINE_CHARACTERS
        more = f" ... {count(rest, 'more character')}" if rest > 0 else ""
        yield "    " + paint(safe(line[:_LINE_CHARACTERS]).replace("\n", "\\n")) + more
    if change.diff_left_out:
        yield f"    ... {count(change.diff_left_out, 'more line')} in the evidence"


_HEADLINES = {
    "found": "{start} leads to {goal}",
    "truncated": "there are too many paths from {start} to {goal} to list",
    "not_found": "no call leads from {start} to {goal}, and every call on the way was followed",
    "unknown": "no path from {start} to {goal} was seen, but some calls could not be followed",
}


def call_path_text(result: Result) -> str:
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


def claims_text(result: Verification, style: Style) -> str:
    page, tally = result.claims, result.summary
    lines = [line for claim in page.items for line in _claim(claim, result, style)]
    if len(page.items) < page.total:
        more = f" Next: --offset {page.next_offset}" if page.next_offset else ""
        lines.append(f"[{len(page.items)} of {count(page.total, 'claim')} shown.{more}]")
    lines += ["", *(style.dim(one_line(text)) for text in _limitations(page.items)), *result.limitations]
    if result.evidence_id:
        lines.append(style.dim(f"evidence: {result.evidence_id}"))
    counts = f"{tally.passed} passed, {tally.failed} failed, {tally.unknown} unknown"
    lead = _painted(result.status, result.status.capitalize(), style)
    return "\n".join([*lines, f"{lead}: of {count(tally.total, 'claim')}, {counts}."])


def _claim(claim: ClaimResult, result: Verification, style: Style) -> Iterator[str]:
    name = one_line(f"{claim.claim_id}: {claim.title}" if claim.title else claim.claim_id)
    yield f"{_painted(claim.status, claim.status.ljust(9), style)}{name} ({claim.kind}, {claim.dimension})"
    if claim.reason:
        yield f"  {one_line(claim.reason)}"
    for probe in result.recommended_probes:
        if claim.claim_id in probe.claim_ids:
            yield f"  to settle it: {one_line(probe.rationale)} ({one_line(probe.operation)})"
    if claim.comparison_evidence_id:
        when = "cited, and not checked against the files as they are now" if claim.cited else "compared now"
        yield style.dim(f"  {when}: {claim.comparison_evidence_id}")


def _limitations(claims: Iterable[ClaimResult]) -> list[str]:
    """Each once, after the claims that it bears on."""
    bearing: dict[str, list[str]] = {}
    for claim in claims:
        for text in claim.limitations:
            bearing.setdefault(text, []).append(claim.claim_id)
    return [f"{', '.join(names)}: {text}" for text, names in bearing.items()]


def _painted(status: str, text: str, style: Style) -> str:
    return {"pass": style.green, "fail": style.red}.get(status, style.yellow)(text)
