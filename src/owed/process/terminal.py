"""Pseudo-terminals that pass a program's bytes on unchanged."""

import fcntl
import os
import termios

_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3
_END_OF_INPUT = b"\x04"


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
