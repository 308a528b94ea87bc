"""Asks an original for its flags."""

from owed.ports.documented.flags import flags_in, manual_as_help, manual_of
from owed.ports.documented.subcommands import ask, flags_in_any
from owed.ports.guessing import runner
from owed.ports.model import Program
from owed.ports.variation.probe import Flag


def documented_flags(original: Program, *, sandboxed: bool) -> tuple[Flag, ...]:
    run = runner(sandboxed=sandboxed, jobs=1, progress=lambda _: None)
    (text,) = ask(original, [("--help",)], run)
    # To some programs `-h` means "halt".
    if not flags_in(text) and sandboxed and original.serve is None:
        (text,) = ask(original, [("-h",)], run)
    return flags_in_any(text, manual_as_help(manual_of(original)))
