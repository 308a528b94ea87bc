"""All that a reviewer is shown of a project, from what is stored. Nothing is run."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.app.history.timeline import Timeline, timeline
from owed.app.status import Standing, read_standing
from owed.checks.attempts.assessment import remarks_on
from owed.contract import places
from owed.state.own_files import tree_fingerprint


class Overview(Struct, frozen=True):
    standing: Standing
    timelines: Mapping[Path, Timeline]
    tree_sha256: str


def read_overview(folder: Path, code: Path) -> Overview:
    standing = read_standing(folder, code)
    judgements = tuple(replace(each, remarks=remarks_on(each.contract)) for each in standing.run.judgements)
    return Overview(
        replace(standing, run=replace(standing.run, judgements=judgements)),
        {each.contract.path: timeline(each.contract, code) for each in judgements},
        tree_digest(code),
    )


def tree_digest(code: Path) -> str:
    return tree_fingerprint(places.open_tree(code)).digest
