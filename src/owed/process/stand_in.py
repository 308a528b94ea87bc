"""Stands on a suite's `PATH` for the program: runs it, and notes the call. A script, so it imports little.

The caller must not notice. So input is only peeked at, and what the program leaves unread stays there.
"""

# ruff: noqa: PTH110, PTH112, PTH116, PTH118, PTH120, PTH123

import ctypes
import fcntl
import marshal
import os
import select
import signal
import stat
import sys
import termios
import time
from hashlib import sha256

LIMIT = 2**20
"""For each stream and file, and for all that is kept of one folder."""
_MOST_FILES = 200
_CHUNK = 1 << 16
_PR_SET_PDEATHSIG, _SPLICE_F_NONBLOCK = 1, 2
_PASSED_ON = ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "PIPE", "WINCH")
_LIBC = ctypes.CDLL(None)


def paths_in(word: str) -> list[str]:
    """What in an argument may name a file: all of it, the value of `--flag=`, or that of `-f`."""
    parts = (word, word.partition("=")[2], word[2:] if word[:1] == "-" and word[1:2] != "-" else "")
    return [part for part in parts if part]


def is_below(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class _Files:
    """By absolute path: `None` for a folder, or a file's digest (empty if too large) and mode."""

    def __init__(self, store: str) -> None:
        self.found: dict[str, tuple[str, int] | None] = {}
        self._store = store

    def add(self, top: str) -> None:
        """Of a folder, as much as the limits allow, the nearest first."""
        queue, room = [top], LIMIT
        for number, path in enumerate(queue):
            if number > _MOST_FILES:
                return
            try:
                status = os.stat(path)
                if stat.S_ISDIR(status.st_mode):
                    self.found[path] = None
                    names = sorted(set(os.listdir(path)) - {".git", "__pycache__"})  # noqa: PTH208
                    queue += [os.path.join(path, name) for name in names]
                elif stat.S_ISREG(status.st_mode) and status.st_size <= room:
                    room -= status.st_size
                    self.found[path] = self.found.get(path) or (self._keep(path), status.st_mode)
                elif path == top:
                    self.found[path] = ("", 0)
            except OSError:
                continue

    def _keep(self, path: str) -> str:
        with open(path, "rb") as file:
            content = file.read(LIMIT)
        digest = sha256(content).hexdigest()
        if not os.path.exists(copy := f"{self._store}/{digest}"):
            with open(copy, "wb") as file:
                file.write(content)
        return digest


def identity(file: int | str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _kind(descriptor: int) -> int:
    try:
        return stat.S_IFMT(os.fstat(descriptor).st_mode)
    except OSError:
        return 0


def _unread(pipe: int) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def _events(descriptor: int, wanted: int, milliseconds: int = 0) -> int:
    poll = select.poll()
    poll.register(descriptor, wanted)
    return sum(events for _, events in poll.poll(milliseconds))


def _content(descriptor: int, start: int, end: int) -> bytes | None:
    try:
        with open(f"/dev/fd/{descriptor}", "rb") as file:
            return os.pread(file.fileno(), max(0, min(end - start, LIMIT + 1)), start)
    except OSError:
        return None


class _Input:
    """Copies a pipe with Linux's `tee`, and takes from it only as much as the program has read."""

    def __init__(self) -> None:
        self.theirs, self._ours = os.pipe()
        self.read, self._lent, self._is_open = b"", 0, True

    def serve(self) -> None:
        if self._lent and not _unread(self.theirs):
            self.settle()
        if self._is_open and not self._lent and _events(0, select.POLLIN):
            copied = _LIBC.tee(0, self._ours, ctypes.c_size_t(_CHUNK), _SPLICE_F_NONBLOCK)
            self._lent = max(copied, 0)
            if copied == 0:
                self._is_open = False
                os.close(self._ours)

    def settle(self) -> None:
        if (taken := min(self._lent - _unread(self.theirs), _unread(0))) > 0:
            chunk = os.read(0, taken)
            self.read += chunk if len(self.read) <= LIMIT else b""
        self._lent = 0


class _Output:
    """Passes a pipe on. A file is read back afterwards, and anything else is left alone and unseen."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self.theirs, self.ours = descriptor, descriptor, -1
        self._seen: bytes | None = None
        self._start = os.fstat(descriptor).st_size if _kind(descriptor) == stat.S_IFREG else None
        if _kind(descriptor) == stat.S_IFIFO and not _events(descriptor, 0):
            self.ours, self.theirs = os.pipe()
            self._seen = b""

    def serve(self) -> None:
        chunk = os.read(self.ours, _CHUNK)
        if self._seen is not None and len(self._seen) <= LIMIT:
            self._seen += chunk
        try:
            rest = chunk
            while rest:
                _events(self.descriptor, select.POLLOUT, -1)
                rest = rest[os.write(self.descriptor, rest[: select.PIPE_BUF]) :]
        except OSError:
            chunk = b""
        if not chunk:
            os.close(self.ours)
            self.ours = -1

    def finish(self) -> bytes | None:
        if self._start is not None:
            return _content(self.descriptor, self._start, os.fstat(self.descriptor).st_size)
        for _ in range(2 * LIMIT // _CHUNK):
            if self.ours >= 0 and _events(self.ours, select.POLLIN):
                self.serve()
        if self.ours >= 0 and not os.fork():
            # For what the program left running.
            for other in {0, 1, 2} - {self.descriptor}:
                os.closerange(other, other + 1)
            while self.ours >= 0:
                self.serve()
            os._exit(0)
        return self._seen


def _environment() -> dict[str, str]:
    """As it was given: the interpreter may have added `LC_CTYPE`."""
    try:
        with open("/proc/self/environ", "rb") as file:
            pairs = (os.fsdecode(each).partition("=") for each in file.read().split(b"\0"))
        return {name: value for name, _, value in pairs if name}
    except OSError:
        return dict(os.environ)


def _become(executable: str, argv: list[str], env: dict[str, str], streams: dict[int, int]) -> None:
    for target, source in streams.items():
        if target != source:
            os.dup2(source, target)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(executable, argv, env)
    except OSError as error:
        os.write(2, os.fsencode(f"{executable}: {error.strerror}\n"))
    os._exit(126)


def _attend(pid: int, source: _Input | None, outputs: list[_Output]) -> int:
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if source:
            source.serve()
        ready = select.select([each.ours for each in outputs if each.ours >= 0], [], [], 0.001)[0]
        for each in outputs:
            if each.ours in ready:
                each.serve()
    if source:
        source.settle()
    return os.waitstatus_to_exitcode(ended[1])


def _pass_signals_on(pid: int, passed: list[int]) -> None:
    def pass_on(number: int, _frame: object) -> None:
        passed.append(number)
        _LIBC.kill(pid, number)

    for number in (signal.Signals[f"SIG{name}"] for name in _PASSED_ON):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)


def _before(notes: str, env: dict[str, str], outer: dict[str, str], roots: list[str]) -> dict[str, object]:
    cwd, files = os.getcwd(), _Files(f"{notes}/files")  # noqa: PTH109
    changed = {name: value for name, value in env.items() if outer.get(name) != value}
    values = [
        value
        for name, value in changed.items()
        if value[:1] in "/." and "PWD" not in name and name != "TMPDIR"
    ]
    for word in (*sys.argv[1:], *values, "."):
        for path in map(os.path.abspath, paths_in(word)):
            if any(is_below(path, root) for root in (*roots, cwd)) and not is_below(path, notes):
                files.add(path)
                if os.path.isdir(parent := os.path.dirname(path)):
                    files.found[parent] = None
    return {"arguments": sys.argv[1:], "cwd": cwd, "variables": changed, "files": files.found}


def _known_input(of_the_suite: object) -> dict[str, object]:
    if _kind(0) == stat.S_IFREG:
        return {"stdin": _content(0, os.lseek(0, 0, os.SEEK_CUR), sys.maxsize), "stdin_is_file": True}
    return {"stdin": b"" if identity(0) in (of_the_suite, identity(os.devnull)) else None}


def main(notes: str) -> None:
    env, name = _environment(), f"{notes}/calls/{time.time_ns():020}-{os.getpid()}"
    with open(f"{notes}/plan", "rb") as file:
        executable, argv, outer, roots, own_input = marshal.load(file)
    argv = [*argv, *sys.argv[1:]]
    # The original's own calls of that name are part of this one.
    if "PATH" in env:
        env["PATH"] = ":".join(each for each in env["PATH"].split(":") if each != f"{notes}/bin")
    try:
        # A note that stays empty counts as a call that could not be followed.
        note = os.open(name, os.O_WRONLY | os.O_CREAT, 0o600)
        if not all(map(_kind, (0, 1, 2))) or note <= 2:
            raise OSError
        call = _before(notes, env, outer, roots) | _known_input(own_input)
        source = _Input() if _kind(0) == stat.S_IFIFO and hasattr(_LIBC, "tee") else None
        merged = os.path.sameopenfile(1, 2)
        outputs = [_Output(1)] if merged else [_Output(1), _Output(2)]
        pid = os.fork()
    except OSError:
        return _become(executable, argv, env, {})
    if not pid:
        if hasattr(_LIBC, "prctl"):
            _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        errors = outputs[-1].theirs if outputs[-1].ours >= 0 else 2
        _become(executable, argv, env, {0: source.theirs if source else 0, 1: outputs[0].theirs, 2: errors})
    passed: list[int] = []
    _pass_signals_on(pid, passed)
    for each in outputs:
        if each.ours >= 0:
            os.close(each.theirs)
    status = _attend(pid, source, outputs)
    if source:
        call["stdin"] = source.read
    call |= {"outputs": [each.finish() for each in outputs], "status": status, "signalled": bool(passed)}
    try:
        os.write(note, marshal.dumps(call))
    finally:
        if status < 0:
            if -status != signal.SIGKILL:
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        os._exit(status)
