"""Runs the original on guessed calls, and says which of them can be recorded."""

import os
import pwd
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Case
from owed.ports.exploration.drafting import samples
from owed.ports.exploration.probing import TrialPool
from owed.ports.kinds.command.probes import CommandProbe
from owed.ports.model import Capture, Program, Trial
from owed.ports.sandbox import Sandbox, for_guessing
from owed.ports.variation.probe import Probe, line_of

_TIMEOUT_SECONDS = 3.0
_BATCH = 100
_LONGEST_OUTPUT = 20_000
# Outside the sandbox, such a case would go on to do what it was kept from.
_HELD_BACK = re.compile(rb"read-only file ?system|EROFS|network is unreachable|ENETUNREACH", re.IGNORECASE)


class Call(Struct, frozen=True):
    options: tuple[str, ...] = ()
    operands: tuple[str, ...] = ()
    stdin: bytes = b""
    bare: bool = False
    """Run without the sample files, to learn whether an operand is read as a file."""

    @property
    def uses_files(self) -> bool:
        words = (*self.options, *self.operands)
        return not self.bare and any(word.rpartition("=")[2] in samples.NAMES for word in words)

    @property
    def probe(self) -> Probe:
        return CommandProbe(arguments=(*self.options, *self.operands), stdin=self.stdin)

    def after(self, *options: str) -> "Call":
        return replace(self, options=(*options, *self.options))


class CallLog:
    """A context manager. No call is run twice, except to confirm it."""

    def __init__(
        self, original: Program, files: Path, *, sandboxed: bool, progress: Callable[[str], None]
    ) -> None:
        self._original, self._files, self._progress = original, files, progress
        self._sandbox = for_guessing(sandboxed)
        self._seen: dict[Call, Capture] = {}
        self._last_run = 0.0
        self._pool = self._open(self._sandbox)

    def __enter__(self) -> Self:
        self._pool.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.__exit__()

    def __getitem__(self, call: Call) -> Capture:
        return self._seen[call]

    def __len__(self) -> int:
        return len(self._seen)

    def line(self, call: Call) -> str:
        return line_of(call.probe, self._original.name)

    def run(self, calls: Iterable[Call]) -> None:
        if fresh := [call for call in dict.fromkeys(calls) if call not in self._seen]:
            self._seen.update(zip(fresh, self._run(fresh, self._pool), strict=True))
            self._last_run = time.time()

    def succeeds(self, call: Call) -> bool:
        return self[call].exit == 0 and is_recordable(self[call])

    def works(self, call: Call) -> bool:
        """It succeeds, and a program that does nothing would not pass for it."""
        seen = self[call]
        return self.succeeds(call) and bool(seen.stdout or seen.stderr or seen.files)

    def fails(self, call: Call) -> bool:
        return bool(self[call].exit) and is_recordable(self[call])

    def stable(self, calls: Iterable[Call]) -> set[Call]:
        """Those that do the same at another time and, in a sandbox, as another user on another disk."""
        telltale = identity()
        fit = [call for call in dict.fromkeys(calls) if not telltale.search(shown(self[call]))]
        if not fit:
            return set()
        time.sleep(max(0.0, int(self._last_run) + 1 - time.time()))
        again = self._as_other_user(fit) or self._run(fit, self._pool)
        alike = [call for call, second in zip(fit, again, strict=True) if second == self[call]]
        # A shuffle of a few lines comes out the same twice too often.
        thirds = self._run(alike, self._pool)
        return {call for call, third in zip(alike, thirds, strict=True) if third == self[call]}

    def _as_other_user(self, calls: list[Call]) -> list[Capture]:
        """None where a system allows a sandbox, but no change of user within it."""
        if not self._sandbox:
            return []
        with self._open(replace(self._sandbox, as_other_user=True)) as pool:
            return [] if self._run(calls[:1], pool)[0].trouble else self._run(calls, pool)

    def _open(self, sandbox: Sandbox | None) -> TrialPool:
        return TrialPool({"original": self._original}, {"original": sandbox} if sandbox else None, None)

    def _run(self, calls: list[Call], pool: TrialPool) -> list[Capture]:
        captures: list[Capture] = []
        for start in range(0, len(calls), _BATCH):
            self._progress(f"{self._original.name}: {len(self) + start} calls tried")
            captures += map(small, pool.run("original", [*map(self._trial, calls[start : start + _BATCH])]))
        return captures

    def _trial(self, call: Call) -> Trial:
        files = self._files if call.uses_files else None
        return Trial(cases=(Case("run", self.line(call), 0),), files=files, timeout=_TIMEOUT_SECONDS)


def small(capture: Capture, longest: int = _LONGEST_OUTPUT) -> Capture:
    if len(shown(capture)) <= longest:
        return capture
    return Capture(timed_out=capture.timed_out, cut=("stdout",))


def is_recordable(capture: Capture) -> bool:
    is_clean = capture.is_whole and capture.started and not capture.processes
    return is_clean and not _HELD_BACK.search(shown(capture))


def shown(capture: Capture) -> bytes:
    files = (part for change in capture.files for part in (os.fsencode(change.path), change.content))
    return b"\n".join((capture.stdout, capture.stderr, *files))


def identity(*, of_user: bool = True) -> re.Pattern[bytes]:
    """What two runs on one day and one machine have in common, and a third elsewhere would not."""
    now, system = time.gmtime(), os.uname()
    words = {system.nodename, system.release, system.machine}
    with suppress(KeyError):
        user = pwd.getpwuid(os.getuid())
        words |= {user.pw_name, user.pw_dir} if of_user else set()
    words |= {time.strftime(form, now) for form in ("%Y", "%Y%m%d", "%D", "%b %e", "%b %d", "%d %b", "%A")}
    own = b" ".join(samples.TEXTS.values())
    patterns = [re.escape(word) for word in map(os.fsencode, words) if len(word) > 1 and word not in own]
    clock = rb"%d\d{5,14}|%02d:\d\d" % (time.time() // 100_000, now.tm_hour)
    return re.compile(rb"(?<![\w-])(?:%b)(?!\w)" % b"|".join([*patterns, clock]))
