"""One page of a comparison of artifacts, for a terminal."""

from msgspec.structs import asdict

from owed.compare.artifacts.comparison import Change, Comparison
from owed.report.terminal import safe


def render(comparison: Comparison) -> str:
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


def _detail(change: Change) -> str:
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
