"""`Run:` cases. Each is one shell line, run in a fresh folder."""

import signal
from collections.abc import Iterable, Sequence, Set
from typing import TYPE_CHECKING

from msgspec.structs import replace

from owed.model.contract import Case, Dimension, Settings
from owed.model.coverage import Point
from owed.ports.kinds import CaseKind
from owed.ports.model import SHELL, Capture, Differ, Identity, Program, Run, Trial

if TYPE_CHECKING:
    from owed.ports.variation.probe import Probe
    from owed.ports.workspace import Workspace


class Command(CaseKind):
    dimensions: tuple[Dimension, ...] = ("exit", "stdout", "stderr", "files", "processes")
    output: Dimension = "stdout"
    ending: Dimension = "exit"
    is_shell_line = True

    def group(self, cases: Sequence[Case]) -> list[tuple[Case, ...]]:
        return [(case,) for case in cases if case.via == "run"]

    def identity(self, trial: Trial, settings: Settings) -> Identity:
        return {"run": trial.text}

    def capture(self, workspace: "Workspace", trial: Trial) -> Capture:
        from owed.ports.kinds.command.running import capture_command

        return capture_command(workspace, trial)

    def made(self, capture: Capture) -> bool:
        return not capture.responses

    def unstated(self, trial: Trial, actual: Capture, *, must_succeed: bool) -> Capture:
        return Capture(exit=0) if must_succeed else Capture(exit=actual.exit, signal=actual.signal)

    def overruled(self, capture: Capture, trial: Trial, actual: Capture) -> Capture:
        (case,) = trial.cases
        if case.expect is not None:
            capture = replace(capture, stdout=case.expect.encode())
        if case.exit is None:
            return capture
        capture = replace(capture, calls=capture.calls[:-1])
        if actual.signal and case.exit == 128 + getattr(signal, f"SIG{actual.signal}", -1000):
            return replace(capture, exit=actual.exit, signal=actual.signal)
        return replace(capture, exit=case.exit, signal=None)

    def not_refused(self, capture: Capture) -> str:
        return "the case is `negative`, but the original succeeded (exit 0)" if capture.exit == 0 else ""

    def reproduce(self, program: Program, trial: Trial, env: str) -> str:
        from owed.ports.launcher import quoted, script_for

        (case,) = trial.cases
        script = quoted(script_for(case.text, program.name))
        if not trial.terminal and (sent := [quoted(a.text) for a in case.actions if a.verb == "send"]):
            return f"printf '%s\\n' {' '.join(sent)} | {env} {SHELL} -c {script} sh"
        return f"{env} {SHELL} -c {script} sh{'' if trial.terminal else ' </dev/null'}"

    def seeds(self, trials: Sequence[Trial], original: Program, run: Run) -> Iterable[Sequence["Probe"]]:
        from owed.ports.kinds.command.dialogue_probes import DialogueProbe
        from owed.ports.kinds.command.seeds import calls_in

        calls = calls_in([trial for trial in trials if not trial.cases[0].actions], original, run)
        for trial in trials:
            (case,) = trial.cases
            if not case.actions:
                yield next(calls)
            elif trial.files or trial.file:
                yield []
            else:
                yield [DialogueProbe(line=case.text, actions=case.actions, setup=replace(trial, cases=()))]

    def surface(
        self, original: Program, trials: Sequence[Trial], run: Run, differ: Differ
    ) -> tuple[Sequence[Point], Sequence[Set[Point]]]:
        from owed.ports.kinds.command.surface import surface_of

        return surface_of(original, trials, run, differ)
