"""What a whole run said beside its verdicts, kept for the reports that run nothing."""

from pathlib import Path

from msgspec import Struct

from owed.gate.judgement import Run
from owed.gate.places import key_of
from owed.gate.results import Advice, NotChecked
from owed.store.documents import Shelf

_NO_BASE = NotChecked("integrity", "with no `--base`, nothing was held against an approved revision")


class Notes(Struct, frozen=True):
    not_checked: tuple[NotChecked, ...]
    advice: tuple[Advice, ...] = ()
    escalate: tuple[str, ...] = ()


def keep_notes(run: Run) -> None:
    code = run.options.code
    # Whoever ran the gate knows what flags they gave. A reviewer does not.
    shared = run.not_checked if run.options.base else (*run.not_checked, _NO_BASE)
    for each in run.judgements:
        notes = Notes(tuple(dict.fromkeys((*each.not_checked, *shared))), each.advice, each.escalate)
        if not each.refusal and notes != last_notes(each.contract.path, code):
            _shelf(code).write(key_of(each.contract.path, code), notes)


def last_notes(spec: Path, code: Path) -> Notes | None:
    return _shelf(code).read(key_of(spec, code))


def _shelf(code: Path) -> Shelf[Notes]:
    return Shelf(code, "notes", Notes, version=1)
