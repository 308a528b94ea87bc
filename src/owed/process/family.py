"""Finds all that a child started, also the daemons that left its process group."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

MEMORY_LIMIT = min(4 * 2**30, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4)
CENSUS_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_ENDING_SECONDS = 10.0
_HAS_PROC = sys.platform == "linux"

_adopting = False


class Member(Struct, frozen=True):
    pid: int
    parent: int
    group: int
    name: str
    resident_bytes: int


def send(target: int, number: int) -> None:
    """Signals a process or, by its negative id, a group, if it is still there."""
    # 0 and -1 would mean our own group and everyone. /proc gives 0 for a group outside the container.
    if abs(target) <= 1 or target == -os.getpgrp():
        return
    # macOS answers EPERM for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)


def end_group(group: int) -> None:
    send(-group, signal.SIGKILL)


@cache
def process_control() -> Callable[..., int] | None:
    """Linux's `prctl`."""
    if _HAS_PROC:
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            return ctypes.CDLL(None).prctl
    return None


def adopt_orphans() -> None:
    """For a process that runs one child at a time: from now on, all below it is that child's family."""
    global _adopting
    if control := process_control():
        _adopting = control(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def end_with_parent() -> None:
    if control := process_control():
        control(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def end_adopted() -> None:
    if _adopting:
        Family(os.getpid(), None).end()


@contextmanager
def memory_limited() -> Iterator[None]:
    """Meanwhile kills any descendant that outgrows `MEMORY_LIMIT`: broken code may allocate without end."""
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(CENSUS_SECONDS):
            for each in descendants(_table(), {os.getpid()}):
                if each.resident_bytes > MEMORY_LIMIT:
                    send(each.pid, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


class Family:
    """Where orphans cannot be adopted, they are known by their group or by their own `HOME`."""

    def __init__(self, leader: int, home: str | None) -> None:
        self._leader = leader
        self._mark = f"HOME={home}" if home and home != os.environ.get("HOME") else None

    def members(self) -> list[Member]:
        table = _table()
        if _adopting:
            return descendants(table, {os.getpid()})
        marked = self._marked(table)
        roots = [each for each in table if each.group == self._leader or each.pid in marked]
        return roots + descendants(table, {each.pid for each in roots})

    def survivors(self) -> list[Member]:
        """The members, once the leader has been waited for. Cheap when there are none."""
        return [] if _adopting and not _reap() else self.members()

    def end(self) -> None:
        give_up = time.monotonic() + _ENDING_SECONDS
        while time.monotonic() < give_up:
            if _adopting and not _reap():
                return
            members = self.members()
            if not members and not _adopting:
                return
            # By group too, which catches those forked since the list was made.
            for group in {each.group for each in members}:
                end_group(group)
            for each in members:
                send(each.pid, signal.SIGKILL)
            time.sleep(0.002)

    def _marked(self, table: list[Member]) -> set[int]:
        if self._mark is None:
            return set()
        if _HAS_PROC:
            mark = os.fsencode(self._mark)
            return {each.pid for each in table if mark in _read(each.pid, "environ").split(b"\0")}
        rows = _ps("-axwwE", "-o", "pid=,command=")
        return {int(row.split()[0]) for row in rows if f" {self._mark} " in f"{row} "}


def descendants(table: list[Member], roots: set[int]) -> list[Member]:
    children: dict[int, list[Member]] = {}
    for each in table:
        if each.pid not in roots:
            children.setdefault(each.parent, []).append(each)
    found = [child for root in roots for child in children.pop(root, ())]
    for each in found:
        found.extend(children.pop(each.pid, ()))
    return found


def words_of(member: Member) -> list[str]:
    if _HAS_PROC:
        return os.fsdecode(_read(member.pid, "cmdline")).split("\0")
    return " ".join(_ps("-ww", "-o", "command=", "-p", str(member.pid))).split()


def _reap() -> bool:
    """Collects the orphans that ended, and says whether any child remains."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _read(pid: int | str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return b""


def _table() -> list[Member]:
    return _from_proc() if _HAS_PROC else _from_ps()


def _from_proc() -> list[Member]:
    page = os.sysconf("SC_PAGE_SIZE")
    table = []
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        head, _, tail = _read(pid, "stat").rpartition(b") ")
        fields = tail.split()
        # A process whose first thread has ended looks like a zombie while the others run.
        if fields and (fields[0] not in b"ZX" or int(fields[17]) > 1):
            name = head.partition(b"(")[2].decode(errors="replace")
            table.append(Member(int(pid), int(fields[1]), int(fields[2]), name, int(fields[21]) * page))
    return table


def _from_ps() -> list[Member]:
    rows = (row.split(None, 5) for row in _ps("-axww", "-o", "pid=,ppid=,pgid=,rss=,stat=,comm="))
    return [
        Member(int(row[0]), int(row[1]), int(row[2]), Path(row[5]).name, int(row[3]) * 1024)
        for row in rows
        if len(row) == 6 and not row[4].startswith("Z")
    ]


def _ps(*arguments: str) -> list[str]:
    listing = subprocess.run(["/bin/ps", *arguments], capture_output=True, timeout=30, check=False)
    return listing.stdout.decode(errors="replace").splitlines()
