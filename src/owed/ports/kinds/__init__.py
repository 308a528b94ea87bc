"""The kinds of case. All that is particular to one is in its module, behind `CaseKind`.

Even `owed status` loads those modules, so they import what runs or varies a case only when it is needed.
"""

from collections.abc import Iterable, Sequence, Set
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from msgspec.structs import replace

from owed.model.contract import Case, Dimension, Settings
from owed.model.coverage import Point
from owed.ports.model import DIMENSIONS, Capture, Differ, Identity, Program, Run, Trial

if TYPE_CHECKING:
    from owed.ports.variation.probe import Probe
    from owed.ports.workspace import Workspace

KINDS = {
    "run": "owed.ports.kinds.command:Command",
    "request": "owed.ports.kinds.service:Service",
    "call": "owed.ports.kinds.call:Calls",
}
"""By `Case.via`. A scenario's trials run in this order. Where two kinds fit, the later one wins."""


class CaseKind(Protocol):
    dimensions: tuple[Dimension, ...]
    """Those that are compared."""
    output: Dimension
    """The one that `Expect:` states."""
    ending: Dimension
    """The one that `Exit:` states, and that a hang changes."""
    is_shell_line: bool
    """Whether a trial's text is shell code, which may call other programs too."""

    def group(self, cases: Sequence[Case]) -> list[tuple[Case, ...]]:
        """Picks its own from a scenario's cases, a tuple for each trial. Each ends in a case of this kind."""

    def identity(self, trial: Trial, settings: Settings) -> Identity:
        """What a recording is found by, beside the files, environment and original."""

    def capture(self, workspace: "Workspace", trial: Trial) -> Capture:
        """Runs the trial on the workspace's program."""

    def made(self, capture: Capture) -> bool:
        """Whether a trial of this kind gave that capture. Captures are also compared without their trial."""

    def unstated(self, trial: Trial, actual: Capture, *, must_succeed: bool) -> Capture:
        """What is expected without an original: whatever `actual` did, if it ran to its end."""

    def overruled(self, capture: Capture, trial: Trial, actual: Capture) -> Capture:
        """With `Expect:` and `Exit:` put in. `actual` settles what they cannot spell, such as a signal."""

    def not_refused(self, capture: Capture) -> str:
        """A warning if this capture does not suit a `negative` scenario. Otherwise empty."""

    def reproduce(self, program: Program, trial: Trial, env: str) -> str:
        """Shell code that runs the trial. `env` goes before a command, and puts the program on its `PATH`."""

    def seeds(self, trials: Sequence[Trial], original: Program, run: Run) -> Iterable[Sequence["Probe"]]:
        """For each trial, the probes that `explore` starts from. Their class varies and shrinks them."""

    def surface(
        self, original: Program, trials: Sequence[Trial], run: Run, differ: Differ
    ) -> tuple[Sequence[Point], Sequence[Set[Point]]]:
        """What the original offers to this kind of case, and what each case shows of that."""
        return (), [set() for _ in trials]

    def points(self, workspace: "Workspace") -> tuple[Point, ...]:
        """The code that the trial just ran. A kind whose process serves several trials has to ask it."""
        return workspace.points()


def kind_of(trial: Trial) -> CaseKind:
    return _load(KINDS[trial.cases[-1].via])


def captured(workspace: "Workspace", trial: Trial) -> Capture:
    if workspace.setup_failure:
        return Capture(trouble=workspace.setup_failure, cut=DIMENSIONS, started=False)
    kind = kind_of(trial)
    seen = kind.capture(workspace, trial)
    return replace(seen, points=kind.points(workspace)) if workspace.program.meter else seen


def kind_that_made(*captures: Capture) -> CaseKind:
    kinds = map(_load, reversed(KINDS.values()))
    return next(kind for kind in kinds if any(map(kind.made, captures)))


def grouped(cases: Sequence[Case]) -> list[tuple[Case, ...]]:
    """The cases of each trial."""
    groups: list[tuple[Case, ...]] = []
    for via in reversed(KINDS):
        if any(case.via == via for case in cases):
            taken = {case for group in groups for case in group}
            groups[:0] = _load(KINDS[via]).group([case for case in cases if case not in taken])
    return groups


@cache
def _load(name: str) -> CaseKind:
    module, _, kind = name.partition(":")
    return cast(CaseKind, getattr(import_module(module), kind)())
