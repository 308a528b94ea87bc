"""What a whole run said beside its verdicts, kept for the reports that run nothing."""

from pathlib import Path

from msgspec import Struct

from owed.contract.places import key_of
from owed.model.options import Challenge, Options, ReviewMode
from owed.model.results import Advice, NotChecked
from owed.policy.judgement import Run
from owed.state.store import Shelf

_NO_BASE = NotChecked("integrity", "with no `--base`, nothing was held against an approved revision")


class Notes(Struct, frozen=True, kw_only=True):
    not_checked: tuple[NotChecked, ...] = ()
    advice: tuple[Advice, ...] = ()
    escalate: tuple[str, ...] = ()
    # The flags that decide whether the same verdicts are a pass.
    review_mode: ReviewMode = "auto"
    challenge: Challenge | None = None
    min_score: float = Options().min_score


def keep_notes(run: Run) -> None:
    options, code = run.options, run.options.code
    # Whoever ran the gate knows what flags they gave. A reviewer does not.
    shared = run.not_checked if options.base else (*run.not_checked, _NO_BASE)
    for each in run.judgements:
        notes = Notes(
            not_checked=tuple(dict.fromkeys((*each.not_checked, *shared))),
            advice=each.advice,
            escalate=each.escalate,
            review_mode=options.review_mode,
            challenge=options.challenge,
            min_score=options.min_score,
        )
        if not each.refusal and notes != last_notes(each.contract.path, code):
            _shelf(code).write(key_of(each.contract.path, code), notes)


def last_notes(spec: Path, code: Path) -> Notes | None:
    return _shelf(code).read(key_of(spec, code))


def _shelf(code: Path) -> Shelf[Notes]:
    return Shelf(code, "notes", Notes, version=1)
