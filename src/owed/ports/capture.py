"""Runs trials, several at once, and notes all that each one shows."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from owed.model.contract import Dimension, Signal
from owed.ports.launcher import install
from owed.ports.model import DIMENSIONS, Capture, Program, Trial
from owed.ports.workspace import Workspace, remove
from owed.process.child import send
from owed.process.family import descendants
from owed.process.watched import Watched
from owed.process.workers import in_order

if TYPE_CHECKING:
    from owed.ports.sandbox import Sandbox

_GLANCE_SECONDS = 0.005
_FROM_THE_KEYBOARD = ("INT", "QUIT")


def capture_all(
    runs: Sequence[tuple[Program, Trial]],
    *,
    jobs: int | None,
    progress: Callable[[int, int], None] | None = None,
    sandbox: "Sandbox | None" = None,
) -> Iterator[Capture]:
    """One capture for each run, in order. `progress` is told how many are done, and of how many."""
    if not runs:
        return
    folder = Path(tempfile.mkdtemp(prefix="owed-")).resolve()
    try:
        programs = dict.fromkeys(program for program, _ in runs)
        launchers = {each: install(each, folder / f"p{number:04}") for number, each in enumerate(programs)}
        runner = None
        if sandbox:
            from owed.ports.sandbox.outside import SandboxedRunner

            runner = SandboxedRunner(sandbox, folder, launchers.values())

        backlog: list[Workspace] = []

        def capture(index: int) -> Capture:
            program, trial = runs[index]
            # Of one length, so that a column that holds the path is always as wide.
            root = f"{folder}/{index:07}"
            if runner:
                return runner.capture(launchers[program], trial, root)
            with Workspace(launchers[program], trial, root, backlog=backlog) as workspace:
                return capture_on(workspace, trial)

        with closing(in_order(capture, len(runs), jobs=jobs or cores())) as captures:
            for done, each in enumerate(captures, 1):
                if progress:
                    progress(done, len(runs))
                if done < len(runs):
                    yield each
    finally:
        remove(str(folder))
    # Only now, because a caller that has its last capture need not ask again.
    yield each


def capture_on(workspace: Workspace, trial: Trial) -> Capture:
    if trial.is_service:
        from owed.ports.services.session import capture_service

        return capture_service(workspace, trial)
    return _capture_command(workspace, trial)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _capture_command(workspace: Workspace, trial: Trial) -> Capture:
    argv = workspace.command(trial.cases[0].text)
    deadline = time.monotonic() + trial.timeout
    with Watched(argv, cwd=workspace.cwd, env=workspace.env, terminal=trial.terminal) as child:
        workspace.clear_backlog()
        trouble = _signal_on_cue(child, workspace, trial.signal, deadline) if trial.signal else ""
        while (status := child.status) is None and (left := deadline - time.monotonic()) > 0:
            child.attend(left)
        processes = () if status is None else workspace.names(child.survivors())
    files, files_cut = workspace.changes()
    past_limit: dict[Dimension, bool] = {
        "stdout": child.stdout.cut,
        "stderr": child.stderr.cut,
        "files": files_cut,
    }
    if child.excess:
        status = None
    floods = child.stdout.cut or child.stderr.cut
    return Capture(
        exit=status if status is not None and status >= 0 else None,
        signal=_signal_name(-status) if status is not None and status < 0 else None,
        stdout=workspace.scrub(bytes(child.stdout.kept)),
        stderr=workspace.scrub(bytes(child.stderr.kept)),
        files=files,
        processes=processes,
        timed_out=status is None and not child.excess,
        cut=DIMENSIONS if child.excess else tuple(name for name, cut in past_limit.items() if cut),
        started=bool(workspace.starts()),
        trouble=f"it {child.excess}, and was ended" if child.excess and not floods else trouble,
    )


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name.removeprefix("SIG")
    except ValueError:
        return str(number)


def _signal_on_cue(child: Watched, workspace: Workspace, wanted: Signal, deadline: float) -> str:
    """Says why, if the signal could not be sent. A delay counts from the program's start."""
    cue = (wanted.after_text or "").encode()
    due = None
    while child.status is None and (now := time.monotonic()) < deadline:
        if due is None and workspace.starts():
            due = now + (wanted.after_seconds or 0)
        if due is not None and now >= due and (cue in child.stdout.kept or cue in child.stderr.kept):
            _deliver(child, workspace, wanted.name)
            return ""
        child.attend(_GLANCE_SECONDS)
    if cue:
        return f'{wanted.name} was not sent: the program was never seen running after "{wanted.after_text}"'
    return f"{wanted.name} was not sent: the case was over before it was due"


def _deliver(child: Watched, workspace: Workspace, name: str) -> None:
    """INT and QUIT go to the whole group, as from a keyboard. Any other spares the program's children.

    Ending those is the program's job. The line's other commands get it too, or `sleep 60 | wc` would hang.
    """
    number = signal.Signals[f"SIG{name}"]
    members = child.family.members()
    starts = set(workspace.starts())
    programs = [each for each in members if each.pid in starts]
    if name in _FROM_THE_KEYBOARD:
        send(-child.pid, number)
        targets = [each for each in programs if each.group != child.pid]
    else:
        spared = {each.pid for each in descendants(members, starts)} | starts | {child.pid}
        parents = {each.parent for each in members}
        line = descendants(members, {child.pid})
        targets = programs + [each for each in line if each.pid not in spared | parents]
    for each in targets:
        send(each.pid, number)
