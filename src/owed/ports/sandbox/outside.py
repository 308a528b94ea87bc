"""One sandbox, seen from outside. It runs one trial at a time, so what was opened is that trial's doing."""

import ctypes
import os
import pickle
import struct
import sys
import tempfile
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from owed.errors import OwedError
from owed.model.coverage import Point
from owed.model.facts import Secret
from owed.ports.capture_json import from_json
from owed.ports.launcher import Launcher
from owed.ports.model import Capture, Trial
from owed.ports.sandbox import Sandbox, bwrap_command
from owed.ports.snapshot import FIXED_TIME
from owed.ports.workspace import remove
from owed.process import family
from owed.process.piped import Piped

_START = "import sys; sys.path[:] = sys.argv[1:]; from owed.ports.sandbox.inside import serve; serve()"
_OTHER_USER = ("--unshare-user", "--uid", "4242", "--gid", "4243", "--unshare-uts", "--hostname", "elsewhere")

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")
_PROGRAM = "#!/bin/sh\necho 'owed: the original is hidden from the rebuild' >&2\nexit 126\n"


class SandboxedRunner:
    """Made before the workers fork. Each has one sandbox for life, or if strict one for each trial."""

    def __init__(self, sandbox: Sandbox, folder: Path, launchers: Collection[Launcher]) -> None:
        self._sandbox, self._folder, self._launchers = sandbox, folder, launchers
        self._running: _RunningSandbox | None = None

    def capture(self, launcher: Launcher, trial: Trial, root: str) -> Capture:
        running = self._running = self._running or _RunningSandbox(
            self._sandbox, self._folder, self._launchers
        )
        try:
            captured = running.capture(launcher, trial, root)
        except BaseException:
            self.close()
            raise
        if self._sandbox.strict and not self._sandbox.shared:
            self.close()
            family.end_adopted()
        return captured

    def close(self) -> None:
        """Also ends a trial that another thread is waiting for."""
        running, self._running = self._running, None
        if running:
            running.close()


class _RunningSandbox:
    def __init__(self, sandbox: Sandbox, folder: Path, launchers: Collection[Launcher]) -> None:
        own = Path(tempfile.mkdtemp(dir=folder))
        self._workspaces = own / "workspaces"
        self._workspaces.mkdir()
        self._mounted = {Path(launcher.folder).name for launcher in launchers}
        self._open = threading.Lock()
        """Taken by the first to close it."""
        self._decoys = Decoys(sandbox.hidden, own / "decoys")
        # Paths are as they would be without a sandbox, but other workers' cases are not there.
        mounts = [*self._decoys.mounts, "--bind", str(self._workspaces), str(folder)]
        if sandbox.as_other_user:
            mounts += [*_OTHER_USER, "--tmpfs", str(folder)]
        for launcher in launchers:
            mounts += ["--ro-bind", launcher.folder, launcher.folder]
        packages = [os.path.abspath(entry) for entry in sys.path if entry]  # noqa: PTH100
        inside = [sys.executable, "-ISXutf8", "-c", _START, *packages, str(Path(__file__).parents[3])]
        self._inside = Piped([*bwrap_command(strict=sandbox.strict), *mounts, *inside])

    def capture(self, launcher: Launcher, trial: Trial, root: str) -> Capture:
        unanswered = tuple(replace(case, expect=None, exit=None) for case in trial.cases)
        files = trial.files and trial.files.absolute()
        answer = self._inside.ask(
            pickle.dumps((launcher, replace(trial, cases=unanswered, files=files), root))
        )
        if not answer:
            cause = self.close() or "it was killed"
            raise OwedError(
                "case-lost",
                f"the sandbox of a case ended early ({cause}), so nothing was proven. "
                "Look for a case that signals its parent, or a machine short of memory.",
            )
        reached = self._decoys.opened()
        # From out here, because the `rm` that a locked folder needs may be what is hidden.
        for left in self._workspaces.iterdir():
            if left.name not in self._mounted:
                remove(str(left)) if left.is_dir() and not left.is_symlink() else left.unlink()
        # Not a pickle: nothing from inside may run out here.
        captured, refusal = msgspec.json.decode(answer)
        if refusal:
            raise OwedError(*map(str, refusal))
        points = msgspec.convert(captured[1], tuple[Point, ...])
        return replace(from_json(captured[0]), reached=reached, points=points)

    def close(self) -> str:
        if not self._open.acquire(blocking=False):
            return ""
        self._decoys.close()
        return self._inside.close()


class Decoys:
    """Files that are mounted over the hidden ones, and watched for being opened."""

    def __init__(self, hidden: tuple[tuple[str, Secret], ...], folder: Path) -> None:
        self.mounts: list[str] = []
        self._secrets: dict[int, Secret] = {}
        libc = ctypes.CDLL(None)
        # If the system has no watch left to give, all is still hidden, but no access is reported.
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        folder.mkdir()
        for number, (path, secret) in enumerate(hidden):
            real, decoy = Path(path), folder / str(number)
            if real.is_dir():
                _imitate_folder(real, decoy)
            elif real.exists():
                decoy.write_text(_PROGRAM if secret == "original" else "")
                decoy.chmod(0o755 if secret == "original" else 0o644)
            else:
                continue
            # A build tool must not take it for an edit.
            os.utime(decoy, (FIXED_TIME, FIXED_TIME))
            self.mounts += ["--ro-bind", str(decoy), path]
            self._secrets[libc.inotify_add_watch(self._events, os.fsencode(decoy), _IN_OPEN)] = secret

    def opened(self) -> tuple[Secret, ...]:
        """Since it was last asked."""
        found = set()
        with suppress(OSError):
            while events := os.read(self._events, 1 << 16):
                offset = 0
                while offset < len(events):
                    watch, _, _, name_size = _EVENT.unpack_from(events, offset)
                    offset += _EVENT.size + name_size
                    if watch in self._secrets:
                        found.add(self._secrets[watch])
        return tuple(sorted(found))

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._events)


def _imitate_folder(real: Path, decoy: Path) -> None:
    """With empty entries, because looking for one that is missing would go unnoticed."""
    decoy.mkdir()
    for entry in real.iterdir():
        (decoy / entry.name).mkdir() if entry.is_dir() else (decoy / entry.name).touch()
