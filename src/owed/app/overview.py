"""All that a reviewer is shown of a project, from what is stored. Nothing is run."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app.history.timeline import Timeline, timeline
from owed.app.last_check import LastCheck, read_check
from owed.app.status import Standing, read_standing
from owed.contract import places
from owed.state.own_files import tree_fingerprint


class Overview(Struct, frozen=True):
    standing: Standing
    timelines: Mapping[Path, Timeline]
    tree_sha256: str
    check: LastCheck | None = None
    changed_since_check: str = ""


def read_overview(folder: Path, code: Path) -> Overview:
    standing = read_standing(folder, code)
    timelines = {each.contract.path: timeline(each.contract, code) for each in standing.report.contracts}
    overview, check = Overview(standing, timelines, tree_digest(code)), read_check(places.open_tree(code))
    return (
        replace(overview, changed_since_check=check)
        if isinstance(check, str)
        else replace(overview, check=check)
    )


def tree_digest(code: Path) -> str:
    return tree_fingerprint(places.open_tree(code)).digest
