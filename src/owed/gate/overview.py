"""All that a reviewer is shown of a project, from what is stored. Nothing is run."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.gate import places
from owed.gate.accounts.notes import Notes, last_notes
from owed.gate.accounts.standing import Standing, read_standing
from owed.gate.discipline.assessment import remarks_on
from owed.gate.history.timeline import Timeline, timeline
from owed.gate.judgement import Judgement
from owed.gate.results import NotChecked

_NO_NOTES = Notes((NotChecked("all layers", "no whole run of this contract is stored here"),))


class Overview(Struct, frozen=True):
    standing: Standing
    timelines: Mapping[Path, Timeline]
    tree_sha256: str


def read_overview(folder: Path, code: Path) -> Overview:
    standing = read_standing(folder, code)
    judgements = tuple(_annotated(each, code) for each in standing.run.judgements)
    return Overview(
        replace(standing, run=replace(standing.run, judgements=judgements)),
        {each.contract.path: timeline(each.contract, code) for each in judgements},
        tree_digest(code),
    )


def tree_digest(code: Path) -> str:
    return places.tree_fingerprint(places.open_tree(code)).digest


def _annotated(judgement: Judgement, code: Path) -> Judgement:
    notes = last_notes(judgement.contract.path, code) or (_NO_NOTES if judgement.scenarios else Notes(()))
    red = {each.scenario_name for each in judgement.scenarios if each.verdict in ("fail", "uncertain")}
    return replace(
        judgement,
        remarks=remarks_on(judgement.contract),
        not_checked=notes.not_checked,
        advice=notes.advice,
        escalate=tuple(name for name in notes.escalate if name in red),
    )
