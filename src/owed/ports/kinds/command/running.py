"""Runs one shell line, and sends it the signal that the case asks for."""

import signal
import time

from owed.model.contract import Dimension, Signal
from owed.ports.kinds.command.dialogue import end_input, talk
from owed.ports.model import DIMENSIONS, Capture, Trial
from owed.ports.workspace import Workspace
from owed.process.family import descendants, send
from owed.process.watched import Watched

_POLL_SECONDS = 0.005
_FROM_THE_KEYBOARD = ("INT", "QUIT")


def capture_command(workspace: Workspace, trial: Trial) -> Capture:
    argv = workspace.command(trial.cases[0].text)
    deadline = time.monotonic() + trial.timeout
    actions = trial.cases[0].actions
    with Watched(
        argv, cwd=workspace.cwd, env=workspace.env, terminal=trial.terminal, has_input=bool(actions)
    ) as child:
        workspace.clear_backlog()
        trouble = broken_off = talk(child, workspace, actions, deadline)
        if trial.signal and not broken_off:
            trouble = _signal_on_cue(child, workspace, trial.signal, deadline)
        if actions:
            end_input(child, deadline)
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
    if workspace.is_disk_full():
        trouble = "the disk that holds the temporary folder is full. Make room, or set TMPDIR"
    floods = child.stdout.cut or child.stderr.cut
    return Capture(
        exit=status if status is not None and status >= 0 else None,
        signal=_signal_name(-status) if status is not None and status < 0 else None,
        stdout=workspace.scrub(bytes(child.stdout.kept)),
        stderr=workspace.scrub(bytes(child.stderr.kept)),
        files=files,
        processes=processes,
        timed_out=status is None and not (child.excess or broken_off),
        cut=DIMENSIONS if child.excess else tuple(name for name, cut in past_limit.items() if cut),
        calls=workspace.calls(),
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
        child.attend(_POLL_SECONDS)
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
