"""A program under observation: started alike whoever calls, held to limits, and ended with all its family."""

import fcntl
import os
import select
import signal
import subprocess
import termios
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from owed.process.child import CannotStartError
from owed.process.family import CENSUS_SECONDS, MEMORY_LIMIT, Family, Member, end_group, send

STREAM_LIMIT = 8 * 2**20
PROCESS_LIMIT = 512
_FLOOD = 32 * STREAM_LIMIT
# Long enough for a child that is on its way out to go, and for a fresh fork to take its own name.
_SETTLE_SECONDS = 0.3
_GLANCE_SECONDS = 0.005
_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3
_END_OF_INPUT = b"\x04"


class Stream:
    def __init__(self) -> None:
        self.kept = bytearray()
        self.size = 0

    @property
    def cut(self) -> bool:
        return self.size > STREAM_LIMIT

    def add(self, chunk: bytes) -> None:
        self.kept += chunk[: STREAM_LIMIT - len(self.kept)]
        self.size += len(chunk)


class Watched:
    """A context manager. Its owner calls `attend` for as long as it cares to wait."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | str,
        env: Mapping[str, str],
        terminal: tuple[int, int] | None = None,
        has_input: bool = False,
    ) -> None:
        """Without `has_input`, its input is at an end from the start."""
        self.has_terminal, self._has_input = terminal is not None, has_input
        self._input: int | None = None
        self.stdout, self.stderr = Stream(), Stream()
        self.excess = ""
        """The limit for which it was ended, if any."""
        self._argv, self._cwd, self._env, self._terminal = argv, cwd, env, terminal
        self._streams: dict[int, Stream] = {}
        self._poll = select.poll()
        self._exit_notice: int | None = None

    def __enter__(self) -> Self:
        with ExitStack() as ours, ExitStack() as theirs:
            self._child = self._start(ours, theirs)
            self.pid = self._child.pid
            self.family = Family(self.pid, self._env.get("HOME"))
            with suppress(AttributeError, OSError):
                self._exit_notice = os.pidfd_open(self.pid)
                ours.callback(os.close, self._exit_notice)
                self._poll.register(self._exit_notice, select.POLLIN)
            self._descriptors = ours.pop_all()
        self._next_census = time.monotonic() + CENSUS_SECONDS
        return self

    def __exit__(self, *_: object) -> None:
        with self._descriptors:
            self.end()
            while self._streams and self._serve(0) and not self._floods():
                pass

    @property
    def status(self) -> int | None:
        """`None` while it runs; negative when a signal ended it."""
        return self._child.poll()

    def attend(self, seconds: float) -> None:
        """Waits, for `seconds` at most, until it prints or ends."""
        can_sleep = self._exit_notice is not None
        self._serve(max(0, min(seconds, CENSUS_SECONDS if can_sleep else _GLANCE_SECONDS)))
        if self._floods():
            self._end_for(f"printed more than {_FLOOD >> 20} MiB")
        elif time.monotonic() > self._next_census:
            self._take_census()

    def write(self, data: bytes) -> int:
        """How many bytes it took, without waiting. Once nothing can read them, all."""
        try:
            return (
                len(data) if self._input is None or self.status is not None else os.write(self._input, data)
            )
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)

    def end_input(self) -> None:
        if self._terminal:
            self.write(_END_OF_INPUT)
        else:
            self._close_input()

    def _close_input(self) -> None:
        if self._input is not None:
            os.close(self._input)
            self._input = None

    def survivors(self) -> list[Member]:
        """Those that go on running now that it has ended."""
        settled = time.monotonic() + _SETTLE_SECONDS
        while (left := self.family.survivors()) and time.monotonic() < settled:
            self.attend(0.02)
        return left

    def end(self) -> None:
        if self.status is None:
            end_group(self.pid)
            self._child.wait()
        self.family.end()

    def _start(self, ours: ExitStack, theirs: ExitStack) -> subprocess.Popen[bytes]:
        ends = []
        in_child = None
        for stream in (self.stdout, self.stderr):
            if self._terminal:
                reader, writer = open_terminal(
                    *self._terminal, with_input=stream is self.stdout and not self._has_input
                )
                in_child = take_terminal
            else:
                reader, writer = os.pipe()
            ours.callback(os.close, reader)
            theirs.callback(os.close, writer)
            self._streams[reader] = stream
            self._poll.register(reader, select.POLLIN)
            ends.append(writer)
        stdin = ends[0] if self._terminal else subprocess.DEVNULL
        if self._has_input:
            if self._terminal:
                self._input = os.dup(next(iter(self._streams)))
            else:
                stdin, self._input = os.pipe()
                theirs.callback(os.close, stdin)
            ours.callback(self._close_input)
            os.set_blocking(self._input, False)
        try:
            return subprocess.Popen(
                self._argv,
                cwd=self._cwd,
                env=self._env,
                stdin=stdin,
                stdout=ends[0],
                stderr=ends[1],
                start_new_session=True,
                umask=0o022,
                preexec_fn=in_child,
            )
        except (OSError, ValueError) as error:
            raise CannotStartError(self._argv[0], error) from error

    def _serve(self, seconds: float) -> bool:
        ready = self._ready(seconds)
        for descriptor in ready:
            if descriptor == self._exit_notice:
                self._poll.unregister(descriptor)
                self._exit_notice = None
                continue
            try:
                chunk = os.read(descriptor, 1 << 16)
            except BlockingIOError:
                continue
            except OSError:  # How a terminal says that its other end is closed.
                chunk = b""
            if chunk:
                self._streams[descriptor].add(chunk)
            else:
                self._poll.unregister(descriptor)
                del self._streams[descriptor]
        return bool(ready)

    def _ready(self, seconds: float) -> list[int]:
        if self._terminal:  # macOS cannot `poll` a terminal.
            notice = [] if self._exit_notice is None else [self._exit_notice]
            return select.select([*self._streams, *notice], [], [], seconds)[0]
        return [descriptor for descriptor, _ in self._poll.poll(seconds * 1000)]

    def _floods(self) -> bool:
        return self.stdout.size + self.stderr.size > _FLOOD

    def _take_census(self) -> None:
        members = self.family.members()
        if len(members) > PROCESS_LIMIT:
            self._end_for(f"ran more than {PROCESS_LIMIT} processes at once")
        elif sum(each.resident_bytes for each in members) > MEMORY_LIMIT:
            self._end_for("took more memory than a case may")
        self._next_census = time.monotonic() + CENSUS_SECONDS

    def _end_for(self, excess: str) -> None:
        self.excess = self.excess or excess
        self.end()


class Background(Watched):
    """A watched child that a thread attends to, so that its owner is free to talk to it until `stop`."""

    def __enter__(self) -> Self:
        super().__enter__()
        self._dismissed = False
        self._attendant = threading.Thread(target=self._attend_until_dismissed, daemon=True)
        self._attendant.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._dismiss()
        finally:
            super().__exit__()

    @property
    def running(self) -> bool:
        return self.status is None

    @property
    def output(self) -> bytes:
        """Both streams so far. Whole once the block is left."""
        return bytes(self.stdout.kept + self.stderr.kept)

    def stop(self, number: int, grace: float) -> None:
        """Signals the child alone, and kills it if it has not ended within `grace` seconds."""
        self._dismiss()
        if self.running:
            send(self.pid, number)
        deadline = time.monotonic() + grace
        while self.running and (left := deadline - time.monotonic()) > 0:
            self.attend(left)
        while self.running:
            send(self.pid, signal.SIGKILL)
            self.attend(_GLANCE_SECONDS)

    def pids(self) -> set[int]:
        """Its own, and those of all that it started, as far as they still run."""
        return {each.pid for each in self.family.members()}

    def _attend_until_dismissed(self) -> None:
        while not self._dismissed:
            self.attend(0.02)

    def _dismiss(self) -> None:
        self._dismissed = True
        self._attendant.join()


def open_terminal(columns: int, rows: int, *, with_input: bool) -> tuple[int, int]:
    """Our end, and the program's."""
    ours, theirs = os.openpty()
    settings = termios.tcgetattr(theirs)
    settings[_OUTPUT_FLAGS] &= ~termios.OPOST
    settings[_LOCAL_FLAGS] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, settings)
    termios.tcsetwinsize(theirs, (rows, columns))
    if with_input:
        os.write(ours, _END_OF_INPUT)
    return ours, theirs


def take_terminal() -> None:
    """Runs in the child: makes its stdin the terminal that `/dev/tty` means."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
