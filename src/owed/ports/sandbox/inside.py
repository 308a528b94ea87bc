"""Runs inside a sandbox and starts the trials, so signals, terminals and ports work as they do outside."""

import ctypes
import json
import os
import pickle
import sys

from msgspec.structs import replace

from owed.errors import OwedError
from owed.ports import kinds
from owed.ports.capture_json import to_json
from owed.ports.workspace import Workspace
from owed.process import family
from owed.process.piped import read_message, write_message

_PR_SET_DUMPABLE = 4


def serve() -> None:
    # Closes our pipes and memory to the cases.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    os.umask(0o022)
    family.adopt_orphans()
    while message := read_message(sys.stdin.buffer):
        write_message(sys.stdout.buffer, json.dumps(_answer(message)).encode())


def _answer(message: bytes) -> tuple[object, tuple[str, str] | None]:
    launcher, trial, root = pickle.loads(message)
    try:
        with Workspace(launcher, trial, root, keep=True) as workspace:
            captured = kinds.captured(workspace, trial)
            # A flood would take long to send out, and equals nothing.
            floods = tuple(name for name in captured.cut if name in ("stdout", "stderr"))
            shown = to_json(replace(captured.without(floods), points=()))
            return (shown, captured.points), None
    except OwedError as error:
        code, cause = error.code, error.message
    except OSError as error:
        code, cause = "io", str(error)
    return None, (code, cause.encode(errors="backslashreplace").decode())
