"""All that a reviewer is shown of a project, from what is stored. Nothing is run."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app.history.timeline import Timeline, timeline
from owed.app.last_check import LastCheck, read_check
from owed.app.status import Standing, read_standing
from owed.contract import places
from owed.model.contract import Contract
from owed.policy.coverage import marks, out_of_scope
from owed.ports.coverage import stored
from owed.ports.coverage.stored import digests, file_in
from owed.ports.originals import Originals
from owed.state.own_files import tree_fingerprint

_MOST_SOURCE_LINES = 30_000


class MeasuredFile(Struct, frozen=True):
    name: str
    lines: tuple[str, ...]
    """Empty unless the file is here as it was measured."""
    reached: dict[int, bool]
    with_missed_branch: frozenset[int]


class OriginalView(Struct, frozen=True):
    history: tuple[tuple[int, int, int], ...]
    files: tuple[MeasuredFile, ...]
    """Those with the most lines missed come first."""


class Overview(Struct, frozen=True):
    standing: Standing
    timelines: Mapping[Path, Timeline]
    tree_sha256: str
    originals: Mapping[Path, OriginalView] = {}
    check: LastCheck | None = None
    changed_since_check: str = ""


def read_overview(folder: Path, code: Path) -> Overview:
    standing = read_standing(folder, code)
    timelines = {each.contract.path: timeline(each.contract, code) for each in standing.report.contracts}
    tree, ports = (
        places.open_tree(code),
        (each.contract for each in standing.report.contracts if each.coverage),
    )
    originals = {each.path: view for each in ports if (view := _original(each, tree.root))}
    overview, check = Overview(standing, timelines, tree_digest(code), originals), read_check(tree)
    return (
        replace(overview, changed_since_check=check)
        if isinstance(check, str)
        else replace(overview, check=check)
    )


def _original(contract: Contract, root: Path) -> OriginalView | None:
    if not (measured := stored.load(contract)):
        return None
    left_out = out_of_scope(contract, measured.points)
    reached: dict[str, dict[int, bool]] = defaultdict(dict)
    partly = defaultdict(set)
    for point, is_reached in marks(measured, Originals().counted(contract)):
        if point.kind == "line" and point not in left_out:
            reached[point.place][point.line] = is_reached
        elif point.kind == "branch" and not is_reached:
            partly[point.place].add(point.line)
    source, files, room = root / (contract.settings.source or ""), [], _MOST_SOURCE_LINES
    for name in sorted(reached, key=lambda name: sum(reached[name].values()) - len(reached[name])):
        # The record names the file, so it must not lead the page to one outside the source.
        file, lines = file_in(source, name), list[str]()
        is_inside = file.resolve().is_relative_to(file_in(source, "").resolve())
        if is_inside and room > 0 and digests(source, [name]).get(name, "") == measured.sources.get(name):
            lines = file.read_text(errors="replace").removesuffix("\n").split("\n")
            room -= len(lines)
        files.append(MeasuredFile(name, tuple(lines), reached[name], frozenset(partly[name])))
    return OriginalView(measured.history, tuple(files))


def tree_digest(code: Path) -> str:
    return tree_fingerprint(places.open_tree(code)).digest
