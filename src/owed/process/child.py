"""Runs a tool, such as git or a test runner, to its end."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from msgspec import Struct

from owed.errors import OwedError
from owed.process.family import end_group
from owed.process.keeper import keeping

_OUTPUT_LIMIT = 16 * 2**20
_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 0.5

# What git sets for a hook. Left in place, they aim the git commands of any child, a test's too, at
# the hook's repository.
_HOOK_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "NAMESPACE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "SHALLOW_FILE"),
    )
)

_hangs_raise = ContextVar("hangs_raise", default=False)
_endings: set[Callable[[], None]] = set()
cleanups: set[Callable[[], None]] = set()
"""What else `end_all` must do, for children that a process group does not hold."""


class HangError(Exception):
    """See `stopping_at_a_hang`."""


class CannotStartError(OwedError):
    """The program does not exist or may not be executed."""

    def __init__(self, program: str, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or error
        super().__init__("cannot-start", f"cannot start `{program}`: {cause}")


class Finished(Struct, frozen=True):
    """What a child did. `status` is negative when a signal ended it."""

    status: int
    stdout: bytes
    stderr: bytes
    timed_out: bool

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    @property
    def text(self) -> str:
        """Both streams, for a person to read."""
        return (self.stdout + self.stderr).decode(errors="replace")


class _Bounded:
    """Keeps the start and the end of a stream, which is where a runner explains itself."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if self._limit is not None and len(self._kept) > self._limit * 3 // 2:
            self._trim(self._limit)

    def _trim(self, limit: int) -> None:
        excess = len(self._kept) - limit
        del self._kept[limit // 2 : limit // 2 + excess]
        self._dropped += excess

    def value(self) -> bytes:
        if self._limit is not None and len(self._kept) > self._limit:
            self._trim(self._limit)
        if self._limit is None or not self._dropped:
            return bytes(self._kept)
        half = self._limit // 2
        return bytes(self._kept[:half] + b"\n[%d bytes left out]\n" % self._dropped + self._kept[half:])


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    timeout: float,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    limit: int | None = _OUTPUT_LIMIT,
    on_stdout: Callable[[bytes], None] | None = None,
    progress: Callable[[], float | None] | None = None,
    keeper: bool = True,
) -> Finished:
    """Run a program to its end, then end whatever it started.

    `on_stdout` takes the chunks of stdout in place of `Finished.stdout`. `progress` is polled while the
    child runs: when it returns a number, the child has that many seconds from now on. Without a `keeper`,
    the start is quicker, and only the child's process group is ended.
    """
    stdout, stderr = _Bounded(limit), _Bounded(limit)
    with ExitStack() as stack:
        in_child = None
        if keeper:
            lifeline, anchor = os.pipe()
            stack.callback(os.close, lifeline)
            stack.callback(os.close, anchor)
            in_child = keeping(lifeline)
        child = stack.enter_context(_start(argv, cwd, env, in_child, has_input=bool(stdin)))
        end = child.terminate if keeper else partial(end_group, child.pid)
        stack.callback(_endings.discard, end)
        stack.callback(end)
        _endings.add(end)
        timed_out = _attend(child, end, stdin, on_stdout or stdout.add, stderr.add, timeout, progress)
    if timed_out and _hangs_raise.get():
        raise HangError
    return Finished(child.returncode, stdout.value(), stderr.value(), timed_out)


@contextmanager
def stopping_at_a_hang() -> Iterator[None]:
    """Meanwhile a child that passes its time limit raises `HangError`, so that no runner starts another."""
    token = _hangs_raise.set(True)
    try:
        yield
    finally:
        _hangs_raise.reset(token)


def end_all() -> None:
    """End every child, whichever thread started it. An interrupt reaches only the main thread."""
    for end in (*_endings, *cleanups):
        end()


def _start(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str] | None,
    in_child: Callable[[], None] | None,
    *,
    has_input: bool,
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env={
                name: value
                for name, value in (os.environ if env is None else env).items()
                if name not in _HOOK_VARIABLES
            },
            bufsize=0,
            stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=in_child,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise CannotStartError(argv[0], error) from error


def _attend(
    child: subprocess.Popen[bytes],
    end: Callable[[], None],
    stdin: bytes,
    on_stdout: Callable[[bytes], None],
    on_stderr: Callable[[bytes], None],
    timeout: float,
    progress: Callable[[], float | None] | None,
) -> bool:
    """Serve the child's pipes until it ends, and say whether its time ran out first."""
    deadline = time.monotonic() + timeout
    pipes = _Pipes(child, stdin, on_stdout, on_stderr)
    while child.poll() is None:
        if progress and (allowance := progress()) is not None:
            deadline = time.monotonic() + allowance
        if time.monotonic() > deadline:
            break
        if pipes.open:
            pipes.serve(_POLL_SECONDS)
        else:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
    timed_out = child.returncode is None
    end()
    # A daemon that left the group may hold the pipes open for ever.
    give_up = time.monotonic() + _DRAIN_SECONDS
    while pipes.open:
        # Read before looking at the clock, or a stalled machine would cost the last output.
        pipes.serve(_POLL_SECONDS)
        if time.monotonic() > give_up:
            break
    return timed_out


class _Pipes:
    def __init__(
        self,
        child: subprocess.Popen[bytes],
        stdin: bytes,
        on_stdout: Callable[[bytes], None],
        on_stderr: Callable[[bytes], None],
    ) -> None:
        assert child.stdout and child.stderr
        self._stdin = child.stdin
        self._unsent = memoryview(stdin)
        self._selector = selectors.PollSelector()
        self._selector.register(child.stdout, selectors.EVENT_READ, on_stdout)
        self._selector.register(child.stderr, selectors.EVENT_READ, on_stderr)
        if child.stdin:
            os.set_blocking(child.stdin.fileno(), False)
            self._selector.register(child.stdin, selectors.EVENT_WRITE)

    @property
    def open(self) -> bool:
        return bool(self._selector.get_map())

    def serve(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            if key.data is None:
                self._send()
            elif chunk := os.read(key.fd, 1 << 16):
                key.data(chunk)
            else:
                self._selector.unregister(key.fd)

    def _send(self) -> None:
        assert self._stdin
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._selector.unregister(self._stdin)
            self._stdin.close()


def run_in_foreground(
    argv: Sequence[str], *, env: Mapping[str, str] | None = None, stdout: int = subprocess.DEVNULL
) -> int:
    """Its exit status. It stays in our process group, where Ctrl-C reaches it, and has no time limit."""
    try:
        return subprocess.run(argv, env=env, stdout=stdout, check=False).returncode
    except (OSError, ValueError) as error:
        raise CannotStartError(argv[0], error) from error
