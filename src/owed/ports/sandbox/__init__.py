"""The bubblewrap sandbox that `capture_all` can run trials in, and whether it works on this machine."""

import os
import shutil
from functools import cache
from pathlib import Path

from msgspec import Struct

from owed import process
from owed.errors import OwedError
from owed.model.facts import Secret
from owed.ports.model import SHELL

# Root keeps what makes files behave as they did in the recording, and nothing that could undo a mount.
_RIGHTS_OF_ROOT = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID")


class Sandbox(Struct, frozen=True, kw_only=True):
    hidden: tuple[tuple[str, Secret], ...] = ()
    """Real paths of files and folders. A capture's `reached` tells which kinds were opened."""
    strict: bool = False
    """Each trial has a loopback of its own and no other network, and can write only in its own folders."""
    shared: bool = False
    """A worker's strict trials follow each other in one sandbox, which is much faster."""
    as_other_user: bool = False
    """Another user, host name and file system, so that output which depends on them changes."""


def for_guessing(sandboxed: bool) -> Sandbox | None:
    """Where many runs with guessed arguments are made, unless the user has waived it."""
    return Sandbox(strict=True, shared=True) if sandboxed else None


def bwrap_command(*, strict: bool) -> list[str]:
    """The start of a command line. A fresh `/proc` shows no process that can see past the mounts."""
    words = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--unshare-pid", "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += [word for right in _RIGHTS_OF_ROOT for word in ("--cap-add", f"CAP_{right}")]
    words += ["--ro-bind" if strict else "--bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    if strict:
        words += ["--unshare-net", "--unshare-ipc", "--remount-ro", "/dev"]
        # The system's sockets are there, and a read-only mount does not close them. NixOS's programs are too.
        if Path("/run").is_dir() and not Path("/run/current-system").exists():
            words += ["--tmpfs", "/run", "--remount-ro", "/run"]
    return words


def require_for_guessing(program_name: str) -> None:
    if cause := obstacle(strict=True):
        raise OwedError(
            "no-sandbox",
            f"`{program_name}` would run with guessed arguments, which needs a sandbox, but {cause}. "
            "Install bubblewrap, or give --no-sandbox if no argument can make the program do harm.",
        )


@cache
def obstacle(*, strict: bool = False) -> str:
    """Why there can be no sandbox here. Empty if there can."""
    if not shutil.which("bwrap"):
        return "bubblewrap (`bwrap`) is not installed"
    try:
        tried = process.run([*bwrap_command(strict=strict), SHELL, "-c", ":"], cwd=Path("/"), timeout=30)
    except process.CannotStartError as error:
        return error.message
    return "" if tried.ok else f"bubblewrap does not work here ({' '.join(tried.text.split())[:200]})"
