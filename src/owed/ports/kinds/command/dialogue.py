"""`Await:` and `Send:`: talks to a running case."""

import time
from collections.abc import Sequence

from owed.model.contract import Action
from owed.phrases import one_line
from owed.ports.workspace import Workspace
from owed.process.watched import Watched

_POLL_SECONDS = 0.02
_QUIET_SECONDS = 0.1
_LAST_BYTES = 80


def talk(child: Watched, workspace: Workspace, actions: Sequence[Action], deadline: float) -> str:
    """Says why, if the dialogue did not reach its end."""
    read = [0, 0]
    for action in actions:
        if action.verb == "send":
            if not _send(child, f"{action.text}\n".encode(), deadline):
                return f"{action.cited} was not read in time"
        elif not _await(child, action.text.encode(), read, deadline):
            unread = bytes(child.stdout.kept[read[0] :] + child.stderr.kept[read[1] :])
            last = workspace.scrub(unread)[-_LAST_BYTES:].decode(errors="replace")
            said = f"it last printed {one_line(repr(last))}" if last else "it printed nothing more"
            if child.status is not None:
                return f"{action.cited} never came: the case ended, and {said}"
            hint = "" if last or child.has_terminal else ". If it prompts only on a terminal, add `Terminal:`"
            return f"{action.cited} did not come in time: {said}{hint}"
    return ""


def end_input(child: Watched, deadline: float) -> None:
    """A terminal's end of input holds for one read, and is lost if its mode changes. So it is repeated."""
    while child.has_terminal and child.status is None and time.monotonic() < deadline:
        if not _prints(child, _QUIET_SECONDS):
            child.end_input()
    child.end_input()


def _send(child: Watched, data: bytes, deadline: float) -> bool:
    while data := data[child.write(data) :]:
        if time.monotonic() > deadline:
            return False
        child.attend(_POLL_SECONDS)
    return True


def _await(child: Watched, text: bytes, read: list[int], deadline: float) -> bool:
    """`read` is how far earlier matches reach in each stream, and is moved on."""
    while True:
        for number, stream in enumerate((child.stdout, child.stderr)):
            if (at := stream.kept.find(text, read[number])) >= 0:
                read[number] = at + len(text)
                return True
        has_ended = child.status is not None
        if time.monotonic() > deadline or (not _prints(child, _POLL_SECONDS) and has_ended):
            return False


def _prints(child: Watched, seconds: float) -> bool:
    before, until = child.stdout.size + child.stderr.size, time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        child.attend(left)
        if child.stdout.size + child.stderr.size > before:
            return True
    return False
