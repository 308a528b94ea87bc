"""Forked workers that each run one task at a time.

A process of its own, unlike a thread, can adopt its task's orphans and so knows whose they are. It also
outlives a killed parent for long enough to clean up.
"""

import gc
import os
import pickle
import select
import signal
import struct
import threading
import warnings
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Generic, NoReturn, TypeVar

from owed.errors import OwedError
from owed.process import child, family

T = TypeVar("T")

_TICKET = struct.Struct("I")
_HEADER = struct.Struct("IQ")
_TICKETS_AHEAD = 512
_HELD_BYTES = 32 * 2**20
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


class _Dismissed(BaseException):
    pass


def in_order(task: Callable[[int], T], count: int, *, jobs: int) -> Generator[T, None, None]:
    """Yields `task(0)`, `task(1)` and so on. What a task raises is raised here, in its turn."""
    pool = _Pool(task, count)
    child.cleanups.add(pool.close)
    try:
        pool.start(min(jobs, count))
        for index in range(count):
            yield pool.result(index)
    finally:
        pool.close()
        child.cleanups.discard(pool.close)


class _Pool(Generic[T]):
    def __init__(self, task: Callable[[int], T], count: int) -> None:
        self._task, self._count = task, count
        self._tickets, self._ticket_office = os.pipe()
        # Nothing is ever written to it: it closes when we are done, or dead.
        self._lifeline, anchor = os.pipe()
        self._anchors = [anchor]
        self._workers: dict[int, int] = {}
        """Process ids, by the pipe that brings their results."""
        self._announced: dict[int, tuple[int, int]] = {}
        self._held: dict[int, bytes] = {}
        self._held_bytes = self._issued = 0

    def start(self, jobs: int) -> None:
        for _ in range(jobs):
            results, outlet = os.pipe()
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            try:
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    pid = os.fork()
                if pid == 0:
                    _live(self._task, self._tickets, outlet, self._lifeline)
                self._workers[results] = pid
            finally:
                os.close(outlet)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def result(self, index: int) -> T:
        if self._issued < min(self._count, index + _TICKETS_AHEAD // 2):
            batch = range(self._issued, min(self._count, index + _TICKETS_AHEAD))
            os.write(self._ticket_office, b"".join(map(_TICKET.pack, batch)))
            self._issued = batch.stop
        while index not in self._held:
            self._collect(index)
        payload = self._held.pop(index)
        self._held_bytes -= len(payload)
        value: T
        value, refusal, fault = pickle.loads(payload)
        if refusal:
            raise OwedError(*refusal)
        if fault:
            raise RuntimeError(fault)
        return value

    def close(self) -> None:
        if not self._anchors:
            return
        for descriptor in (self._anchors.pop(), self._lifeline, self._tickets, self._ticket_office):
            os.close(descriptor)
        for results, pid in self._workers.items():
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)
            os.close(results)

    def _collect(self, wanted: int) -> None:
        """A result that is early and too big to hold stays in its pipe, and its worker waits."""
        for results, (index, size) in tuple(self._announced.items()):
            if index == wanted or self._held_bytes + size <= _HELD_BYTES:
                self._held[index] = _receive(results, size)
                self._held_bytes += size
                del self._announced[results]
        if wanted not in self._held:
            poll = select.poll()
            for results in self._workers.keys() - self._announced.keys():
                poll.register(results, select.POLLIN)
            for results, _ in poll.poll():
                self._announced[results] = _HEADER.unpack(_receive(results, _HEADER.size))


def _receive(descriptor: int, size: int) -> bytes:
    chunks = []
    while size:
        chunks.append(os.read(descriptor, min(size, 1 << 16)))
        if not chunks[-1]:
            raise OwedError(
                "case-lost",
                "the process that ran a case was killed, so nothing was proven. "
                "Look for a case that signals its parent, or a machine short of memory.",
            )
        size -= len(chunks[-1])
    return b"".join(chunks)


def _live(task: Callable[[int], object], tickets: int, outlet: int, lifeline: int) -> NoReturn:
    try:
        try:
            _set_apart(sorted((tickets, outlet, lifeline)))
            # It starts with the stop signals blocked, so they all go to the main thread.
            threading.Thread(target=_await_dismissal, args=(lifeline,), daemon=True).start()
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            while ticket := os.read(tickets, _TICKET.size):
                (index,) = _TICKET.unpack(ticket)
                payload = pickle.dumps(_attempt(task, index))
                unsent = memoryview(_HEADER.pack(index, len(payload)) + payload)
                while unsent:
                    unsent = unsent[os.write(outlet, unsent) :]
            signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        finally:
            family.end_adopted()
    finally:
        os._exit(0)


def _set_apart(kept: list[int]) -> None:
    os.setsid()
    os.umask(0o022)
    # The parent's objects are not ours to finalise, nor its pipes ours to hold open.
    gc.freeze()
    signal.set_wakeup_fd(-1)
    for low, high in zip([2, *kept], [*kept, max(os.sysconf("SC_OPEN_MAX"), 256)], strict=True):
        os.closerange(low + 1, min(high, 1 << 16))
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if number in _STOP_SIGNALS:
            signal.signal(number, _dismiss)
        elif signal.getsignal(number) is signal.SIG_IGN:
            # A child would inherit it.
            signal.signal(number, signal.SIG_DFL)
    family.adopt_orphans()


def _await_dismissal(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _dismiss(_number: int, _frame: object) -> None:
    # A second signal must not cut the cleaning short.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise _Dismissed


def _attempt(task: Callable[[int], object], index: int) -> tuple[object, tuple[str, str] | None, str]:
    try:
        return task(index), None, ""
    except OwedError as error:
        return None, (error.code, error.message), ""
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return None, ("io", f"{place}{error.strerror or error}"), ""
    except Exception:
        import traceback

        return None, None, traceback.format_exc()
