"""One running driver, and the JSON lines that go to it and come back."""

import json
import os
import signal
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any, Self

from owed.model.coverage import Point
from owed.model.facts import Secret
from owed.phrases import one_line
from owed.ports import snapshot
from owed.ports.launcher import LIMITS, locate, search_path
from owed.ports.model import SHELL, Program, Trial
from owed.ports.sandbox import Sandbox, bwrap_command
from owed.ports.sandbox.outside import Decoys
from owed.ports.workspace import counting, points_in, remove, variables
from owed.process.watched import STREAM_LIMIT, Watched

Message = dict[str, Any]
_FIRST_ID = 700_000_001
"""No line that a library prints has it by chance."""
_CHUNK = 1 << 16
_ENDING_SECONDS = 5.0
_GLANCE_SECONDS = 0.002


class NoAnswerError(Exception):
    """The driver is of no more use. Without a message, it ran out of time."""


def _constant(text: str) -> dict[str, str]:
    return {"$": "float", "text": text}


def _float(text: str) -> Any:
    return number if abs(number := float(text)) < float("inf") else {"$": "decimal", "text": text}


_DECODER = json.JSONDecoder(parse_constant=_constant, parse_float=_float)


class Driver:
    """A context manager. `setting` is a trial that lends its files and environment."""

    def __init__(self, program: Program, setting: Trial, sandbox: Sandbox | None) -> None:
        self._program, self._setting, self._sandbox = program, setting, sandbox
        self._ids = count(_FIRST_ID)
        self._decoys: Decoys | None = None
        self._reached: set[Secret] = set()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = folder = os.path.realpath(tempfile.mkdtemp(prefix="owed-"))
            stack.callback(remove, folder)
            own = [f"{folder}/{name}" for name in ("work", "home", "tmp", "counters")]
            for each in own:
                Path(each).mkdir()
            if self._setting.files:
                snapshot.lay_out(str(self._setting.files), own[0])
            path = os.pathsep.join(search_path(self._program))
            env = {"HOME": own[1], "TMPDIR": own[2], "PATH": path, **variables(self._setting)}
            env |= counting(self._program, own[3], env)
            argv = [SHELL, "-c", LIMITS + 'exec "$@"', "sh", locate(self._program), *self._program.argv[1:]]
            if sandbox := self._sandbox:
                self._decoys = Decoys(sandbox.hidden, Path(folder, "decoys"))
                stack.callback(self._decoys.close)
                mounts = [*self._decoys.mounts, *(word for each in own for word in ("--bind", each, each))]
                argv[:0] = [*bwrap_command(strict=sandbox.strict), *mounts]
            self._child = stack.enter_context(Watched(argv, cwd=own[0], env=env, has_input=True))
            self._exits = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def reached(self) -> tuple[Secret, ...]:
        """All that it has opened of what is hidden. What it read once, it may use in any later call."""
        self._reached.update(self._decoys.opened() if self._decoys else ())
        return tuple(sorted(self._reached))

    def points(self) -> tuple[Point, ...]:
        """Lets it end, and reads what it ran."""
        self._child.end_input()
        deadline = time.monotonic() + _ENDING_SECONDS
        while self._child.status is None and (left := deadline - time.monotonic()) > 0:
            self._child.attend(left)
        return points_in(self._program, Path(self.folder, "counters"))

    def ask(self, requests: Sequence[tuple[Mapping[str, Any], float]]) -> Iterator[Message]:
        """Each request has its seconds. They are sent ahead, so that neither side waits for the other."""
        child, ids = self._child, [next(self._ids) for _ in requests]
        lines = (json.dumps({"id": id_, **each}) for id_, (each, _) in zip(ids, requests, strict=True))
        unsent = memoryview("\n".join([*lines, ""]).encode())
        done, deadline = 0, None
        while done < len(ids):
            deadline = deadline or time.monotonic() + requests[done][1]
            unsent = unsent[child.write(bytes(unsent[:_CHUNK])) :] if unsent else unsent
            has_ended, size = child.status is not None, child.stdout.size
            child.attend(0 if has_ended else _GLANCE_SECONDS if unsent else deadline - time.monotonic())
            is_silent = child.stdout.size == size
            for message in self._messages():
                if done < len(ids) and message.pop("id", None) == ids[done]:
                    done, deadline = done + 1, None
                    yield message
            if deadline and has_ended and is_silent:
                raise NoAnswerError(self._ending())
            if deadline and time.monotonic() > deadline:
                raise NoAnswerError

    def _messages(self) -> Iterator[Message]:
        out, errors = self._child.stdout, self._child.stderr
        if out.cut:
            raise NoAnswerError(f"its answer is longer than {STREAM_LIMIT >> 20} MiB")
        del errors.kept[:-_CHUNK]
        errors.size = len(errors.kept)
        if (end := out.kept.rfind(b"\n")) < 0:
            return
        lines = out.kept[:end].decode(errors="surrogateescape").split("\n")
        del out.kept[: end + 1]
        out.size = len(out.kept)
        for line in lines:
            try:
                if line.startswith("{"):
                    yield _DECODER.raw_decode(line)[0]
            except (ValueError, RecursionError):
                continue

    def _ending(self) -> str:
        status = self._child.status or 0
        # A sandbox passes a signal on as a shell does.
        number = -status if status < 0 else status - 128
        if self._child.excess:
            return f"it {self._child.excess}, and was ended"
        if number in list(signal.Signals):
            return f"the process was ended by {signal.Signals(number).name}"
        return f"the process exited {status}"

    @property
    def last_words(self) -> str:
        return one_line(self._child.stderr.kept.decode(errors="replace").strip().rpartition("\n")[2])
