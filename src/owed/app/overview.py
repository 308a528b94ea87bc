"""All that a reviewer is shown of a project, from what is stored. Nothing is run."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from owed.app.history.timeline import Timeline, timeline
from owed.app.status import Standing, read_standing
from owed.contract import places
from owed.state.own_files import tree_fingerprint


class Overview(Struct, frozen=True):
    standing: Standing
    timelines: Mapping[Path, Timeline]
    tree_sha256: str


def read_overview(folder: Path, code: Path) -> Overview:
    standing = read_standing(folder, code)
    timelines = {each.contract.path: timeline(each.contract, code) for each in standing.report.contracts}
    return Overview(standing, timelines, tree_digest(code))


def tree_digest(code: Path) -> str:
    return tree_fingerprint(places.open_tree(code)).digest
