"""Runs in the original's interpreter, and notes each step from line to line in its source. Line 0 is a
function's outside. Line -1 leads to a function's first.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# ruff: noqa: PTH123 - importing pathlib would slow every run


def _start(source: str, counters: str) -> None:
    steps_by_file: dict[str, set[tuple[int, int]] | None] = {}

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        name = code.co_filename
        if name not in steps_by_file:
            is_own = not name.startswith("<") and os.path.realpath(name).startswith(source)
            steps_by_file[name] = set() if is_own else None
        steps = steps_by_file[name]
        if steps is None:
            return None
        note, last, is_statement = steps.add, 0, code.co_name == "<module>" or code.co_name[0] != "<"
        if code.co_name[0] != "<":
            note((-1, code.co_firstlineno))

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event == "line":
                note((last, frame.f_lineno))
                last = frame.f_lineno
            elif event == "exception":
                # A test that raises takes neither branch, but a loop ends by this exception.
                last = last if argument[0] is StopIteration else 0
            elif is_statement:
                note((last, 0))
            return on_line

        return on_line

    def save() -> None:
        sys.settrace(None)
        with open(f"{counters}/{os.getpid()}.steps", "ab") as file:
            for name, steps in list(steps_by_file.items()):
                if steps:
                    numbers = " ".join(f"{start} {end}" for start, end in list(steps))
                    file.write(os.fsencode(f"{os.path.realpath(name)}\0{numbers}\0"))

    atexit.register(save)
    threading.settrace(on_call)
    sys.settrace(on_call)


if "OWED_COUNTERS" in os.environ:
    _start(os.environ["OWED_SOURCE"].rstrip("/") + "/", os.environ["OWED_COUNTERS"])
