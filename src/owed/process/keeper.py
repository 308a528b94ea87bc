"""A process between the gate and a child, which ends all that the child started, even if the gate is killed.

It is forked while the child is being started, so it costs no start of an interpreter.
"""

import os
import resource
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from owed.process import family


def keeping(lifeline: int) -> Callable[[], None]:
    """A `preexec_fn`. The child is killed on SIGTERM to the keeper, or when `lifeline`'s other end closes."""
    # Loaded before the fork, after which an import could wait for a thread that is gone.
    family.process_control()

    def split() -> None:
        family.adopt_orphans()
        if child := os.fork():
            try:
                _keep(child, lifeline)
            finally:
                os._exit(1)
        os.setsid()
        family.end_with_parent()

    return split


def _keep(child: int, lifeline: int) -> NoReturn:
    is_running = True

    def end_child(*_: object) -> None:
        # Once it has been waited for, its id may be another's.
        if is_running:
            family.send(child, signal.SIGKILL)

    def await_the_gate() -> None:
        os.read(lifeline, 1)
        end_child()

    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, end_child)
    threading.Thread(target=await_the_gate, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    os.closerange(0, lifeline)
    os.closerange(lifeline + 1, max(min(os.sysconf("SC_OPEN_MAX"), 1 << 16), 256))
    while (ended := os.wait())[0] != child:
        pass
    is_running = False
    family.end_group(child)
    family.end_adopted()
    _exit_as(os.waitstatus_to_exitcode(ended[1]))


def _exit_as(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
